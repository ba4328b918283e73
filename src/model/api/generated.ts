import { fingerprint } from '../../base/json.ts';
import { formatFindings, type TranslationFindings } from './findings.ts';
import { controllerOf, type KubeObject, type Labels, type OwnerReference } from './objects.ts';
import { controlAnnotations, type ImageRollout } from './rollout.ts';
import type { RolloutSpec } from './rollout-spec.ts';

export const generatedLabel = 'landfall.dev/generated-by';

/** A rollout as its generator wants it, in its owner's namespace. */
export interface WantedRollout {
  name: string;
  spec: RolloutSpec;
  findings?: TranslationFindings;
  /** The generator's own. One that is empty or `undefined` is removed. */
  annotations?: Record<string, string | undefined>;
}

/** The suffix leaves the owner's name free for a rollout that a person writes. */
export function generatedName(owner: string, suffix: string): string {
  const room = 244 - suffix.length;
  const short = owner.length >= room ? `${owner.slice(0, room - 11)}${fingerprint(owner, 8)}` : owner;
  return `${short}-${suffix}`;
}

/** A copy that a person has made keeps the label, and has no owner. */
export function generatorOf(rollout: KubeObject): string | undefined {
  return controllerOf(rollout) && rollout.metadata.labels?.[generatedLabel];
}

export const isGeneratedBy = (generator: string, rollout: KubeObject): boolean => generatorOf(rollout) === generator;

function withValues(annotations: Record<string, string | undefined>): Labels | undefined {
  const pairs = Object.entries(annotations).filter((pair): pair is [string, string] => Boolean(pair[1]));
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

/** The rollout as it should be. What people have put on the present one, such as a suspension, stays. */
export function generatedRollout(
  generator: string,
  owner: { namespace: string | undefined; reference: OwnerReference },
  { name, spec, findings, annotations }: WantedRollout,
  present?: ImageRollout,
): ImageRollout {
  const metadata = {
    ...present?.metadata,
    name,
    namespace: owner.namespace,
    labels: { ...present?.metadata.labels, [generatedLabel]: generator },
    annotations: withValues({
      ...present?.metadata.annotations,
      [controlAnnotations.findings]: findings && formatFindings(findings),
      ...annotations,
    }),
    ownerReferences: [owner.reference],
  };
  return { ...present, metadata, spec };
}
