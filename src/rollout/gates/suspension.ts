import type { RolloutRequest } from '../ports.ts';
import type { Hold } from '../state.ts';
import { waiting } from './hold.ts';

/** Unlike the gates, it holds a rollback and an undo too. */
export function suspendedHold({ spec, controls, namespace, owner }: RolloutRequest): Hold | undefined {
  if (!spec.suspend && controls?.suspend !== 'true') return undefined;
  const fix = spec.suspend ? 'Unset spec.suspend.' : `landfall resume -n ${namespace} ${owner?.name}`;
  return waiting({ reason: 'Suspended', cause: 'The rollout is suspended.', fix });
}
