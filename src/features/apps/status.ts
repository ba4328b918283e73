import { conditionsFrom } from '../../model/api/conditions.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { AppStatus, ManagedApp } from '../../model/api/managed-app.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import { phaseConditions } from '../../rollout/conditions.ts';

export type ComponentStates = Record<string, RolloutStatus>;

const worstFirst = ['Failed', 'RolledBack', 'Blocked', 'Waiting', 'Progressing', 'Unconfirmed', 'Verified', 'NoPods'];

/** These come by themselves on many clusters, so the app is waiting and has not stalled. */
const awaited = ['PullSecretMissing', 'ServiceAccountMissing'];

/** The pipeline's state, in an app's terms. The app's own conditions say whether it is ready. */
export function asComponentState(state: RolloutStatus): RolloutStatus {
  return {
    ...state,
    phase: state.phase === 'Blocked' && awaited.includes(state.reason ?? '') ? 'Waiting' : state.phase,
    conditions: state.conditions?.filter(({ type }) => type === 'Running' || type === 'Resolved'),
  };
}

function furthestBehind(components: ComponentStates, generation?: number): { phase: string } & Partial<StoredProblem> {
  const outcomes = Object.entries(components).map(
    ([name, { observedGeneration, phase = 'Progressing', reason, cause, fix }]) =>
      // What a component says of an earlier spec is no evidence for this one.
      observedGeneration === generation
        ? { phase, reason, cause: cause && `${name}: ${cause}`, fix }
        : { phase: 'Progressing' },
  );
  const [worst] = outcomes.sort((a, b) => worstFirst.indexOf(a.phase) - worstFirst.indexOf(b.phase));
  return worst ?? { phase: 'Progressing' };
}

function podsColumn(components: ComponentStates): string {
  const counts = Object.values(components).map(({ summary }) => (summary?.pods ?? '0/0').split('/').map(Number));
  return [0, 1].map((side) => counts.reduce((sum, pair) => sum + (pair[side] ?? 0), 0)).join('/');
}

/** `refusal` is a problem of the app as a whole. */
export function appStatus(
  { metadata, status }: ManagedApp,
  components: ComponentStates,
  now: number,
  refusal?: StoredProblem,
): AppStatus {
  const { generation } = metadata;
  const outcome = refusal ? { phase: 'Blocked', ...refusal } : furthestBehind(components, generation);
  const conditions = conditionsFrom(phaseConditions(outcome), status?.conditions, generation, now);
  return { observedGeneration: generation, ...outcome, pods: podsColumn(components), components, conditions };
}
