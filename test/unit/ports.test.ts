// The contract of the ports: a target of two workloads, and a writer whose effect comes late.

import { expect } from 'vitest';
import { Refusal } from '../../src/base/problem.ts';
import { both, test, underWay } from '../support/late-writer.ts';
import { crashing, pod } from '../support/objects.ts';

test('a late write is followed through the sync to the pods of both workloads', async ({ world }) => {
  expect(await world.settle()).toBe('Verified');
  const next = world.pin('two');
  expect(await world.settle()).toBe('Progressing NotSynced');
  expect([world.log, world.committed, world.state.attempt.commit]).toEqual([['save', 'write'], next, 'commit-2']);

  world.now += 3_600_000;
  expect(await world.settle()).toBe('Progressing NotSynced');
  world.sync();
  world.deploy(['web']);
  expect(await world.settle()).toBe('Progressing NotPropagated');
  expect(world.state.cause).toContain('deployment/jobs');
  world.deploy(['jobs']);
  expect(await world.settle()).toBe('Verified');
  expect([world.log, world.state.summary.pods]).toEqual([['save', 'write'], '2/2']);
});

test('a workload that never takes the value fails at the timeout', async ({ world }) => {
  world.pin('two');
  await world.settle();
  world.sync();
  world.deploy(['web']);
  await world.settle();
  world.now += 601_000;
  expect(await world.settle()).toBe('Failed NotPropagated');
});

test('a crash just after the write leaves a saved attempt, and the write is not repeated', async ({ world }) => {
  const next = world.pin('two');
  world.onApply = () => {
    world.isKilled = true;
  };
  await expect(world.settle()).rejects.toThrow('killed');
  expect(world.state.attempt).toMatchObject({ writing: true, changes: [{ from: world.first, to: next }] });

  world.sync();
  world.deploy(both);
  expect(await world.settle()).toBe('Verified');
  expect([world.log, world.state.attempt.changes[0].from]).toEqual([['save', 'write'], world.first]);
});

test('a refused write is Blocked, and is not tried again at once', async ({ world }) => {
  world.pin('two');
  world.onApply = () => {
    world.committed = world.first;
    throw new Refusal({ reason: 'WriteRejected', cause: 'The branch is protected.', fix: 'Use a pull request.' });
  };
  expect([await world.settle(), await world.settle()]).toEqual(['Blocked WriteRejected', 'Blocked WriteRejected']);
  expect(world.log).toEqual(['save', 'write']);
});

test('a newer image takes over, and the arrival of the older write is no override', async ({ world }) => {
  const second = world.pin('two');
  await world.settle();
  const third = world.pin('three');
  await world.settle();
  world.value = second;
  world.deploy(both);
  expect(await world.settle()).toBe('Progressing NotSynced');
  world.sync();
  world.deploy(both);
  expect(await world.settle()).toBe('Verified');
  expect(world.state).toMatchObject({
    history: [{ reason: 'Superseded' }],
    images: [{ lastVerified: { image: third } }],
  });
});

test('a crash in one workload rolls both back, through the same late writer', async ({ world }) => {
  world.spec.verify = { onFailure: 'RollBack' };
  await world.settle();
  world.pin('bad');
  await world.settle();
  world.sync();
  world.deploy(['web']);
  world.deploy(['jobs'], crashing);
  expect([await world.settle(), world.committed]).toEqual(['Progressing NotSynced', world.first]);
  world.sync();
  world.deploy(both);
  expect([await world.settle(), await world.settle()]).toEqual(['RolledBack CrashLooping', 'RolledBack CrashLooping']);
  expect(world.log.filter((entry) => entry === 'write')).toHaveLength(2);
});

test('an outcome is final: a later crash shows in Running alone', async ({ world }) => {
  await world.settle();
  world.deploy(['web'], crashing);
  expect(await world.settle()).toBe('Verified');
  expect(world.state.conditions.find(({ type }) => type === 'Running')).toMatchObject({
    status: 'False',
    reason: 'CrashLooping',
  });
});

test('a restart starts the soak again', async ({ world }) => {
  world.spec.verify = { soak: '10s' };
  await world.settle();
  world.now += 9000;
  world.running.web.status.containerStatuses[0].restartCount = 1;
  await world.settle();
  world.now += 9000;
  expect(await world.settle()).toBe('Progressing Soaking');
  world.now += 1000;
  expect(await world.settle()).toBe('Verified');
});

test('a pod that was not Ready between two looks starts the soak again', async ({ world }) => {
  world.spec.verify = { soak: '10s' };
  await world.settle();
  world.now += 11_000;
  world.running.web.status.conditions[0].lastTransitionTime = new Date(world.now - 1000).toISOString();
  expect(await world.settle()).toBe('Progressing Soaking');
});

test('a container that has run for long, and has only just become Ready, is soaked', async ({ world }) => {
  world.spec.verify = { soak: '5m' };
  const ago = (ms) => new Date(world.now - ms).toISOString();
  for (const { status } of Object.values(world.running)) {
    status.containerStatuses[0].state.running.startedAt = ago(3_600_000);
    status.conditions[0].lastTransitionTime = ago(3_590_000);
  }
  expect(await world.settle()).toBe('Verified');
  world.state = {};
  world.running.web.status.conditions[0].lastTransitionTime = ago(2000);
  expect(await world.settle()).toBe('Progressing Soaking');
});

test.for([
  ['a pod that keeps losing its readiness fails its soak in the end', 20_000, 'Failed RolloutStuck'],
  ['pods that are added fail no soak, however often', 0, 'Progressing Soaking'],
])('%s', async ([, runsForMs, outcome], { world }) => {
  world.spec.verify = { soak: '1m', timeout: '45s' };
  const seen = [await world.settle()];
  while (seen.length < 20 && !seen.at(-1).startsWith('Failed')) {
    const isReady = seen.length % 2 === 0;
    world.now += 20_000;
    const state = { running: { startedAt: new Date(world.now - runsForMs).toISOString() } };
    world.running.web = pod('web-1', world.value, { status: { ready: isReady, state } });
    world.running.web.status.conditions[0].lastTransitionTime = new Date(world.now).toISOString();
    seen.push(await world.settle());
  }
  expect(seen.filter((one) => one === 'Progressing Soaking').length).toBeGreaterThanOrEqual(4);
  expect(seen.findLast((one) => one !== 'Progressing RollingOut')).toBe(outcome);
});

/** The attempt for the next image is saved, and the process ends before its write. */
async function dieBeforeWrite(world) {
  await world.settle();
  const next = world.pin('two');
  world.onApply = () => {
    world.committed = world.first;
    world.isKilled = true;
  };
  await expect(world.settle()).rejects.toThrow('killed');
  world.onApply = () => undefined;
  return next;
}

test('a hotfix that comes between a saved attempt and its write is kept for as long as it is there', async ({
  world,
}) => {
  const next = await dieBeforeWrite(world);
  world.value = `${world.registry.name}:hotfix`;
  expect([await world.settle(), world.committed]).toEqual(['Waiting Overridden', world.first]);
  world.value = world.first;
  await world.settle();
  world.sync();
  world.deploy(both);
  expect([await world.settle(), world.committed]).toEqual(['Verified', next]);
});

test('a saved write whose image has been deleted since gives way to the next image', async ({ world }) => {
  const next = await dieBeforeWrite(world);
  world.registry.remove(next.split('@')[1]);
  const mended = world.pin('three');
  await world.settle();
  await world.settle();
  expect(world.committed).toBe(mended);
});

test.for(['target.observe', 'writer.plan'])(
  'an error that nobody foresaw in %s reaches the status, and the rollout goes on once it has passed',
  async (where, { world }) => {
    await world.settle();
    const next = world.pin('two');
    const [port, method] = where.split('.');
    const working = world.ports[port][method];
    world.ports[port][method] = async () => JSON.parse('{');
    await world.settle();
    const told = world.state.conditions.filter(({ reason }) => reason === 'InternalError');
    expect(told[0].message).toContain('JSON');
    world.ports[port][method] = working;
    await world.settle();
    expect(world.committed).toBe(next);
  },
);

const interruptions = {
  'a source that is missing': (world, isOn) => Object.assign(world, { isSourceMissing: isOn }),
  'a rollout with a better claim': (world, isOn) => {
    world.request.conflictingRollout = isOn ? { reason: 'TargetConflict', cause: 'Another.', fix: 'Pick.' } : undefined;
  },
};

test.for(Object.keys(interruptions))('%s for a while loses no rollback', async (kind, { world }) => {
  await underWay(world);
  interruptions[kind](world, true);
  world.now += 61_000;
  expect(await world.settle()).toMatch(/^Unconfirmed/);
  interruptions[kind](world, false);
  world.deploy(both, crashing);
  await world.settle();
  expect(world.committed).toBe(world.first);
});

test.for(Object.keys(interruptions))('%s for a while loses no hotfix', async (kind, { world }) => {
  await underWay(world);
  world.committed = `${world.registry.name}:hotfix`;
  world.sync();
  for (const isOn of [false, true, false]) {
    interruptions[kind](world, isOn);
    expect([await world.settle(), world.committed]).toEqual(['Waiting Overridden', world.value]);
  }
});

test('a rollback that stays refused gives way to a mended image at a resume', async ({ world }) => {
  await underWay(world);
  world.registry.fault = ({ url }, response) =>
    url.endsWith(world.first.split('@')[1]) && response.writeHead(503).end();
  world.deploy(both, crashing);
  const mended = world.pin('three');
  expect([await world.settle(), world.state.cause]).toEqual(['Failed CrashLooping', expect.stringContaining('resume')]);
  world.request.controls = { resume: '1' };
  await world.settle();
  expect(world.committed).toBe(mended);
});

test('a rollback whose pull is denied is made once the login works again', async ({ world }) => {
  await underWay(world);
  world.registry.fault = ({ url }, response) =>
    url.endsWith(world.first.split('@')[1]) && response.writeHead(403).end();
  world.deploy(both, crashing);
  expect(await world.settle()).toBe('Failed CrashLooping');
  expect(world.state.cause).toContain('not rolled back yet');
  world.registry.fault = undefined;
  world.now += 61_000;
  await world.settle();
  expect(world.committed).toBe(world.first);
});

test('a dry run that is set in mid-rollout hides no crash, and only holds the rollback', async ({ world }) => {
  await underWay(world);
  const bad = world.committed;
  world.spec.dryRun = true;
  expect(await world.settle()).toBe('Progressing Soaking');
  world.deploy(both, crashing);
  expect(await world.settle()).toBe('Failed CrashLooping');
  expect([world.state.fix, world.committed]).toEqual(['Unset spec.dryRun.', bad]);
  world.spec.dryRun = undefined;
  await world.settle();
  expect(world.committed).toBe(world.first);
});

test("under another writer's value, Running names that writer and not a chart", async ({ world }) => {
  await underWay(world);
  world.committed = `${world.registry.name}:hotfix`;
  world.sync();
  await world.settle();
  expect(world.state.conditions).toContainEqual(
    expect.objectContaining({ type: 'Running', status: 'False', reason: 'Overridden' }),
  );
});

test('the fix for a moved tag under the controller is an edit, as a command would be an override', async ({
  world,
}) => {
  world.request.owner = { kind: 'ImageRollout', name: 'shop' };
  world.spec.images[0].pin = false;
  world.committed = `${world.registry.name}:dev`;
  world.sync();
  for (const name of both) world.running[name] = pod(name, world.value, { imageID: world.first.replace(':dev', '') });
  world.pin('two');
  expect(await world.settle()).toMatch(/TagMoved/);
  expect(world.state.fix).toContain('set pin: true in ImageRollout shop');
});

test('the next pull request waits for the verdict on the image that was merged', async ({ world }) => {
  world.spec.git = { pullRequest: {} };
  await underWay(world);
  world.pin('three');
  expect([await world.settle(), world.state.warnings[0].reason]).toEqual(['Progressing Soaking', 'AwaitingVerdict']);
  world.deploy(both, crashing);
  await world.settle();
  expect(world.committed).toBe(world.first);
});

test('nothing is written while the status cannot be stored whole', async ({ world }) => {
  world.pin('two');
  world.ports.save = async () => ({ reason: 'NotInstalled', cause: 'The CRD is old.', fix: 'Apply it.' });
  expect([await world.settle(), world.committed]).toEqual(['Progressing NotInstalled', world.first]);
});
