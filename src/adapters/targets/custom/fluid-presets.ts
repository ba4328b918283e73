import type { PresetImage, TargetPreset } from '../../../model/api/target-preset.ts';

const fluid = { group: 'data.fluid.io', versions: ['v1alpha1'] };

/** Fluid passes on no edit until a runtime has been ready once. */
const setUpPath = 'status.setupDuration';

const cacheComponent = (component: string): PresetImage => ({
  component,
  path: `spec.${component}.runtimeVersion.image`,
  tagPath: `spec.${component}.runtimeVersion.imageTag`,
  classPath: `topology.${component}.template.spec.containers[0].image`,
  disabledPath: `spec.${component}.disabled`,
  workload: `{name}-${component}`,
  container: '#0',
});

export const cacheRuntimePreset: TargetPreset = {
  ...fluid,
  kind: 'CacheRuntime',
  plural: 'cacheruntimes',
  images: [cacheComponent('master'), cacheComponent('worker'), { ...cacheComponent('client'), creationOnly: true }],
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
  setUpPath,
};

/** The `image` and `imageTag` under one key of the spec, and the containers that the runtime's chart gives them to. */
const halves = (component: string, key: string, ...containers: string[]): PresetImage => ({
  component,
  path: `spec.${key}.image`,
  tagPath: `spec.${key}.imageTag`,
  containers,
  operatorDefault: true,
  ...(component === 'fuse' && { caution: 'Deleting a FUSE pod breaks the mounts of the pods on its node.' }),
});

/** The controller installs a chart, whose StatefulSets and DaemonSet name the runtime as their owner. */
function chartRuntime(kind: string, shortNames: string[], images: PresetImage[]): TargetPreset {
  return { ...fluid, kind, plural: `${kind.toLowerCase()}s`, shortNames, images, workloads: [] };
}

/** It never upgrades that release. */
const installedOnce = (...images: PresetImage[]): PresetImage[] =>
  images.map((image) => ({ ...image, creationOnly: true }));

/** GooseFS is a fork of Alluxio, and so is its chart. */
function alluxioImages(engine: string): PresetImage[] {
  const servers = ['master', 'job-master', 'worker', 'job-worker'].map((role) => `${engine}-${role}`);
  return installedOnce(
    halves('runtime', `${engine}Version`, ...servers, 'api-gateway', 'journal-format'),
    halves('fuse', 'fuse', `${engine}-fuse`),
    halves('init', 'initUsers', 'init-users', 'init-fuse'),
  );
}

const byComponent = (engine: string, components: string[], within = ''): PresetImage[] =>
  installedOnce(...components.map((name) => halves(name, `${name}${within}`, `${engine}-${name}`)));

export const chartRuntimePresets: TargetPreset[] = [
  chartRuntime('AlluxioRuntime', ['alluxio'], alluxioImages('alluxio')),
  chartRuntime('GooseFSRuntime', ['goose'], alluxioImages('goosefs')),
  chartRuntime(
    'JindoRuntime',
    ['jindo'],
    installedOnce(
      halves('runtime', 'jindoVersion', 'jindofs-master', 'jindofs-worker'),
      halves('fuse', 'fuse', 'jindofs-fuse'),
    ),
  ),
  chartRuntime('EFCRuntime', ['efc'], byComponent('efc', ['master', 'worker', 'fuse'], '.version')),
  chartRuntime('ThinRuntime', [], byComponent('thin', ['worker', 'fuse'])),
  chartRuntime('VineyardRuntime', ['v6d'], byComponent('vineyard', ['master', 'worker', 'fuse'])),
  {
    ...chartRuntime(
      'JuiceFSRuntime',
      ['juicefs'],
      [halves('worker', 'juicefsVersion', 'juicefs-worker'), halves('fuse', 'fuse', 'juicefs-fuse')],
    ),
    setUpPath,
  },
];
