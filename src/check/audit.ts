import { groupBy } from '../base/collections.ts';
import { hour } from '../base/duration.ts';
import { orRefusal, type Problem, Refusal, tried } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import { lookupFor } from '../clients/lookups.ts';
import { asAdmitted } from '../clients/openshift/image-streams.ts';
import type { Lookup } from '../clients/registry/lookup.ts';
import type { Services } from '../clients/services.ts';
import type { Node, Pod } from '../model/api/objects.ts';
import type { PodReport } from '../model/api/rollout-status.ts';
import * as landfall from '../model/commands/landfall.ts';
import { type ContainerFacts, judgeContainer, type Sighting, type Verdict } from '../model/diagnose/verdict.ts';
import type { Slot, Workload } from '../model/diagnose/workload.ts';
import { isFinished, isOutdated, nameOf, slotId, slotsOf } from '../model/diagnose/workload.ts';
import { parseReference, type Reference } from '../model/image/reference.ts';
import { readNodes, surroundingsOf, whatRuns, withPastFailure } from '../observe/evidence.ts';
import { workloadKinds } from '../observe/workloads.ts';
import { type Exclusions, isExcludedImage } from './exclusions.ts';

/** One container of one workload. */
export interface CheckItem extends Partial<Problem> {
  namespace: string;
  kind: string;
  name: string;
  container: string;
  role: Slot['role'];
  /** It is in the pods and not in their template. */
  injected?: true;
  image: string;
  /** What the reference means now. */
  digest?: string;
  /** Where the tag of a pinned image has moved on to. */
  newerDigest?: string;
  verdict: Verdict;
  /** The login that the registry was asked with. */
  lookupLogin?: string;
  pods: PodReport[];
}

export interface CheckRequest {
  cluster: Cluster;
  services: Services;
  exclusions?: Exclusions;
  /** How old a registry's answer may be. Default: one for the whole run. */
  maxAgeMs?: number;
}

interface AuditedContainer {
  workload: Workload;
  slot: Slot;
  pods: Pod[];
  injected?: true;
}

interface ResolvedReference {
  reference?: Reference;
  digest?: string;
  newerDigest?: string;
  lookupProblem?: Problem;
}

function subjectsOf(workload: Workload): AuditedContainer[] {
  const slots = slotsOf(workload.template.spec);
  const known = new Set(slots.map(slotId));
  // A container that only an outdated pod has was removed from the template, not injected.
  const extras = workload.pods
    .filter((pod) => !isFinished(pod) && !isOutdated(pod, workload))
    .flatMap((pod) => slotsOf(pod.spec).flatMap((slot) => (known.has(slotId(slot)) ? [] : [{ pod, slot }])));
  const injected = [...groupBy(extras, ({ slot }) => `${slotId(slot)} ${slot.image}`).values()].map(
    (group): AuditedContainer => ({ workload, slot: group[0].slot, pods: group.map(({ pod }) => pod), injected: true }),
  );
  return [...slots.map((slot) => ({ workload, slot, pods: workload.pods })), ...injected];
}

async function meaningOf(lookup: Lookup, image: string): Promise<ResolvedReference> {
  const reference = tried(() => parseReference(image));
  if (reference instanceof Refusal) return { lookupProblem: reference.problem };
  const { tag, digest: pinned } = reference;
  const tagged = tag || !pinned ? await orRefusal(lookup.digestOf(reference, tag ?? 'latest')) : undefined;
  if (!pinned)
    return tagged instanceof Refusal ? { reference, lookupProblem: tagged.problem } : { reference, digest: tagged };
  if (tagged === pinned) return { reference, digest: pinned };
  const served = await orRefusal(lookup.confirm(reference, pinned));
  const newerDigest = tagged instanceof Refusal ? undefined : tagged;
  const lookupProblem = served instanceof Refusal ? served.problem : undefined;
  return { reference, digest: pinned, newerDigest, lookupProblem };
}

function remedyFor({ workload, injected }: AuditedContainer): string {
  const { kind, namespace } = workload;
  if (injected) return 'Pin its digest where it is injected, then restart the pods.';
  if (workload.isProgressive || workloadKinds.some(({ resource }) => resource.kind === kind))
    return landfall.rollout(namespace, nameOf(workload));
  return `Pin the digest in ${nameOf(workload)}, so that its pods are replaced.`;
}

async function judge(
  request: CheckRequest,
  nodesRead: Promise<Map<string, Node>>,
  subject: AuditedContainer,
): Promise<CheckItem> {
  const { cluster, services, maxAgeMs = hour } = request;
  const { workload, slot, injected } = subject;
  const { namespace, kind, name } = workload;
  const place = { namespace, kind, name, container: slot.name, role: slot.role, injected, image: slot.image };
  const identities = [workload.template.spec, ...subject.pods.slice(0, 1).map(({ spec }) => spec)];
  const borrowed = identities.map((identity) => ({ cluster, namespace, identity }));
  const lookup = lookupFor(services, { home: { cluster, namespace }, pods: borrowed, maxAgeMs });
  const admitted = await asAdmitted({ cluster, namespace, actor: services.actor }, slot.image, subject);
  const { reference, digest, newerDigest, lookupProblem } = await meaningOf(lookup, admitted);
  const wanted = reference && digest ? { repository: reference, digest } : undefined;
  const nodes = await nodesRead;
  const sightings: Sighting[] = [];
  for (const pod of subject.pods) {
    const node = nodes.get(pod.spec.nodeName ?? '');
    const running = await whatRuns(lookup, wanted, { workload, pod, slot, node });
    // What a Job ran before its tag moved is history, not a fault.
    if (isFinished(pod) && running.match !== 'same') continue;
    sightings.push({ pod, ...running, around: await surroundingsOf(cluster, pod, node, Date.now()) });
  }
  const isOver = kind === 'Job' && workload.pods.every(isFinished) && workload.unfinished?.weight !== 'slow';
  const facts: ContainerFacts = { workload, slot, sightings, digest, lookupProblem, remedy: remedyFor(subject) };
  const { verdict, problem, pods } = judgeContainer(
    isOver ? { ...facts, lookupProblem: undefined, workload: { ...workload, unfinished: undefined } } : facts,
  );
  return {
    ...place,
    ...{ digest, newerDigest, verdict, ...problem, lookupLogin: lookup.loginUsed },
    pods: sightings.map(({ pod, id }, position) => ({
      name: pod.metadata.name,
      node: pod.spec.nodeName,
      digest: id?.digest,
      verdict: pods[position] ?? verdict,
    })),
  };
}

/** Read-only: does each container run what its reference means now? */
export async function audit(request: CheckRequest, workloads: readonly Workload[]): Promise<CheckItem[]> {
  const { cluster, exclusions = {} } = request;
  const nodes = readNodes(cluster);
  const explained = await Promise.all(
    workloads.map((workload) => (workload.kind === 'Job' ? workload : withPastFailure(cluster, workload))),
  );
  const subjects = explained.flatMap(subjectsOf).filter(({ slot }) => !isExcludedImage(slot.image, exclusions));
  return Promise.all(subjects.map((subject) => judge(request, nodes, subject)));
}
