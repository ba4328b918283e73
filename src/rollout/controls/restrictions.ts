import type { Restriction } from '../../model/api/control-status.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { describeRestriction, hasEnded } from '../../model/gates/freeze.ts';

/** The pause and the freezes that cover a rollout. Its status has them, so a tenant needs no right to read them. */
export function restrictionsOf({ status }: ImageRollout, now = Date.now()): Restriction[] {
  return status?.restrictions?.filter((restriction) => !hasEnded(restriction, now)) ?? [];
}

/** The fix for a freeze that no hotfix can pass. */
export function waitOrEnd({ namespace, name }: Restriction): string {
  return `Wait for its end, or end it: ${landfall.unfreeze(namespace, name)}`;
}

/** For the end of a command's message: empty, or sentences with a space before each. */
export function restrictionNotice(restrictions: readonly Restriction[]): string {
  return restrictions
    .slice(0, 3)
    .map((restriction) => ` ${describeRestriction(restriction)}`)
    .join('');
}
