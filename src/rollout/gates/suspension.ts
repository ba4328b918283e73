import type { Problem } from '../../base/problem.ts';
import { tryAgain } from '../controls/command.ts';
import type { RolloutRequest } from '../ports.ts';
import type { Hold } from '../state.ts';
import { waiting } from './hold.ts';

export const dryRunProblem: Problem = {
  reason: 'Suspended',
  cause: 'A dry run writes nothing.',
  fix: 'Unset spec.dryRun.',
};

/** Unlike the gates, it holds a rollback and an undo too. */
export function suspendedHold(request: RolloutRequest): Hold | undefined {
  const { spec, controls } = request;
  if (!spec.suspend && controls?.suspend !== 'true') return undefined;
  const fix = spec.suspend ? 'Unset spec.suspend.' : tryAgain(request);
  return waiting({ reason: 'Suspended', cause: 'The rollout is suspended.', fix });
}
