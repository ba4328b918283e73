import type { PresetImage, TargetPreset } from '../../../model/api/target-preset.ts';
import { argoRolloutPreset } from './argo-rollout-preset.ts';

const fluidComponent = (component: string): PresetImage => ({
  component,
  path: `spec.${component}.runtimeVersion.image`,
  tagPath: `spec.${component}.runtimeVersion.imageTag`,
  classPath: `topology.${component}.template.spec.containers[0].image`,
  disabledPath: `spec.${component}.disabled`,
  workload: `{name}-${component}`,
  container: '#0',
});

/** These CRDs have no conversion webhook, so a write through v1beta2 would drop the fields that only v1 has. */
const applicationStack = {
  versions: ['v1', 'v1beta2'],
  images: [{ path: 'spec.applicationImage', container: 'app' }],
  workloads: [],
  imageStreams: true,
};

/** The kinds of other operators that need no configuration. */
export const operatorPresets: TargetPreset[] = [
  {
    group: 'data.fluid.io',
    versions: ['v1alpha1'],
    kind: 'CacheRuntime',
    plural: 'cacheruntimes',
    images: [fluidComponent('master'), fluidComponent('worker'), { ...fluidComponent('client'), creationOnly: true }],
    class: {
      group: 'data.fluid.io',
      version: 'v1alpha1',
      kind: 'CacheRuntimeClass',
      plural: 'cacheruntimeclasses',
      namePath: 'spec.runtimeClassName',
    },
    workloads: [
      { group: 'workload.fluid.io', version: 'v1alpha1', kind: 'AdvancedStatefulSet', plural: 'advancedstatefulsets' },
    ],
  },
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
