import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { dockerConfigFor, registryLogin } from '../../sandbox/cluster/layout.ts';
import { nodeFolder } from '../../sandbox/cluster/node.ts';
import { nodes } from '../../src/clients/kube/builtin.ts';
import { reads, rule } from '../../src/runtime/feature.ts';
import { realTest, until } from '../support/cluster.ts';
import { container, deployment, pullSecret } from '../support/manifests.ts';
import { registryProxy } from '../support/servers.ts';

const rollout = async (site, ...args) => (await site.landfall('rollout', ...args, '-o', 'json')).json;
const expired = { username: 'sandbox', password: 'expired' };

/** `landfall rollout`, for someone who may change Deployments and may not make a pod. */
async function rolloutWithoutPods(site, readable = ['pods', 'secrets', 'serviceaccounts']) {
  const env = {
    KUBECONFIG: await site.account([
      rule('apps', ['deployments', 'replicasets'], [...reads, 'patch']),
      rule('', readable, reads),
    ]),
  };
  return async (...args) => (await site.start(['rollout', ...args, '-o', 'json'], { env }).done).json;
}

realTest.for(['basic', 'bearer'])(
  "on a %s registry, the pods' logins decide, not Landfall's own",
  async (registry, { site }) => {
    const [open, guarded] = [site.image('api:1'), site.image('api:2', registry)];
    const host = site.sandbox.registries[registry];
    await Promise.all([site.push(open, 'one'), site.push(guarded, 'two')]);
    await site.run(deployment('api', open));
    const attempt = (...flags) => rollout(site, 'deploy/api', `app=${guarded}`, ...flags);

    expect(await attempt()).toMatchObject({
      phase: 'Blocked',
      reason: 'PullSecretMissing',
      cause: expect.stringContaining('A trial pull'),
      images: [{ lookupLogin: "Docker's config" }],
    });
    expect(await attempt('--dry-run')).toMatchObject({
      phase: 'Planned',
      warnings: [{ reason: 'PullSecretMissing', cause: expect.stringContaining('unless their nodes have a login') }],
    });

    await site.create(pullSecret('old-login', host, expired));
    await site.patch('ServiceAccount', 'default', { imagePullSecrets: [{ name: 'old-login' }, { name: 'new-login' }] });
    expect(await attempt()).toMatchObject({
      phase: 'Blocked',
      reason: 'PullDenied',
      cause: expect.stringContaining('old-login'),
    });
    expect([await site.imageOf('api'), await site.list('Pod', 'landfall.dev/puller')]).toEqual([open, []]);

    await site.create(pullSecret('new-login', host));
    expect(await attempt()).toMatchObject({ phase: 'Verified', images: [{ pullLogin: 'Secret new-login' }] });
    expect(await site.versions('api')).toEqual(['two']);
  },
);

realTest('a node with a login of its own is never refused, whatever Secrets the pods list', async ({ site }) => {
  const [name, host] = [`${site.namespace}-login`, site.sandbox.registries.basic];
  const kubeletFolder = join(nodeFolder(site.sandbox.layout.folder, name), 'lib/kubelet');
  mkdirSync(kubeletFolder, { recursive: true });
  writeFileSync(join(kubeletFolder, 'config.json'), dockerConfigFor([host]));
  await site.sandbox.ask({ do: 'addNode', node: { name, taints: ['test:NoSchedule'] } });
  site.onClose(async () => {
    for (const part of ['kubelet', 'containerd']) await site.sandbox.ask({ do: 'kill', part: `${part}-${name}` });
    await site.api.delete(nodes, { name });
  });
  const [open, second, third] = [site.image('api:1'), site.image('api:2', 'basic'), site.image('api:3', 'basic')];
  await Promise.all([open, second, third].map((image) => site.push(image, image.slice(-1))));
  const pod = { nodeSelector: { 'kubernetes.io/hostname': name }, tolerations: [{ key: 'test', operator: 'Exists' }] };
  const main = { imagePullPolicy: 'Always' };
  await site.create(pullSecret('elsewhere', 'registry.example.com'), pullSecret('stale', host, expired));
  const listing = ['elsewhere', 'stale', 'absent'];
  await Promise.all([
    site.run(deployment('api', open, { pod, main })),
    ...listing.map((name) =>
      site.run(deployment(name, second, { pod: { ...pod, imagePullSecrets: [{ name }] }, main })),
    ),
  ]);

  expect(await rollout(site, 'deploy/api', `app=${second}`)).toMatchObject({
    phase: 'Verified',
    images: [{ pullLogin: `a trial pull on ${name}` }],
  });
  expect(await rollout(site, 'deploy/api', third)).toMatchObject({
    phase: 'Verified',
    images: [{ pullLogin: expect.stringContaining('recent pull') }],
  });
  expect(await site.versions('api')).toEqual(['3']);

  const limited = await rolloutWithoutPods(site);
  const rollOut = async (name) => {
    expect(await limited(`deploy/${name}`, third)).toMatchObject({
      phase: 'Verified',
      warnings: [
        {
          cause: expect.stringContaining(
            name === 'stale' ? 'unless their nodes have a login' : 'Ready pods run from that registry',
          ),
        },
      ],
    });
    expect(await site.versions(name)).toEqual(['3']);
  };
  await Promise.all(listing.map(rollOut));
});

realTest(
  'a pod that is being refused shows that its node has no login, unless the check is waived',
  async ({ site }) => {
    const [first, second] = [site.image('api:1', 'basic'), site.image('api:2', 'basic')];
    const [, { pinned }] = await Promise.all([site.push(first, 'one'), site.push(second, 'two')]);
    await site.create(deployment('api', first));
    await until('a refused pull', async () =>
      /Pull/.test((await site.pods('api'))[0].status.containerStatuses[0].state.waiting.reason),
    );
    const limited = await rolloutWithoutPods(site);
    expect(await limited('deploy/api', second)).toMatchObject({
      phase: 'Blocked',
      reason: 'PullSecretMissing',
      cause: expect.stringContaining('is being refused'),
    });
    expect(await site.imageOf('api')).toBe(first);

    expect(await rollout(site, 'deploy/api', second, '--waive', 'pull', '--no-wait')).toMatchObject({
      attempt: { waived: ['Pull'] },
      warnings: [{ reason: 'PullSecretMissing', cause: expect.stringContaining('The check Pull is waived.') }],
    });
    expect(await site.imageOf('api')).toBe(pinned);
  },
);

realTest('the way back to pods that are still Ready needs no login', async ({ site }) => {
  const host = site.sandbox.registries.basic;
  const good = await site.push(site.image('api:1', 'basic'), 'good');
  const bad = await site.push(site.image('api:2', 'basic'), 'bad', { script: 'sleep 9999' });
  await site.create(pullSecret('login', host));
  await site.run(deployment('api', good.pinned, { pod: { imagePullSecrets: [{ name: 'login' }] } }));
  await rollout(site, 'deploy/api', bad.pinned, '--no-wait');
  await site.patch('Secret', 'login', pullSecret('login', host, expired));

  expect(await rollout(site, 'deploy/api', good.pinned)).toMatchObject({
    phase: 'Verified',
    warnings: [{ reason: 'PullDenied', cause: expect.stringContaining('need no pull') }],
  });
  expect(await site.versions('api')).toEqual(['good']);
});

realTest.for([404, 429, 500])(
  'a node is asked where the registry answers %i to the pods, as seen from here',
  async (status, { site }) => {
    const proxy = await registryProxy(site);
    await Promise.all([1, 2].map((version) => site.push(site.image(`api:${version}`), `${version}`)));
    await site.run(deployment('api', proxy.image('api:1')));
    await site.create(pullSecret('own', proxy.host));
    proxy.fault = ({ headers, url }, response) => {
      if (!headers['user-agent'].startsWith('landfall') || headers.authorization) return false;
      const isPodsQuestion = url.includes('/manifests/sha256:');
      return response.writeHead(isPodsQuestion ? status : 401, { 'www-authenticate': 'Basic realm="test"' }).end();
    };
    const images = [{ name: 'app', image: proxy.image('api:2'), credentials: { secretRef: { name: 'own' } } }];
    const input = JSON.stringify({
      kind: 'ImageRollout',
      spec: { target: { kind: 'Deployment', name: 'api' }, images },
    });
    expect((await site.start(['rollout', '-f', '-', '-o', 'json'], { input }).done).json).toMatchObject({
      phase: 'Verified',
      images: [{ pullLogin: expect.stringMatching(/pull/) }],
    });
    expect(await site.versions('api')).toEqual(['2']);
  },
);

realTest('a container that never pulls does not hide one that must', async ({ site }) => {
  const [open, guarded] = [site.image('api:1'), site.image('api:2', 'basic')];
  await site.push(guarded, 'two');
  const containers = [container('first', open, { imagePullPolicy: 'Never' }), container('second', open)];
  await site.create(deployment('api', open, { replicas: 0, pod: { containers } }));
  expect(await rollout(site, 'deploy/api', guarded, '--replaces', open)).toMatchObject({
    phase: 'Blocked',
    reason: 'PullSecretMissing',
  });
});

realTest('with no trial, a write that stops the pods is not made on a guess', async ({ site }) => {
  const [first, second, host] = [
    site.image('api:1', 'basic'),
    site.image('api:2', 'basic'),
    site.sandbox.registries.basic,
  ];
  await Promise.all([site.push(first, 'one'), site.push(second, 'two')]);
  await site.create(pullSecret('login', host));
  await site.run(
    deployment('api', first, { strategy: { type: 'Recreate' }, pod: { imagePullSecrets: [{ name: 'login' }] } }),
  );
  await site.patch('Secret', 'login', pullSecret('login', host, expired));
  const limited = await rolloutWithoutPods(site);
  expect(await limited('deploy/api', second)).toMatchObject({
    phase: 'Blocked',
    reason: 'PullDenied',
    cause: expect.stringContaining('--waive pull'),
  });

  const [blind, elsewhere] = [await rolloutWithoutPods(site, ['pods']), site.image('api:2', 'bearer')];
  await site.push(elsewhere, 'two');
  expect(await blind('deploy/api', `app=${elsewhere}`)).toMatchObject({
    phase: 'Blocked',
    reason: 'Forbidden',
    cause: expect.stringContaining('--waive pull'),
  });
  expect([await site.imageOf('api'), await site.versions('api')]).toEqual([first, ['one']]);

  await site.patch('Secret', 'login', pullSecret('login', host));
  expect(await blind('deploy/api', second)).toMatchObject({
    phase: 'Verified',
    warnings: [{ reason: 'Forbidden' }, { reason: 'PullerRefused' }],
  });
});

realTest('preflight and the kubelet agree on which pull secrets can be read', async ({ site }) => {
  const [image, host] = [site.image('api:1', 'basic'), site.sandbox.registries.basic];
  await site.push(image, 'one');
  const { username, password } = registryLogin;
  const auth = btoa(`${username}:${password}`);
  const withOther = (other) => ({ auths: { [host]: { auth }, 'other.example.com': other } });
  const readable = [
    withOther(null),
    withOther({ auth: 'YTpiYw' }),
    withOther({ auth: 'YTpi\nYw==\n' }),
    { Auths: { [host]: { Username: username, Password: password } } },
  ];
  const malformed = ['YTpi Yw==', 'YTo_Pz8_', 'YTpiYw=', 'YTpiYw==!!'].map((text) => withOther({ auth: text }));
  const configs = [...readable, ...malformed, withOther({ auth, email: 1 })];
  const outcomeOf = async (config, at) => {
    const name = `config-${at}`;
    await site.create(
      { ...pullSecret(name, host), stringData: { '.dockerconfigjson': JSON.stringify(config) } },
      deployment(name, image, { pod: { imagePullSecrets: [{ name }] }, main: { imagePullPolicy: 'Always' } }),
    );
    const state = await until('a pull', async () => {
      const { running, waiting } = (await site.pods(name))[0].status.containerStatuses[0].state;
      return running ? 'runs' : waiting.message && 'fails';
    });
    const { phase, reason, images } = await rollout(site, `deploy/${name}`, '--dry-run');
    return `${state} ${phase} ${images[0].pullLogin ? 'with its Secret' : reason}`;
  };
  expect(await Promise.all(configs.map(outcomeOf))).toEqual(
    configs.map((config) => (readable.includes(config) ? 'runs Planned with its Secret' : 'fails Blocked PullDenied')),
  );
});

realTest('a trial pod that cannot be deleted is named', async ({ site }) => {
  const [open, guarded] = [site.image('api:1'), site.image('api:2', 'basic')];
  await Promise.all([site.push(open, 'one'), site.push(guarded, 'two')]);
  await site.run(deployment('api', open));
  const KUBECONFIG = await site.account([
    rule('apps', ['deployments', 'replicasets'], [...reads, 'patch']),
    rule('', ['secrets', 'serviceaccounts'], reads),
    rule('', ['pods'], [...reads, 'create']),
  ]);
  const args = ['rollout', 'deploy/api', `app=${guarded}`, '-o', 'json'];
  const { json } = await site.start(args, { env: { KUBECONFIG } }).done;
  const left = await site.kubectl('get', 'pods', '-l', 'landfall.dev/puller', '-o', 'name');
  expect(json.warnings.map(({ cause }) => cause).join(' ')).toContain(left.trim().replace('pod/', 'left '));
});
