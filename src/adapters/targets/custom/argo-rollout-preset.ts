import type { TargetPreset } from '../../../model/api/target-preset.ts';

export const argoRolloutPreset: TargetPreset = {
  group: 'argoproj.io',
  versions: ['v1alpha1'],
  kind: 'Rollout',
  plural: 'rollouts',
  shortNames: ['ro'],
  templatePath: 'spec.template',
  selectorPath: 'spec.selector',
  progress: {
    phasePath: 'status.phase',
    messagePath: 'status.message',
    done: ['Healthy'],
    held: ['Paused'],
    failed: ['Degraded'],
    resume: 'kubectl argo rollouts promote -n {namespace} {name}',
  },
};
