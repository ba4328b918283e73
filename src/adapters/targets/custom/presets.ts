import type { TargetPreset } from '../../../model/api/target-preset.ts';
import { argoRolloutPreset } from './argo-rollout-preset.ts';
import { cacheRuntimePreset, chartRuntimePresets } from './fluid-presets.ts';

/** These CRDs have no conversion webhook, so a write through v1beta2 would drop the fields that only v1 has. */
const applicationStack = {
  versions: ['v1', 'v1beta2'],
  images: [{ path: 'spec.applicationImage', container: 'app' }],
  workloads: [],
  condition: 'Reconciled',
  imageStreams: true,
};

/** The kinds of other operators that need no configuration. */
export const operatorPresets: TargetPreset[] = [
  cacheRuntimePreset,
  {
    group: 'apps.openliberty.io',
    kind: 'OpenLibertyApplication',
    plural: 'openlibertyapplications',
    shortNames: ['olapp', 'olapps'],
    ...applicationStack,
  },
  {
    group: 'rc.app.stacks',
    kind: 'RuntimeComponent',
    plural: 'runtimecomponents',
    shortNames: ['comp', 'comps'],
    ...applicationStack,
  },
  argoRolloutPreset,
  ...chartRuntimePresets,
];

/** For commands only: in the controller, an app follows tags by itself. */
export const managedAppPreset: TargetPreset = {
  group: 'landfall.dev',
  versions: ['v1alpha1'],
  kind: 'ManagedApp',
  plural: 'managedapps',
  shortNames: ['mapp'],
  class: {
    group: 'landfall.dev',
    version: 'v1alpha1',
    kind: 'ManagedAppClass',
    plural: 'managedappclasses',
    namePath: 'spec.className',
  },
  workloads: [],
  imageStreams: true,
};

export function fillIn(pattern: string, values: Record<string, string | undefined>): string {
  return pattern.replace(/\{(\w+)\}/g, (whole, key: string) => values[key] ?? whole);
}
