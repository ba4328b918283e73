import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../sandbox/exec.ts';
import { toolPath } from '../sandbox/tools/install.ts';
import { pods } from '../src/clients/kube/builtin.ts';
import { imageRollouts } from '../src/clients/kube/landfall-kinds.ts';
import { type App, addPod, addRollouts, buildFleet, quietControlPlane } from './support/fleet.ts';
import {
  costOf,
  cpuSecondsOf,
  median,
  memoryOf,
  reportCount,
  reportRatio,
  secondsFor,
  sideBySide,
} from './support/measure.ts';
import { type Controller, Rig } from './support/rig.ts';

const intervalSeconds = 60;
const watched = ['api/v1/pods', 'api/v1/nodes', 'apis/apps/v1/deployments', 'apis/landfall.dev/v1alpha1/imagerollouts'];

/** Replaces ten pods a second in a full fleet, and gives the resident memory at each tenth of the time. */
async function churn(rig: Rig, apps: App[], controller: Controller, seconds: number): Promise<number[]> {
  const samples: number[] = [];
  const start = Date.now();
  for (let turn = 0; samples.length < 10; turn++) {
    const app = apps[turn % apps.length] as App;
    await rig.api.delete(pods, { namespace: app.namespace, name: await addPod(rig, app) }, 0);
    await sleep(Math.max(0, start + turn * 100 - Date.now()));
    if (Date.now() - start > (samples.length + 1) * seconds * 100) samples.push(memoryOf(controller.process, 'VmRSS'));
  }
  return samples;
}

/** A controller with nothing to do, then restarted, then under pod churn. */
export async function run(scale = 1): Promise<void> {
  await Rig.use({ simulated: true, nodes: 0 }, async (rig) => {
    await quietControlPlane(rig, 1000 * scale);
    const registry = await rig.countingRegistry();
    const size = { namespace: 'fleet', apps: 1000 * scale, images: 50 * scale, replicas: 10, pinned: true };
    const apps = await buildFleet(rig, registry.host, size);
    await addRollouts(rig, apps);
    const first = rig.controller();
    await until(
      'every rollout',
      async () => (await rig.api.list(imageRollouts)).items.every(({ status }) => status?.phase === 'Verified'),
      600_000,
      1000,
    );
    await first.stop();

    const writesBefore = await rig.apiWrites();
    const { restart, raw } = await sideBySide(5, {
      async restart() {
        const controller = rig.controller();
        return secondsFor(() => controller.logs('rollouts caught up')).finally(controller.stop);
      },
      raw: () =>
        secondsFor(() =>
          Promise.all(watched.map((path) => costOf([toolPath('kubectl'), 'get', '--raw', `/${path}`], rig.env))),
        ),
    });
    const fleet = `${size.apps} rollouts, ${size.apps * size.replicas} pods`;
    reportRatio(`Restart, ${fleet}`, restart, raw, 's', 3);
    reportCount(`Restart, ${fleet}`, (await rig.apiWrites()) - writesBefore, 'API writes', 0);

    const controller = rig.controller();
    await controller.logs('rollouts caught up');
    await sleep(intervalSeconds * 500);
    const [requests, writes, cpu] = [registry.requests(), await rig.apiWrites(), cpuSecondsOf(controller.process)];
    await sleep(intervalSeconds * 1000);
    const idle = `One idle interval, ${fleet}, ${size.images} tags`;
    reportCount(idle, registry.requests() - requests, 'registry requests', size.images);
    await sleep(intervalSeconds * 2000);
    const longer = `Three idle intervals, ${fleet}`;
    reportCount(longer, ((cpuSecondsOf(controller.process) - cpu) / (3 * intervalSeconds)) * 100, '% of a core', 2);
    reportCount(longer, (await rig.apiWrites()) - writes, 'API writes', 0);
    reportCount(longer, memoryOf(controller.process, 'VmRSS'), 'MiB', 200);

    const seconds = Number(process.env.BENCH_CHURN_SECONDS ?? 600 * scale);
    const samples = await churn(rig, apps, controller, seconds);
    reportCount(`${seconds} s of pod churn, ${fleet}: the most sampled`, Math.max(...samples), 'MiB', 200);
    reportRatio(
      `${seconds} s of pod churn: last third against first`,
      samples.slice(-3),
      samples.slice(0, 3),
      'MiB',
      1.05,
    );
    console.error(
      `Resident MiB under churn: ${samples.map(Math.round).join(' ')}; median ${Math.round(median(samples))}`,
    );
  });
}
