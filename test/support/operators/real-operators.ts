import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathWithTools, toolPath } from '../../../sandbox/tools/install.ts';
import { installRealCrds, startPeer } from '../peers.ts';

/** Holds `crds/`, Fluid's `charts/`, and the programs `fluid-dataset`, `fluid-cache`, `fluid-alluxio` and `fluid-juicefs`. */
export const fluidFolder = process.env.LANDFALL_FLUID;
/** Holds `crds/` and the program `liberty`. */
export const libertyFolder = process.env.LANDFALL_LIBERTY;

/** With its operator gone, a finalizer would keep the namespace for good. */
function releaseOnClose(site, kinds: string[]) {
  site.onClose(async () => {
    for (const kind of kinds) {
      const resource = await site.resource(kind);
      for (const { metadata } of await site.list(kind)) {
        await site.api.delete(resource, { ...metadata, resourceVersion: undefined });
        await site.patch(kind, metadata.name, { metadata: { finalizers: null } }).catch(() => undefined);
      }
    }
  });
}

/** Fluid makes a PersistentVolume for each Dataset and labels the nodes, and is stopped before it could undo that. */
async function removeTraces({ sandbox, namespace }) {
  const { items } = JSON.parse(await sandbox.kubectl(['get', 'nodes,persistentvolumes', '-o', 'json']));
  for (const { kind, metadata } of items) {
    const labels = Object.keys(metadata.labels ?? {}).filter(
      (key) => key.startsWith('fluid.io/') && key.includes(namespace),
    );
    if (metadata.name.startsWith(namespace))
      await sandbox.kubectl(['delete', kind, metadata.name, '--wait=false', '--ignore-not-found']);
    else if (labels.length > 0)
      await sandbox.kubectl(['label', kind, metadata.name, ...labels.map((key) => `${key}-`)]);
  }
}

function launchFluid(sandbox, engine: string) {
  const folder = mkdtempSync(join(tmpdir(), 'landfall-fluid-'));
  const cleanups = [() => rmSync(folder, { recursive: true, force: true })];
  const home = join(folder, engine);
  mkdirSync(home);
  symlinkSync(join(fluidFolder, 'charts'), join(home, 'charts'));
  symlinkSync(toolPath('helm'), join(home, 'ddc-helm'));
  // Its own defaults are on public registries.
  const defaults = ['DEFAULT_INIT', 'ALLUXIO_RUNTIME', 'ALLUXIO_FUSE', 'JUICEFS_CE', 'JUICEFS_EE'].map((name) => [
    `${name}_IMAGE_ENV`,
    defaultImage(sandbox),
  ]);
  const env = {
    ...Object.fromEntries(defaults),
    // By default the master mounts its data with a script that needs a real Alluxio.
    ALLUXIO_MOUNT_CONFIG_STORAGE: 'none',
    ...{ KUBECONFIG: sandbox.kubeconfig, PATH: `${home}:${pathWithTools()}`, MOUNT_ROOT: join(folder, 'mounts') },
  };
  const host = { folder, namespace: `fluid-${process.pid}`, onClose: (cleanup) => cleanups.unshift(cleanup) };
  startPeer(host, engine, join(fluidFolder, `fluid-${engine}`), ['start', '--metrics-addr=0'], env);
  return { users: 0, cleanups };
}

/** What Fluid's charts get where a runtime names no image. */
export const defaultImage = (sandbox) => `${sandbox.registries.open}/fluid/default:2.9.0`;

const running = new Map<string, ReturnType<typeof launchFluid>>();

/** Fluid's controllers watch every namespace, so the tests of a file share them, and files must run one at a time. */
export async function startRealFluid(site, engine: string, kinds: string[]) {
  await installRealCrds(site.sandbox, fluidFolder);
  site.onClose(() => removeTraces(site));
  releaseOnClose(site, kinds);
  for (const name of ['dataset', engine]) {
    const controller = running.get(name) ?? launchFluid(site.sandbox, name);
    running.set(name, controller);
    controller.users++;
    site.onClose(async () => {
      if (--controller.users > 0) return;
      running.delete(name);
      for (const cleanup of controller.cleanups) await cleanup();
    });
  }
}

export async function startRealLiberty(site, kind: string) {
  await installRealCrds(site.sandbox, libertyFolder);
  releaseOnClose(site, [kind]);
  const { namespace, sandbox } = site;
  const env = { KUBECONFIG: sandbox.kubeconfig, WATCH_NAMESPACE: namespace, OPERATOR_NAMESPACE: namespace };
  // It would ask each image's registry for the version of Liberty.
  const data = { imageVersionChecks: 'false' };
  await site.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'open-liberty-operator' }, data });
  startPeer(site, 'liberty', join(libertyFolder, 'liberty'), ['--health-probe-bind-address=0'], env);
}
