// A read that fails changes only conditions, and nothing but a resume or other images replaces a hotfix.
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { rulesFor } from '../../src/controller/features.ts';
import { test, until } from '../support/cluster.ts';
import { Origin } from '../support/git.ts';
import { container, deployment, imageRollout } from '../support/manifests.ts';
import { because, condition } from '../support/rollouts.ts';
import { registryProxy } from '../support/servers.ts';

const isUnresolved = (status) => condition(status, 'Resolved').status === 'False';
const isResolved = (status) => condition(status, 'Resolved').status === 'True';

test('an independent rollout with a refused image is no success while the registry is down', async ({ site }) => {
  const registry = await registryProxy(site);
  const [api, web] = ['api', 'web'].map((name) => registry.image(`${name}:dev`));
  const { pinned } = await site.push(api, 'one');
  await site.push(web, 'one', { architecture: 's390x' });
  const containers = [container('app', registry.image('api:old')), container('web', registry.image('web:old'))];
  const images = Object.entries({ api, web }).map(([name, image]) => ({ name, image }));
  await site.create(
    deployment('api', '', { replicas: 0, pod: { containers } }),
    imageRollout('api', api, { images, independent: true }),
  );
  await site.controller();
  await site.statusOf('api', ({ phase, attempt }) => phase === 'Blocked' && attempt.writtenAt);
  expect(await site.imageOf('api')).toBe(pinned);

  for (const down of ['/web/', '/v2/']) {
    registry.fault = ({ url }, response) => url.includes(down) && response.writeHead(503).end();
    const status = await site.statusOf('api', isUnresolved);
    expect([status.phase, status.reason]).toEqual(['Blocked', 'PlatformMissing']);
    registry.fault = undefined;
    await site.statusOf('api', isResolved);
  }
});

test('a refused read changes no outcome, and neither it nor an edit of the timeout replaces a hotfix', async ({
  site,
}) => {
  const [image, hotfix] = [site.image('api:dev'), site.image('api:hotfix')];
  const { pinned } = await site.push(image, 'one');
  await site.run(deployment('api', pinned));
  await site.create(imageRollout('api', image));
  const rules = rulesFor({}).filter(({ resources }) => !resources.includes('deployments'));
  const env = { KUBECONFIG: await site.account(rules, { everywhere: true }) };
  let controller = await site.controller();
  /** A watch that is under way is never refused, so another controller takes over for a while. */
  const whileRefused = async () => {
    await controller.stop();
    const lacking = await site.controller({ env });
    const refused = await site.statusOf('api', isUnresolved);
    await lacking.stop();
    controller = await site.controller();
    return refused;
  };
  const outcomeOf = ({ phase, reason, attempt, history }) => ({ phase, reason, attempt, history });

  const before = await site.statusOf('api', 'Verified');
  const refused = await whileRefused();
  expect([outcomeOf(refused), condition(refused, 'Running').reason]).toEqual([outcomeOf(before), 'Forbidden']);
  expect(outcomeOf(await site.statusOf('api', isResolved))).toEqual(outcomeOf(before));

  await site.kubectl('set', 'image', 'deploy/api', `app=${hotfix}`);
  await site.statusOf('api', because('Overridden'));
  await site.patch('ImageRollout', 'api', { spec: { verify: { timeout: '20m' } } });
  expect((await site.statusOf('api', () => true)).reason).toBe('Overridden');
  await whileRefused();
  const after = await site.statusOf('api', (status) => condition(status, 'Running').reason !== 'Forbidden');
  expect([after.reason, await site.imageOf('api')]).toEqual(['Overridden', hotfix]);
});

test('a hotfix in Git that has not been deployed yet is not replaced by a newer image', async ({ site }) => {
  const image = site.image('api:dev');
  const manifest = (reference) => stringify(deployment('api', reference, { replicas: 0 }), { lineWidth: 0 });
  const { pinned } = await site.push(image, 'one');
  using origin = new Origin({ 'api.yaml': manifest(pinned) });
  const git = { repository: (await origin.serve()).url };
  await site.create(deployment('api', pinned, { replicas: 0 }), imageRollout('api', image, { git }));
  await site.controller({ env: { TMPDIR: site.folder } });
  await site.statusOf('api', 'NoPods');

  origin.commit({ 'api.yaml': manifest(site.image('api:hotfix')) });
  const next = await site.push(image, 'two');
  await site.statusOf('api', because('Overridden'));
  expect(origin.read('api.yaml')).toBe(manifest(site.image('api:hotfix')));

  await site.landfall('resume', 'api');
  await until('the commit', () => origin.read('api.yaml') === manifest(next.pinned));
});
