// Where a rollback or an undo goes, and what it outlasts.

import { expect } from 'vitest';
import { Refusal } from '../../src/base/problem.ts';
import { both, test, underWay } from '../support/late-writer.ts';
import { crashing } from '../support/objects.ts';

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
