import type { Problem } from '../../base/problem.ts';
import type { RolloutRequest } from '../ports.ts';
import type { Hold } from '../state.ts';
import { waiting } from './hold.ts';

export const dryRunProblem: Problem = {
  reason: 'Suspended',
  cause: 'A dry run writes nothing.',
  fix: 'Unset spec.dryRun.',
};

/** Unlike the gates, it holds a rollback and an undo too. */
export function suspendedHold({ spec, controls, namespace, owner }: RolloutRequest): Hold | undefined {
  if (!spec.suspend && controls?.suspend !== 'true') return undefined;
  const fix = spec.suspend ? 'Unset spec.suspend.' : `landfall resume -n ${namespace} ${owner?.name}`;
  return waiting({ reason: 'Suspended', cause: 'The rollout is suspended.', fix });
}
