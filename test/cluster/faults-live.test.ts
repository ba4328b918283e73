// A write to a Deployment, and its rollback, are made once, wherever the controller is killed.
import { expect } from 'vitest';
import { realTest, until } from '../support/cluster.ts';
import { bothSidesOf, Crashes } from '../support/crashes.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { startReplica } from '../support/replicas.ts';
import { reached } from '../support/rollouts.ts';
import { registryProxy, serve } from '../support/servers.ts';

/** A Verified rollout, whose controller can also be killed as it asks the registry, and as it notifies. */
async function verifiedRollout(site, spec) {
  const [registry, crashes, notices] = [await registryProxy(site), new Crashes(site), []];
  const receiver = await serve(async (request, response) => {
    const { data } = JSON.parse(Buffer.concat(await request.toArray()));
    notices.push({ id: request.headers['webhook-id'], phase: data.phase });
    await crashes.killAt(`after sending ${data.phase}`);
    response.end();
  });
  site.onClose(receiver.close);
  registry.fault = ({ method, headers }, response) => {
    if (!headers['user-agent']?.startsWith('landfall/') || !crashes.isDue(`registry ${method}`)) return false;
    return crashes.killAt(`registry ${method}`).then(() => response.destroy());
  };
  const image = registry.image('api:dev');
  const first = await site.push(image, 'one');
  const notify = [{ type: 'Webhook', secretRef: { name: 'hook' }, phases: ['Verified', 'RolledBack'] }];
  await site.create(
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'hook' }, stringData: { url: receiver.url, secret: 's' } },
    deployment('api', first.pinned),
    imageRollout('api', image, { notify, ...spec }),
  );
  await crashes.start();
  const notified = async () => (await site.list('Event')).filter(({ reason }) => reason === 'Notified').length;
  await until('the first notice', notified);
  /** Each outcome was told, and any repeat has the same id. */
  const told = async () => {
    await until('the second notice', async () => (await notified()) >= 2);
    return [...new Map(notices.map(({ id, phase }) => [id, phase])).values()];
  };
  return { crashes, image, first, told };
}

realTest('a controller that is killed at every stage writes once, and verifies what runs', async ({ site }) => {
  const { crashes, image, first, told } = await verifiedRollout(site, {
    gates: { minAge: '3s' },
    prePull: { nodes: 'Running' },
    verify: { soak: '1s' },
  });
  const next = await site.push(image, 'two');
  crashes.arm();
  await site.statusOf('api', reached('Verified', next.digest));

  expect(await told()).toEqual(['Verified', 'Verified']);
  expect(await site.versions('api')).toEqual(['two']);
  expect(crashes.witness).toMatchObject({
    writes: { api: [next.pinned] },
    verdicts: [first, next].map(({ pinned }) => `api Verified ${pinned}`),
    falseVerdicts: [],
  });
  const saves = ['gates Waiting', 'pre-pull Progressing', 'write Progressing', 'verify Progressing', 'verify Verified'];
  const points = bothSidesOf('POST pods', 'PATCH deployments', ...saves.map((save) => `saving ${save}`));
  expect(crashes.killedAt).toEqual(expect.arrayContaining(['registry HEAD', 'registry GET', ...points]));
  await until('the pods that pulled to go', async () => (await site.list('Pod')).length === 1);
});

realTest('a controller that is killed at every stage of a rollback makes it once', async ({ site }) => {
  const { crashes, image, first, told } = await verifiedRollout(site, { verify: { onFailure: 'RollBack' } });
  const bad = await site.push(image, 'bad', { script: 'exit 1' });
  await site.statusOf('api', ({ reason }) => reason === 'CrashLooping');
  crashes.arm();
  const { images } = await site.statusOf('api', reached('RolledBack', first.digest));

  expect(await told()).toEqual(['Verified', 'RolledBack']);
  expect([await site.versions('api'), images[0].rejected]).toEqual([['one'], [bad.digest]]);
  expect(crashes.witness).toMatchObject({
    writes: { api: [bad.pinned, first.pinned] },
    verdicts: ['Verified', 'RolledBack'].map((phase) => `api ${phase} ${first.pinned}`),
    falseVerdicts: [],
  });
  const saves = ['rollback write Progressing', 'rollback verify RolledBack'];
  const points = bothSidesOf('PATCH deployments', ...saves.map((save) => `saving ${save}`));
  expect(crashes.killedAt).toEqual(expect.arrayContaining(points));
});

realTest('an edit between the check and the write is kept, be it a hotfix or not', async ({ site }) => {
  const [image, hotfix] = [site.image('api:dev'), site.image('api:hotfix')];
  const { pinned } = await site.push(image, 'one');
  const edits = {
    fixed: ['set', 'image', 'deploy/fixed', `app=${hotfix}`],
    edited: ['set', 'env', 'deploy/edited', 'A=1'],
  };
  for (const name of Object.keys(edits))
    await site.create(deployment(name, site.image('api:old'), { replicas: 0 }), imageRollout(name, image));
  await startReplica(site, {
    async around({ method, name }, send) {
      if (method === 'PATCH' && edits[name]) await site.kubectl(...edits[name].splice(0));
      if (edits[name]?.length === 0) delete edits[name];
      await send();
    },
  });
  const ended = ({ phase }) => phase === 'NoPods' || phase === 'Waiting';
  expect([(await site.statusOf('fixed', ended)).reason, await site.imageOf('fixed')]).toEqual(['Overridden', hotfix]);
  await site.statusOf('edited', 'NoPods');
  const { containers } = (await site.get('Deployment', 'edited')).spec.template.spec;
  expect(containers).toMatchObject([{ image: pinned, env: [{ name: 'A', value: '1' }] }]);

  await site.landfall('resume', 'fixed');
  await until('the resumed write', async () => (await site.imageOf('fixed')) === pinned);
});
