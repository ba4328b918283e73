import { expect } from 'vitest';
import { test, until } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { isWrite, leaderOf, startReplica } from '../support/replicas.ts';

async function idleRollout(site) {
  const first = await site.push(site.image('api:dev'), 'one');
  await site.create(
    deployment('api', site.image('api:old'), { replicas: 0 }),
    imageRollout('api', site.image('api:dev')),
  );
  return first;
}

test('a leader that cannot renew its Lease writes nothing, and ends once another has it', async ({ site }) => {
  await idleRollout(site);
  const writes = [];
  let isCutOff = false;
  const old = await startReplica(site, {
    args: ['--lease-duration', '3s', '--log-level', 'debug'],
    around(call, send) {
      if (isWrite(call)) writes.push(call);
      // It still sees the rollouts, and could still write to them.
      return isCutOff && call.plural === 'leases' ? undefined : send();
    },
  });
  await until('the Event', async () => (await site.list('Event')).some(({ reason }) => reason === 'NoPods'));
  isCutOff = true;
  const since = old.process.output.stderr.length;
  const says = (text) => until(text, () => old.process.output.stderr.includes(text, since));
  await says('"mayWrite":false');
  writes.length = 0;

  const next = await site.push(site.image('api:dev'), 'two');
  await says('holds no fresh Lease');
  const successor = await startReplica(site);
  await until('the write', async () => (await site.imageOf('api')) === next.pinned);
  expect(await leaderOf(site, [old, successor])).toBe(successor);

  isCutOff = false;
  expect(await old.process.done).toMatchObject({ code: 1, stderr: expect.stringContaining('has passed to') });
  expect(writes).toEqual([]);
});

test('on SIGTERM a leader records the write that is under way, then hands over at once', async ({ site }) => {
  const { pinned } = await idleRollout(site);
  const [standbyWrites, arrived, released] = [[], [], []];
  // A standby that had to wait this out would fail the test.
  const args = ['--lease-duration', '1h'];
  const leader = await startReplica(site, {
    args,
    async around({ method }, send) {
      // A patch that meets the Deployment controller's own update gets a 409, and is no write.
      const isAccepted = (await send()) === 200;
      if (method === 'PATCH' && isAccepted && arrived.push(method)) await until('the release', () => released.length);
    },
  });
  await until('the write', () => arrived.length);
  const standby = await startReplica(site, {
    args: ['--lease-duration', '3s'],
    async around(call, send) {
      if (isWrite(call)) standbyWrites.push(call);
      // It looks away, so that the status can be read as the leader left it.
      if (released.length !== 1) await send();
    },
  });
  await standby.process.says('standing by');

  const ended = leader.process.stop('SIGTERM');
  await leader.process.says('controller stopping');
  released.push('the answer');
  expect((await ended).code).toBe(0);
  const { attempt } = (await site.get('ImageRollout', 'api')).status;
  expect([attempt.writing, attempt.stage, standbyWrites]).toEqual([undefined, 'verify', []]);

  released.push('the standby');
  await site.statusOf('api', 'NoPods');
  const { metadata, spec } = await site.get('Deployment', 'api');
  expect([metadata.generation, spec.template.spec.containers[0].image]).toEqual([2, pinned]);
});
