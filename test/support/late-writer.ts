import { test as base, expect } from 'vitest';
import { RecentReads } from '../../src/base/shared.ts';
import { createServices } from '../../src/clients/services.ts';
import { step } from '../../src/rollout/step.ts';
import { memoryRegistry } from './memory-registry.ts';
import { pod, workloadOf } from './objects.ts';

/** One value feeds the workloads `web` and `jobs`. A write reaches it only when the test syncs. */
async function openWorld() {
  const registry = await memoryRegistry();
  const pin = (version) => `${registry.name}:dev@${registry.push('dev', version).digest}`;
  const first = pin('one');
  const world = {
    registry,
    first,
    pin,
    value: first,
    committed: first,
    running: { web: pod('web-1', first), jobs: pod('jobs-1', first) },
    log: [],
    state: {},
    request: {},
    // Behind the real clock, which the registry's cache goes by.
    now: Date.now() - 86_400_000,
    spec: { target: { kind: 'Application', name: 'shop' }, images: [{ name: 'api', image: `${registry.name}:dev` }] },
    onApply: () => undefined,
    sync() {
      world.value = world.committed;
    },
    deploy(names, status = {}) {
      for (const name of names) world.running[name] = pod(`${name}-${world.log.length}`, world.value, { status });
    },
    /** Steps until the pipeline has nothing more to do at once. Each step has caches of its own, as after a restart. */
    async settle() {
      for (let again = true; again; ) {
        const result = await step({ namespace: 'shop', spec: world.spec, ...world.request }, world.state, {
          ...ports,
          services: createServices({ actor: 'controller' }),
        });
        if (world.isKilled) {
          world.isKilled = false;
          throw new Error('killed');
        }
        world.state = JSON.parse(JSON.stringify(result.state));
        again = result.wakeAt === world.now;
      }
      return [world.state.phase, world.state.reason].filter(Boolean).join(' ');
    },
  };
  const api = {
    recent: new RecentReads(),
    json: async () => ({}),
    get: async () => undefined,
    list: async () => ({ items: [] }),
  };
  const read = { get: async () => undefined, list: async () => [] };
  const cluster = { api, read, fresh: read };
  const ports = {
    cluster,
    gates: [],
    now: () => world.now,
    async save(state) {
      world.log.push('save');
      world.state = JSON.parse(JSON.stringify(state));
    },
    target: {
      observe: async () => ({
        uid: '1',
        cluster,
        sources: world.isSourceMissing
          ? []
          : [{ id: 'image', image: world.value, isAt: () => undefined, feeds: () => true }],
        workloads: Object.entries(world.running).map(([name, one]) =>
          workloadOf(name, one.spec.containers[0].image, world.isScaledToZero ? [] : [one]),
        ),
      }),
    },
    writer: {
      plan: async ([{ to }]) => ({
        edits: to === world.committed ? [] : [{ where: 'values.yaml', from: world.committed, to }],
        warnings: [],
        async apply() {
          world.log.push('write');
          world.committed = to;
          world.onApply();
          return { immediate: false, commit: `commit-${world.log.length}` };
        },
      }),
    },
  };
  return Object.assign(world, { ports });
}

export const test = base.extend({
  world: async ({ task: _task }, use) => {
    const world = await openWorld();
    await use(world);
    world.registry.close();
  },
});

export const both = ['web', 'jobs'];

/** The second image is written and deployed under `RollBack`, and its pods are not Ready yet. */
export async function underWay(world) {
  world.spec.verify = { onFailure: 'RollBack', soak: '1m' };
  await world.settle();
  world.now += 61_000;
  await world.settle();
  world.pin('two');
  await world.settle();
  world.sync();
  world.deploy(both);
  expect(await world.settle()).toBe('Progressing Soaking');
}
