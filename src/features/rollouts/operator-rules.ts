import { operatorPresets } from '../../adapters/targets/custom/presets.ts';
import type { TargetPreset } from '../../model/api/target-preset.ts';
import { type PolicyRule, reads, rule } from '../../runtime/feature.ts';

/** The rights that rollouts of these kinds need. */
export function presetRules(presets: readonly TargetPreset[]): PolicyRule[] {
  return presets.flatMap((preset) => [
    rule(preset.group, [preset.plural], [...reads, 'patch']),
    ...[preset.class ?? [], preset.workloads ?? []].flat().map(({ group, plural }) => rule(group, [plural], reads)),
  ]);
}

/** They grant nothing in a cluster that lacks these kinds. */
export const operatorRules: PolicyRule[] = [
  ...presetRules(operatorPresets),
  rule('argoproj.io', ['analysisruns'], reads),
  rule('flagger.app', ['canaries'], reads),
  rule('image.openshift.io', ['imagestreams'], reads),
  rule('image.openshift.io', ['imagestreamimages'], ['get']),
];
