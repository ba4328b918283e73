import { fingerprint } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { uncached } from '../../clients/kube/cluster.ts';
import { type Assessment, assess } from '../../model/diagnose/rollout.ts';
import { withLatestWarning } from '../../observe/evidence.ts';
import type { ObservedTarget, PodFacts } from '../facts.ts';
import type { PassInProgress } from '../pass.ts';
import { missingPlace } from '../sources.ts';
import type { Write } from '../state.ts';
import { observeNeighbours } from './neighbours.ts';
import { findRunningImages } from './running-images.ts';

export async function observeTarget(pass: PassInProgress, isFresh: boolean): Promise<ObservedTarget> {
  const { ports, request } = pass;
  const { spec, controls: { resume, retry } = {} } = request;
  pass.facts.now = ports.now();
  const observation = await ports.target.observe(isFresh ? uncached(ports.cluster) : ports.cluster);
  // A cache is as of its answer. A read from the API server is only known to be no older than its request.
  if (!isFresh) pass.facts.now = ports.now();
  const { uid, revision } = observation;
  const places = spec.images.map((image) => ({
    ...image,
    credentials: undefined,
    optional: undefined,
    fallback: undefined,
  }));
  const { repository, branch, path, file, pushBranch, pullRequest } = spec.git ?? {};
  const version = revision ? `${uid} ${revision}` : uid;
  const destination = spec.git && [repository, branch, path, file, pushBranch, !pullRequest];
  const target: ObservedTarget = {
    ...observation,
    // Nodes and accounts change slowly, so even a fresh look takes them from the cache.
    cluster: isFresh ? pass.observation.cluster : observation.cluster,
    isFresh,
    // Suspending, a new interval or another downstream makes no outcome void.
    key: fingerprint([
      { ...spec, suspend: undefined, interval: undefined, promoteTo: undefined },
      resume,
      retry,
      version,
    ]),
    scope: fingerprint([places, destination, resume, retry, uid]),
    isWrittenIndirectly: ports.writer.follow !== undefined,
  };
  // Places that are only guessed while the workloads cannot be read must not pass for other places.
  const { write } = pass.state;
  if (target.unobservable && write?.scope === target.scope && missingPlace(write, target.sources))
    throw new Refusal(target.unobservable);
  return target;
}

/** What the pods run in the places of the write. */
export async function inspectPods(pass: PassInProgress, write: Write): Promise<PodFacts> {
  const { changes = [], neighbours, earlierJobs } = write;
  const { observation, request, now } = pass;
  const others = neighbours ? await observeNeighbours(pass, neighbours) : { changes: [], observation };
  const running = await findRunningImages(
    pass.seeing(others.observation),
    [...changes, ...others.changes],
    earlierJobs,
    write.progress.state === 'failed',
  );
  const assessed = assess(running, observation.lag);
  // A neighbour's pods can fail the write, but prove nothing of the image that was asked for.
  const hasOwnPods = running.containers.some(
    ({ change, sightings }) => sightings.length > 0 && changes.includes(change),
  );
  const assessment: Assessment = assessed.state === 'steady' && !hasOwnPods ? { state: 'noPods' } : assessed;
  const seen = { running, assessment, seenAt: pass.ports.now() };
  const mayBeLastLook = observation.isFresh || now >= (request.deadline ?? Number.POSITIVE_INFINITY);
  if (assessment.state !== 'obstructed' || !mayBeLastLook) return seen;
  const { obstacle, namespace = request.namespace } = assessment;
  return { ...seen, explained: await withLatestWarning(observation.cluster, namespace, obstacle) };
}
