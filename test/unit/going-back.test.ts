// Where a rollback or an undo goes, and what it outlasts.

import { expect, onTestFinished } from 'vitest';
import { Refusal } from '../../src/base/problem.ts';
import { resumption } from '../../src/rollout/controls/steer.ts';
import { versionsToRestore } from '../../src/rollout/rules/earlier-versions.ts';
import { both, test, underWay } from '../support/late-writer.ts';
import { memoryRegistry } from '../support/memory-registry.ts';
import { crashing, pod } from '../support/objects.ts';

/** Whatever Git holds reaches the pods. */
function deliver(world, status) {
  world.sync();
  world.deploy(both, status);
  return world.settle();
}

/** The second image is verified, under `RollBack`. */
async function verifiedSecond(world) {
  world.spec.verify = { onFailure: 'RollBack' };
  world.request.owner = { kind: 'ImageRollout', name: 'shop' };
  await world.settle();
  const second = world.pin('two');
  await world.settle();
  expect(await deliver(world)).toBe('Verified');
  return second;
}

test.for([
  ['a hotfix that ran well', (world) => world.pin('hotfix'), {}, true],
  ['an image that a person put back', (world) => world.first, {}, true],
  ['a hotfix that crashed', (world) => world.pin('hotfix'), crashing, false],
])('a rollback after %s', async ([, theirImage, status, goesBackToIt], { world }) => {
  const second = await verifiedSecond(world);
  const theirs = theirImage(world);
  world.committed = theirs;
  const bad = world.pin('bad');
  await deliver(world, status);
  world.request.controls = { resume: '1' };
  await world.settle();
  expect(world.committed).toBe(bad);
  await deliver(world, crashing);
  expect(world.committed).toBe(goesBackToIt ? theirs : second);
  expect(await deliver(world)).toBe('RolledBack CrashLooping');
});

test('a resume that ends the wait for an undo does not bring its image back into favour', async ({ world }) => {
  const second = await verifiedSecond(world);
  world.registry.fault = ({ url }, response) =>
    url.endsWith(world.first.split('@')[1]) && response.writeHead(503).end();
  world.request.controls = { undo: '1' };
  await world.settle();
  expect(world.committed).toBe(second);
  world.request.controls = { undo: '1', resume: '1' };
  expect(await world.settle()).not.toBe('Verified');
  world.registry.fault = undefined;
  world.now += 61_000;
  await world.settle();
  expect([await deliver(world), world.committed]).toEqual(['RolledBack DigestRejected', world.first]);
});

test('a workload that is scaled to nothing while its rollback is held is still rolled back', async ({ world }) => {
  await underWay(world);
  world.spec.suspend = true;
  expect(await deliver(world, crashing)).toBe('Failed CrashLooping');
  world.isScaledToZero = true;
  world.spec.suspend = undefined;
  await world.settle();
  expect(world.committed).toBe(world.first);
});

test('a rollback that is forbidden is made once the right is granted', async ({ world }) => {
  await underWay(world);
  const { plan } = world.ports.writer;
  const forbidden = new Refusal({ reason: 'Forbidden', cause: 'It cannot patch.', fix: 'Grant it.' });
  world.ports.writer.plan = async (moves) => ({ ...(await plan(moves)), apply: () => Promise.reject(forbidden) });
  expect(await deliver(world, crashing)).toBe('Failed CrashLooping');
  world.ports.writer.plan = plan;
  world.now += 61_000;
  await world.settle();
  expect(world.committed).toBe(world.first);
});

test('a rollback that is not delivered yet says why it was made, and that the pods do not run', async ({ world }) => {
  await underWay(world);
  expect(await deliver(world, crashing)).toBe('Progressing NotSynced');
  expect(world.state.cause).toMatch(/This is a rollback: Container app .* exited with code 1/);
  expect(world.state.conditions).toContainEqual(
    expect.objectContaining({ type: 'Running', status: 'False', reason: 'CrashLooping' }),
  );
});

test.for([
  ['ImageRollout', undefined, 'landfall resume -n shop shop'],
  ['ManagedApp', { resume: "the app's own command" }, "the app's own command"],
])('where the earlier image fails too, the %s is to be resumed', async ([kind, commands, command], { world }) => {
  Object.assign(world.request, { owner: { kind, name: 'shop' }, commands });
  await underWay(world);
  await deliver(world, crashing);
  expect(await deliver(world, crashing)).toBe('Failed CrashLooping');
  expect(world.state.fix).toBe(`Mend what else has changed, then: ${command}`);
});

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
