import * as landfall from '../../model/commands/landfall.ts';
import type { RolloutRequest, SteeringCommands } from '../ports.ts';

/** The command that steers this rollout, to paste. `undefined` for a run that no resource stands behind. */
export function commandFor(
  { namespace, owner, commands }: RolloutRequest,
  verb: keyof SteeringCommands,
): string | undefined {
  return owner?.kind === 'ImageRollout' ? landfall.steer(namespace, verb, owner.name) : commands?.[verb];
}

export function tryAgain(request: RolloutRequest): string {
  return commandFor(request, 'resume') ?? 'run the command again.';
}
