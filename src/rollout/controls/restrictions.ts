import type { Restriction } from '../../model/api/control-status.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import { describeRestriction, hasEnded } from '../../model/gates/freeze.ts';

/** The pause and the freezes that cover a rollout. Its status has them, so a tenant needs no right to read them. */
export function restrictionsOf({ status }: ImageRollout, now = Date.now()): Restriction[] {
  return status?.restrictions?.filter((restriction) => !hasEnded(restriction, now)) ?? [];
}

/** For the end of a command's message: empty, or sentences with a space before each. */
export function restrictionNotice(restrictions: readonly Restriction[]): string {
  return restrictions
    .slice(0, 3)
    .map((restriction) => ` ${describeRestriction(restriction)}`)
    .join('');
}
