import { execFile } from 'node:child_process';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { until } from '../../../sandbox/exec.ts';
import { fluxImageCommands } from '../../../sandbox/flux.ts';
import { pathWithTools } from '../../../sandbox/tools/install.ts';
import { KubeApi } from '../../../src/clients/kube/api.ts';
import { directCluster } from '../../../src/clients/kube/cluster.ts';
import { createServices } from '../../../src/clients/services.ts';
import { Automations } from '../../../src/compat/flux/automation/reconcile.ts';
import { fluxImageCrds } from '../../../src/compat/flux/crds.ts';
import { imageKinds as kindsIn } from '../../../src/compat/flux/kinds.ts';
import { reconcilePolicy } from '../../../src/compat/flux/reflector/policy.ts';
import { reconcileRepository, Scans } from '../../../src/compat/flux/reflector/repository.ts';
import { Runtime } from '../../../src/runtime/runtime.ts';
import { Origin } from '../git.ts';
import { installMissingCrds, installRealCrds, startPeer } from '../peers.ts';
import { installFluxCrds } from './index.ts';
import { fluxObject } from './objects.ts';

/** Flux's image automation: its objects, its CLI, and where `LANDFALL_FLUX_IMAGES` names their folder, its controllers. */

const group = 'image.toolkit.fluxcd.io/v1';
export const imageKinds = {
  repository: `${group}/ImageRepository`,
  policy: `${group}/ImagePolicy`,
  automation: `${group}/ImageUpdateAutomation`,
};

let installing: Promise<unknown> | undefined;

export function installImageCrds(sandbox) {
  const real = process.env.LANDFALL_FLUX_IMAGES;
  installing ??= Promise.all([
    installFluxCrds(sandbox),
    real ? installRealCrds(sandbox, real) : installMissingCrds(sandbox, fluxImageCrds()),
  ]);
  return installing;
}

const imageObject = (kind: string, name: string, spec) => ({ apiVersion: group, kind, metadata: { name }, spec });

/** An ImageRepository and its ImagePolicy. Their intervals are long, so that nothing happens unless someone asks. */
export function followed(name: string, image: string, policy = {}, repository = {}) {
  return [
    imageObject('ImageRepository', name, { image, interval: '1h', insecure: true, ...repository }),
    imageObject('ImagePolicy', name, { imageRepositoryRef: { name }, policy: { semver: { range: '1.x' } }, ...policy }),
  ];
}

export function automation({ commit = {}, ...git } = {}, spec = {}) {
  return imageObject('ImageUpdateAutomation', 'images', {
    interval: '1h',
    sourceRef: { kind: 'GitRepository', name: 'fleet' },
    git: { commit: { author: { name: 'Bot', email: 'bot@example.com' }, ...commit }, ...git },
    ...spec,
  });
}

export const marker = ({ namespace }, setter: string) => `# {"$imagepolicy": "${namespace}:${setter}"}`;

/** A GitRepository that nothing deploys. */
export async function undeployedRepository(site, files) {
  const origin = new Origin(files);
  site.onClose(() => origin.close());
  const served = await origin.serve({ login: 'flux:repo-password' });
  await site.create(
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'fleet' },
      stringData: { username: 'flux', password: 'repo-password' },
    },
    fluxObject('GitRepository', 'fleet', site.namespace, {
      url: served.url,
      ref: { branch: 'main' },
      secretRef: { name: 'fleet' },
    }),
  );
  return { origin, served };
}

/** Waits until a condition has that reason, or a message like that pattern, for the present spec. */
export function conditionOf(site, kind: keyof typeof imageKinds, name: string, type: string, wanted: string | RegExp) {
  const look = async () => {
    const { metadata, status } = await site.get(imageKinds[kind], name);
    const found = status?.conditions?.find(
      (one) => one.type === type && one.observedGeneration === metadata.generation,
    );
    if (found && (typeof wanted === 'string' ? found.reason === wanted : wanted.test(found.message))) return found;
    throw new Error(JSON.stringify(status));
  };
  return until(`${kind} ${name} to have ${type}: ${wanted}`, look, 120_000, 100);
}

/** As a Receiver does. */
export function request(site, kind: keyof typeof imageKinds, name: string) {
  const annotations = { 'reconcile.fluxcd.io/requestedAt': new Date().toISOString() };
  return site.patch(imageKinds[kind], name, { metadata: { annotations } });
}

/** The real CLI. */
export async function fluxCli(site, ...args: string[]) {
  const env = { PATH: pathWithTools(), HOME: site.folder, KUBECONFIG: site.sandbox.kubeconfig };
  const { stdout, stderr } = await promisify(execFile)('flux', ['-n', site.namespace, ...args], { env });
  return stdout + stderr;
}

/** Gives a function that stops them. */
export async function startRealImageControllers(site) {
  site.onClose(async () => {
    for (const kind of Object.values(imageKinds))
      for (const { metadata } of await site.list(kind))
        await site.patch(kind, metadata.name, { metadata: { finalizers: null } });
  });
  const KUBECONFIG = await site.account([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }], { everywhere: true });
  const running = fluxImageCommands(process.env.LANDFALL_FLUX_IMAGES, join(site.folder, 'tags')).map(
    ([program, ...args]) =>
      startPeer(site, basename(program), program, args, { KUBECONFIG, RUNTIME_NAMESPACE: site.namespace }),
  );
  return () => {
    for (const child of running) child.kill('SIGKILL');
  };
}

/**
 * Gives a function that makes one pass over an object, as a controller of the whole cluster would, and gives its status.
 * No loop runs, as that would serve every other test's objects too.
 */
export async function singlePasses(site, { version = 'v1', config = {}, connection = site.api.connection } = {}) {
  const api = new KubeApi(connection);
  const runtime = new Runtime(api, createServices({ actor: 'controller', config }), undefined, site.namespace);
  site.onClose(() => runtime.stop().then(() => api.close()));
  const kinds = kindsIn(version);
  const context = { runtime, kinds, cluster: directCluster(api), checkStandby: async () => undefined };
  const scans = new Scans(runtime.services.signals);
  const automations = await Automations.open(runtime, await runtime.cache.informer(kinds.automations));
  const passes = {
    repository: [kinds.repositories, (object) => reconcileRepository(context, scans, object)],
    policy: [kinds.policies, (object) => reconcilePolicy(context, scans, object)],
    automation: [kinds.automations, (object) => automations.reconcile(object, context)],
  };
  return async (kind: keyof typeof imageKinds, name: string, { namespace } = site) => {
    const [resource, pass] = passes[kind];
    await pass(await api.get(resource, { namespace, name }));
    const { status = {}, metadata } = await api.get(resource, { namespace, name });
    const conditions = Object.fromEntries(
      (status.conditions ?? []).map((one) => [one.type, `${one.reason}: ${one.message}`]),
    );
    return { ...status, ...conditions, resourceVersion: metadata.resourceVersion };
  };
}
