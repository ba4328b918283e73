// A digest that moves to another repository, by a write or by admission's rewrite.

import { expect, onTestFinished } from 'vitest';
import { Refusal } from '../../src/base/problem.ts';
import { splitReference } from '../../src/model/image/reference.ts';
import { resumption } from '../../src/rollout/controls/steer.ts';
import { versionsToRestore } from '../../src/rollout/rules/earlier-versions.ts';
import { both, test } from '../support/late-writer.ts';
import { memoryRegistry } from '../support/memory-registry.ts';
import { crashing, pod } from '../support/objects.ts';

/** Two versions are verified under their own tags. `move` then asks for the second in another registry. */
async function beforeMove(world, pin) {
  const other = await memoryRegistry();
  onTestFinished(() => other.close());
  world.spec.verify = { onFailure: 'RollBack' };
  world.ports.writer.follow = async () => ({ obstacle: notSynced });
  const ask = async (registry, tag, content = tag) => {
    const { digest } = registry.push(tag, content);
    world.spec.images = [{ name: 'api', image: `${registry.name}:${tag}`, replaces: world.registry.name, pin }];
    return { digest, phase: await world.settle() };
  };
  const run = (digest, status = {}) => {
    world.sync();
    const imageID = `${world.value.split(/:[^/]*$/)[0]}@${digest}`;
    for (const name of both)
      world.running[name] = pod(`${name}-${world.log.length}`, world.value, { status: { imageID, ...status } });
    return world.settle();
  };
  let digest = '';
  for (const tag of ['1', '2']) {
    ({ digest } = await ask(world.registry, tag));
    expect(await run(digest)).toBe('Verified');
  }
  return { old: world.committed, other, digest, ask, run: (status) => run(digest, status) };
}

const notSynced = { weight: 'slow', problem: { reason: 'NotSynced', cause: 'It is not synced.', fix: 'Wait.' } };

test.for([
  ['pinned', 'rolled back', true],
  ['pinned', 'undone', true],
  ['not pinned', 'rolled back', false],
  ['not pinned', 'undone', false],
])('a move to another registry that is %s is %s, and stays out until a retry', async ([, how, pin], { world }) => {
  const { old, other, digest, ask, run } = await beforeMove(world, pin);
  expect((await ask(other, '2')).phase).toBe('Progressing NotSynced');
  const moved = world.committed;
  if (how === 'undone') {
    expect(await run()).toBe('Verified');
    world.request.controls = { undo: '1' };
  }
  expect(await run(how === 'undone' ? {} : crashing)).toBe('Progressing NotSynced');
  expect(world.committed).toBe(old);
  expect(await run()).toMatch(/^RolledBack/);
  const writes = world.log.length;
  world.now += 600_000;
  expect(await world.settle()).toMatch(/^RolledBack/);
  const [{ rejected, rejectedMoves }] = world.state.images;
  expect([world.log.length, rejected, rejectedMoves]).toEqual([writes, undefined, [`${other.name}@${digest}`]]);

  const { set } = resumption({ metadata: { name: 'shop' }, spec: world.spec, status: world.state }, true, '1');
  world.request.controls = { ...world.request.controls, ...set };
  await world.settle();
  expect(world.committed).toBe(moved);
});

test('after a move is rolled back, its digest is good under the old name', async ({ world }) => {
  const { other, ask, run } = await beforeMove(world, true);
  await ask(other, '2');
  await run(crashing);
  await run();
  expect((await ask(world.registry, '2')).phase).toBe('Verified');
});

test('an undo of a move that is given up keeps out the move, and not the digest', async ({ world }) => {
  const { old, other, digest, ask, run } = await beforeMove(world, true);
  await ask(other, '2');
  await run();
  const { plan } = world.ports.writer;
  world.ports.writer.plan = () =>
    Promise.reject(new Refusal({ reason: 'TargetPaused', cause: 'Paused.', fix: 'Wait.' }));
  for (const controls of [{ undo: '1' }, { undo: '1', resume: '1' }]) {
    world.request.controls = controls;
    await world.settle();
  }
  const [{ rejected, rejectedMoves }] = world.state.images;
  expect([rejected, rejectedMoves]).toEqual([undefined, [`${other.name}@${digest}`]]);
  world.ports.writer.plan = plan;
  world.now += 61_000;
  await world.settle();
  expect(world.committed).toBe(old);
});

test('another tag for the same digest is not taken back to older content', async ({ world }) => {
  const { ask, run } = await beforeMove(world, false);
  await ask(world.registry, '2.0', '2');
  expect([await run(crashing), world.committed]).toEqual(['Failed CrashLooping', `${world.registry.name}:2.0`]);
});

test('a move whose old name was not kept is not taken back to older content', () => {
  const version = (name, digest) => ({ image: `${name}.example/api@${digest}`, digest });
  const [older, old, moved] = [version('old', 'sha256:a'), version('old', 'sha256:b'), version('new', 'sha256:b')];
  const write = { writtenAt: 'then', changes: [{ name: 'api', from: old.image, to: moved.image, digest: old.digest }] };
  const images = [{ name: 'api', written: moved, lastVerified: moved, previous: older }];
  expect(versionsToRestore({ write, images, history: [] })).toBeUndefined();
});

test('a rollback of a move that is saved and then cut off is still written', async ({ world }) => {
  const { old, other, ask, run } = await beforeMove(world, true);
  await ask(other, '2');
  // As for a live target, which is taken to show whether it was written.
  world.ports.writer.follow = undefined;
  const { save } = world.ports;
  world.ports.save = (state) => save(state).then(() => Promise.reject(new Error('killed')));
  await run(crashing).catch(() => undefined);
  expect([world.state.attempt.writing, world.committed === old]).toEqual([true, false]);
  world.ports.save = save;
  await world.settle();
  expect(world.committed).toBe(old);
});

test('a move that the target holds is not verified until the workloads have it', async ({ world }) => {
  const { other, ask, run } = await beforeMove(world, true);
  await ask(other, '2');
  world.sync();
  expect(await world.settle()).toBe('Progressing NotPropagated');
  expect(await run()).toBe('Verified');
});

test('a move that is the first write waits for the sync, and is rolled back', async ({ world }) => {
  const { old, other, ask, run } = await beforeMove(world, true);
  world.state = {};
  expect((await ask(other, '2')).phase).toBe('Progressing NotSynced');
  await run(crashing);
  expect(world.committed).toBe(old);
});

test('another writer who puts the old repository back is reported', async ({ world }) => {
  const { old, other, ask, run } = await beforeMove(world, true);
  await ask(other, '2');
  await run();
  world.committed = old;
  expect([await run(), world.committed]).toEqual(['Failed WriteReverted', old]);
});

test('of two moves in a row, neither the first nor the old name passes for the second', async ({ world }) => {
  const { other, ask, run } = await beforeMove(world, true);
  const third = await memoryRegistry();
  onTestFinished(() => third.close());
  await ask(other, '2');
  const first = world.committed;
  expect((await ask(third, '2')).phase).toBe('Progressing NotSynced');
  world.value = first;
  world.deploy(both);
  expect(await world.settle()).toBe('Progressing NotSynced');
  expect(await run()).toBe('Verified');
});

/** Git names the tag in one registry. Admission renames it to a mirror, and may pin it. */
async function behindMirror(world, { pins = false, asked = '2' } = {}) {
  const mirror = await memoryRegistry();
  onTestFinished(() => mirror.close());
  const push = (tag) => [world.registry, mirror].map((registry) => registry.push(tag, tag))[0].digest;
  const digests = { 2: push('2'), 3: push('3'), hotfix: push('hotfix') };
  const pinnedAt = (tag) => `${world.registry.name}:${tag}@${digests[tag]}`;
  const { observe } = world.ports.target;
  world.ports.target.observe = async () => {
    const seen = await observe();
    return { ...seen, sources: seen.sources.map((source) => ({ ...source, isAt: () => true })) };
  };
  world.ports.writer.follow = async () => ({ obstacle: notSynced });
  world.committed = `${world.registry.name}:2`;
  world.spec.images = [{ name: 'api', image: `${world.registry.name}:${asked}`, at: { containers: ['app'] } }];
  const deliver = (status = {}) => {
    const digest = digests[splitReference(world.committed).tag];
    const renamed = world.committed.replace(world.registry.host, mirror.host);
    world.value = pins && !renamed.includes('@') ? `${renamed}@${digest}` : renamed;
    world.deploy(both, { imageID: `${mirror.name}@${digest}`, ...status });
    return world.settle();
  };
  await deliver();
  return { deliver, pinnedAt, pinned: pinnedAt('2') };
}

test('a pin in Git is verified where admission had pinned and renamed the image already', async ({ world }) => {
  const { deliver, pinned } = await behindMirror(world, { pins: true });
  expect([await deliver(), world.committed]).toEqual(['Verified', pinned]);
});

test("a crash after the first pin does not put the mirror's name into Git", async ({ world }) => {
  world.spec.verify = { onFailure: 'RollBack' };
  const { deliver, pinned } = await behindMirror(world);
  expect([await deliver(crashing), world.committed]).toEqual(['Failed CrashLooping', pinned]);
});

test.for([
  ['renames', false],
  ['renames and pins', true],
])("the first rollback commits Git's own name where admission %s the image", async ([, pins], { world }) => {
  world.spec.verify = { onFailure: 'RollBack' };
  const { deliver, pinnedAt } = await behindMirror(world, { pins, asked: '3' });
  expect(world.committed).toBe(pinnedAt('3'));
  await deliver(crashing);
  expect(world.committed).toBe(pinnedAt('2'));
  expect(await deliver()).toBe('RolledBack CrashLooping');
});

test("a rollback to a hotfix in Git commits Git's own name, and not the mirror's", async ({ world }) => {
  world.spec.verify = { onFailure: 'RollBack' };
  const { deliver, pinnedAt } = await behindMirror(world);
  expect(await deliver()).toBe('Verified');
  world.committed = `${world.registry.name}:hotfix`;
  await deliver();
  world.spec.images[0].image = `${world.registry.name}:3`;
  world.request.controls = { resume: '1' };
  await world.settle();
  expect(world.committed).toBe(pinnedAt('3'));
  await deliver(crashing);
  expect(world.committed).toBe(pinnedAt('hotfix'));
});

test('a hotfix that Git never held is gone back to under its own name', async ({ world }) => {
  world.spec.verify = { onFailure: 'RollBack' };
  const { deliver } = await behindMirror(world);
  await deliver();
  const other = await memoryRegistry();
  onTestFinished(() => other.close());
  world.value = `${other.name}:by-hand@${other.push('by-hand', 'by-hand').digest}`;
  const hotfix = world.value;
  world.deploy(both);
  await world.settle();
  world.spec.images[0].image = `${world.registry.name}:3`;
  world.request.controls = { resume: '1' };
  await world.settle();
  await deliver(crashing);
  expect(world.committed).toBe(hotfix);
});

test('a resume during the soak does not wait for a name that admission rewrites', async ({ world }) => {
  world.spec.verify = { soak: '1m' };
  const { deliver } = await behindMirror(world);
  expect(await deliver()).toBe('Progressing Soaking');
  world.request.controls = { resume: '1' };
  await world.settle();
  world.now += 120_000;
  expect(await world.settle()).toBe('Verified');
});

test("the way back replaces the new repository, and goes without that registry's login", async ({ world }) => {
  const { old, other, ask, run } = await beforeMove(world, true);
  await ask(other, '2');
  await run();
  // There is no such Secret, so a look-up that asks for it is refused.
  world.spec.images[0].credentials = { secretRef: { name: 'for-the-new-registry' } };
  const { plan } = world.ports.writer;
  const replaced = new Set();
  world.ports.writer.plan = (moves) => {
    replaced.add(moves[0].spec.replaces);
    return plan(moves);
  };
  world.request.controls = { undo: '1' };
  await world.settle();
  expect([world.committed, [...replaced]]).toEqual([old, [other.name]]);
});
