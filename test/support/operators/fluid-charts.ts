import { sleepScript } from '../../../sandbox/images/push.ts';
import { workload } from '../manifests.ts';
import { apiVersion, dataset, datasetCrd, datasetKind, finishSetUp } from './fluid.ts';
import { defaultImage, fluidFolder, startRealFluid } from './real-operators.ts';
import { looseCrd, ownedBy, setFirstImage, startStandIn } from './stand-in.ts';

export const alluxioKind = `${apiVersion}/AlluxioRuntime`;
export const juiceKind = `${apiVersion}/JuiceFSRuntime`;

const script = (text: string) => `#!/bin/sh\n${text}\n`;

/** Options for `site.push`: the programs that Fluid's charts start, and that its controllers run in the pods. */
export const engineImage = {
  files: {
    'entrypoint.sh': script(sleepScript),
    'bin/alluxio': script(
      'case $2 in mount) echo demo://data on /data;; count) echo Files; echo 0 0 0;; *) echo Total Capacity: 1GB;; esac',
    ),
    'bin/bash': script('exec sh "$@"'),
    'bin/umount': script('true'),
    'bin/mount.juicefs': script(sleepScript),
  },
};

const networkMode = 'ContainerNetwork';
const tieredstore = { levels: [{ mediumtype: 'SSD', volumeType: 'emptyDir', path: '/cache', quota: '1Gi' }] };

export function alluxioRuntime(name: string, spec) {
  const parts = { master: { networkMode }, worker: { networkMode }, fuse: { networkMode } };
  const runtime = { replicas: 1, tieredstore, ...parts, ...spec };
  return [dataset(name), { apiVersion, kind: 'AlluxioRuntime', metadata: { name }, spec: runtime }];
}

export function juiceRuntime(name: string, spec) {
  const encryptOptions = [{ name: 'metaurl', valueFrom: { secretKeyRef: { name, key: 'metaurl' } } }];
  const runtime = { replicas: 1, tieredstore, worker: { networkMode }, fuse: { networkMode }, ...spec };
  return [
    { apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData: { metaurl: 'unused' } },
    dataset(name, { name: 'data', mountPoint: 'juicefs:///', encryptOptions }),
    { apiVersion, kind: 'JuiceFSRuntime', metadata: { name }, spec: runtime },
  ];
}

/** The controller fills in each missing half. */
function imageOf(site, { image, imageTag } = {}) {
  const [, repository, tag] = /^(.*):(.*)$/.exec(defaultImage(site.sandbox));
  return `${image ?? repository}:${imageTag ?? tag}`;
}

/** One workload of a chart, unless it is there. It replaces no pod by itself, and FUSE runs only beside a reader. */
async function install(site, runtime, engine: string, role: string, image: string, names: string[], init = []) {
  const [name, isFuse] = [`${runtime.metadata.name}-${role}`, role === 'fuse'];
  const kind = isFuse ? 'DaemonSet' : 'StatefulSet';
  const live = await site.get(kind, name);
  if (live) return live;
  const pod = {
    containers: names.map((one) => ({ name: one, image })),
    initContainers: init.map((one) => ({ name: one, image, command: ['true'] })),
    ...(isFuse && { nodeSelector: { [`fluid.io/f-${site.namespace}-${runtime.metadata.name}`]: 'true' } }),
  };
  const metadata = { ownerReferences: ownedBy(runtime) };
  const object = workload(kind, name, image, { pod, metadata, updateStrategy: { type: 'OnDelete' } });
  const labels = { app: engine, role: `${engine}-${role}` };
  Object.assign(object.spec, {
    selector: { matchLabels: labels },
    template: { ...object.spec.template, metadata: { labels } },
  });
  await site.create(object);
}

/** It installs its chart once, and reads no image again. */
async function reconcileAlluxio(site, runtime) {
  await finishSetUp(site, runtime, 'app=alluxio', 2);
  const image = imageOf(site, runtime.spec.alluxioVersion);
  const pair = (role) => [`alluxio-${role}`, `alluxio-job-${role}`];
  await install(site, runtime, 'alluxio', 'master', image, pair('master'), ['journal-format']);
  await install(site, runtime, 'alluxio', 'worker', image, pair('worker'));
  await install(site, runtime, 'alluxio', 'fuse', imageOf(site, runtime.spec.fuse), ['alluxio-fuse']);
}

/** Once it is set up, it gives the templates each image that is stated. */
async function reconcileJuice(site, runtime) {
  const isSetUp = await finishSetUp(site, runtime, 'role=juicefs-worker', 1);
  for (const [role, kind, version] of [
    ['worker', 'StatefulSet', runtime.spec.juicefsVersion],
    ['fuse', 'DaemonSet', runtime.spec.fuse],
  ]) {
    const image = imageOf(site, version);
    const live = await install(site, runtime, 'juicefs', role, image, [`juicefs-${role}`]);
    if (live && isSetUp && (version?.image || version?.imageTag)) await setFirstImage(site, kind, live, image);
  }
}

const engines = {
  alluxio: { kind: 'AlluxioRuntime', reconcile: reconcileAlluxio },
  juicefs: { kind: 'JuiceFSRuntime', reconcile: reconcileJuice },
};

/** The controller of one of the runtimes that Fluid installs with Helm, or what acts like it. */
export function startEngine(site, engine: keyof typeof engines) {
  const { kind, reconcile } = engines[engine];
  const type = `${apiVersion}/${kind}`;
  if (fluidFolder) return startRealFluid(site, engine, [type, datasetKind]);
  return startStandIn(site, [datasetCrd, looseCrd('data.fluid.io', kind)], {
    [type]: async (runtime) => (await site.get(datasetKind, runtime.metadata.name)) && reconcile(site, runtime),
  });
}
