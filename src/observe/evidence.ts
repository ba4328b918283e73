import { ifAvailable, ifEverAvailable, type Problem, Refusal } from '../base/problem.ts';
import { sentence } from '../base/text.ts';
import { events, nodes } from '../clients/kube/builtin.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import { accountSecretNames } from '../clients/logins/pull-secrets.ts';
import { matchContent, type WantedContent } from '../clients/registry/identity.ts';
import type { Lookup } from '../clients/registry/lookup.ts';
import type { Event, Node, Pod } from '../model/api/objects.ts';
import { withArgoWarnings, withFlaggerWarnings, withPodEvents } from '../model/diagnose/abort.ts';
import { failureFromEvents } from '../model/diagnose/job.ts';
import { platformOfNode } from '../model/diagnose/placement.ts';
import type { Surroundings } from '../model/diagnose/pod.ts';
import { isPullFailure } from '../model/diagnose/pull-error.ts';
import type { Sighting } from '../model/diagnose/verdict.ts';
import type { Obstacle, Slot, Workload } from '../model/diagnose/workload.ts';
import { rewrittenImage, slotInPod, statusesOf, statusOf } from '../model/diagnose/workload.ts';
import { type ImageId, parseImageId } from '../model/image/content.ts';
import { splitReference, tryParseReference } from '../model/image/reference.ts';

/** By name; empty without the right to read nodes. */
export async function readNodes(cluster: Cluster): Promise<Map<string, Node>> {
  const all = (await ifAvailable(cluster.read.list(nodes))) ?? [];
  return new Map(all.map((node) => [node.metadata.name, node]));
}

/** Oldest first; none without the right to read Events. */
export async function eventsOf(
  { api }: Cluster,
  namespace: string | undefined,
  fields: Record<string, string>,
  orNothing = ifAvailable,
): Promise<Event[]> {
  const fieldSelector = Object.entries(fields)
    .map(([name, value]) => `${name}=${value}`)
    .join(',');
  const listing = await orNothing(api.list(events, { namespace, fieldSelector }));
  return (listing?.items ?? []).sort((a, b) => (a.lastTimestamp ?? '').localeCompare(b.lastTimestamp ?? ''));
}

async function pullErrorsOf(cluster: Cluster, { metadata }: Pod): Promise<Map<string, string>> {
  const fields = { 'involvedObject.uid': metadata.uid ?? '', reason: 'Failed' };
  const errors = new Map<string, string>();
  for (const { message = '' } of await eventsOf(cluster, metadata.namespace, fields)) {
    const image = /^Failed to pull image "([^"]+)"/.exec(message)?.[1];
    if (image) errors.set(image, message);
  }
  return errors;
}

/** Reads further only for a pod that cannot pull. */
export async function surroundingsOf(
  cluster: Cluster,
  pod: Pod,
  node: Node | undefined,
  now: number,
): Promise<Surroundings> {
  const failed = statusesOf(pod).flatMap(({ state }) =>
    isPullFailure(state?.waiting?.reason) ? [state?.waiting] : [],
  );
  if (failed.length === 0) return { now, node };
  const secrets = await accountSecretNames(cluster, pod.metadata.namespace ?? '', pod.spec.serviceAccountName);
  const unexplained = failed.some((waiting) => /^(Back-off pulling image "[^"]*")?$/.test(waiting?.message ?? ''));
  return {
    now,
    node,
    accountSecrets: secrets instanceof Refusal ? undefined : secrets,
    pullErrors: unexplained ? await pullErrorsOf(cluster, pod) : undefined,
  };
}

/** Adds the latest warning about the obstacle's subject: a failed mount or a quota shows nowhere else. */
export async function withLatestWarning(cluster: Cluster, namespace: string, obstacle: Obstacle): Promise<Problem> {
  const { problem, subject } = obstacle;
  if (!subject) return problem;
  const fields = { 'involvedObject.kind': subject.kind, 'involvedObject.name': subject.name, type: 'Warning' };
  const latest = (await eventsOf(cluster, namespace, fields))
    .filter(({ reason }) => reason !== 'FailedScheduling')
    .at(-1);
  return latest?.message
    ? { ...problem, cause: `${problem.cause} Its last warning: ${sentence(latest.message)}` }
    : problem;
}

async function explainAbort(cluster: Cluster, { namespace, pods }: Workload, obstacle: Obstacle): Promise<Obstacle> {
  // They decide whether the revision is blamed, so a read that may yet work must not pass for no Events.
  const read = (fields: Record<string, string>): Promise<Event[]> =>
    eventsOf(cluster, namespace, fields, ifEverAvailable);
  const { kind, name } = obstacle.abort?.reportedOn ?? {};
  const about = kind && name && { 'involvedObject.kind': kind, 'involvedObject.name': name, type: 'Warning' };
  const withWarnings = kind === 'Rollout' ? withArgoWarnings : withFlaggerWarnings;
  const told = about ? withWarnings(obstacle, await read(about)) : obstacle;
  if (!told.abort?.isByDeadline || told.abort.isBlameless) return told;
  const ofPods = await read({ 'involvedObject.kind': 'Pod' });
  return withPodEvents(told, [...(await read({ reason: 'FailedCreate' })), ...ofPods], pods);
}

/** Says why a Job failed, or a revision was aborted, that has no pod left to show it. */
export async function withPastFailure(cluster: Cluster, workload: Workload): Promise<Workload> {
  const { namespace, unfinished } = workload;
  if (unfinished?.abort) return { ...workload, unfinished: await explainAbort(cluster, workload, unfinished) };
  if (unfinished?.weight !== 'fatal' || unfinished.subject?.kind !== 'Job') return workload;
  const about = (kind: string, name: string): Promise<Event[]> =>
    eventsOf(cluster, namespace, { 'involvedObject.kind': kind, 'involvedObject.name': name });
  const ofJob = await about('Job', unfinished.subject.name);
  const creation = ofJob.findLast(({ reason }) => reason === 'SuccessfulCreate' || reason === 'FailedCreate');
  const pod = /Created pod: (\S+)/.exec(creation?.message ?? '')?.[1];
  const ofPod = pod ? await about('Pod', pod) : [];
  return { ...workload, unfinished: failureFromEvents(unfinished, [...ofJob, ...ofPod]) };
}

/** While a container waits, its status may still describe the one before it. */
function startedFrom(pod: Pod, slot: Slot): { id?: ImageId } | undefined {
  const started = (name: string): boolean => {
    const state = statusesOf(pod).find((status) => status.name === name)?.state;
    // The sidecars of a pod that succeeded were killed.
    return state?.running !== undefined || state?.terminated?.exitCode === 0 || pod.status.phase === 'Succeeded';
  };
  if (slot.role !== 'volume')
    return started(slot.name) ? { id: parseImageId(statusOf(pod, slot)?.imageID) } : undefined;
  if (!pod.spec.containers.some(({ name }) => started(name))) return undefined;
  const mount = statusesOf(pod)
    .flatMap(({ volumeMounts = [] }) => volumeMounts)
    .find(({ name }) => name === slot.name);
  return { id: parseImageId(mount?.volumeStatus?.image?.imageRef) };
}

export interface ContainerAt {
  workload: Workload;
  pod: Pod;
  slot: Slot;
  node: Node | undefined;
}

/** A mirror that has the wanted content by now is not why a pod lacks it. */
async function unfaithfulRewrite(lookup: Lookup, digest: string, at: ContainerAt): Promise<string | undefined> {
  const image = rewrittenImage(at.pod, at.slot, at.workload);
  const mirror = image ? tryParseReference(image) : undefined;
  const served = mirror && (await ifAvailable(lookup.resolve(mirror)));
  return served === digest && !at.slot.image.includes('@') ? undefined : image;
}

/** Without wanted content there is nothing to compare with, and a started container is `unknown`. */
export async function whatRuns(
  lookup: Lookup,
  wanted: WantedContent | undefined,
  at: ContainerAt,
): Promise<Pick<Sighting, 'match' | 'id' | 'rewritten'>> {
  const { workload, pod, slot, node } = at;
  const started = startedFrom(pod, slot);
  if (!started) return { match: 'notStarted' };
  const { id } = started;
  if (!wanted) return { match: 'unknown', id };
  const pinned = splitReference(slotInPod(pod, slot)?.image ?? '').digest === wanted.digest;
  // A pod's generation counts edits of its spec. Clusters before 1.33 do not keep it.
  const { generation } = pod.metadata;
  if (pinned && (generation === 1 || slot.role === 'volume')) return { match: 'same', id };
  const match = id ? await matchContent(lookup, id, wanted, platformOfNode(node)) : 'unknown';
  if (match === 'same') return { match, id };
  if (!pinned || match === 'different') {
    const rewritten = await unfaithfulRewrite(lookup, wanted.digest, at);
    return { match: match === 'gone' ? 'different' : match, id, rewritten };
  }
  const mayBeEdited = workload.updatesInPlace || generation !== undefined;
  return { match: mayBeEdited ? 'unknown' : 'same', id };
}
