import { uniqueBy } from '../../base/collections.ts';
import { conditionOf, type Node, type NodeSelectorTerm, type PodSpec, type Toleration } from '../api/objects.ts';
import { meets, selects } from '../api/selector.ts';
import { formatPlatform, normalisePlatform, type Platform } from '../image/platform.ts';

export function platformOfNode(node: Node | undefined): Platform | undefined {
  const os = node?.status.nodeInfo?.operatingSystem || node?.metadata.labels?.['kubernetes.io/os'];
  const architecture = node?.status.nodeInfo?.architecture || node?.metadata.labels?.['kubernetes.io/arch'];
  return os && architecture ? normalisePlatform({ os, architecture }) : undefined;
}

export function platformsOf(nodes: readonly Node[]): Platform[] {
  const platforms = nodes.flatMap((node) => platformOfNode(node) ?? []);
  return uniqueBy(platforms, formatPlatform);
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
