import { groupBy } from '../../../base/collections.ts';
import { isRecord, valueAt } from '../../../base/json.ts';
import { parsePath } from '../../../base/path.ts';
import { pods } from '../../../clients/kube/builtin.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { serves } from '../../../clients/kube/discovery.ts';
import { OwnerChains } from '../../../clients/kube/owner-chains.ts';
import type { KubeObject, LabelSelector, Pod, PodTemplate } from '../../../model/api/objects.ts';
import { controllerOf, isOwnedBy } from '../../../model/api/objects.ts';
import type { ArgoRollout } from '../../../model/api/progressive.ts';
import { parseSelector, selects } from '../../../model/api/selector.ts';
import type { TargetPreset } from '../../../model/api/target-preset.ts';
import { hasImagesOf, isFinished, type Workload } from '../../../model/diagnose/workload.ts';
import { readRollout } from '../../../observe/progressive/argo-rollout.ts';
import { servingWorkloads } from '../../../observe/progressive/serving.ts';
import { descendsFrom, selectedReplicaSets } from '../../../observe/replica-sets.ts';
import { templateOf, workloadKinds } from '../../../observe/workloads.ts';
import { resourceOf } from '../served.ts';
import { argoRolloutPreset } from './argo-rollout-preset.ts';
import { templateAt } from './fields.ts';
import { fillIn } from './presets.ts';
import { customProgress, isOfEarlierRevision } from './progress.ts';

/** A custom controller may change the images of pods that exist, so only what a runtime reports counts. */
function customWorkload(
  kind: string,
  object: KubeObject,
  template: PodTemplate,
  members: Pod[],
  rules?: TargetPreset['progress'],
): Workload {
  const { name, namespace = '', labels } = object.metadata;
  const unfinished = members
    .filter((pod) => !isFinished(pod))
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
  const live = unfinished.filter(({ metadata }) => !metadata.deletionTimestamp);
  return {
    ...{ kind, namespace, name, labels, template, pods: live, updatesInPlace: true },
    outdated: live.filter((pod) => !hasImagesOf(pod, template) || isOfEarlierRevision(pod, object)),
    terminating: unfinished.filter(({ metadata }) => metadata.deletionTimestamp),
    unfinished: customProgress(kind, object, live.length, rules),
  };
}

function selectorAt(object: KubeObject, path: string | undefined): LabelSelector | undefined {
  const value = path ? valueAt(object, parsePath(path)) : undefined;
  if (typeof value === 'string' && value !== '') return parseSelector(value);
  if (!isRecord(value) || Object.keys(value).length === 0) return undefined;
  return value.matchLabels || value.matchExpressions ? value : { matchLabels: value as Record<string, string> };
}

function selectorOf({ podLabels, selectorPath }: TargetPreset, object: KubeObject): LabelSelector | undefined {
  const { name } = object.metadata;
  const labels = Object.entries(podLabels ?? {}).map(([key, value]) => [key, fillIn(value, { name })]);
  return labels.length > 0 ? { matchLabels: Object.fromEntries(labels) } : selectorAt(object, selectorPath);
}

/** Selectors may overlap, so a pod must also be the resource's own, or that of one of its ReplicaSets. */
async function ownTemplate(
  cluster: Cluster,
  preset: TargetPreset,
  object: KubeObject,
  template: PodTemplate,
): Promise<Workload> {
  const { name, namespace } = object.metadata;
  const selector = selectorOf(preset, object) ?? { matchLabels: template.metadata?.labels };
  const selected = await cluster.read.list(pods, namespace, selector);
  const seemsOwn = (pod: Pod): boolean => {
    const owner = controllerOf(pod);
    if (!owner) return false;
    if (owner.kind !== 'ReplicaSet')
      return isOwnedBy(pod, object) || (owner.kind !== preset.kind && owner.name.startsWith(name));
    return owner.name.replace(/-[^-]+$/, '') === name && !pod.metadata.labels?.['pod-template-hash'];
  };
  const sets = selected.every(seemsOwn) ? [] : await selectedReplicaSets(cluster.read, namespace, selector);
  const members = selected.filter((pod) => descendsFrom(pod, object, sets) ?? seemsOwn(pod));
  return { ...customWorkload(preset.kind, object, template, members, preset.progress), selector };
}

async function declaredWorkloads(cluster: Cluster, preset: TargetPreset, object: KubeObject): Promise<Workload[]> {
  const { namespace } = object.metadata;
  const found: Workload[] = [];
  for (const resource of (preset.workloads ?? []).map((kind) => resourceOf(kind))) {
    if (!(await serves(cluster.api, resource))) continue;
    for (const child of await cluster.read.list(resource, namespace)) {
      const template = isOwnedBy(child, object) && templateAt(child, 'spec.template');
      if (!template) continue;
      const selected = await cluster.read.list(pods, namespace, selectorAt(child, 'spec.selector'));
      const members = selected.filter((pod) => isOwnedBy(pod, child));
      found.push(customWorkload(resource.kind, child, template, members));
    }
  }
  return found;
}

/** Pods of no known kind of workload. Where their owner has no template, each pod stands for itself. */
async function loosePods(
  ownerChains: OwnerChains,
  kind: string,
  object: KubeObject,
  members: Pod[],
): Promise<Workload[]> {
  const found: Workload[] = [];
  for (const group of groupBy(members, (pod) => controllerOf(pod)?.uid).values()) {
    const [owner] = await ownerChains.ownersOf(group[0]);
    const isBetween = owner?.object && owner.reference.uid !== object.metadata.uid;
    const template = isBetween && owner.reference.kind !== 'ReplicaSet' && templateAt(owner.object, 'spec.template');
    if (template && owner.object) {
      found.push(customWorkload(owner.reference.kind, owner.object, template, group));
      continue;
    }
    for (const pod of group.filter(({ metadata }) => !metadata.deletionTimestamp)) {
      const live = members.filter(({ metadata }) => !metadata.deletionTimestamp).length;
      const workload = customWorkload('Pod', pod, { spec: { ...pod.spec, nodeName: undefined } }, [pod]);
      found.push({ ...workload, unfinished: customProgress(kind, object, live) });
    }
  }
  return found;
}

async function ownedOrSelected(
  cluster: Cluster,
  preset: TargetPreset,
  object: KubeObject,
  selector: LabelSelector | undefined,
): Promise<Workload[]> {
  const { namespace, uid } = object.metadata;
  const ownerChains = new OwnerChains(cluster.api);
  // A preset that lists its workloads' kinds owns them directly, which spares the requests for a walk.
  const descends = async (child: KubeObject): Promise<boolean> =>
    isOwnedBy(child, object) ||
    (!preset.workloads && (await ownerChains.ownersOf(child)).some(({ reference }) => reference.uid === uid));
  const found = await declaredWorkloads(cluster, preset, object);
  for (const kind of workloadKinds) {
    for (const child of await cluster.read.list(kind.resource, namespace)) {
      const isSelected = selector && selects(selector, templateOf(child).metadata?.labels);
      if (isSelected || (await descends(child))) found.push(...(await servingWorkloads(cluster, kind, child)));
    }
  }
  if (preset.workloads) return found;
  const members: Pod[] = [];
  for (const pod of await cluster.read.list(pods, namespace, selector)) {
    const owner = controllerOf(pod);
    const isBuiltIn =
      pod.metadata.labels?.['pod-template-hash'] ||
      found.some((workload) => workload.pods.some(({ metadata }) => metadata.uid === pod.metadata.uid)) ||
      /^(apps|batch)\/v1 (StatefulSet|DaemonSet|Job)$/.test(`${owner?.apiVersion} ${owner?.kind}`);
    if (!isBuiltIn && !isFinished(pod) && (selector || (await descends(pod)))) members.push(pod);
  }
  return [...found, ...(await loosePods(ownerChains, preset.kind, object, members))];
}

/** The workloads that a custom resource owns or selects. */
export async function workloadsOf(cluster: Cluster, preset: TargetPreset, object: KubeObject): Promise<Workload[]> {
  const template = preset.templatePath && templateAt(object, preset.templatePath);
  if (template && preset === argoRolloutPreset) return [await readRollout(cluster.read, object as ArgoRollout)];
  if (template) return [await ownTemplate(cluster, preset, object, template)];
  const given = selectorOf(preset, object);
  const found = await ownedOrSelected(cluster, preset, object, given);
  if (found.length > 0 || given || preset.workloads) return found;
  // The second is where kinds that can be scaled usually keep theirs.
  const usual = selectorAt(object, 'spec.selector') ?? selectorAt(object, 'status.selector');
  return usual ? ownedOrSelected(cluster, preset, object, usual) : [];
}
