import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { demoDeployment } from '../sandbox/demo/story.ts';
import { freePort, until } from '../sandbox/exec.ts';
import { underChartLimit } from '../sandbox/hostile/limit.ts';
import { type HostileTenant, hostileTenants, objectsOf, type Stage } from '../sandbox/hostile/tenants.ts';
import { pushImage } from '../sandbox/images/push.ts';
import { Origin } from '../sandbox/origin.ts';
import { killTree, processTree } from '../sandbox/processes.ts';
import { messageOf } from '../src/base/problem.ts';
import { oneLine } from '../src/base/text.ts';
import { deployments, namespaces, serviceAccounts } from '../src/clients/kube/builtin.ts';
import { imageRollouts } from '../src/clients/kube/landfall-kinds.ts';
import type { KubeObject } from '../src/model/api/objects.ts';
import { forEach, quietControlPlane, upTo } from './support/fleet.ts';
import { reportCount, reportRatio, secondsFor } from './support/measure.ts';
import { Rig } from './support/rig.ts';

const pushes = 9;
const secret = 'bench';

async function addNamespace({ api }: Rig, namespace: string): Promise<void> {
  await api.create(namespaces, { metadata: { name: namespace } });
  await api.create(serviceAccounts, { metadata: { name: 'default', namespace } });
}

function create(
  { api }: Rig,
  namespace: string,
  object: { kind: string; metadata: { name: string } },
): Promise<unknown> {
  const placed = { ...object, metadata: { ...object.metadata, namespace } } as KubeObject;
  return object.kind === 'Deployment' ? api.create(deployments, placed) : api.create(imageRollouts, placed);
}

/** A tenant with kustomizations in Git. Gives what times a push for one of them, from its webhook to its commit. */
async function goodTenant(
  rig: Rig,
  namespace: string,
  webhook: string,
  origin: Origin,
): Promise<(app: number) => Promise<number>> {
  const { url } = await origin.serve();
  const push = async (app: number, version: string): Promise<string> =>
    (await pushImage(`${rig.sandbox.registries.open}/${namespace}/app-${app}:stable`, { version, bare: true })).pinned;
  await addNamespace(rig, namespace);
  for (const app of upTo(2 * pushes + 1)) {
    const [name, old] = [`app-${app}`, await push(app, 'old')];
    const [workload, image] = [demoDeployment(name, old, 0), old.replace(/@.*/, '')];
    origin.commit({
      [`${name}/app.yaml`]: stringify(workload),
      [`${name}/kustomization.yaml`]: 'resources: [app.yaml]\n',
    });
    const spec = {
      target: { kind: 'Deployment', name },
      images: [{ name: 'app', image }],
      interval: '24h',
      git: { repository: url, path: name },
    };
    await create(rig, namespace, { ...workload, kind: 'Deployment', metadata: { name } });
    await create(rig, namespace, { kind: 'ImageRollout', metadata: { name }, ...{ spec } });
  }
  return async (app) => {
    await push(app, 'new');
    const tip = origin.tip();
    const events = [{ action: 'push', target: { repository: `${namespace}/app-${app}`, tag: 'stable' } }];
    return secondsFor(async () => {
      // The receiver closes an idle connection after 5 s, which a slow push can just meet.
      await fetch(webhook, { method: 'POST', headers: { connection: 'close' }, body: JSON.stringify({ events }) });
      await until('the commit', () => origin.tip() !== tip, 300_000, 2);
    });
  };
}

/** From the creation of one rollout until its status has the refusal, with the fetch of its repository or tags. */
async function secondsToRefuse(
  rig: Rig,
  namespace: string,
  objects: ReturnType<typeof objectsOf>,
  refusal: RegExp,
): Promise<number> {
  const name = objects[0]?.metadata.name ?? '';
  return secondsFor(async () => {
    for (const object of objects) await create(rig, namespace, object);
    const isRefused = async (): Promise<boolean> => {
      const { reason, cause } = (await rig.api.get(imageRollouts, { namespace, name }))?.status ?? {};
      if (refusal.test(`${reason} ${cause}`)) return true;
      throw new Error(`${reason}: ${cause}`);
    };
    await until('the refusal', isRefused, 120_000, 20);
  });
}

async function measure(rig: Rig, hostile: HostileTenant, round: number): Promise<void> {
  const [good, bad] = [`good-${round}`, `hostile-${round}`];
  const closers: (() => unknown)[] = [];
  const address = `127.0.0.1:${await freePort()}`;
  const config = join(rig.sandbox.layout.folder, 'webhooks.yaml');
  writeFileSync(config, JSON.stringify({ webhooks: { address, receivers: [{ type: 'distribution', secret }] } }));
  using origin = new Origin({ 'README.md': '' });
  const timePush = await goodTenant(rig, good, `http://${address}/webhooks/distribution?secret=${secret}`, origin);

  const image = `${rig.sandbox.registries.open}/${bad}/app:stable`;
  const { pinned: old } = await pushImage(image, { version: 'old', bare: true });
  await pushImage(image, { version: 'new', bare: true });
  const names = upTo(hostile.rollouts + (hostile.refusal ? 1 : 0)).map((at) => `app-${at}`);
  const stage: Stage = { old, image, names, onClose: (close) => closers.push(close) };
  const objects = objectsOf(stage, await hostile.prepare(stage));
  await addNamespace(rig, bad);

  const controller = rig.controller(['--config', config], {
    ...underChartLimit.env,
    NODE_OPTIONS: underChartLimit.nodeFlags,
  });
  const { pid } = controller.process;
  let peak = 0;
  const sampler = setInterval(() => {
    peak = Math.max(
      peak,
      processTree(pid ?? 0).reduce((sum, { mebibytes }) => sum + mebibytes, 0),
    );
  }, 50);
  const timePushes = async (first: number): Promise<number[]> => {
    const seconds: number[] = [];
    for (const app of upTo(pushes)) seconds.push(await sleep(Math.random() * 200).then(() => timePush(first + app)));
    return seconds;
  };
  try {
    await controller.logs('controller started');
    await rig.untilQuiet();
    await timePush(2 * pushes);
    const usual = await timePushes(0);
    if (hostile.refusal) {
      const seconds = await secondsToRefuse(rig, bad, objects.splice(0, 2), hostile.refusal);
      reportCount(`Beside ${hostile.what}: until it is refused`, seconds, 's', 1);
    }
    await forEach(
      objects.filter(({ kind }) => kind === 'Deployment'),
      (object) => create(rig, bad, object),
    );
    await forEach(
      objects.filter(({ kind }) => kind !== 'Deployment'),
      (object) => create(rig, bad, object),
    );
    const beside = await timePushes(pushes);
    const slowest = `the slowest took ${Math.max(...beside).toFixed(2)} s`;
    reportRatio(`Beside ${hostile.what}: another tenant's push to its commit (${slowest})`, beside, usual, 's', 2);
    // What it has still to do counts for the memory.
    await sleep(5000);
    if (controller.process.exitCode !== null || controller.process.signalCode) throw new Error('The controller ended.');
    reportCount(`Beside ${hostile.what}: peak memory, with child processes`, peak, 'MiB', 1024);
  } finally {
    clearInterval(sampler);
    if (pid) killTree(pid);
    for (const close of closers) await close();
    for (const namespace of [good, bad])
      await rig.sandbox.kubectl(['-n', namespace, 'delete', 'imagerollouts', '--all', '--wait=false']);
  }
}

/** One hostile tenant at a time, each with a new controller under the chart's memory limit. `BENCH_ONLY` is a pattern for some. */
export async function run(): Promise<void> {
  const chosen = hostileTenants.filter(({ what }) => new RegExp(process.env.BENCH_ONLY ?? '').test(what));
  await Rig.use({ simulated: true, nodes: 0 }, async (rig) => {
    await quietControlPlane(rig, 5);
    for (const [round, hostile] of chosen.entries()) {
      // The run is long, so a case that fails does not cost the rest.
      await measure(rig, hostile, round).catch((error: unknown) => {
        console.error(error);
        console.log(`| Beside ${hostile.what} | ${oneLine(messageOf(error), 300)} | | | failed |`);
        process.exitCode = 1;
      });
    }
  });
}
