import { uniqueBy } from '../../base/collections.ts';
import { commaSeparated } from '../../base/flags.ts';
import { valueAt } from '../../base/json.ts';

type Fields = Record<string, unknown>;

export interface AffinitySettings {
  nodeAffinity?: Fields;
  podAffinity?: Fields;
  podAntiAffinity?: Fields;
  nodeAffinityLabels?: Record<string, string>;
  architecture?: string[];
}

const required = 'requiredDuringSchedulingIgnoredDuringExecution';
const preferred = 'preferredDuringSchedulingIgnoredDuringExecution';
const topologyKeys = ['topology.kubernetes.io/zone', 'kubernetes.io/hostname'];

/** An app's pods have this label too. */
const ownPods = (name: string): Fields => ({ matchLabels: { 'app.kubernetes.io/instance': name } });
const oneOf = (key: string, values: string[]): Fields => ({ key, operator: 'In', values });

function listAt(root: unknown, ...path: string[]): Fields[] {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value : [];
}

/** The operator's two shorthands narrow every term, and the architectures are preferred in their order. */
function nodeAffinityOf({
  nodeAffinity,
  nodeAffinityLabels = {},
  architecture = [],
}: AffinitySettings): Fields | undefined {
  const arch = (values: string[]): Fields => oneOf('kubernetes.io/arch', values);
  const musts = Object.keys(nodeAffinityLabels)
    .sort()
    .map((key) => oneOf(key, commaSeparated(nodeAffinityLabels[key] ?? '')))
    .concat(architecture.length > 0 ? arch(architecture) : []);
  if (musts.length === 0) return nodeAffinity;
  const terms = listAt(nodeAffinity, required, 'nodeSelectorTerms');
  const nodeSelectorTerms = (terms.length > 0 ? terms : [{}]).map((term) => ({
    ...term,
    matchExpressions: [...listAt(term, 'matchExpressions'), ...musts],
  }));
  const wishes = architecture.map((one, position) => ({
    weight: architecture.length - position,
    preference: { matchExpressions: [arch([one])] },
  }));
  const allWishes = wishes.length > 0 && { [preferred]: [...listAt(nodeAffinity, preferred), ...wishes] };
  return { ...nodeAffinity, [required]: { nodeSelectorTerms }, ...allWishes };
}

/** With no affinity of the application's own, the operator keeps its pods apart. */
export function affinityOf(name: string, settings: AffinitySettings = {}): Fields {
  const { nodeAffinity, podAffinity, podAntiAffinity, nodeAffinityLabels } = settings;
  const isOwn = nodeAffinity ?? podAffinity ?? podAntiAffinity ?? nodeAffinityLabels;
  const apart = topologyKeys.map((topologyKey) => ({
    weight: 50,
    podAffinityTerm: { topologyKey, labelSelector: ownPods(name) },
  }));
  return {
    nodeAffinity: nodeAffinityOf(settings),
    podAffinity,
    podAntiAffinity: isOwn ? podAntiAffinity : { [preferred]: apart },
  };
}

/** The application's constraint for a topology takes the place of the operator's. */
export function spreadOf(
  name: string,
  { constraints = [], disableOperatorDefaults }: { constraints?: Fields[]; disableOperatorDefaults?: boolean } = {},
): Fields[] {
  const usual = (disableOperatorDefaults ? [] : topologyKeys).map((topologyKey) => ({
    ...{ maxSkew: 1, topologyKey, whenUnsatisfiable: 'ScheduleAnyway', labelSelector: ownPods(name) },
  }));
  const all: Fields[] = [...usual, ...constraints];
  return uniqueBy(all, ({ topologyKey }) => String(topologyKey)).map(
    (first) => all.findLast(({ topologyKey }) => topologyKey === first.topologyKey) ?? first,
  );
}
