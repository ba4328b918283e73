import { isPuller } from '../adapters/pullers/pull-pod.ts';
import { unique } from '../base/collections.ts';
import { type Problem, Refusal } from '../base/problem.ts';
import { count, listed } from '../base/text.ts';
import { nodes, pods } from '../clients/kube/builtin.ts';
import type { Reader } from '../clients/kube/reader.ts';
import type { ImagePullSpec, WorkloadChoice } from '../model/api/image-pull.ts';
import { type LabelSelector, type Node, oldestFirst, type PodSpec } from '../model/api/objects.ts';
import { formatSelector, selects } from '../model/api/selector.ts';
import * as kubectl from '../model/commands/kubectl.ts';
import { isEligible } from '../model/diagnose/placement.ts';
import { isLive, slotsOf } from '../model/diagnose/workload.ts';
import { spellingsOf, templateOf, workloadKinds } from '../observe/workloads.ts';
import type { PullTask } from '../ports/puller.ts';

/** Images that go to the same nodes with the same identity. */
export interface PullGroup {
  images: string[];
  as: PullTask['as'];
  nodes: Node[];
}

export interface NodeChoice {
  groups: PullGroup[];
  /** Named in the spec, and not in the cluster. */
  unknownNames: string[];
  /** Every node of the cluster. */
  existing: Set<string>;
  /** Set when no node was chosen. */
  problem?: Problem;
  warnings: Problem[];
}

/** Takes a label selector, or plain labels as in a pod's `nodeSelector`. */
export function selectorOf(given: LabelSelector | undefined): LabelSelector | undefined {
  if (!given) return undefined;
  const { matchLabels, matchExpressions, ...plain } = given;
  const labels = Object.entries(plain).map(([key, value]) => [key, String(value)]);
  return { matchLabels: { ...Object.fromEntries(labels), ...matchLabels }, matchExpressions };
}

async function templatesOf(read: Reader, namespace: string, choice: WorkloadChoice): Promise<PodSpec[]> {
  const spelled = choice.kind?.toLowerCase();
  const kinds = workloadKinds.filter((kind) => !spelled || spellingsOf(kind).includes(spelled));
  if (kinds.length === 0) {
    const fix = `Name one of ${listed(workloadKinds.map(({ resource }) => resource.kind))}.`;
    throw new Refusal({ reason: 'UnknownKind', cause: `Images cannot be taken from a ${choice.kind}.`, fix });
  }
  const selector = selectorOf(choice.selector);
  const objects = (await Promise.all(kinds.map(({ resource }) => read.list(resource, namespace, selector)))).flat();
  const found = objects.filter(({ metadata }) => !choice.name || metadata.name === choice.name);
  if (found.length > 0) return found.map((object) => templateOf(object).spec);
  const wanted = [choice.kind ?? 'workload', choice.name, selector && `with the labels ${formatSelector(selector)}`];
  const cause = `Namespace ${namespace} has no ${wanted.filter(Boolean).join(' ')}.`;
  const fix = kubectl.listWorkloadLabels(namespace);
  throw new Refusal({ reason: 'TargetNotFound', cause, fix });
}

async function nodesWithPods(read: Reader, namespace: string, selector: LabelSelector): Promise<Set<string>> {
  const live = (await read.list(pods, namespace, selector)).filter((pod) => isLive(pod) && !isPuller(pod));
  return new Set(live.flatMap(({ spec }) => spec.nodeName ?? []));
}

function taintWarning(left: Node[]): Problem {
  const taints = unique(left.flatMap(({ spec }) => spec.taints ?? []).map(({ key }) => key));
  const cause = `Left out ${count(left.length, 'node')} with the taint ${listed(taints)}: ${listed(left.map(({ metadata }) => metadata.name))}.`;
  return { reason: 'NodesTainted', cause, fix: 'To pull there too, add tolerations (--tolerate) or name the nodes.' };
}

function noMatch(spec: ImagePullSpec, namespace: string, [tainted]: Problem[]): Problem {
  const tests = [
    spec.nodeNames && `is named ${listed(spec.nodeNames)}`,
    spec.nodeSelector && `has the labels ${formatSelector(selectorOf(spec.nodeSelector))}`,
    spec.podSelector && `runs a pod of ${namespace} with the labels ${formatSelector(selectorOf(spec.podSelector))}`,
    spec.fromWorkloads && 'could run those workloads',
  ].filter(Boolean);
  if (tainted) return { ...tainted, reason: 'NoNodesMatch', cause: `No node is left. ${tainted.cause}` };
  const cause = tests.length > 0 ? `No node ${tests.join(' and ')}.` : 'The cluster has no node.';
  const fix = spec.podSelector ? kubectl.listPodsWithNodes(namespace) : kubectl.listNodes();
  return { reason: 'NoNodesMatch', cause, fix: `${fix} --show-labels` };
}

/** Each way of choosing nodes that the spec uses narrows the choice. */
export async function choose(read: Reader, namespace: string, spec: ImagePullSpec): Promise<NodeChoice> {
  const all = await read.list(nodes);
  const [nodeSelector, podSelector] = [selectorOf(spec.nodeSelector), selectorOf(spec.podSelector)];
  const named = spec.nodeNames && new Set(spec.nodeNames);
  const hosting = podSelector && (await nodesWithPods(read, namespace, podSelector));
  const matching = all
    .filter(({ metadata: { name } }) => (named?.has(name) ?? true) && (hosting?.has(name) ?? true))
    .filter(({ metadata }) => selects(nodeSelector, metadata.labels))
    .sort(oldestFirst);
  const { serviceAccountName, imagePullSecrets, tolerations, images = [] } = spec;
  const as = { serviceAccountName, imagePullSecrets, tolerations };
  const templates = await Promise.all((spec.fromWorkloads ?? []).map((choice) => templatesOf(read, namespace, choice)));
  const groups: PullGroup[] = templates.flat().map((template) => ({
    images: unique(slotsOf(template).map(({ image }) => image)),
    as: {
      serviceAccountName: serviceAccountName ?? template.serviceAccountName,
      imagePullSecrets: imagePullSecrets ?? template.imagePullSecrets,
      tolerations: template.tolerations,
    },
    nodes: matching.filter((node) => isEligible(node, template)),
  }));
  const inUse = new Set(groups.flatMap((group) => group.nodes));
  const admits = (node: Node): boolean =>
    spec.fromWorkloads ? inUse.has(node) : !!named || !!hosting || isEligible(node, { containers: [], tolerations });
  const chosen = matching.filter(admits);
  const tainted = spec.fromWorkloads ? [] : matching.filter((node) => !admits(node));
  const warnings = tainted.length > 0 ? [taintWarning(tainted)] : [];
  const existing = new Set(all.map(({ metadata }) => metadata.name));
  const unknownNames = [...(named ?? [])].filter((name) => !existing.has(name));
  const problem = chosen.length + unknownNames.length === 0 ? noMatch(spec, namespace, warnings) : undefined;
  return {
    groups: [{ images: unique(images), as, nodes: chosen }, ...groups],
    ...{ unknownNames, existing, problem },
    warnings: problem ? [] : warnings,
  };
}
