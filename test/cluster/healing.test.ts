import { expect } from 'vitest';
import { realTest, until } from '../support/cluster.ts';
import { deployment, pullSecret, workload } from '../support/manifests.ts';

const cannotPull = ({ status }) => /ErrImagePull|ImagePullBackOff/.test(JSON.stringify(status.containerStatuses));

/** Makes workloads whose pods cannot pull, and gives those pods by name. */
async function stuck(site, ...objects) {
  await site.create(...objects);
  const podOf = async ({ metadata: { name } }) => [
    name,
    await until(`${name} to fail its pull`, async () => (await site.pods(name)).find(cannotPull)),
  ];
  return Object.fromEntries(await Promise.all(objects.map(podOf)));
}

const survives = async (site, { metadata }) => {
  const now = await site.get('Pod', metadata.name);
  return now?.metadata.uid === metadata.uid && !now.metadata.deletionTimestamp;
};

realTest('the controller heals a Deployment once its secret works, and leaves all that it must', async ({ site }) => {
  const [image, open, host] = [site.image('api:1', 'basic'), site.image('open:1'), site.sandbox.registries.basic];
  const [controller] = await Promise.all([
    site.controller({ enable: ['heal'] }),
    site.push(image, 'one'),
    site.push(open, 'open'),
  ]);
  await site.kubectl('label', 'namespace', site.namespace, 'landfall.dev/heal=true');
  const containers = [
    { name: 'app', image },
    { name: 'serving', image: open },
  ];
  const { api, ...left } = await stuck(
    site,
    deployment('api', image),
    deployment('opted-out', image, { metadata: { annotations: { 'landfall.dev/heal': 'false' } } }),
    deployment('running', image, { pod: { containers } }),
    workload('Pod', 'bare', image),
  );

  await site.create(pullSecret('login', host, { username: 'sandbox', password: 'wrong' }));
  await site.patch('ServiceAccount', 'default', { imagePullSecrets: [{ name: 'login' }] });
  await controller.says('refuses every login of a new pod: Secret login');
  expect(await survives(site, api)).toBe(true);

  await site.patch('Secret', 'login', { stringData: pullSecret('login', host).stringData });
  await site.ready('api');
  expect(await site.versions('api')).toEqual(['one']);
  await controller.says('nothing would make it again');
  await controller.says('one of its containers is running');
  for (const pod of Object.values(left))
    expect([pod.metadata.name, await survives(site, pod)]).toEqual([pod.metadata.name, true]);
  expect((await site.list('Event')).filter(({ reason }) => reason === 'PodHealed')).toHaveLength(1);
});

realTest(
  'the command heals once, and never replaces a pod that came out the same after a healing',
  async ({ site }) => {
    const image = site.image('api:1', 'basic');
    await site.push(image, 'one');
    const listSecrets = (...names) =>
      site.patch('ServiceAccount', 'default', { imagePullSecrets: names.map((name) => ({ name })) });
    await site.create(pullSecret('login', site.sandbox.registries.basic));
    await listSecrets('retired');
    const { db } = await stuck(site, workload('StatefulSet', 'db', image));
    await listSecrets('login');

    const dry = await site.landfall('heal', '--dry-run');
    expect([dry.stdout, await survives(site, db)]).toEqual([
      expect.stringMatching(/^Would replace pod db-0 of statefulset\/db/),
      true,
    ]);
    const healed = await site.landfall('heal', 'sts/db', '-o', 'json');
    expect([healed.code, healed.json.items]).toMatchObject([
      0,
      [{ pod: 'db-0', outcome: 'Replaced', secrets: ['login'] }],
    ]);
    await site.ready('db');

    await listSecrets();
    await site.patch('StatefulSet', 'db', {
      spec: { template: { spec: { containers: [{ name: 'app', image, imagePullPolicy: 'Always' }] } } },
    });
    const again = await until('a new pod that lacks the secret', async () => (await site.pods('db')).find(cannotPull));
    await listSecrets('login');
    const looping = await site.landfall('heal', '-o', 'json');
    expect([looping.code, looping.json.items]).toMatchObject([1, [{ outcome: 'Left', reason: 'NotHealed' }]]);
    expect(await survives(site, again)).toBe(true);
  },
);
