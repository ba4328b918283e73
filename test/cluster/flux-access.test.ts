import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { inFolder } from '../support/argocd/files.ts';
import { test, until } from '../support/cluster.ts';
import { Flux, kinds, kustomization, yamlOf } from '../support/flux/index.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { Site } from '../support/site.ts';

const idle = (name: string, image: string) => yamlOf(deployment(name, image, { replicas: 0 }));

async function anotherSite(site) {
  const other = await Site.open(site.sandbox);
  site.onClose(() => other.close());
  return other;
}

test("a source's login serves another namespace only where it is lent, and only for the target's files", async ({
  site,
}) => {
  const [flux, tenant] = await Promise.all([Flux.start(site), anotherSite(site)]);
  const repository = site.image('api');
  const [, two] = await Promise.all(['1', '2'].map((tag) => site.push(`${repository}:${tag}`, tag)));
  const { origin } = await flux.bootstrap({
    'clusters/prod/shop.yaml': yamlOf(
      kustomization('shop', site.namespace, './shop', { targetNamespace: tenant.namespace }),
    ),
    ...inFolder('shop', { 'api.yaml': idle('api', `${repository}:1`) }),
    ...inFolder('bank', { 'api.yaml': idle('api', `${repository}:1`) }),
  });
  await flux.condition('Kustomization', 'shop');
  const labels = (await tenant.get('Deployment', 'api')).metadata.labels;
  await tenant.create(
    deployment('forged', `${repository}:1`, { replicas: 0, metadata: { labels } }),
    imageRollout('api', `${repository}:2`, { git: { path: 'bank' } }),
    imageRollout('forged', `${repository}:2`, { git: {} }),
  );
  const blockedFor = (name: string, cause: string) =>
    tenant.statusOf(name, (status) => status.phase === 'Blocked' && status.cause.includes(cause));

  const plain = await tenant.controller({ enable: ['flux'] });
  expect((await blockedFor('api', 'is not lent')).fix).toContain(`sources: [${site.namespace}/fleet]`);
  await plain.stop();

  const config = join(site.folder, 'config.json');
  const lendSecrets = [{ sources: [`${site.namespace}/*`], namespaces: [tenant.namespace] }];
  writeFileSync(config, JSON.stringify({ flux: { lendSecrets } }));
  await tenant.controller({ enable: ['flux'], args: ['--config', config] });
  await blockedFor('api', 'the rollout sets git.path');
  await blockedFor('forged', "no object of Flux's deploys");
  expect(origin.log().length).toBe(1);

  await tenant.patch('ImageRollout', 'api', { spec: { git: { path: null } } });
  await tenant.statusOf('api', 'NoPods');
  expect([await tenant.imageOf('api'), origin.git('diff', '--name-only', 'main~1..main')]).toEqual([
    two.pinned,
    'shop/api.yaml\n',
  ]);
});

test('a Kustomization that is held to a tag, and is in no repository, gets an entry in its live spec', async ({
  site,
}) => {
  const flux = await Flux.start(site);
  const repository = site.image('api');
  const [, two] = await Promise.all(['1', '2'].map((tag) => site.push(`${repository}:${tag}`, tag)));
  const { origin } = await flux.repository({ 'shop/api.yaml': idle('api', `${repository}:1`) });
  origin.git('tag', 'v1', 'main');
  await flux.patch('GitRepository', 'fleet', { ref: { tag: 'v1' } });
  await flux.condition('GitRepository', 'fleet');
  await site.create(kustomization('shop', site.namespace, './shop', { targetNamespace: site.namespace }));
  await flux.condition('Kustomization', 'shop');

  expect((await site.landfall('rollout', 'ks/shop', `${repository}:2`)).code).toBe(0);
  expect([await site.imageOf('api'), origin.log().length]).toEqual([two.pinned, 1]);
});

test('a Kustomization for another cluster is followed with its kubeconfig, which may name no program', async ({
  site,
}) => {
  const flux = await Flux.start(site);
  const repository = site.image('api');
  const [, two] = await Promise.all(['1', '2'].map((tag) => site.push(`${repository}:${tag}`, tag)));
  // It leads to this same cluster, as an account that can do nothing elsewhere.
  const value = readFileSync(await site.account([{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]), 'utf8');
  const spec = { targetNamespace: site.namespace, kubeConfig: { secretRef: { name: 'spoke' } } };
  await site.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'spoke' }, stringData: { value } });
  await flux.repository({ 'shop/api.yaml': idle('api', `${repository}:1`) });
  await flux.condition('GitRepository', 'fleet');
  await site.create(kustomization('shop', site.namespace, './shop', spec));
  await until('the Deployment', () => site.get('Deployment', 'api'));
  // The person can see Flux's objects and its Secrets, and no workload.
  const rules = Object.values(kinds).map((kind) => ({
    apiGroups: [kind.split('/')[0]],
    resources: ['*'],
    verbs: ['*'],
  }));
  const env = {
    KUBECONFIG: await site.account([...rules, { apiGroups: [''], resources: ['secrets'], verbs: ['get'] }]),
  };
  const rollout = () => site.start(['rollout', 'ks/shop', `${repository}:2`, '-o', 'json'], { env }).done;

  expect([(await rollout()).json.phase, await site.imageOf('api')]).toEqual(['NoPods', two.pinned]);

  const withProgram = parse(value);
  withProgram.users[0].user = { exec: { command: 'touch', args: [join(site.folder, 'ran')] } };
  await site.patch('Secret', 'spoke', { stringData: { value: JSON.stringify(withProgram) } });
  expect((await rollout()).json).toMatchObject({
    reason: 'ClusterUnreachable',
    cause: expect.stringContaining('has exec'),
  });
});
