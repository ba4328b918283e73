import { hour, minute, timeText } from '../../../base/duration.ts';
import { listOf, textAt, valueAt } from '../../../base/json.ts';
import { ifEverAvailable, type Problem } from '../../../base/problem.ts';
import { RecentReads } from '../../../base/shared.ts';
import type { KubeApi } from '../../../clients/kube/api.ts';
import { defineResource } from '../../../clients/kube/builtin.ts';
import { groupOf, whole } from '../../../clients/kube/resource.ts';
import type { KubeObject, WorkloadObject } from '../../../model/api/objects.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import { baseNameOf, splitReference } from '../../../model/image/reference.ts';
import { templateOf } from '../../../observe/workloads.ts';
import type { LiveWorkload } from './workloads.ts';

/** Keel holds no Lease. It is known by its workload, or else by the record that it leaves with each write. */

const reviews = defineResource<KubeObject & { status?: { allowed?: boolean } }>(
  'authorization.k8s.io/v1',
  'LocalSubjectAccessReview',
);

/** Rights are not watched. */
export const recheckMs = minute;
const quietMs = hour;
const keelPort = 9300;

const hasKeelsName = (image = ''): boolean => /^keel(-arm|-arm64|-aarch64)?$/.test(baseNameOf(image));

function mayBeRunningKeel({ spec, status }: WorkloadObject): boolean {
  const hasPods = (spec.replicas ?? 0) > 0 || Boolean(status?.replicas);
  return hasPods && spec.template?.spec.containers.some(({ image }) => hasKeelsName(image)) === true;
}

/** Whether a container is Keel's, and watches that namespace. A mirror may rename the image, and others have its name. */
export function isKeelFor(container: unknown, namespace: string): boolean {
  const image = textAt(container, 'image') ?? '';
  const isKeel =
    /(^|\/)keel-?hq\/[^/]+$/.test(splitReference(image).name) ||
    textAt(container, 'command', 0) === '/bin/keel' ||
    listOf(valueAt(container, ['ports'])).some((port) => valueAt(port, ['containerPort']) === keelPort);
  const restriction = listOf(valueAt(container, ['env'])).find((one) => textAt(one, 'name') === 'RESTRICTED_NAMESPACE');
  const only = textAt(restriction, 'value');
  // Keel takes its own name for no restriction.
  return hasKeelsName(image) && isKeel && (!only || only === 'keel' || only === namespace);
}

export class RunningKeels {
  readonly #candidates = new Map<string | undefined, LiveWorkload>();
  readonly #answers = new RecentReads();

  constructor(private readonly api: KubeApi) {}

  get mayExist(): boolean {
    return this.#candidates.size > 0;
  }

  /** Gives whether the change may have started or stopped one. */
  update(workload: LiveWorkload, isGone: boolean): boolean {
    const { uid } = workload.object.metadata;
    if (isGone || !mayBeRunningKeel(workload.object)) return this.#candidates.delete(uid);
    this.#candidates.set(uid, workload);
    return true;
  }

  /** Names a Keel that could write to this workload. */
  async rivalFor(target: LiveWorkload): Promise<Problem | undefined> {
    for (const keel of this.#candidates.values()) {
      const { name, namespace, uid, generation } = keel.object.metadata;
      const key = `${uid} ${generation} ${target.kind.resource.kind} ${target.object.metadata.namespace}`;
      if (!(await this.#answers.get(key, recheckMs, () => this.#serves(keel, target)))) continue;
      const { kind } = keel.kind.resource;
      const cause = `Keel runs as ${kind} ${name} in ${namespace}, so Landfall only shows what it would write.`;
      const fix = `Stop Keel: ${kubectl.patch(namespace, { spec: { replicas: 0 } }, kind.toLowerCase(), name)}`;
      return { reason: 'KeelRunning', cause, fix };
    }
    return undefined;
  }

  /** Its rights decide too, or any tenant could hold up all others by running Keel's image. In doubt, it does. */
  async #serves(keel: LiveWorkload, { kind: { resource }, object: { metadata } }: LiveWorkload): Promise<boolean> {
    const { namespace = '' } = metadata;
    const object = await this.api.get(whole(keel.kind.resource), keel.object.metadata);
    if (!object) return false;
    const { containers, serviceAccountName = 'default' } = templateOf(object).spec;
    if (!containers.some((container) => isKeelFor(container, namespace))) return false;
    const home = object.metadata.namespace;
    const spec = {
      user: `system:serviceaccount:${home}:${serviceAccountName}`,
      groups: ['system:serviceaccounts', `system:serviceaccounts:${home}`, 'system:authenticated'],
      resourceAttributes: { namespace, verb: 'update', group: groupOf(resource), resource: resource.plural },
    };
    const review = { metadata: { name: '', namespace }, spec };
    const answer = await ifEverAvailable(this.api.create(reviews, review));
    return answer === undefined || answer.status?.allowed === true;
  }
}

/** For a Keel outside the controller's namespace or cluster: it has written since the last one in sight went. */
export function unseenKeel(
  { metadata }: KubeObject,
  aloneSince: string,
  now: number,
): { problem: Problem; until: number } | undefined {
  const record = metadata.annotations?.['kubernetes.io/change-cause'] ?? '';
  const wroteAt = Date.parse(/^keel automated update, .* \[([^[\]]+)\]$/.exec(record.slice(0, 1000))?.[1] ?? '');
  const until = wroteAt + quietMs;
  if (!(wroteAt > Date.parse(aloneSince) && now < until)) return undefined;
  const cause = `Keel updated ${metadata.name} at ${timeText(wroteAt)}, so until ${timeText(until)} Landfall only shows what it would write.`;
  const fix = 'Stop Keel. To go on at once, then remove the annotation kubernetes.io/change-cause.';
  return { problem: { reason: 'KeelRunning', cause, fix }, until };
}
