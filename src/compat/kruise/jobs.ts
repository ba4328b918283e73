import { minute, second } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { orLastingRefusal, Refusal } from '../../base/problem.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { ownerReference } from '../../clients/kube/events.ts';
import { imagePulls } from '../../clients/kube/landfall-kinds.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import type { ImagePull } from '../../model/api/image-pull.ts';
import { controllerOf } from '../../model/api/objects.ts';
import type { Requeue } from '../../runtime/queue.ts';
import { removeFinalizer } from '../finalizer.ts';
import { childJobsOf, childName } from './children.ts';
import type { ImageListPullJob, ImagePullJob, KruiseKinds, ListStatus } from './kinds.ts';
import { explained, jobStatusOf, listStatusOf, refusedJobStatus } from './status.ts';
import { pullSpecOf } from './translate.ts';

type KruiseJob = ImagePullJob | ImageListPullJob;

/** Kruise puts it on each job, and with Kruise gone nobody else would take it off. */
const kruiseFinalizer = 'apps.kruise.io/deletion-protection';

/** Gives the time when it is due, if that is still to come. */
async function expire(api: KubeApi, resource: Resource, job: KruiseJob): Promise<number | undefined> {
  const { metadata, spec, status } = job;
  const ttl = spec.completionPolicy?.ttlSecondsAfterFinished;
  // A list's jobs go with the list, or it would make them again.
  if (ttl === undefined || !status?.completionTime || controllerOf(job)?.kind === 'ImageListPullJob') return;
  const dueAt = Date.parse(status.completionTime) + ttl * second;
  return Date.now() < dueAt ? dueAt : void (await api.delete(resource, metadata));
}

async function save<T extends KruiseJob>(api: KubeApi, resource: Resource<T>, job: T, status: T['status']): Promise<T> {
  return sameJson(status, job.status) ? job : api.replace(resource, { ...job, status }, 'status');
}

async function pullFor(api: KubeApi, kinds: KruiseKinds, job: ImagePullJob, pull?: ImagePull): Promise<ImagePull> {
  const { namespace, annotations } = job.metadata;
  const spec = { ...pullSpecOf([job.spec.image], job.spec, annotations), ttlAfterFinished: undefined };
  if (pull) return sameJson(pull.spec, spec) ? pull : api.replace(imagePulls, { ...pull, spec });
  const ownerReferences = [ownerReference(kinds.jobs, job)];
  const wanted = { metadata: { namespace, name: childName(job), ownerReferences }, spec };
  return api.create(imagePulls, wanted);
}

/** Keeps one `ImagePull` for the job, and shows its status in Kruise's terms. */
export async function reconcileJob(kinds: KruiseKinds, job: ImagePullJob, cluster: Cluster): Promise<Requeue> {
  const { api, read } = cluster;
  if (job.metadata.deletionTimestamp) return removeFinalizer(api, kinds.jobs, job, kruiseFinalizer);
  const known = await read.get(imagePulls, { namespace: job.metadata.namespace, name: childName(job) });
  // What Kruise has finished is not run again.
  if (!known && job.status?.completionTime) return expire(api, kinds.jobs, job);
  const pull = await orLastingRefusal(pullFor(api, kinds, job, known));
  if (!(pull instanceof Refusal))
    return expire(api, kinds.jobs, await save(api, kinds.jobs, job, jobStatusOf(job, pull, Date.now())));
  // It would go on with what the job no longer says.
  if (known) await api.delete(imagePulls, known.metadata);
  await save(api, kinds.jobs, job, refusedJobStatus(job, pull.problem, Date.now()));
  return Date.now() + minute;
}

/** Keeps one job for each image of the list, and counts them. */
export async function reconcileList(kinds: KruiseKinds, list: ImageListPullJob, cluster: Cluster): Promise<Requeue> {
  const { api, read } = cluster;
  const { metadata, spec, status: before } = list;
  if (metadata.deletionTimestamp) return undefined;
  const children = (await read.list(kinds.jobs, metadata.namespace)).filter(
    (job) => controllerOf(job)?.uid === metadata.uid && !job.metadata.deletionTimestamp,
  );
  const { kept, missing, outdated } = childJobsOf(list, children);
  const isUnedited = outdated.length === 0 && before?.desired === spec.images.length;
  if (before?.completionTime && isUnedited) return expire(api, kinds.lists, list);

  const ownerReferences = [ownerReference(kinds.lists, list)];
  const create = async (job: ImagePullJob): Promise<NonNullable<ListStatus['failedImageStatuses']>> => {
    const owned = { ...job, metadata: { ...job.metadata, ownerReferences } };
    const made = await orLastingRefusal(api.create(kinds.jobs, owned));
    return made instanceof Refusal ? [{ name: job.spec.image, message: explained(made.problem) }] : [];
  };
  // A job that was edited still has the name that its replacement needs.
  const free = missing.filter((job) => !outdated.some((old) => old.metadata.name === job.metadata.name));
  const refused = (await Promise.all(free.map(create))).flat();
  const status = listStatusOf(list, kept, Date.now());
  if (refused.length > 0) status.failedImageStatuses = [...(status.failedImageStatuses ?? []), ...refused];
  const saved = await save(api, kinds.lists, list, status);
  // Last, as they are what shows that a finished list has been edited.
  await Promise.all(outdated.map((job) => api.delete(kinds.jobs, job.metadata)));
  return refused.length > 0 ? Date.now() + minute : expire(api, kinds.lists, saved);
}
