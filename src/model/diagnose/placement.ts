import { uniqueBy } from '../../base/collections.ts';
import { conditionOf, type Node, type NodeSelectorTerm, type PodSpec, type Toleration } from '../api/objects.ts';
import { meets, selects } from '../api/selector.ts';
import { describePlatform, type NodePlatform, normalisePlatform } from '../image/platform.ts';

export function platformOfNode(node: Node | undefined): NodePlatform | undefined {
  const [info, labels] = [node?.status.nodeInfo, node?.metadata.labels];
  const os = info?.operatingSystem || labels?.['kubernetes.io/os'];
  const architecture = info?.architecture || labels?.['kubernetes.io/arch'];
  if (!os || !architecture) return undefined;
  const osVersion = labels?.['node.kubernetes.io/windows-build'] || info?.kernelVersion;
  return { ...normalisePlatform({ os, architecture, osVersion }), runtime: info?.containerRuntimeVersion };
}

/** Nodes with the same key pull the same build of an image. */
export function platformKey(node: Node | undefined): string | undefined {
  const platform = platformOfNode(node);
  return platform && describePlatform(platform);
}

export function platformsOf(nodes: readonly Node[]): NodePlatform[] {
  const platforms = nodes.flatMap((node) => platformOfNode(node) ?? []);
  return uniqueBy(platforms, (platform) => `${describePlatform(platform)} ${platform.runtime}`);
}

/** Only a node that says so: one that has not reported yet may be fine. */
export function isDown(node: Node | undefined): boolean {
  return (conditionOf(node?.status.conditions, 'Ready')?.status ?? 'True') !== 'True';
}

function tolerates(toleration: Toleration, taint: { key: string; value?: string; effect: string }): boolean {
  if (toleration.effect && toleration.effect !== taint.effect) return false;
  if (toleration.operator === 'Exists') return !toleration.key || toleration.key === taint.key;
  return toleration.key === taint.key && (toleration.value ?? '') === (taint.value ?? '');
}

function fitsTerm({ metadata }: Node, { matchExpressions = [], matchFields = [] }: NodeSelectorTerm): boolean {
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((requirement) => meets(metadata.labels, requirement)) &&
    matchFields.every((requirement) => meets({ 'metadata.name': metadata.name }, requirement))
  );
}

/** Whether such a pod could land on the node. Taints for a passing state, such as a cordon, do not count. */
export function isEligible(node: Node, spec: PodSpec): boolean {
  if (spec.nodeName) return spec.nodeName === node.metadata.name;
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const lasting = (node.spec.taints ?? []).filter(
    ({ key, effect }) => effect !== 'PreferNoSchedule' && !key.startsWith('node.kubernetes.io/'),
  );
  return (
    selects({ matchLabels: spec.nodeSelector }, node.metadata.labels) &&
    (terms?.some((term) => fitsTerm(node, term)) ?? true) &&
    lasting.every((taint) => spec.tolerations?.some((toleration) => tolerates(toleration, taint)))
  );
}
