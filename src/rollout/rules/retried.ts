import { Refusal } from '../../base/problem.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { RunningImages } from '../../model/diagnose/rollout.ts';
import { isOutdated, type Workload } from '../../model/diagnose/workload.ts';
import { lookAfresh, type Rule } from '../facts.ts';
import { withoutCandidate } from '../history.ts';
import { holds } from '../sources.ts';
import type { RolloutState } from '../state.ts';
import { verifyingAgain } from './other-writers.ts';
import { mostSoakRestarts } from './soak.ts';

/** A pod that crashes in a loop is Ready between crashes, which is no new try. */
function hasOnlyPodsSince({ containers }: RunningImages, time: string): boolean {
  const current = containers.flatMap(({ workload }) => workload.pods.filter((pod) => !isOutdated(pod, workload)));
  return (
    current.length > 0 &&
    current.every(({ metadata }) => Date.parse(metadata.creationTimestamp ?? '') > Date.parse(time))
  );
}

const mayBeRetried = ({ isProgressive, release }: Workload): boolean => Boolean(isProgressive || release);

/** A failure that is final, or whose rollback or undo is held, as by a suspension. */
function failureOf({ write, candidate }: RolloutState): { problem: StoredProblem; since: string } | undefined {
  const progress = write?.progress;
  if (progress?.state === 'failed') return { problem: progress.problem, since: progress.finishedAt };
  const isHeld = progress?.state === 'restoring' && candidate?.progress.state === 'gated';
  return isHeld ? { problem: progress.problem, since: candidate.startedAt } : undefined;
}

/** Argo Rollouts, Flagger and Flux can be told to try a revision again. Its failure stands until they get on with it. */
export const followRetry: Rule = (state, { target, pods, now }) => {
  const { write } = state;
  const failure = failureOf(state);
  if (!write?.landedAt || !failure || target.unobservable) return undefined;
  if (!target.workloads.some(mayBeRetried) || failure.problem.reason === 'CheckFailed') return undefined;
  if (!write.changes?.every((change) => holds(target.sources, change))) return undefined;
  if (!pods) return { kind: 'inspectPods', write };
  if (pods instanceof Refusal) return undefined;
  const { assessment, running } = pods;
  const { problem, since } = failure;
  const getsOn = assessment.state === 'steady' || (assessment.state === 'obstructed' && assessment.obstacle.isPlanned);
  const wasStuck = problem.reason === 'RolloutStuck' && (write.soakRestarts ?? 0) <= mostSoakRestarts;
  if (!getsOn || !running.containers.some(({ workload }) => mayBeRetried(workload))) return undefined;
  if (!wasStuck && !hasOnlyPodsSince(running, since)) return undefined;
  const again = { ...write, soakRestarts: undefined, progress: verifyingAgain };
  const kept = write.progress.state === 'restoring' ? withoutCandidate(state, now) : state;
  return target.isFresh ? { kind: 'update', state: { ...kept, write: again } } : lookAfresh;
};
