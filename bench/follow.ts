import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../sandbox/exec.ts';
import { deployments } from '../src/clients/kube/builtin.ts';
import { imageRollouts } from '../src/clients/kube/landfall-kinds.ts';
import { followAnnotation } from '../src/model/api/follow.ts';
import { type App, addRollouts, buildFleet, forEach, quietControlPlane } from './support/fleet.ts';
import { memoryOf, reportCount, reportRatio } from './support/measure.ts';
import { Rig } from './support/rig.ts';

const intervalMs = 60_000;
const restarts = 3;

/** All that a controller may ask for: its kinds and discovery. The API server's own clients ask for other things. */
const isOfController = (labels: string): boolean =>
  /group="(landfall\.dev|apps|batch)"|resource="(pods|nodes|secrets|serviceaccounts|events|configmaps)"|subresource="apis?"/.test(
    labels,
  );

const isWatch = (labels: string): boolean => labels.includes('verb="WATCH"');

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

/** The requests of two idle intervals, and the memory half an interval after each of several starts. */
async function costOfFleet(rig: Rig, registry: { requests(): number }, count: number, args: string[]): Promise<Cost> {
  const first = rig.controller(args);
  await until('every rollout', () => allVerified(rig, count), 600_000, 1000);
  await first.stop();
  const counts = async (): Promise<number[]> => [
    registry.requests(),
    await rig.apiRequests((labels) => isOfController(labels) && !isWatch(labels)),
    await rig.apiRequests((labels) => isOfController(labels) && isWatch(labels)),
  ];
  const memory: number[] = [];
  let requests: number[] = [];
  while (memory.length < restarts) {
    const controller = rig.controller(args);
    await controller.logs('rollouts caught up');
    await sleep(intervalMs / 2);
    memory.push(memoryOf(controller.process, 'VmRSS'));
    if (memory.length === restarts) {
      const before = await counts();
      await sleep(2 * intervalMs);
      requests = (await counts()).map((after, position) => after - (before[position] ?? 0));
    }
    await controller.stop();
  }
  const [ofRegistry = 0, api = 0, watches = 0] = requests;
  return { memory, registry: ofRegistry, api, watches };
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
