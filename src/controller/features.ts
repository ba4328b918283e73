import { invalidArgument } from '../base/problem.ts';
import { didYouMean, listed } from '../base/text.ts';
import { fluxImagesFeature } from '../compat/flux/feature.ts';
import { imageUpdaterFeature } from '../compat/image-updater/feature.ts';
import { keelFeature } from '../compat/keel/feature.ts';
import { kruiseFeature } from '../compat/kruise/feature.ts';
import { libertyFeature } from '../compat/liberty/feature.ts';
import { agentFeature } from '../features/agent/feature.ts';
import { appsFeature } from '../features/apps/feature.ts';
import { argoCdFeature } from '../features/argocd/feature.ts';
import { dashboardFeature } from '../features/dashboard/feature.ts';
import { fluxFeature } from '../features/flux/feature.ts';
import { followFeature } from '../features/follow/feature.ts';
import { healFeature } from '../features/heal/feature.ts';
import { imagePullFeature } from '../features/image-pulls/feature.ts';
import { jobsFeature } from '../features/jobs/feature.ts';
import { operationsFeature } from '../features/metrics/feature.ts';
import { notificationFeature } from '../features/notify/feature.ts';
import { webhookFeature } from '../features/receivers/feature.ts';
import { rolloutFeature } from '../features/rollouts/feature.ts';
import type { KindDefinition } from '../model/api/crd.ts';
import type { Feature, PolicyRule } from '../runtime/feature.ts';
import { homeRules } from '../runtime/rights.ts';

/** A new feature or format is a folder with a descriptor, and a line here. */
const descriptors = [
  rolloutFeature,
  followFeature,
  imagePullFeature,
  agentFeature,
  appsFeature,
  healFeature,
  argoCdFeature,
  fluxFeature,
  jobsFeature,
  notificationFeature,
  operationsFeature,
  webhookFeature,
  dashboardFeature,
  kruiseFeature,
  imageUpdaterFeature,
  fluxImagesFeature,
  keelFeature,
  libertyFeature,
] as const;

export const features: readonly Feature[] = descriptors;

export type SwitchFlag = 'enable' | 'compat';
type Switch = Extract<(typeof descriptors)[number], { switch: unknown }>['switch'];
export type Switches = { [Flag in SwitchFlag]?: Extract<Switch, { flag: Flag }>['name'][] };

export function switchNames(flag: SwitchFlag): string[] {
  return features.flatMap((feature) => (feature.switch?.flag === flag ? feature.switch.name : []));
}

/** Those that always run, and those that are switched on. Refuses a name that no feature has. */
export function chosenFeatures(switches: Switches): Feature[] {
  const given = (flag: SwitchFlag): string[] => switches[flag] ?? [];
  for (const flag of ['enable', 'compat'] as const) {
    const known = switchNames(flag);
    const unknown = given(flag).find((name) => !known.includes(name));
    if (!unknown) continue;
    const cause = `--${flag} does not take "${unknown}".${didYouMean(unknown, known)}`;
    throw invalidArgument(cause, `It takes ${listed(known, 10)}.`);
  }
  return features.filter((feature) => !feature.switch || given(feature.switch.flag).includes(feature.switch.name));
}

/** The least rights with which a controller with these switches works. */
export function rulesFor(switches: Switches): PolicyRule[] {
  return [...chosenFeatures(switches).flatMap(({ rules = [] }) => rules), ...homeRules];
}

export async function ownKinds(): Promise<KindDefinition[]> {
  return (await Promise.all(features.map((feature) => feature.kinds?.() ?? []))).flat();
}

/** By the name that `import --from` takes. */
export function importableFormats(): Map<string, Feature> {
  const importable = features.filter(({ importers, importTogether }) => importers ?? importTogether);
  return new Map(importable.map((feature) => [feature.switch?.name ?? feature.toolName ?? '', feature]));
}
