import { groupBy } from '../../base/collections.ts';
import type { WantedRollout } from '../api/generated.ts';
import type { ImageSpec, RolloutSpec } from '../api/rollout-spec.ts';
import { sameName } from '../image/reference.ts';
import { repositoryOf } from './entries.ts';

/**
 * What is refused keeps the spec that it had. A mistake that comes and goes must not count as a change of images, which
 * would let another writer's value be replaced, nor send a rollback elsewhere than the write went.
 */
export function keepingRefusedSpec(wanted: WantedRollout, present: RolloutSpec | undefined): WantedRollout {
  const { spec, findings } = wanted;
  const [first] = findings?.refused ?? [];
  if (!present || !findings || !first) return wanted;
  const refusalFor = (image: string): typeof first | undefined =>
    findings.refused.find(({ name }) =>
      spec.images.some((entry) => entry.name === name && sameName(entry.image, image)),
    );
  const refusing = (images: readonly ImageSpec[]): typeof findings => ({
    ...findings,
    refused: images.map(({ name, image }) => ({ ...(refusalFor(image) ?? first), name })),
  });
  if (spec.images.every(({ image }) => refusalFor(image)))
    return { ...wanted, spec: present, findings: refusing(present.images) };
  // All entries of a repository stay, as a mistake for one container would else split them.
  const byRepository = [...groupBy(spec.images, repositoryOf).values()].map((entries) => {
    const earlier = present.images.filter(({ image }) => sameName(image, entries[0].image));
    return refusalFor(entries[0].image) && earlier.length > 0 ? earlier : entries;
  });
  const images = byRepository.flat();
  return { ...wanted, spec: { ...spec, images }, findings: refusing(images.filter(({ image }) => refusalFor(image))) };
}
