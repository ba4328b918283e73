import { randomBytes } from 'node:crypto';
import { backoff, minute, second } from '../../base/duration.ts';
import { ifAvailable, orRefusal, type Problem } from '../../base/problem.ts';
import type { KubeApi, Named } from '../../clients/kube/api.ts';
import { defineResource, jobs, pods } from '../../clients/kube/builtin.ts';
import { hasStatus, isPassingFault } from '../../clients/kube/errors.ts';
import { controllerOf, type OwnerReference, type Pod } from '../../model/api/objects.ts';
import type { PullTask } from '../../ports/puller.ts';
import { pullerLabel, pullPod } from './pull-pod.ts';

const leaseSeconds = 30;

/**
 * A Job with no pods of its own, which owns the pods that no resource owns. Its deadline is pushed back while this
 * process lives. After a crash it runs out, and the cluster deletes the Job and with it the pods.
 */
export class PullPodOwner {
  /** `undefined` where the Job is refused. `sweep` is then all that there is. */
  readonly owner: Promise<OwnerReference | undefined>;
  /** The Job is gone, as after this machine has slept. */
  isLost = false;
  readonly #named: { namespace: string; name: string };
  readonly #madeAt = Date.now();
  #renewal: NodeJS.Timeout | undefined;

  constructor(
    private readonly api: KubeApi,
    task: PullTask,
  ) {
    this.#named = { namespace: task.namespace, name: `landfall-pull-${randomBytes(5).toString('hex')}` };
    this.owner = this.#create(task);
  }

  async release(): Promise<void> {
    if (!(await this.owner)) return;
    clearInterval(this.#renewal);
    await ifAvailable(this.api.delete(jobs, this.#named));
  }

  async #create(task: PullTask): Promise<OwnerReference | undefined> {
    const labels = { [pullerLabel]: 'true' };
    const template = { metadata: { labels }, spec: pullPod('', task).spec };
    const spec = { parallelism: 0, activeDeadlineSeconds: leaseSeconds, ttlSecondsAfterFinished: 0, template };
    const wanted = { metadata: { ...this.#named, labels }, spec };
    const job = await ifAvailable(this.api.create(jobs, wanted));
    if (!job) return undefined;
    // A Job that cannot be renewed would take the pods with it in the middle of a pull.
    if (hasStatus(await this.#renew(), 403)) return void (await ifAvailable(this.api.delete(jobs, this.#named)));
    this.#renewal = setInterval(() => void this.#renew(), 5 * second).unref();
    return { apiVersion: jobs.apiVersion, kind: jobs.kind, name: job.metadata.name, uid: job.metadata.uid ?? '' };
  }

  async #renew(): Promise<unknown> {
    const spec = { activeDeadlineSeconds: Math.ceil((Date.now() - this.#madeAt) / second) + leaseSeconds };
    const answer = await orRefusal(this.api.patch(jobs, this.#named, { spec }, { type: 'merge' }));
    this.isLost ||= hasStatus(answer, 404);
    return answer;
  }
}

type WholePod = Pod & { spec: { activeDeadlineSeconds?: number } };

const wholePods = defineResource<WholePod>('v1', 'Pod');

/** Whoever made such a pod would have deleted it by now. The margin allows for clocks that differ. */
export function isAbandoned({ metadata, spec, status }: WholePod, now: number): boolean {
  const endedAt = status.containerStatuses?.[0]?.state?.terminated?.finishedAt;
  const deadline = Date.parse(metadata.creationTimestamp ?? '') + (spec.activeDeadlineSeconds ?? 0) * second;
  return now > deadline + minute || now > Date.parse(endedAt ?? '') + minute;
}

export const isOwnedByResource = (pod: Pod): boolean =>
  controllerOf(pod)?.apiVersion.startsWith('landfall.dev/') ?? false;

/**
 * The sweep would find it only after its deadline, so a delete that gets no answer is tried again.
 * Gives the problem where the right to delete is lacking.
 */
export async function deletePullPod(api: KubeApi, named: Named, failures = 0): Promise<Problem | undefined> {
  const answer = await orRefusal(api.delete(pods, named, 0));
  if (isPassingFault(answer) && failures < 15)
    setTimeout(() => void deletePullPod(api, named, failures + 1), backoff(failures + 1, second, minute)).unref();
  return hasStatus(answer, 403) && answer.problem.reason === 'Forbidden' ? answer.problem : undefined;
}

/** Deletes the pulling pods that a crash left, and any others that `isLeft` names. */
export async function sweep(
  api: KubeApi,
  namespace: string | undefined,
  isLeft: (pod: Pod) => boolean = () => false,
): Promise<void> {
  const listing = await ifAvailable(api.list(wholePods, { namespace, labelSelector: pullerLabel }));
  const left = (listing?.items ?? []).filter(
    (pod) => pod.metadata.name.startsWith('landfall-pull-') && (isLeft(pod) || isAbandoned(pod, Date.now())),
  );
  await Promise.all(left.map(({ metadata }) => ifAvailable(api.delete(pods, metadata, 0))));
}
