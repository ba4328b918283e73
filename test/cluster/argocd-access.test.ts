import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { freePort } from '../../sandbox/exec.ts';
import { openDestination } from '../../src/clients/argocd/destination.ts';
import { findInstallation } from '../../src/clients/argocd/installation.ts';
import { KubeApi } from '../../src/clients/kube/api.ts';
import { configMaps } from '../../src/clients/kube/builtin.ts';
import { directCluster } from '../../src/clients/kube/cluster.ts';
import { createServices } from '../../src/clients/services.ts';
import { reads, rule } from '../../src/runtime/feature.ts';
import { ArgoCd, applicationKind, kustomizeFiles } from '../support/argocd/index.ts';
import { googleFederation, serveEntra, service } from '../support/clouds.ts';
import { sandbox, test } from '../support/cluster.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { serve } from '../support/servers.ts';
import { Site } from '../support/site.ts';

const idle = { replicas: 0 };

function configFile(site, name: string, argocd) {
  writeFileSync(join(site.folder, name), JSON.stringify({ argocd }));
  return ['--config', join(site.folder, name)];
}

test('a remote cluster is read only in a way that was allowed, and is else Unconfirmed', async ({ site }) => {
  const argo = await ArgoCd.start(site);
  const { pinned } = await site.push(site.image('api:2'), '2');
  const command = join(site.folder, 'log-in');
  const apiVersion = 'client.authentication.k8s.io/v1beta1';
  const destination = await argo.remote('production', (token) => {
    const credential = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token } });
    writeFileSync(command, `#!/bin/sh\necho '${credential}'\n`, { mode: 0o755 });
    return { execProviderConfig: { command, apiVersion } };
  });
  const { source } = await argo.repository(kustomizeFiles('api', [deployment('api', site.image('api:1'), idle)]));
  await argo.deploy(argo.application('api', source('api'), { destination }));
  const images = [{ name: 'api', image: site.image('api:2') }];

  const blind = await argo.rollout('api', images);
  expect(blind).toMatchObject({ phase: 'Unconfirmed', fix: expect.stringContaining(`execCommands: ["${command}"]`) });
  expect(await site.imageOf('api')).toBe(pinned);

  const kubeconfig = await site.account([rule('apps', ['deployments'], reads), rule('', ['pods'], reads)]);
  const dead = join(site.folder, 'dead.kubeconfig');
  writeFileSync(dead, readFileSync(kubeconfig, 'utf8').replace(/127\.0\.0\.1:\d+/, `127.0.0.1:${await freePort()}`));
  const [down, byProgram, byKubeconfig, check] = await Promise.all([
    argo.rollout(
      'api',
      images,
      {},
      { args: configFile(site, 'dead', { destinations: [{ cluster: 'production', kubeconfig: dead }] }) },
    ),
    argo.rollout('api', images, {}, { args: configFile(site, 'exec', { execCommands: [command] }) }),
    argo.rollout(
      'api',
      images,
      {},
      { args: configFile(site, 'own', { destinations: [{ cluster: 'production', kubeconfig }] }) },
    ),
    site.landfall('check', 'app/api'),
  ]);
  expect(down).toMatchObject({ phase: 'Unconfirmed', reason: 'ClusterUnreachable' });
  expect([byProgram.phase, byKubeconfig.phase, check.code]).toEqual(['NoPods', 'NoPods', 3]);
});

test("a tenant's Application uses Argo CD's Secrets for its own sources, as far as its project lets it", async ({
  site,
}) => {
  const [argo, tenant] = [await ArgoCd.start(site), await Site.open(sandbox)];
  site.onClose(() => tenant.close());
  await site.push(site.image('api:2'), '2');
  const files = kustomizeFiles('api', [deployment('api', site.image('api:1'), idle)]);
  const [own, other] = [await argo.repository(files), await argo.repository(files)];
  const here = { server: 'https://kubernetes.default.svc', namespace: tenant.namespace };
  const spec = { sourceNamespaces: [tenant.namespace], sourceRepos: [own.url], destinations: [here] };
  await site.create({ apiVersion: 'argoproj.io/v1alpha1', kind: 'AppProject', metadata: { name: 'team' }, spec });
  await site.create(deployment('api', site.image('api:1'), idle));
  const rows = {
    admitted: [own, { project: 'team', destination: here }, {}],
    'other-source': [other, { project: 'team', destination: here }, {}],
    'other-target': [own, { project: 'team', destination: here }, { repository: other.url }],
    'other-project': [other, { project: 'default', destination: here }, {}],
    'other-place': [own, { project: 'team' }, undefined],
  };
  for (const [name, [repository, more, git]] of Object.entries(rows)) {
    // A tenant can write the status too.
    const app = {
      ...argo.application(name, repository.source('api'), more),
      status: { controllerNamespace: site.namespace },
    };
    await tenant.create(app, imageRollout(name, site.image('api:2'), { target: { kind: 'Application', name }, git }));
  }
  await tenant.controller({ enable: ['argocd'], args: configFile(site, 'config', { namespace: site.namespace }) });

  await tenant.statusOf('admitted', ({ attempt }) => attempt?.commit);
  expect(own.origin.read(`api/.argocd-source-${tenant.namespace}_admitted.yaml`)).toContain(site.image('api:2@'));
  const refusals = await Promise.all(
    ['other-source', 'other-target', 'other-project'].map((name) => tenant.statusOf(name, 'Blocked')),
  );
  expect(refusals.map(({ reason }) => reason)).toEqual(['Forbidden', 'GitDenied', 'GitDenied']);
  expect(other.served.requests.filter(({ headers }) => headers.authorization)).toEqual([]);

  await tenant.statusOf('other-place', ({ attempt }) => attempt?.writtenAt);
  const { source } = (await tenant.get(applicationKind, 'other-place')).spec;
  await tenant.patch(applicationKind, 'other-place', {
    metadata: { annotations: null },
    status: { sync: { status: 'Synced', comparedTo: { source } } },
  });
  expect((await tenant.statusOf('other-place', 'Unconfirmed')).cause).toContain('AppProject team does not let');
});

test("a remote cluster takes no write while the home cluster's Lease is lost", async ({ site }) => {
  const argo = await ArgoCd.start(site);
  const app = argo.application('api', {}, { destination: await argo.remote('production') });
  const services = createServices({ actor: 'controller', config: { argocd: { namespace: site.namespace } } });
  const home = directCluster(new KubeApi(site.api.connection));
  app.metadata.namespace = site.namespace;
  const installation = await findInstallation(home, services, app);
  const { cluster: remote } = await openDestination({ app, installation, services, home, fresh: true });
  const write = (name: string) => remote.api.create(configMaps, { metadata: { namespace: site.namespace, name } });
  expect(remote.api).not.toBe(home.api);

  await write('while-leading');
  home.api.beforeWrite = () => {
    throw new Error('no Lease');
  };
  await expect(write('after-losing')).rejects.toThrow('no Lease');
  const names = (await remote.read.list(configMaps, site.namespace)).map(({ metadata }) => metadata.name);
  expect(names).toContain('while-leading');
  expect(names).not.toContain('after-losing');
});

test("a cluster's Google or Azure login is made with Landfall's own identity, for the administrator's servers alone", async ({
  site,
}) => {
  const argo = await ArgoCd.absent(site);
  const write = (name: string, content) => {
    writeFileSync(join(site.folder, name), typeof content === 'string' ? content : JSON.stringify(content));
    return join(site.folder, name);
  };
  // The clouds' stand-ins hand out a token that this cluster takes.
  let token: string;
  const program = (args, env) => (issued) => {
    token = issued;
    return { execProviderConfig: { command: 'argocd-k8s-auth', args, env } };
  };
  const asked = [];
  using google = await serve(
    service(({ form }) => {
      asked.push('google');
      return form.scope.includes('userinfo.email') && { access_token: token, expires_in: 3600 };
    }),
  );
  using entra = await serveEntra(write, ({ client_id, client_secret, client_assertion, scope }) => {
    asked.push(client_id);
    const isKnown = client_id === 'landfall' ? client_assertion === 'pod-token' : client_secret === 'hush';
    return isKnown && scope.includes('6dae42f8-4368-4678-94ff-3960e28e3630/.default') && token;
  });
  const tokenFile = write('token', 'pod-token');
  const env = {
    ...{ ...entra.env, AZURE_CLIENT_ID: 'landfall', AZURE_TENANT_ID: 'tenant', AZURE_FEDERATED_TOKEN_FILE: tokenFile },
    GOOGLE_APPLICATION_CREDENTIALS: write('google.json', googleFederation(google.url, tokenFile)),
  };
  const logins = {
    gke: program(['gcp']),
    aks: program(['azure'], { AZURE_CLIENT_ID: 'argocd', AZURE_FEDERATED_TOKEN_FILE: write('other', 'not for you') }),
    spn: program(['azure'], { AAD_LOGIN_METHOD: 'spn', AZURE_CLIENT_ID: 'robot', AZURE_CLIENT_SECRET: 'hush' }),
  };
  await site.create(deployment('api', site.image('api:1'), idle));
  const status = { resources: [{ group: 'apps', kind: 'Deployment', name: 'api' }] };
  for (const [name, config] of Object.entries(logins))
    await site.create({ ...argo.application(name, {}, { destination: await argo.remote(name, config) }), status });
  const check = async (name: string, settings) => {
    const args = ['check', `app/${name}`, '-o', 'json', ...configFile(site, name, settings)];
    return (await site.start(args, { env }).done).stdout;
  };

  expect(await check('gke', {})).toContain('asks for your Google identity');
  expect(asked).toEqual([]);
  const server = site.api.connection.server;
  for (const output of await Promise.all([
    check('gke', { namespace: site.namespace }),
    check('aks', { destinations: [{ cluster: server }] }),
    check('spn', {}),
  ]))
    expect(JSON.parse(output).items).toMatchObject([{ kind: 'Deployment', name: 'api' }]);
  expect(asked.sort()).toEqual(['argocd', 'google', 'landfall', 'robot']);
});
