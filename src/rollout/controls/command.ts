import type { RolloutRequest } from '../ports.ts';

/** The command that steers this rollout, to paste. `undefined` for a run that no `ImageRollout` stands behind. */
export function commandFor({ namespace, owner }: RolloutRequest, verb: string): string | undefined {
  return owner?.kind === 'ImageRollout' ? `landfall ${verb} -n ${namespace} ${owner.name}` : undefined;
}
