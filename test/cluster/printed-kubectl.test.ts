import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { registryLogin } from '../../sandbox/cluster/layout.ts';
import { connectionFromText } from '../../src/clients/kube/kubeconfig.ts';
import * as kubectl from '../../src/model/commands/kubectl.ts';
import { reads, rule } from '../../src/runtime/feature.ts';
import { applicationKind, installArgoCdCrds } from '../support/argocd/index.ts';
import { realTest, until } from '../support/cluster.ts';
import { installCrds } from '../support/crds.ts';
import { deployment, pullSecret, workload } from '../support/manifests.ts';
import { appClass, component, simpleApp } from '../support/operators/apps.ts';
import { paste, pasted, startInShell } from '../support/paste.ts';
import { hostile, testEachCommand } from '../support/printed-commands.ts';

const idle = (site, name = 'api', spec = {}) =>
  site.create(deployment(name, site.image('api:1'), { replicas: 0, ...spec }));
const unscheduled = (site, name: string) =>
  site.create(workload('Pod', name, site.image('api:1'), { pod: { nodeSelector: { none: 'such' } } }));
const secretValues = async (site, name: string) =>
  Object.fromEntries(Object.entries((await site.get('Secret', name)).data).map(([key, value]) => [key, atob(value)]));

testEachCommand(kubectl, {
  version: async (_site, run) => expect(await run()).toContain('Server Version'),
  async exportContext(site, run) {
    const { server } = await connectionFromText(await run(), 'a Secret');
    expect(server).toBe(site.api.connection.server);
  },
  listKinds: async (_site, run) => expect(await run()).toContain('ImageRollout'),
  listNodes: async (_site, run) => expect(await run()).toContain('node1'),
  listNamespaces: async (site, run) => expect(await run()).toContain(site.namespace),
  listAccounts: async (site, run) => expect(await run(site.namespace)).toContain('default'),
  async listClasses(site, run) {
    await site.create(appClass(site.namespace, { main: component('Deployment', site.image('api:1')) }));
    expect(await run()).toContain(site.namespace);
  },
  async listPodsWithNodes(site, run) {
    await unscheduled(site, 'api');
    expect(await run(site.namespace)).toMatch(/NODE.*\napi/);
  },
  async describeQuotas(site, run) {
    await site.kubectl('create', 'quota', 'small', '--hard=pods=1');
    expect(await run(site.namespace)).toContain('small');
  },
  async exportUpdaterResources(site, run) {
    await installArgoCdCrds(site.sandbox);
    await installCrds(site.sandbox, '--compat', 'image-updater');
    await site.create({
      apiVersion: applicationKind.replace('/Application', ''),
      kind: 'Application',
      metadata: { name: 'shop' },
      spec: { project: 'default', destination: {} },
    });
    expect(await run.with({ after: ` -n ${site.namespace}` })()).toContain('name: shop');
  },
  async listWorkloadLabels(site, run) {
    await idle(site);
    expect(await run(site.namespace)).toContain('app=api');
  },
  async get(site, run) {
    await idle(site);
    expect(await run(site.namespace, 'deployments.apps')).toContain('api');
    expect(await run.with({ code: 1 })(site.namespace, 'deployment', hostile)).toContain('touch ran');
  },
  async describe(site, run) {
    await idle(site);
    expect(await run(site.namespace, 'deployment/api')).toContain(site.image('api:1'));
    expect(await run(undefined, 'node', 'node1')).toContain('Conditions:');
  },
  async edit(site, run) {
    await idle(site);
    await run.with({ env: { KUBE_EDITOR: 'sed -i s/api:1/api:2/' } })(site.namespace, 'deployment', 'api');
    expect(await site.imageOf('api')).toBe(site.image('api:2'));
  },
  async patch(site, run) {
    await idle(site);
    await run(site.namespace, { metadata: { annotations: { one: hostile } } }, 'deployment/api');
    await run(site.namespace, [{ op: 'add', path: '/metadata/annotations/two', value: 'a  b\n' }], 'deployment', 'api');
    expect((await site.get('Deployment', 'api')).metadata.annotations).toMatchObject({ one: hostile, two: 'a  b\n' });
  },
  async remove(site, run) {
    for (const name of ['one', 'two', 'three']) await unscheduled(site, name);
    await run(site.namespace, 'pod', ['one', 'two']);
    expect((await site.list('Pod')).map(({ metadata }) => metadata.name)).toEqual(['three']);
  },
  async annotate(site, run) {
    await idle(site, 'api', { metadata: { annotations: { old: 'one', changed: 'one' } } });
    await run(site.namespace, 'deployment', 'api', [
      ['old', null],
      ['changed', hostile],
    ]);
    const { old, changed } = (await site.get('Deployment', 'api')).metadata.annotations;
    expect([old, changed]).toEqual([undefined, hostile]);
  },
  async steerApp(site, run) {
    await site.create({
      ...simpleApp('shop', site.image('api:1')),
      metadata: { name: 'shop', annotations: { 'landfall.dev/suspend': 'true' } },
    });
    await run(site.namespace, 'shop', 'landfall.dev/resume', ['landfall.dev/suspend']);
    expect((await site.get('ManagedApp', 'shop')).metadata.annotations).toEqual({
      'landfall.dev/resume': expect.stringMatching(/^[0-9]{10}$/),
    });
  },
  async describePods(site, run) {
    for (const name of ['one', 'two']) await unscheduled(site, name);
    expect((await run(site.namespace, { selector: 'app in (one,other),!absent' })).match(/^Name: .*/gm)).toEqual([
      expect.stringContaining('one'),
    ]);
    expect(await run(site.namespace, { name: 'two' })).toMatch(/^Name: +two/);
  },
  async logs(site, run) {
    await site.push(site.image('api:1'), 'one', {
      script: 'test -e /data/once && exec sleep 999; echo > /data/once; echo last words; exit 1',
    });
    const [pod, main] = [
      { volumes: [{ name: 'data', emptyDir: {} }] },
      { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
    ];
    await site.create(workload('Pod', 'api', site.image('api:1'), { pod, main }));
    await until('a restart', async () => (await site.get('Pod', 'api')).status.containerStatuses[0].restartCount);
    for (const pods of [{ name: 'api' }, { selector: 'app=api' }])
      expect(await run(site.namespace, pods, 'app', { previous: true })).toBe('last words\n');
  },
  async recreatePod(site, run) {
    await unscheduled(site, 'api');
    await site.patch('ServiceAccount', 'default', { imagePullSecrets: [{ name: 'login' }] });
    writeFileSync(join(site.folder, 'api.yaml'), await site.kubectl('get', 'pod', 'api', '-o', 'yaml'));
    // Admission may not have seen the account's change yet.
    await until(
      'the pull secret on the pod',
      async () => (await run(site.namespace, 'api')) && (await site.get('Pod', 'api')).spec.imagePullSecrets,
    );
    expect((await site.get('Pod', 'api')).spec.imagePullSecrets).toEqual([{ name: 'login' }]);
  },
  async rollout(site, run) {
    await idle(site, 'api', { paused: true });
    for (const verb of ['resume', 'restart']) await run(site.namespace, verb, 'deployment/api');
    expect(await run(site.namespace, 'status', 'deployment/api')).toContain('successfully rolled out');
    const { paused, template } = (await site.get('Deployment', 'api')).spec;
    expect([paused, Object.keys(template.metadata.annotations)]).toEqual([
      undefined,
      ['kubectl.kubernetes.io/restartedAt'],
    ]);
  },
  async createAccount(site, run) {
    await run(site.namespace, 'runner');
    expect(await site.get('ServiceAccount', 'runner')).toBeDefined();
  },
  async createPullSecret(site, run) {
    await run(site.namespace, 'login', 'registry.example.com:5000/shop/api:1');
    const { auths } = JSON.parse((await secretValues(site, 'login'))['.dockerconfigjson']);
    expect(auths).toMatchObject({ 'registry.example.com:5000': { username: 'USER', password: 'PASSWORD' } });
    for (const name of [hostile, '--dry-run=client']) await run.with({ code: 1 })(site.namespace, name, 'api');
  },
  async giveAccountPullSecret(site, run) {
    await run(site.namespace, 'default', 'login');
    expect((await site.get('ServiceAccount', 'default')).imagePullSecrets).toEqual([{ name: 'login' }]);
  },
  async addAccountPullSecret(site, run) {
    await site.patch('ServiceAccount', 'default', { imagePullSecrets: [{ name: 'other' }] });
    await run(site.namespace, 'default', 'login');
    expect((await site.get('ServiceAccount', 'default')).imagePullSecrets).toEqual([
      { name: 'other' },
      { name: 'login' },
    ]);
  },
  async createSecret(site, run) {
    await run(site.namespace, 'git', { username: 'USER', password: 'TOKEN' });
    expect(await secretValues(site, 'git')).toEqual({ username: 'USER', password: 'TOKEN' });
  },
  async createFileSecret(site, run) {
    writeFileSync(join(site.folder, 'FILE'), 'apiVersion: v1');
    await run(site.namespace, 'staging', 'kubeconfig');
    expect(await secretValues(site, 'staging')).toEqual({ kubeconfig: 'apiVersion: v1' });
  },
  async createKeySecret(site, run) {
    writeFileSync(join(site.folder, 'cosign.pub'), 'key');
    await run(site.namespace, 'plain', undefined);
    await run(site.namespace, 'named', 'release');
    expect([await secretValues(site, 'plain'), await secretValues(site, 'named')]).toEqual([
      { 'cosign.pub': 'key' },
      { release: 'key' },
    ]);
  },
  async grant(site, run) {
    const [name, user] = [site.namespace, `oidc|${site.namespace} ${hostile}`];
    await run(site.namespace, { name, verb: 'patch', resource: 'deployments.apps/scale', user });
    const alike = ['jane.doe', 'jane-doe'];
    site.onClose(async () => {
      const all = await site.kubectl('get', 'clusterrole,clusterrolebinding', '-o', 'name');
      await site.kubectl('delete', ...all.split('\n').filter((one) => one.includes(`/${name}-`)));
    });
    for (const other of alike) await run(undefined, { name, verb: 'list', resource: 'nodes', user: other });
    for (const right of [
      ['patch', 'deployments', '--subresource=scale', '--as', user],
      ...alike.map((other) => ['list', 'nodes', '--as', other]),
    ])
      expect(await until('the right', () => site.kubectl('auth', 'can-i', ...right))).toBe('yes\n');
  },
});

realTest('the printed fixes of a missing right and a missing pull secret end in Verified', async ({ site }) => {
  const [open, guarded] = [site.image('api:1'), site.image('api:2', 'basic')];
  await Promise.all([site.push(open, 'one'), site.push(guarded, 'two')]);
  await site.run(deployment('api', open));
  const env = {
    KUBECONFIG: await site.account([
      rule('apps', ['deployments'], reads),
      rule('', ['pods', 'secrets', 'serviceaccounts'], reads),
    ]),
  };
  const rollout = async (options) =>
    (await site.start(['rollout', 'deploy/api', `app=${guarded}`, '-o', 'json'], options).done).json;

  const { fix } = await rollout();
  await pasted(site, fix.replace('USER', registryLogin.username).replace('PASSWORD', registryLogin.password));
  const forbidden = await rollout({ env });
  expect(forbidden.reason).toBe('Forbidden');
  await pasted(site, forbidden.fix);
  await until('the right to take effect', async () => (await rollout({ env })).phase === 'Verified');
  expect(await site.versions('api')).toEqual(['two']);

  const { pinned } = await site.push(site.image('api:3', 'bearer'), 'three');
  await pasted(site, (await site.landfall('rollout', 'deploy/api', `app=${pinned}`, '-o', 'json')).json.fix);
  expect(await site.list('Secret')).toHaveLength(2);
});

realTest(
  'the printed rights of a pod that pulls leave no pod behind, and one that is left is named',
  async ({ site }) => {
    const [first, second] = await Promise.all(['1', '2'].map((tag) => site.push(site.image(`api:${tag}`), tag)));
    await site.run(deployment('api', first.pinned));
    const env = {
      KUBECONFIG: await site.account([
        rule('apps', ['deployments', 'replicasets'], [...reads, 'patch']),
        rule('', ['pods', 'serviceaccounts'], reads),
      ]),
    };
    const warningsOf = async ({ pinned }) => {
      const args = ['rollout', 'deploy/api', pinned, '--pre-pull', 'running', '-o', 'json'];
      return (await site.start(args, { env }).done).json.warnings ?? [];
    };
    const pulling = () => site.kubectl('get', 'pods', '-l', 'landfall.dev/puller', '-o', 'name');

    const refused = (await warningsOf(second)).find(({ reason }) => reason === 'PullerRefused');
    await pasted(site, refused.fix);
    expect([await warningsOf(first), await pulling()]).toEqual([[], '']);

    await site.kubectl('delete', 'role,rolebinding', /create role (\S+)/.exec(refused.fix)[1]);
    await pasted(site, refused.fix.replace('create,delete,list,watch', 'create').replaceAll('-pull-pods', '-create'));
    const [left] = await warningsOf(second);
    expect(left.cause).toContain((await pulling()).trim().replace('pod/', 'left '));
    await pasted(site, left.fix);
    expect(await pulling()).toBe('');
  },
);

realTest('the printed fixes of an unreadable and a malformed pull secret touch nothing else', async ({ site }) => {
  const image = site.image('api:2', 'basic');
  await site.push(image, 'two');
  const config = (auth: string) => JSON.stringify({ auths: { 'other.test': { auth: btoa(auth) } } });
  await site.create({ ...pullSecret('login', ''), stringData: { '.dockerconfigjson': config('no colon') } });
  await site.create(deployment('api', image, { replicas: 0, pod: { imagePullSecrets: [{ name: 'login' }] } }));
  const rules = [rule('apps', ['deployments', 'replicasets'], [...reads, 'patch']), rule('', ['pods'], reads)];
  const env = { KUBECONFIG: await site.account(rules) };
  const preview = async () =>
    (await site.start(['rollout', 'deploy/api', site.image('api:3', 'basic'), '--dry-run', '-o', 'json'], { env }).done)
      .json;
  await site.push(site.image('api:3', 'basic'), 'three');

  const unreadable = (await preview()).warnings.find(({ cause }) => cause.includes('may not be read'));
  expect(unreadable.fix).toContain('--verb=get --resource=secrets --resource-name=login ');
  const DOCKER_CONFIG = join(site.folder, 'no-logins');
  const args = ['rollout', 'deploy/api', site.image('api:3', 'basic'), '--dry-run', '-o', 'json'];
  expect((await site.start(args, { env: { ...env, DOCKER_CONFIG } }).done).json).toMatchObject({
    reason: 'RegistryDenied',
    cause: expect.stringContaining("The pods' pull secrets may not be read"),
    fix: expect.stringContaining(unreadable.fix),
  });
  await pasted(site, unreadable.fix);
  const { fix } = await until('the right to take effect', async () => {
    const answer = await preview();
    return answer.reason === 'PullDenied' && answer;
  });
  const KUBE_EDITOR = `sed -i s,${btoa(config('no colon'))},${btoa(config('a:b'))},`;
  expect((await startInShell(site, fix.slice(fix.indexOf('kubectl ')), { KUBE_EDITOR }).done).code).toBe(0);
  expect(await secretValues(site, 'login')).toEqual({ '.dockerconfigjson': config('a:b') });
});

realTest("a pull secret's name stays one word in each fix", async ({ site }) => {
  const name = 'login$(touch ran)';
  await site.push(site.image('api:2', 'basic'), 'two');
  await site.create(deployment('api', site.image('api:1', 'basic'), { pod: { imagePullSecrets: [{ name }] } }));
  const refused = (await site.landfall('rollout', 'deploy/api', site.image('api:2', 'basic'), '-o', 'json')).json;
  const failing = await until('a failed pull', async () =>
    (await site.landfall('check', '-o', 'json')).json.items.find(({ reason }) => reason === 'PullDenied'),
  );
  expect((await paste(site, refused.fix, 'kubectl')).text).toContain(`"${name}" is invalid`);
  expect(await startInShell(site, `echo ${failing.fix}; test ! -e ran`).done).toMatchObject({
    code: 0,
    text: expect.stringContaining(name),
  });
});

realTest('the printed fix pauses an OpenShift image trigger, and not its Deployment', async ({ site }) => {
  const trigger = {
    from: { kind: 'ImageStreamTag', name: 'api:1' },
    fieldPath: 'spec.template.spec.containers[?(@.name=="app")].image',
  };
  const annotations = { 'image.openshift.io/triggers': JSON.stringify([trigger]) };
  await site.push(site.image('api:2'), 'two');
  await site.create(deployment('api', site.image('api:1'), { replicas: 0, metadata: { annotations } }));
  const rollout = async () => (await site.landfall('rollout', 'deploy/api', site.image('api:2'), '-o', 'json')).json;
  const { reason, fix } = await rollout();
  expect(reason).toBe('WriteWouldBeReverted');
  await pasted(site, fix.replace(' (--force-live writes anyway)', ''));
  expect((await rollout()).phase).toBe('NoPods');
});

realTest('a fix for another cluster than the current one says which flags it needs', async ({ site }) => {
  const flags = ['--kubeconfig', site.sandbox.kubeconfig];
  const [usual, other] = await Promise.all(
    [[], flags].map((more) => site.landfall('rollout', 'deploy/absent', ...more)),
  );
  expect([usual.code, usual.stderr.includes('same cluster')]).toEqual([4, false]);
  expect(other.stderr).toContain(`in the same cluster, add: ${flags.join(' ')}\n`);
  const { server } = site.api.connection;
  const withLogin = await site.landfall(
    'rollout',
    'deploy/absent',
    '--server',
    server.replace('//', '//user:password@'),
  );
  expect(withLogin.stderr).toContain(`add: --server ${server}\n`);
});

realTest(
  'the printed right is for the user who was refused, with a backslash or a quote in the name',
  async ({ site }) => {
    const user = 'CORP\\jane "J"';
    const { fix } = (await site.landfall('rollout', 'deploy/api', '--as', user, '-o', 'json')).json;
    await pasted(site, fix);
    const verb = /--verb=(\w+)/.exec(fix)[1];
    const asked = () => site.kubectl('auth', 'can-i', verb, 'deployments', '--as', user);
    expect(await until('the right', asked)).toBe('yes\n');
  },
);
