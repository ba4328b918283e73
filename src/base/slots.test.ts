import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { FairSlots } from './slots.ts';

/** Work is named by its tenant's letter and a number, and runs until it is ended. */
function rig() {
  const slots = new FairSlots({ total: 4, each: 3 });
  const running = new Map();
  const start = (name: string, weight = 1) =>
    slots.run(name[0], () => new Promise((resolve, reject) => running.set(name, { resolve, reject })), weight);
  const end = (name: string, how = 'resolve') => {
    running.get(name)[how]();
    running.delete(name);
  };
  return { start, end, now: () => setImmediate().then(() => [...running.keys()].sort()) };
}

test('a tenant with endless work leaves a slot for another', async () => {
  const { start, now } = rig();
  for (const name of ['a1', 'a2', 'a3', 'a4', 'b1', 'b2']) void start(name);
  expect(await now()).toEqual(['a1', 'a2', 'a3', 'b1']);
});

test('the last slot is for a tenant that holds none', async () => {
  const { start, now } = rig();
  for (const name of ['a1', 'a2', 'b1', 'a3', 'b2', 'c1']) void start(name);
  expect(await now()).toEqual(['a1', 'a2', 'b1', 'c1']);
});

test('a slot that comes free goes to the tenant that holds the fewest, also after a failure', async () => {
  const { start, end, now } = rig();
  const failing = start('a1').catch(() => 'failed');
  for (const name of ['a2', 'a3', 'a4', 'b1', 'c1']) void start(name);
  await now();
  end('a1', 'reject');
  expect([await failing, await now()]).toEqual(['failed', ['a2', 'a3', 'b1', 'c1']]);
});

test('heavy work waits for room, and holds up no other tenant meanwhile', async () => {
  const { start, end, now } = rig();
  void start('a1');
  void start('a2', 3);
  void start('b1');
  expect(await now()).toEqual(['a1', 'b1']);
  end('a1');
  end('b1');
  await now();
  void start('b2');
  expect(await now()).toEqual(['a2', 'b2']);
});

test.for([['a'], ['a', 'c'], ['a', 'c', 'd']])(
  'heavy work gets its turn beside %s and others that never stop',
  async (busy) => {
    const { start, end, now } = rig();
    for (const tenant of busy) for (let number = 0; number < 50; number++) void start(`${tenant}${number}`);
    void start('b1', 3);
    for (const name of await now()) {
      end(name);
      await now();
    }
    // Those that were let in meanwhile.
    for (const name of await now()) if (!(await now()).includes('b1')) end(name);
    expect(await now()).toContain('b1');
  },
);

test('heavy work that waits for a tenant with several slots lets one with none pass', async () => {
  const { start, now } = rig();
  for (const name of ['a1', 'a2', 'a3']) void start(name);
  void start('b1', 3);
  void start('c1');
  expect(await now()).toEqual(['a1', 'a2', 'a3', 'c1']);
});
