import { expect } from 'vitest';
import { test, until } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { managedApp } from '../support/operators/apps.ts';
import { startReplica } from '../support/replicas.ts';

const faults = {
  'the answer to each status is lost': () => async (call, send) => {
    await send();
    if (call.method === 'PUT' && call.plural !== 'leases') throw new Error('The connection is cut.');
  },
  'the first request for each Event is lost': () => {
    const tried = new Set();
    return async ({ method, plural, body }, send) => {
      const isFirstTry = method === 'POST' && plural === 'events' && !tried.has(body.metadata.name);
      if (isFirstTry) tried.add(body.metadata.name);
      else await send();
    };
  },
};

test.for(Object.keys(faults))('each kind gets the Event of its outcome, though %s', async (fault, { site }) => {
  const missing = site.image('missing:1');
  await site.create(
    deployment('api', site.image('missing:0'), { replicas: 0 }),
    imageRollout('api', missing),
    managedApp('shop', { className: site.namespace }),
    { apiVersion: 'landfall.dev/v1alpha1', kind: 'ImagePull', metadata: { name: 'warm' }, spec: { images: [missing] } },
  );
  await startReplica(site, { enable: ['apps'], around: faults[fault]() });

  const expected = [];
  for (const [kind, name, phase] of [
    ['ImagePull', 'warm', 'Failed'],
    ['ImageRollout', 'api', 'Blocked'],
    ['ManagedApp', 'shop', 'Blocked'],
  ]) {
    expected.push(`${kind} ${(await site.statusOf(name, phase, kind)).reason}`);
  }
  const recorded = async () =>
    (await site.list('Event'))
      .filter(({ source }) => source?.component === 'landfall')
      .map(({ involvedObject, reason }) => `${involvedObject.kind} ${reason}`);
  await until('three Events', async () => (await recorded()).length >= 3, 60_000);
  expect((await recorded()).sort()).toEqual(expected);
});
