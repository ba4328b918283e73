import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../sandbox/exec.ts';
import { deployments } from '../src/clients/kube/builtin.ts';
import { imageRollouts } from '../src/clients/kube/landfall-kinds.ts';
import { followAnnotation } from '../src/model/api/follow.ts';
import { type App, addRollouts, buildFleet, forEach, quietControlPlane } from './support/fleet.ts';
import { memoryOf, reportCount, reportRatio } from './support/measure.ts';
import { type Controller, Rig } from './support/rig.ts';

const intervalMs = 60_000;
const restarts = 3;

interface Cost {
  memory: number[];
  registry: number;
  api: number;
  watches: number;
}

async function allVerified({ api }: Rig, count: number): Promise<boolean> {
  const { items } = await api.list(imageRollouts);
  return items.length === count && items.every(({ status }) => status?.phase === 'Verified');
}

async function settledController(rig: Rig, args: string[], env?: Record<string, string>): Promise<Controller> {
  const controller = rig.controller(args, env);
  await controller.logs('rollouts caught up');
  await sleep(intervalMs / 2);
  return controller;
}

/** The requests of two idle intervals, and the memory half an interval after each of several starts. */
async function costOfFleet(rig: Rig, registry: { requests(): number }, count: number, args: string[]): Promise<Cost> {
  const first = rig.controller(args);
  await until('every rollout', () => allVerified(rig, count), 600_000, 1000);
  await first.stop();
  const memory: number[] = [];
  while (memory.length < restarts) {
    const controller = await settledController(rig, args);
    memory.push(memoryOf(controller.process, 'VmRSS'));
    await controller.stop();
  }
  const { kubeconfig, paths } = await rig.recordingApiServer();
  const controller = await settledController(rig, args, { KUBECONFIG: kubeconfig });
  const before = { registry: registry.requests(), api: paths.length };
  await sleep(2 * intervalMs);
  const asked = paths.slice(before.api).filter((path) => !path.includes('/leases'));
  const watches = asked.filter((path) => path.includes('watch=')).length;
  const cost = { memory, registry: registry.requests() - before.registry, api: asked.length - watches, watches };
  await controller.stop();
  return cost;
}

/** An annotation counts as a new generation, which no controller is there to observe. */
async function annotate({ api }: Rig, app: App): Promise<void> {
  const annotations = { [followAnnotation]: 'digest' };
  const { metadata } = await api.patch(deployments, app, { metadata: { annotations } }, { type: 'merge' });
  const status = { observedGeneration: metadata.generation };
  await api.patch(deployments, app, { status }, { type: 'merge', subresource: 'status' });
}

/** One fleet, first under written rollouts and then under annotations. */
export async function run(scale = 1): Promise<void> {
  await Rig.use({ simulated: true, nodes: 0 }, async (rig) => {
    await quietControlPlane(rig, 1000 * scale);
    const registry = await rig.countingRegistry();
    const size = { namespace: 'fleet', apps: 1000 * scale, images: 50 * scale, replicas: 2, pinned: true };
    const apps = await buildFleet(rig, registry.host, size);
    await addRollouts(rig, apps);
    const written = await costOfFleet(rig, registry, apps.length, []);
    await forEach(apps, (app) => rig.api.delete(imageRollouts, app));
    await forEach(apps, (app) => annotate(rig, app));
    const annotated = await costOfFleet(rig, registry, apps.length, ['--enable', 'follow']);

    const work = `${apps.length} annotated workloads against as many written rollouts`;
    reportRatio(`${work}: memory`, annotated.memory, written.memory, 'MiB', 1.2);
    reportCount(`${work}: two idle intervals`, annotated.registry, 'registry requests', written.registry);
    reportCount(`${work}: two idle intervals`, annotated.api, 'API requests', written.api);
    reportCount(`${work}: two idle intervals`, annotated.watches, 'watches renewed', written.watches);
  });
}
