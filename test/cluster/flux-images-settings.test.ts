import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { beforeAll, expect } from 'vitest';
import { listenOnLoopback } from '../../sandbox/exec.ts';
import { loadConnection } from '../../src/clients/kube/kubeconfig.ts';
import { realTest, sandbox, test } from '../support/cluster.ts';
import {
  automation,
  followed,
  imageKinds,
  installImageCrds,
  marker,
  request,
  singlePasses,
  undeployedRepository,
} from '../support/flux/images.ts';
import { kustomization } from '../support/flux/index.ts';
import { selfSigned } from '../support/git.ts';
import { deployment, imageRollout, pullSecret } from '../support/manifests.ts';
import { basic, memoryRegistry, wantsLogin } from '../support/memory-registry.ts';
import { serve } from '../support/servers.ts';
import { Site } from '../support/site.ts';

/** Each setting of Flux's image kinds, a pass at a time. */

beforeAll(() => installImageCrds(sandbox));

const secret = (name: string, stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });

async function registryWith(site, ...tags: string[]) {
  const registry = await memoryRegistry();
  site.onClose(registry.close);
  for (const tag of tags) registry.push(tag);
  return registry;
}

async function otherSite(site) {
  const other = await Site.open(sandbox);
  site.onClose(() => other.close());
  return other;
}

test('an ImageRepository reaches its registry as it says to, or says why not', async ({ site }) => {
  const registry = await registryWith(site, '1.0.0', 'a.sig');
  registry.fault = wantsLogin('bot:secret');
  const login = { username: 'bot', password: 'secret' };
  const tls = selfSigned(site.folder);
  const server = createServer(tls, registry.handle);
  const host = `127.0.0.1:${await listenOnLoopback(server)}`;
  const proxy = await serve((_request, response) => response.writeHead(403).end());
  site.onClose(() => [server.close().closeAllConnections(), proxy.close()]);
  const file = join(site.folder, 'login');
  writeFileSync(file, 'bot:secret');
  const credentials = [{ name: 'cloud', file, hosts: [registry.host], namespaces: [site.namespace] }];
  const [pass, asAdministrator] = [await singlePasses(site), await singlePasses(site, { config: { credentials } })];
  await site.create(
    pullSecret('login', registry.host, login),
    pullSecret('tls-login', host, login),
    secret('ca', { 'ca.crt': tls.cert }),
    secret('proxy', { address: proxy.url }),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'puller' }, imagePullSecrets: [{ name: 'login' }] },
  );
  const scanned = /^Succeeded: successful scan: found 1 tags/;
  const overTls = { image: `${host}/shop/api`, secretRef: { name: 'tls-login' } };
  const cases = [
    [{ serviceAccountName: 'puller' }, scanned],
    [{ secretRef: { name: 'login' }, exclusionList: ['none'] }, /found 2 tags/],
    [{ ...overTls, certSecretRef: { name: 'ca' } }, scanned],
    [{ provider: 'aws' }, scanned, asAdministrator],
    [{ provider: 'aws' }, /^AuthenticationFailed: .* configure: credentials: \[\{name: aws, cloud: aws/],
    // The administrator's login must not go where a tenant could read it.
    [{ certSecretRef: { name: 'ca' } }, /^ReadOperationFailed: /, asAdministrator],
    [{}, /^ReadOperationFailed: .* in its spec.secretRef/],
    [overTls, /^ReadOperationFailed: .*certificate/],
    [{ secretRef: { name: 'login' }, proxySecretRef: { name: 'proxy' } }, /^ReadOperationFailed: /],
    [{ secretRef: { name: 'absent' } }, /^AuthenticationFailed: Secret .*absent, which spec.secretRef names/],
    [{ image: `${registry.name}:1` }, /^ImageURLInvalid: .* has a tag/],
    [{ exclusionList: ['('] }, /^ReadOperationFailed: spec.exclusionList\[0\]/],
  ];
  for (const [position, [spec, ready, passing = pass]] of cases.entries()) {
    await site.create(followed(`case-${position}`, registry.name, {}, { insecure: false, ...spec })[0]);
    expect((await passing('repository', `case-${position}`)).Ready, JSON.stringify(spec)).toMatch(ready);
  }
});

test('an ImagePolicy follows a digest, shares its requests, and is let in by accessFrom alone', async ({ site }) => {
  const [registry, other] = [await registryWith(site, '1.0.0'), await otherSite(site)];
  const pass = await singlePasses(site);
  const always = { digestReflectionPolicy: 'Always', interval: '1h' };
  await site.create(
    ...followed('always', registry.name, always),
    ...followed('once', registry.name, { digestReflectionPolicy: 'IfNotPresent' }),
  );
  const passAll = async () => {
    const statuses = [];
    for (const name of ['always', 'once']) statuses.push(await pass('repository', name), await pass('policy', name));
    return statuses;
  };
  const first = await passAll();
  const asked = registry.requests.length;
  expect(await passAll()).toEqual(first);
  expect([registry.requests.length, registry.count('GET tags')]).toEqual([asked, 1]);

  const { digest } = registry.push('1.0.0', 'rebuilt');
  await request(site, 'repository', 'always');
  const [, moved, , kept] = await passAll();
  expect([moved.latestRef.digest, moved.observedPreviousRef, kept]).toEqual([digest, first[1].latestRef, first[3]]);

  await other.create(followed('guest', '', { imageRepositoryRef: { namespace: site.namespace, name: 'once' } })[1]);
  const openTo = (name: string) => {
    const namespaceSelectors = [{ matchLabels: { 'kubernetes.io/metadata.name': name } }];
    return site.patch(imageKinds.repository, 'once', { spec: { accessFrom: { namespaceSelectors } } });
  };
  expect((await pass('policy', 'guest', other)).Ready).toMatch(/^AccessDenied: /);
  await openTo('someone-else');
  expect((await pass('policy', 'guest', other)).latestRef).toBeUndefined();
  await openTo(other.namespace);
  expect((await pass('policy', 'guest', other)).latestRef).toEqual({ name: registry.name, tag: '1.0.0' });
});

// Flux 1.2 has removed that version from its own CRDs.
test.skipIf(process.env.LANDFALL_FLUX_IMAGES)(
  'in v1beta2, a policy has the field that older clients read',
  async ({ site }) => {
    const registry = await registryWith(site, '1.0.0');
    const pass = await singlePasses(site, { version: 'v1beta2' });
    await site.create(...followed('api', registry.name));
    await pass('repository', 'api');
    expect((await pass('policy', 'api')).latestImage).toBe(`${registry.name}:1.0.0`);
  },
);

async function chosen(site, pass, registry, ...names: string[]) {
  for (const name of names) {
    await site.create(
      ...followed(name, registry.name).map((one) => ({ ...one, metadata: { name, labels: { name } } })),
    );
    await pass('repository', name, site);
    await pass('policy', name, site);
  }
}

function lockedGpgKey(site) {
  const env = { PATH: process.env.PATH, GNUPGHOME: join(site.folder, 'gpg') };
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, { env, encoding: 'utf8', stdio: 'pipe' });
  mkdirSync(env.GNUPGHOME, { mode: 0o700 });
  writeFileSync(join(env.GNUPGHOME, 'gpg-agent.conf'), 's2k-count 65536\n');
  site.onClose(() => run('gpgconf', '--kill', 'gpg-agent'));
  const locked = ['--batch', '--pinentry-mode', 'loopback', '--passphrase', 'open sesame'];
  run('gpg', ...locked, '--quick-generate-key', 'bot@example.com', 'ed25519');
  return { run, key: run('gpg', ...locked, '--armor', '--export-secret-keys') };
}

test('an automation starts from a tag, keeps to its selector, signs, and loses no push of another', async ({
  site,
}) => {
  const [registry, pass] = [await registryWith(site, '1.0.0'), await singlePasses(site)];
  const text = (api: string) =>
    `\uFEFFapi: ${api} ${marker(site, 'api:tag')}\r\nweb: old ${marker(site, 'web:tag')}\r\n`;
  const { origin, served } = await undeployedRepository(site, {
    'tags.yaml': { executable: text('old') },
    'link.yaml': { link: 'tags.yaml' },
  });
  for (const tag of ['v1.0.0', 'v1.2.0']) origin.git('tag', tag, origin.commit({ version: tag }));
  origin.commit({ version: 'unreleased' });
  await chosen(site, pass, registry, 'api', 'web');
  const { run, key } = lockedGpgKey(site);
  const git = {
    checkout: { ref: { semver: '1.x' } },
    push: { branch: 'auto' },
    commit: { signingKey: { secretRef: { name: 'gpg' } } },
  };
  await site.create(
    secret('gpg', { 'git.asc': key, passphrase: 'open sesame' }),
    automation(git, { policySelector: { matchLabels: { name: 'api' } } }),
  );

  const first = await pass('automation', 'images');
  expect([first.Ready, first.Warning]).toEqual(['Succeeded: repository up-to-date', undefined]);
  expect([origin.read('tags.yaml', 'auto'), origin.read('version', 'auto')]).toEqual([text('1.0.0'), 'v1.2.0']);
  expect(run('git', '-C', origin.path, 'log', '-1', '--format=%G?', 'auto')).toBe('G\n');
  const asked = served.requests.length;
  expect([await pass('automation', 'images'), served.requests.length]).toEqual([first, asked]);

  await site.patch(imageKinds.automation, 'images', {
    spec: { policySelector: null, git: { commit: { signingKey: null } } },
  });
  served.intercept = ({ url, headers }) => {
    if (!url.includes('git-receive-pack') || headers.authorization !== basic(served.login)) return;
    served.intercept = undefined;
    origin.commit({ note: 'mine' }, { branch: 'auto' });
  };
  await pass('automation', 'images');
  expect([origin.read('note', 'auto'), origin.read('tags.yaml', 'auto')]).toEqual([
    'mine',
    text('1.0.0').replace('old', '1.0.0'),
  ]);
});

test('an automation says what it cannot do, and pushes nothing', async ({ site }) => {
  const [registry, pass] = [await registryWith(site, '1.0.0'), await singlePasses(site)];
  const { served } = await undeployedRepository(site, { 'api.yaml': `tag: old ${marker(site, 'api:tag')}\n` });
  await site.create(automation(), followed('api', '')[1]);
  const early = await pass('automation', 'images');
  expect([early.Verified, early.Warning]).toEqual([expect.stringMatching(/^NoTagMatches: Pods run 0 of 1/), undefined]);
  await site.create(followed('api', registry.name)[0]);
  await pass('repository', 'api');
  await pass('policy', 'api');
  const cases = [
    [
      automation({}, { sourceRef: { kind: 'GitRepository', name: 'absent' } }),
      /^SourceManagerFailed: .*absent does not exist/,
    ],
    [automation({ checkout: { ref: { tag: 'v1' } } }), /^InvalidSourceConfiguration: Neither spec.git.push.branch/],
    [
      automation({ checkout: { ref: { branch: 'mian' } } }),
      /^GitOperationFailed: .* no branch mian.* in spec.git.checkout.ref/,
    ],
    [automation({}, { update: { path: './absent' } }), /^UpdateFailed: The branch has no absent/],
    [
      automation({ commit: { messageTemplate: '{{ .Changes }}' } }),
      /^GitOperationFailed: spec.git.commit.messageTemplate/,
    ],
    [
      automation({ commit: { signingKey: { secretRef: { name: 'fleet' } } } }),
      /^GitOperationFailed: Secret .* has no git.asc/,
    ],
    [
      automation({}, { policySelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }),
      /^InvalidPolicySelector: /,
    ],
  ];
  for (const [position, [object, ready]] of cases.entries()) {
    await site.create({ ...object, metadata: { name: `case-${position}` } });
    expect((await pass('automation', `case-${position}`)).Ready).toMatch(ready);
  }
  registry.remove('1.0.0');
  const { Held, Verified, observedPolicies } = await (await singlePasses(site))('automation', 'images');
  expect([Held, Verified]).toEqual([
    expect.stringMatching(/^TagNotFound: .* is not committed/),
    expect.stringMatching(/^TagNotFound/),
  ]);
  expect([observedPolicies, served.pushes()]).toEqual([undefined, 0]);
});

test("another namespace's Git login serves only where it is lent, and only for what that namespace deploys", async ({
  site,
}) => {
  const [registry, tenant] = [await registryWith(site, '1.0.0'), await otherSite(site)];
  const file = `tag: old ${marker(tenant, 'api:tag')}\n`;
  const { origin } = await undeployedRepository(site, { 'deployed/api.yaml': file, 'other/api.yaml': file });
  await site.create(kustomization('apps', site.namespace, './deployed'));
  const lendSecrets = [{ sources: [`${site.namespace}/fleet`], namespaces: [tenant.namespace] }];
  const [pass, lending] = [await singlePasses(site), await singlePasses(site, { config: { flux: { lendSecrets } } })];
  await chosen(tenant, pass, registry, 'api');
  const sourceRef = { kind: 'GitRepository', namespace: site.namespace, name: 'fleet' };
  await tenant.create(automation({ push: { refspec: 'HEAD:refs/heads/release' } }, { sourceRef }));

  expect((await pass('automation', 'images', tenant)).Ready).toMatch(/^AccessDenied: .* is not lent .*lendSecrets/);
  expect((await lending('automation', 'images', tenant)).Ready).toMatch(/^AccessDenied: .*spec.git.push.refspec/);
  expect(origin.log()).toHaveLength(1);
  await tenant.patch(imageKinds.automation, 'images', { spec: { git: { push: null } } });
  expect((await lending('automation', 'images', tenant)).Held).toMatch(/^GitDenied: .*other\/api.yaml:1 is in none/);
  expect([origin.read('deployed/api.yaml'), origin.read('other/api.yaml')]).toEqual([
    file.replace('old', '1.0.0'),
    file,
  ]);
});

const setStatus = (site, status) =>
  site.kubectl(
    'patch',
    'kustomization',
    'apps',
    '--subresource=status',
    '--type=merge',
    '-p',
    JSON.stringify({ status }),
  );

/** A Deployment in each site, as one Kustomization of the first leaves them, with no Flux running. */
async function applied(sites, image: string, replicas = 0) {
  const [site] = sites;
  const { namespace } = site;
  const workload = deployment('api', image, { replicas });
  workload.metadata.labels = {
    'kustomize.toolkit.fluxcd.io/name': 'apps',
    'kustomize.toolkit.fluxcd.io/namespace': namespace,
  };
  await Promise.all(sites.map((one) => one.create(workload)));
  await site.create(kustomization('apps', namespace, './apps'), automation());
  const entries = sites.map((one) => ({ id: `${one.namespace}_api_apps_Deployment`, v: 'v1' }));
  await setStatus(site, { inventory: { entries } });
}

async function markedDeployment(site, image: string, replicas = 0) {
  const { origin } = await undeployedRepository(site, { 'apps/api.yaml': `image: ${image} ${marker(site, 'api')}\n` });
  await applied([site], image, replicas);
  return origin;
}

test('where one Kustomization applies two environments, each marker is checked against its own', async ({ site }) => {
  const [registry, production] = [await registryWith(site, '1.0.0', '1.1.0'), await otherSite(site)];
  const overlay = ({ namespace }, policy: string, tag = '1.0.0') =>
    `namespace: ${namespace}\nimages:\n- name: ${registry.name}\n  newTag: ${tag} ${marker(site, `${policy}:tag`)}\n`;
  const { origin } = await undeployedRepository(site, {
    'apps/kustomization.yaml': 'resources: [dev, prod]\n',
    'apps/dev/kustomization.yaml': overlay(site, 'dev'),
    'apps/prod/kustomization.yaml': overlay(production, 'prod'),
  });
  await applied([site, production], `${registry.name}:1.0.0`);
  await production.create(imageRollout('api', `${registry.name}:1.0.0`, { suspend: true }));
  const pass = await singlePasses(site);
  await chosen(site, pass, registry, 'dev', 'prod');

  expect((await pass('automation', 'images')).Held).toMatch(/^TargetConflict: .* the marker of prod is left as it is/);
  expect(['dev', 'prod'].map((name) => origin.read(`apps/${name}/kustomization.yaml`))).toEqual([
    overlay(site, 'dev', '1.1.0'),
    overlay(production, 'prod'),
  ]);
});

test("a marker wins over a policy's rollout, and is held while its workloads cannot be read", async ({ site }) => {
  const registry = await registryWith(site, '1.0.0');
  const image = `${registry.name}:1.0.0`;
  const origin = await markedDeployment(site, image);
  const { uid } = (await site.get('Deployment', 'api')).metadata;
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'Deployment', name: 'api', uid, controller: true }];
  const metadata = { name: 'api-follow', labels: { 'landfall.dev/generated-by': 'follow' }, ownerReferences };
  await site.create({ ...imageRollout('api', image), metadata });
  const pass = await singlePasses(site);
  const observers = () => site.list('ImageRollout', 'landfall.dev/generated-by=flux');
  await chosen(site, pass, registry, 'api');
  expect((await pass('automation', 'images')).Held).toBeUndefined();
  const before = await observers();
  expect(before).toHaveLength(1);

  const apiGroups = [
    '',
    'landfall.dev',
    ...['image', 'source', 'kustomize', 'helm'].map((name) => `${name}.toolkit.fluxcd.io`),
  ];
  const kubeconfig = await site.account([{ apiGroups, resources: ['*'], verbs: ['*'] }], { everywhere: true });
  const limited = await singlePasses(site, { connection: await loadConnection({ kubeconfig }) });
  registry.push('1.1.0');
  await limited('repository', 'api');
  expect((await limited('policy', 'api')).latestRef.tag).toBe('1.1.0');
  expect((await limited('automation', 'images')).Held).toMatch(
    /^Forbidden: The workloads of Flux Kustomization .*apps cannot be read/,
  );
  expect([origin.log().length, await observers()]).toEqual([1, before]);
});

test("a marker's missing policy is reported only once Flux has applied the commit that may bring it", async ({
  site,
}) => {
  const [registry, pass] = [await registryWith(site, '1.0.0'), await singlePasses(site)];
  const origin = await markedDeployment(site, `${registry.name}:1.0.0`);
  const warning = async () => {
    await request(site, 'automation', 'images');
    return (await pass('automation', 'images')).Warning;
  };
  await chosen(site, pass, registry, 'api');
  expect(await warning()).toBeUndefined();

  const commit = origin.commit({ 'apps/web.yaml': `tag: old ${marker(site, 'web:tag')}\n` });
  expect(await warning()).toBeUndefined();
  await setStatus(site, { lastAppliedRevision: `main@sha1:${commit}` });
  expect(await warning()).toMatch(/apps\/web.yaml:1 names .*web.* does not exist/);
});

test("an automation takes a commit of its author's for its own only if that brings its markers a new choice", async ({
  site,
}) => {
  const [api, web] = [await registryWith(site, '1.0.0'), await registryWith(site, '1.0.0')];
  const pass = await singlePasses(site);
  const file = (name: string, tag: string) => ({
    [`${name}/tag.yaml`]: `tag: ${tag} ${marker(site, `${name}:tag`)}\n`,
  });
  const { origin } = await undeployedRepository(site, { ...file('api', '1.0.0'), ...file('web', '1.0.0') });
  await Promise.all([chosen(site, pass, api, 'api'), chosen(site, pass, web, 'web')]);
  await site.create(automation({ commit: { author: { email: 'tester@example.com' } } }, { update: { path: './api' } }));
  await pass('automation', 'images');
  const lastPushAfterCommit = async (name: string, registry) => {
    registry.push('1.1.0');
    await request(site, 'repository', name);
    await pass('repository', name);
    expect((await pass('policy', name)).latestRef.tag).toBe('1.1.0');
    origin.commit(file(name, '1.1.0'));
    return (await pass('automation', 'images')).lastPushCommit;
  };

  // First as another automation commits, and then as this one does before a crash.
  expect(await lastPushAfterCommit('web', web)).toBeUndefined();
  expect(await lastPushAfterCommit('api', api)).toBe(origin.tip());
});

realTest("a tag that moves under a marker's pods gets a fix in Flux's terms", async ({ site }) => {
  const image = site.image('api:1.0.0');
  await site.push(image, 'one');
  await markedDeployment(site, image, 1);
  await site.ready('api', 1);
  await site.push(image, 'two');
  const pass = await singlePasses(site);
  await chosen(site, pass, { name: site.image('api') }, 'api');
  await Promise.all([pass('automation', 'images'), site.controller()]);
  const [{ metadata }] = await site.list('ImageRollout');
  const { fix } = await site.statusOf(metadata.name, ({ reason }) => reason === 'TagMoved');
  expect(fix).toContain('set digestReflectionPolicy: Always on the ImagePolicy');
});
