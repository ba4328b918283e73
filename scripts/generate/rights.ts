import { groupBy } from '../../src/base/collections.ts';
import { keelHelmRules } from '../../src/compat/keel/feature.ts';
import type { SwitchFlag } from '../../src/controller/features.ts';
import { ownKinds, rulesFor, switchNames } from '../../src/controller/features.ts';
import { webhookFeature } from '../../src/features/receivers/feature.ts';
import type { PolicyRule } from '../../src/runtime/feature.ts';
import { argoCdHomeRules, homeRules } from '../../src/runtime/rights.ts';
import { agentRules } from './agent-rights.ts';

const kindDefinitions = await ownKinds();

/** Where a rule is granted: in the served namespaces, the release's, Argo CD's, or on what has no namespace. */
type Scope = 'served' | 'home' | 'argocd' | 'cluster';
type ScopedRules = Partial<Record<Scope, PolicyRule[]>>;

const clusterScoped = [
  ...['nodes', 'namespaces', 'nodeimages', 'mutatingwebhookconfigurations', 'cacheruntimeclasses'],
  ...kindDefinitions.filter(({ namespaced }) => !namespaced).map(({ plural }) => plural),
];

function scopeOf(rule: PolicyRule, resource: string): Scope {
  if (argoCdHomeRules.includes(rule)) return 'argocd';
  if (homeRules.includes(rule) || (resource === 'leases' && !rule.resourceNames)) return 'home';
  return clusterScoped.includes(resource.split('/')[0] ?? '') ? 'cluster' : 'served';
}

function byScope(rules: PolicyRule[]): ScopedRules {
  const scoped: ScopedRules = {};
  for (const rule of rules) {
    for (const [scope, resources] of groupBy(rule.resources, (resource) => scopeOf(rule, resource)))
      scoped[scope] = [...(scoped[scope] ?? []), { ...rule, resources }];
  }
  return scoped;
}

/** What the chart's templates choose from: the rules that are always needed, and those that each switch adds. */
export function chartRights(): object {
  const always = rulesFor({});
  const added = (flag: SwitchFlag): Record<string, ScopedRules> =>
    Object.fromEntries(
      switchNames(flag).map((name) => [
        name,
        byScope(rulesFor({ [flag]: [name] }).filter((rule) => !always.includes(rule))),
      ]),
    );
  return {
    always: byScope(always.filter((rule) => !webhookFeature.rules.includes(rule))),
    webhooks: { home: webhookFeature.rules },
    enable: added('enable'),
    compat: added('compat'),
    keelHelm: byScope(keelHelmRules),
    agent: agentRules,
    tenantKinds: kindDefinitions.filter(({ namespaced }) => namespaced).map(({ plural }) => plural),
  };
}
