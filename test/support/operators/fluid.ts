import { until } from '../../../sandbox/exec.ts';
import { container } from '../manifests.ts';
import { fluidFolder, startRealFluid } from './real-operators.ts';
import { looseCrd, ownedBy, setFirstImage, startStandIn } from './stand-in.ts';

export const apiVersion = 'data.fluid.io/v1alpha1';
export const runtimeKind = `${apiVersion}/CacheRuntime`;
export const datasetKind = `${apiVersion}/Dataset`;
export const advancedKind = 'workload.fluid.io/v1alpha1/AdvancedStatefulSet';

export const datasetCrd = looseCrd('data.fluid.io', 'Dataset');
const crds = [
  datasetCrd,
  looseCrd('data.fluid.io', 'CacheRuntime'),
  looseCrd('data.fluid.io', 'CacheRuntimeClass', { plural: 'cacheruntimeclasses', scope: 'Cluster' }),
  looseCrd('workload.fluid.io', 'AdvancedStatefulSet'),
];

/** `pod` is merged into each component's pod spec. */
export function runtimeClass(name: string, images: Record<string, string>, pod = {}) {
  const component = (key, image) => {
    // Fluid gives the client a mount that needs this. It has no pod until something reads the dataset.
    const main = key === 'client' ? { securityContext: { privileged: true } } : {};
    return {
      template: { spec: { terminationGracePeriodSeconds: 1, containers: [container('app', image, main)], ...pod } },
    };
  };
  const topology = Object.fromEntries(Object.entries(images).map(([key, image]) => [key, component(key, image)]));
  return { apiVersion, kind: 'CacheRuntimeClass', metadata: { name }, fileSystemType: 'demo', topology };
}

/** A runtime does nothing until it has a Dataset of its name. Shared, so that tests need not have a node each. */
export function dataset(name: string, mount = { name: 'data', mountPoint: 'demo://data' }) {
  return { apiVersion, kind: 'Dataset', metadata: { name }, spec: { placement: 'Shared', mounts: [mount] } };
}

/** Its pods have the label `app=NAME-COMPONENT`. The other components are disabled, as Fluid panics over one that the class lacks. */
export function cacheRuntime(name: string, runtimeClassName: string, components = { worker: {} }) {
  const settings = ['master', 'worker', 'client'].map((key) => [
    key,
    components[key] ? { podMetadata: { labels: { app: `${name}-${key}` } }, ...components[key] } : { disabled: true },
  ]);
  return {
    apiVersion,
    kind: 'CacheRuntime',
    metadata: { name },
    spec: { runtimeClassName, ...Object.fromEntries(settings) },
  };
}

/** Waits until Fluid passes edits on. */
export const setUp = (site, name: string, kind = runtimeKind) =>
  until(`the set-up of ${name}`, async () => (await site.get(kind, name)).status?.setupDuration);

const isReady = ({ status }) => status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');

/** Whether the runtime has been ready once. It is as soon as that many of its pods are. */
export async function finishSetUp(site, runtime, selector: string, count: number) {
  const { kind, metadata, status } = runtime;
  if (status?.setupDuration) return true;
  if ((await site.list('Pod', selector)).filter(isReady).length >= count)
    await site.patch(`${apiVersion}/${kind}`, metadata.name, { status: { setupDuration: '1s' } }, 'status');
  return false;
}

async function reconcileComponent(site, runtime, component: string, template, isSetUp: boolean) {
  const { runtimeVersion: { image, imageTag } = {}, replicas = 1, podMetadata } = runtime.spec[component] ?? {};
  // The reported fault: half a version is ignored.
  const stated = image && imageTag ? `${image}:${imageTag}` : undefined;
  const name = `${runtime.metadata.name}-${component}`;
  const isClient = component === 'client';
  const live = await site.get(isClient ? 'DaemonSet' : advancedKind, name);
  if (live) return stated && isSetUp && !isClient && setFirstImage(site, advancedKind, live, stated);
  const matchLabels = {
    'cacheruntime.fluid.io/name': runtime.metadata.name,
    'cacheruntime.fluid.io/component-name': name,
  };
  const spec = structuredClone(template.spec);
  spec.containers[0].image = stated ?? spec.containers[0].image;
  if (isClient) spec.nodeSelector = { [`fluid.io/f-${site.namespace}-${runtime.metadata.name}`]: 'true' };
  await site.create({
    ...(isClient
      ? { apiVersion: 'apps/v1', kind: 'DaemonSet' }
      : { apiVersion: 'workload.fluid.io/v1alpha1', kind: 'AdvancedStatefulSet' }),
    metadata: { name, ownerReferences: ownedBy(runtime) },
    spec: {
      ...(!isClient && { replicas }),
      selector: { matchLabels },
      template: { metadata: { labels: { ...podMetadata?.labels, ...matchLabels } }, spec },
    },
  });
}

async function reconcileRuntime(site, runtime) {
  const { metadata, spec } = runtime;
  const classes = await site.resource(`${apiVersion}/CacheRuntimeClass`);
  const itsClass = await site.api.get(classes, { name: spec.runtimeClassName });
  if (!itsClass || !(await site.get(datasetKind, metadata.name))) return;
  const components = Object.keys(itsClass.topology).filter((name) => !spec[name]?.disabled);
  const pods = components.reduce((sum, name) => sum + (name === 'client' ? 0 : (spec[name]?.replicas ?? 1)), 0);
  const isSetUp = await finishSetUp(site, runtime, `cacheruntime.fluid.io/name=${metadata.name}`, pods);
  for (const name of components)
    await reconcileComponent(site, runtime, name, itsClass.topology[name].template, isSetUp);
}

const stateAnnotation = 'workload.fluid.io/inplace-update-state';

/** An update in place ends when the image's ID changes, or the runtime reports the very reference. */
function isUnavailable(pod) {
  const before = JSON.parse(pod.metadata.annotations?.[stateAnnotation] ?? '{}').lastContainerStatuses?.app.imageID;
  const [status] = pod.status.containerStatuses ?? [];
  return !isReady(pod) || (before === status.imageID && status.image !== pod.spec.containers[0].image);
}

/** A pod keeps its name and its uid, and its container restarts. The last goes first, and one at a time. */
async function updateInPlace(site, set) {
  const { replicas, template } = set.spec;
  const pods = [];
  for (let ordinal = 0; ordinal < replicas; ordinal++) {
    const name = `${set.metadata.name}-${ordinal}`;
    const pod = await site.get('Pod', name);
    const metadata = { ...template.metadata, name, ownerReferences: ownedBy(set) };
    if (!pod) return site.create({ apiVersion: 'v1', kind: 'Pod', metadata, spec: template.spec });
    pods.unshift(pod);
  }
  const [{ image }] = template.spec.containers;
  const next = pods.find(({ spec }) => spec.containers[0].image !== image);
  if (!next || (!isUnavailable(next) && pods.some(isUnavailable))) return;
  const lastContainerStatuses = { app: { imageID: next.status.containerStatuses?.[0].imageID } };
  next.metadata.annotations = { [stateAnnotation]: JSON.stringify({ lastContainerStatuses }) };
  await setFirstImage(site, 'Pod', next, image);
}

/** Fluid, or what acts like it: it ignores half a version, updates pods in place, and never updates the client. */
export function startFluid(site) {
  if (fluidFolder) return startRealFluid(site, 'cache', [runtimeKind, datasetKind]);
  return startStandIn(site, crds, {
    [runtimeKind]: (runtime) => reconcileRuntime(site, runtime),
    [advancedKind]: (set) => updateInPlace(site, set),
  });
}
