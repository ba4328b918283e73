import type { TargetPreset } from '../../../model/api/target-preset.ts';

/** Says where the images are written. A phase cannot tell a Rollout's progress, which `observe/progressive` reads. */
export const argoRolloutPreset: TargetPreset = {
  group: 'argoproj.io',
  versions: ['v1alpha1'],
  kind: 'Rollout',
  plural: 'rollouts',
  shortNames: ['ro'],
  templatePath: 'spec.template',
  selectorPath: 'spec.selector',
};
