import { expect } from 'vitest';
import { realTest, sandbox, until } from '../support/cluster.ts';
import { installCrds } from '../support/crds.ts';
import { Flux, kustomization, yamlOf } from '../support/flux/index.ts';
import { automation, imagePolicy, marked } from '../support/flux/marked.ts';
import { deployment } from '../support/manifests.ts';

realTest("Flux's objects in a cluster become rollouts that move the marked images, and no others", async ({ site }) => {
  const { namespace } = site;
  const api = site.image('api');
  const [flux] = await Promise.all([
    Flux.start(site),
    site.push(`${api}:1.0.0`, 'one'),
    installCrds(sandbox, '--compat', 'flux'),
  ]);
  const idle = (name, image) => deployment(name, image, { replicas: 0 });
  const { origin } = await flux.bootstrap({
    'clusters/prod/apps.yaml': yamlOf(kustomization('apps', namespace, './apps', { targetNamespace: namespace })),
    'apps/all.yaml': marked(idle('api', `${api}:1.0.0<${namespace}:api>`), idle('unmarked', `${api}:1.0.0`)),
  });
  await Promise.all([
    flux.condition('Kustomization', 'apps'),
    site.create(...imagePolicy('api', namespace, api), automation(namespace)),
  ]);
  const before = origin.read('apps/all.yaml');

  const { code, stdout, stderr } = await site.landfall('import', '--from', 'flux');
  expect([code, stderr]).toEqual([0, '']);
  await Promise.all([site.apply(stdout), site.controller({ enable: ['flux'] }), site.push(`${api}:1.1.0`, 'two')]);
  await until('the new tag', async () => (await site.imageOf('api')) === `${api}:1.1.0`);
  expect(origin.read('apps/all.yaml')).toBe(before.replace(':1.0.0 #', ':1.1.0 #'));
  expect(origin.git('log', '-1', '--format=%an', 'main').trim()).toBe('Flux');

  // Nothing here deploys the branch that the automation now works on.
  origin.git('branch', 'dev', 'main');
  const { apiVersion, kind, metadata } = automation(namespace);
  await site.patch(`${apiVersion}/${kind}`, metadata.name, { spec: { git: { checkout: { ref: { branch: 'dev' } } } } });
  const elsewhere = await site.landfall('import', '--from', 'flux');
  expect([elsewhere.stdout.trim(), elsewhere.stderr]).toEqual([
    '',
    expect.stringContaining('no Kustomization in this cluster reads its branch'),
  ]);

  const none = await site.landfall('import', '--from', 'kruise');
  expect([none.code, none.stderr]).toEqual([1, expect.stringContaining(`Namespace ${namespace} has nothing`)]);
});
