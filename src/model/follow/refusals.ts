import type { WantedRollout } from '../api/generated.ts';
import type { RolloutSpec } from '../api/rollout-spec.ts';

/**
 * What is refused keeps the spec that it had. A mistake that comes and goes must not count as a change of images, which
 * would let another writer's value be replaced, nor send a rollback elsewhere than the write went.
 */
export function keepingRefusedSpec(wanted: WantedRollout, present: RolloutSpec | undefined): WantedRollout {
  const { spec, findings } = wanted;
  const [first] = findings?.refused ?? [];
  if (!present || !findings || !first) return wanted;
  const refusalOf = (name: string): typeof first | undefined => findings.refused.find((one) => one.name === name);
  if (spec.images.every(({ name }) => refusalOf(name))) {
    const refused = present.images.map(({ name }) => ({ ...(refusalOf(name) ?? first), name }));
    return { ...wanted, spec: present, findings: { ...findings, refused } };
  }
  const images = spec.images.map(
    (entry) => (refusalOf(entry.name) && present.images.find(({ name }) => name === entry.name)) || entry,
  );
  return { ...wanted, spec: { ...spec, images } };
}
