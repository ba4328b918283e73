import { isOwnedByResource, sweep } from '../../adapters/pullers/leftovers.ts';
import { earliest, minute, parseDuration, second } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { count } from '../../base/text.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { ownerReference } from '../../clients/kube/events.ts';
import { imagePulls } from '../../clients/kube/landfall-kinds.ts';
import type { ImagePull, ImagePullStatus } from '../../model/api/image-pull.ts';
import { keyOf } from '../../model/api/objects.ts';
import { PullJob } from '../../prepull/job.ts';
import { reporterFor } from '../../runtime/report.ts';
import type { Runtime } from '../../runtime/runtime.ts';

interface RunningPull {
  job: PullJob;
  savedAt: number;
  restsUntil: number;
}

/** Mere progress is saved no more often than this. */
const saveEveryMs = 2 * second;
/** A step looks at each image on each node. Resting in proportion keeps a huge pull from starving all other work. */
const restMsPerEntry = 0.02;

const headline = ({ phase, reason, observedGeneration, images }: ImagePullStatus = {}): unknown => [
  ...[phase, reason, observedGeneration],
  images?.map(({ digest }) => digest),
];

function announce(runtime: Runtime, pull: ImagePull): void {
  const { phase, reason = 'Pulled', cause, desired = 0 } = pull.status ?? {};
  if (phase !== 'Succeeded' && phase !== 'Failed') return;
  const message = cause ?? `Every image is on ${count(desired, 'node')}.`;
  const change = { id: headline(pull.status), phase, reason, message, isProblem: phase === 'Failed' };
  reporterFor(imagePulls, 'pull')(runtime, pull, change);
}

async function expire({ api }: Runtime, { metadata, spec, status }: ImagePull): Promise<number | undefined> {
  if (!spec.ttlAfterFinished || !status?.finishedAt) return undefined;
  const expiresAt = Date.parse(status.finishedAt) + parseDuration(spec.ttlAfterFinished);
  return Date.now() < expiresAt ? expiresAt : void (await api.delete(imagePulls, metadata));
}

async function reconcilePull(
  runtime: Runtime,
  jobs: Map<string, RunningPull>,
  pull: ImagePull,
  cluster: Cluster,
): Promise<number | undefined> {
  const { metadata, spec, status: stored } = pull;
  const { uid = '', namespace = '', generation } = metadata;
  const isFinished = stored?.finishedAt !== undefined && stored.observedGeneration === generation;
  let running = jobs.get(uid);
  if (isFinished || metadata.deletionTimestamp || running?.job.request.generation !== generation) {
    running?.job.stop();
    running = undefined;
    jobs.delete(uid);
  }
  if (metadata.deletionTimestamp) return undefined;
  if (isFinished) return expire(runtime, pull);
  const request = { namespace, spec, generation, owner: ownerReference(imagePulls, pull) };
  running ??= { job: new PullJob(request, runtime.services, runtime.puller, stored), savedAt: 0, restsUntil: 0 };
  jobs.set(uid, running);

  if (Date.now() < running.restsUntil) return running.restsUntil;
  const { status, wakeAt } = await running.job.step(cluster);
  running.restsUntil = Date.now() + Math.floor(running.job.entries.length * restMsPerEntry);
  for (const observe of runtime.pullObservers) observe(pull, running.job.entries);
  if (sameJson(status, stored)) return wakeAt;
  const isNews = !sameJson(headline(status), headline(stored));
  if (!isNews && Date.now() < running.savedAt + saveEveryMs) return earliest(wakeAt, running.savedAt + saveEveryMs);
  await runtime.api.replace(imagePulls, { ...pull, status }, 'status');
  running.savedAt = Date.now();
  return status.finishedAt ? Date.now() : wakeAt;
}

export async function sweepPullPods(runtime: Runtime): Promise<void> {
  const { api, namespace } = runtime;
  // This controller has made no pod yet, so any that a resource owns is from before a crash.
  await sweep(api, namespace, isOwnedByResource);
  const sweeper = setInterval(() => void sweep(api, namespace), 10 * minute).unref();
  runtime.onStop(() => clearInterval(sweeper));
}

export async function startImagePulls(runtime: Runtime): Promise<void> {
  const jobs = new Map<string, RunningPull>();
  const { informer } = await runtime.reconcile(imagePulls, async (pull, cluster) => {
    try {
      return await reconcilePull(runtime, jobs, pull, cluster);
    } finally {
      // It may have been deleted during the step, which then started pulls for nobody.
      if (informer.store.get(keyOf(pull.metadata))?.metadata.uid !== pull.metadata.uid) drop(pull);
    }
  });
  const drop = ({ metadata: { uid = '' } }: ImagePull): void => {
    jobs.get(uid)?.job.stop();
    jobs.delete(uid);
  };
  informer.onChange((before, after) => {
    if (before && before.metadata.uid !== after?.metadata.uid) drop(before);
    if (after && !sameJson(headline(before?.status), headline(after.status))) announce(runtime, after);
  });
}
