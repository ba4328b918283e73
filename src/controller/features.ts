import { invalidArgument } from '../base/problem.ts';
import { didYouMean, listed } from '../base/text.ts';
import { imageUpdaterFeature } from '../compat/image-updater/feature.ts';
import { kruiseFeature } from '../compat/kruise/start.ts';
import { agentFeature } from '../features/agent/feature.ts';
import { appsFeature } from '../features/apps/start.ts';
import { argoCdFeatures } from '../features/argocd/feature.ts';
import { dashboardFeature } from '../features/dashboard/feature.ts';
import { healFeature } from '../features/heal/start.ts';
import { imagePullFeature } from '../features/image-pulls/start.ts';
import { operationsFeature } from '../features/metrics/serve.ts';
import { notificationFeature } from '../features/notify/start.ts';
import { webhookFeature } from '../features/receivers/feature.ts';
import { limitFeature } from '../features/rollouts/limit.ts';
import { pauseFeature } from '../features/rollouts/pause.ts';
import { rolloutFeature } from '../features/rollouts/start.ts';
import type { Feature, PolicyRule } from '../runtime/feature.ts';
import { homeRules } from '../runtime/rights.ts';

/** In the order that they start. Rollouts come last, so that their gates and observers are in place. */
export const features: Feature[] = [
  operationsFeature,
  webhookFeature,
  dashboardFeature,
  pauseFeature,
  limitFeature,
  notificationFeature,
  agentFeature,
  kruiseFeature,
  imagePullFeature,
  appsFeature,
  healFeature,
  imageUpdaterFeature,
  ...argoCdFeatures,
  rolloutFeature,
];

export type Switches = Partial<Record<'enable' | 'compat', string[]>>;

export function chosenFeatures(switches: Switches): Feature[] {
  for (const flag of ['enable', 'compat'] as const) {
    const known = features.flatMap((feature) => (feature.switch?.flag === flag ? feature.switch.name : []));
    const unknown = switches[flag]?.find((name) => !known.includes(name));
    if (unknown)
      throw invalidArgument(
        `--${flag} does not take "${unknown}".${didYouMean(unknown, known)}`,
        `It takes ${listed(known, 10)}.`,
      );
  }
  return features.filter((feature) => !feature.switch || switches[feature.switch.flag]?.includes(feature.switch.name));
}

/** The least rights with which a controller with these switches works. */
export function rulesFor(switches: Switches): PolicyRule[] {
  return [...chosenFeatures(switches).flatMap(({ rules }) => rules), ...homeRules];
}
