import { Refusal } from '../../base/problem.ts';
import type { RunningImages } from '../../model/diagnose/rollout.ts';
import { isOutdated, type Workload } from '../../model/diagnose/workload.ts';
import { lookAfresh, type Rule } from '../facts.ts';
import { holds } from '../sources.ts';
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

/** Argo Rollouts, Flagger and Flux can be told to try a revision again. Its failure stands until they get on with it. */
export const followRetry: Rule = (state, { target, pods }) => {
  const { write } = state;
  if (write?.progress.state !== 'failed' || !write.landedAt || target.unobservable) return undefined;
  if (!target.workloads.some(mayBeRetried)) return undefined;
  if (!write.changes?.every((change) => holds(target.sources, change))) return undefined;
  if (!pods) return { kind: 'inspectPods', write };
  if (pods instanceof Refusal) return undefined;
  const { assessment, running } = pods;
  const { problem, finishedAt } = write.progress;
  const getsOn = assessment.state === 'steady' || (assessment.state === 'obstructed' && assessment.obstacle.isPlanned);
  const wasStuck = problem.reason === 'RolloutStuck' && (write.soakRestarts ?? 0) <= mostSoakRestarts;
  if (!getsOn || !running.containers.some(({ workload }) => mayBeRetried(workload))) return undefined;
  if (!wasStuck && !hasOnlyPodsSince(running, finishedAt)) return undefined;
  const again = { ...write, soakRestarts: undefined, progress: verifyingAgain };
  return target.isFresh ? { kind: 'update', state: { ...state, write: again } } : lookAfresh;
};
