import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { memoryRegistry } from '../../test/support/memory-registry.ts';
import { digest } from '../../test/support/objects.ts';
import { problem, pull, wanted } from '../../test/support/pull-objects.ts';
import { lookupFor } from '../clients/lookups.ts';
import { createServices } from '../clients/services.ts';
import { PullScheduler } from './scheduler.ts';

const settings = { policy: 'Always', parallelism: 2, timeoutMs: 1000, retries: 1 };

/** A scheduler whose pulls end when the test says so. */
function scripted() {
  const tasks = new Map();
  const puller = {
    pull: (_cluster, task) => tasks.get(task) ?? tasks.set(task, { state: 'pulling' }).get(task),
    forget: (_cluster, task) => tasks.delete(task),
  };
  const scheduler = new PullScheduler(puller, {});
  let now = 0;
  /** Ends every pull with that outcome, and waits out any pause. Gives the tasks that then run. */
  const next = async (outcome?, more = {}) => {
    for (const task of outcome ? tasks.keys() : []) tasks.set(task, outcome);
    now += 120_000;
    for (const time of [now, now + 60_000]) await scheduler.advance({}, { ...settings, ...more }, time);
    return [...tasks.keys()];
  };
  return { scheduler, tasks, next };
}

test('no more nodes pull at once than the parallelism, in whatever order pulls end, and all are served', async () => {
  const amounts = fc.integer({ min: 1, max: 5 });
  const property = fc.asyncProperty(
    amounts,
    amounts,
    fc.infiniteStream(fc.nat()),
    async (nodes, parallelism, picks) => {
      const { scheduler, tasks, next } = scripted();
      const images = [wanted('registry.test/a:1'), wanted('registry.test/b:1')];
      scheduler.want(
        images.flatMap((image) => Array.from({ length: nodes }, (_, index) => pull(`n${index}`, image))),
        0,
      );
      for (let running = await next(undefined, { parallelism }); running.length > 0; ) {
        expect(new Set(running.map(({ node }) => node)).size).toBeLessThanOrEqual(parallelism);
        tasks.set(running[picks.next().value % running.length], { state: 'pulled', imageId: digest('a') });
        running = await next(undefined, { parallelism });
      }
      expect(scheduler.entries.map(({ state }) => state)).toEqual(Array(2 * nodes).fill('pulled'));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test.each([
  { reason: 'RegistryUnreachable', tries: 2 },
  { reason: 'PullDenied', tries: 1 },
])('$reason is tried $tries times', async ({ reason, tries }) => {
  const { scheduler, next } = scripted();
  scheduler.want([pull('n1')], 0);
  let made = 0;
  for (let running = await next(); running.length > 0; made++)
    running = await next({ state: 'failed', problem: problem(reason) });
  expect([made, scheduler.entries[0]]).toMatchObject([tries, { state: 'failed', problem: { reason } }]);
});

test('a deadline keeps the cause of the last try, and gives one to a node that had none', async () => {
  const { scheduler, next } = scripted();
  scheduler.want([pull('n1'), pull('n2')], 0);
  await next(undefined, { parallelism: 1 });
  await next({ state: 'failed', problem: problem('RateLimited') }, { parallelism: 1 });
  scheduler.giveUp(() => problem('PullTimedOut'), 0);
  expect(scheduler.entries.map(({ problem }) => problem.reason)).toEqual(['RateLimited', 'PullTimedOut']);
});

test.each([
  { when: 'the tag moves', again: pull('n1', wanted(undefined, { digest: digest('b') })), state: 'pending' },
  {
    when: 'the node is made again',
    again: { ...pull('n1'), object: { metadata: { uid: 'new' } } },
    state: 'pending',
  },
  { when: 'the node goes down', again: { ...pull('n1'), obstacle: problem('NodeNotReady') }, state: 'pulled' },
])('a pulled node is $state when $when', async ({ again, state }) => {
  const { scheduler, next } = scripted();
  scheduler.want([pull('n1')], 0);
  await next();
  await next({ state: 'pulled', imageId: digest('a') });
  scheduler.want([again], 0);
  expect(scheduler.entries).toMatchObject([{ state }]);
});

test.each([
  { reports: ['index'], outcome: 'pulled' },
  { reports: ['manifest'], outcome: 'pulled' },
  { reports: ['config'], outcome: 'pulled' },
  { reports: ['old', 'old'], outcome: 'StaleMirror' },
  { reports: ['old', 'index'], outcome: 'pulled' },
  { reports: ['old'], policy: 'IfNotPresent', outcome: 'kept' },
  // The second of each pair is the answer to a pull by digest.
  { reports: ['deleted', 'deleted'], outcome: 'pulled' },
  { reports: ['deleted', 'index', 'deleted', 'index'], outcome: 'StaleMirror' },
  { reports: ['old', 'old', 'old'], hasMoved: true, outcome: 'pending' },
])(
  'a node that reports $reports ends as $outcome',
  async ({ reports, outcome, policy = 'Always', hasMoved = false }) => {
    const registry = await memoryRegistry();
    onTestFinished(registry.close);
    const [old, build] = [registry.push(undefined, 'old'), registry.push(undefined, 'new')];
    const index = registry.pushIndex('latest', [build]);
    const ids = { index, manifest: build.digest, old: old.digest, deleted: digest('d') };
    const lookup = lookupFor(createServices({ actor: 'controller' }), { maxAgeMs: 60_000 });
    const { scheduler, next } = scripted();
    scheduler.want(
      [pull('n1', wanted(`${registry.name}:latest`, { digest: index, lookup, hasMoved: async () => hasMoved }))],
      0,
    );
    await next(undefined, { policy });
    for (const name of reports) {
      expect(scheduler.entries[0].state).toBe('pending');
      await next(
        { state: 'pulled', imageId: name === 'config' ? build.config : `${registry.name}@${ids[name]}` },
        { policy },
      );
    }
    const [{ state, problem }] = scheduler.entries;
    expect(problem?.reason ?? state).toBe(outcome);
  },
);
