import { expect } from 'vitest';
import { stringify } from 'yaml';
import { ArgoCd, kustomizeFiles } from '../support/argocd/index.ts';
import { sandbox, test, until } from '../support/cluster.ts';
import { Flux, kustomization } from '../support/flux/index.ts';
import { rolloutFreeze } from '../support/freezes.ts';
import { Origin } from '../support/git.ts';
import { updaterSite } from '../support/image-updater-site.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { startInShell } from '../support/paste.ts';
import { startReplica } from '../support/replicas.ts';
import { because } from '../support/rollouts.ts';
import { Site } from '../support/site.ts';

const idle = (name, image, labels = {}) => {
  const object = deployment(name, image, { replicas: 0 });
  return { ...object, metadata: { ...object.metadata, labels } };
};

async function served(site, files) {
  const origin = new Origin(files);
  site.onClose(() => origin.close());
  return { origin, repository: (await origin.serve()).url };
}

test("a freeze of the workloads' namespace holds an Application in another", async ({ site }) => {
  const shop = await Site.open(sandbox);
  site.onClose(() => shop.close());
  const argo = await ArgoCd.start(site, shop);
  const [first, second] = [await site.push(site.image('api:1'), 'one'), await site.push(site.image('api:2'), 'two')];
  const destination = { server: 'https://kubernetes.default.svc', namespace: shop.namespace };
  const workloads = [
    idle('api', site.image('api:old'), { tier: 'pay' }),
    idle('web', site.image('web:old'), { tier: 'web' }),
  ];
  const { source } = await argo.repository(kustomizeFiles('shop', workloads));
  await argo.deploy(argo.application('shop', source('shop'), { destination }));
  const written = async () => (await argo.get('shop')).spec.source.kustomize?.images;
  await shop.create(
    rolloutFreeze('pay', { selector: { matchLabels: { tier: 'pay' } } }),
    rolloutFreeze('web', { selector: { matchLabels: { tier: 'web' } } }),
  );

  const { code, json } = await site.landfall('rollout', 'application/shop', first.pinned, '-o', 'json');
  expect([code, json.cause, await written()]).toEqual([5, expect.stringContaining(`${shop.namespace}/pay`), undefined]);

  const target = { kind: 'Application', name: 'shop' };
  await site.create(imageRollout('shop', first.pinned, { target, interval: '1h' }));
  await site.controller({ enable: ['argocd'] });
  const { restrictions } = await site.statusOf('shop', because('Frozen'));
  expect([restrictions.map(({ name }) => name), await written()]).toEqual([['pay'], undefined]);
  await shop.landfall('unfreeze', 'pay');
  await until('the write', async () => (await shop.imageOf('api')) === first.pinned);
  await site.statusOf('shop', 'NoPods');

  // With nothing to write, and no poll for an hour, only the freeze's own start can wake the rollout.
  await shop.create(rolloutFreeze('later', { start: new Date(Date.now() + 500).toISOString() }));
  await site.statusOf('shop', (status) => status.restrictions?.[0].name === 'later');
  await site.patch('ImageRollout', 'shop', { spec: { images: [{ name: 'app', image: second.pinned }] } });
  await site.statusOf('shop', because('Frozen'));
  expect(await shop.imageOf('api')).toBe(first.pinned);
});

test("it holds a Kustomization in another too, and lets a job's hotfix through", async ({ site }) => {
  const [flux, shop] = await Promise.all([Flux.start(site), Site.open(sandbox)]);
  site.onClose(() => shop.close());
  const { pinned } = await site.push(site.image('api:2'), 'two');
  const { origin } = await flux.repository({ 'shop/api.yaml': stringify(idle('api', site.image('api:old'))) });
  await site.create(kustomization('shop', site.namespace, './shop', { targetNamespace: shop.namespace }));
  await flux.condition('Kustomization', 'shop');
  await shop.landfall('freeze', '--reason', 'Sale');

  const { code, json } = await site.landfall('rollout', 'ks/shop', pinned, '-o', 'json');
  expect([code, json.reason, origin.log().length]).toEqual([5, 'Frozen', 1]);
  await site.landfall('rollout', 'ks/shop', pinned, '--hotfix', '--reason', 'Bug 7');
  expect(await shop.imageOf('api')).toBe(pinned);
});

test('a neighbour is frozen by its own labels, and needs a hotfix of its own', async ({ site }) => {
  const both = (tag) => ['api', 'web'].map((name) => idle(name, `${site.image(name)}:${tag}`, { tier: name }));
  const [api, web] = await Promise.all(['api:v2', 'web:v2'].map((image) => site.push(site.image(image), image)));
  const { origin, repository } = await served(site, {
    'shop/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
    'shop/values.yaml': 'tag: v1\n',
    'shop/templates/all.yaml': both('{{ .Values.tag }}')
      .map((object) => stringify(object, { lineWidth: 0 }))
      .join('---\n'),
  });
  const images = [{ name: 'app', image: site.image('api:v2'), pin: false }];
  await site.create(
    ...both('v1'),
    rolloutFreeze('web', { selector: { matchLabels: { tier: 'web' } } }),
    imageRollout('api', site.image('api:v2'), { images, git: { repository, path: 'shop' } }),
  );
  await site.controller();
  const { fix, restrictions } = await site.statusOf('api', because('Frozen'));
  expect([fix, restrictions.length]).toEqual([expect.stringContaining(web.digest), 1]);

  const { stdout } = await site.landfall('approve', 'api', api.digest, '--hotfix', '--reason', 'Bug 7');
  expect(stdout).toContain(`Nothing is written until ${site.image('web:v2')} is a hotfix too.`);
  const held = await site.statusOf('api', ({ requests }) => requests[0].event === 'hotfix');
  expect([held.reason, origin.log().length]).toEqual(['Frozen', 1]);
  expect((await startInShell(site, fix.split('For a hotfix: ')[1]).done).code).toBe(0);
  await until('the commit', () => origin.read('shop/values.yaml') === 'tag: v2\n');
});

test('a freeze that begins just before a push stops it, and one that finds a branch to merge says so', async ({
  site,
}) => {
  const { pinned } = await site.push(site.image('api:dev'), 'one');
  const api = idle('api', site.image('api:old'));
  const { origin, repository } = await served(site, { 'shop/api.yaml': stringify(api) });
  let step = 'planning';
  // The first listing after the save finds no freeze, so only the one between the commit and its push can.
  const around = async ({ plural, body, method }, send) => {
    await send();
    if (step === 'planning' && body?.status?.attempt?.writing) step = 'saved';
    else if (step === 'saved' && plural === 'rolloutfreezes' && method === 'GET') {
      step = 'frozen';
      await site.create(rolloutFreeze('late'));
    }
  };
  const replica = await startReplica(site, { around });
  await replica.process.says('controller started');
  const git = { repository, path: 'shop', pushBranch: 'next' };
  await site.create(api, imageRollout('api', site.image('api:dev'), { git }));
  await site.statusOf('api', because('Frozen'));
  expect([step, origin.tip('next')]).toEqual(['frozen', undefined]);

  await site.landfall('unfreeze', 'late');
  expect((await site.statusOf('api', because('AwaitingMerge'))).fix).toBe('Review and merge it.');
  expect(origin.read('shop/api.yaml', 'next')).toContain(pinned);
  await site.create(rolloutFreeze('again'));
  const { reason, fix } = await site.statusOf('api', (status) => status.fix.includes('/again'));
  expect([reason, fix]).toEqual(['AwaitingMerge', expect.stringContaining('A merge would deploy all the same')]);
});

test("Image Updater's --once is held, and advises nothing that it cannot do", async ({ site }) => {
  const { argo, app } = await updaterSite(site);
  const web = site.image('web');
  await Promise.all(['1.0.0', '1.1.0'].map((tag) => site.push(`${web}:${tag}`, tag, { bare: true })));
  const { source } = await argo.repository(kustomizeFiles('web', [idle('web', `${web}:1.0.0`)]));
  await argo.deploy(app('web', source('web'), { 'image-list': `web=${web}` }));
  await site.create(rolloutFreeze('year-end'));

  const args = ['controller', '--compat', 'image-updater', '-n', site.namespace, '--once', '-o', 'json'];
  const { code, json, stdout } = await site.landfall(...args);
  expect([code, json.items]).toMatchObject([0, [{ outcome: 'Waiting', reason: 'Frozen' }]]);
  expect(stdout).toContain(`landfall unfreeze -n ${site.namespace} year-end`);
  expect(stdout).not.toContain('--hotfix');
  expect((await argo.get('web')).spec.source.kustomize).toBeUndefined();
});
