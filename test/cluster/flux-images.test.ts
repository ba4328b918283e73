import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect } from 'vitest';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { chartFiles, usualChart } from '../support/argocd/files.ts';
import { realTest, sandbox, test, until } from '../support/cluster.ts';
import { startAlerts } from '../support/flux/alerts.ts';
import {
  automation,
  conditionOf,
  fluxCli,
  followed,
  imageKinds,
  installImageCrds,
  marker,
  request,
  undeployedRepository,
} from '../support/flux/images.ts';
import { Flux, helmRelease, kustomization, yamlOf } from '../support/flux/index.ts';
import { rolloutPolicy } from '../support/following.ts';
import { rolloutFreeze } from '../support/freezes.ts';
import { deployment, imageRollout, pullSecret } from '../support/manifests.ts';

beforeAll(() => installImageCrds(sandbox));

const pushTags = (site, image: string, ...tags: string[]) =>
  Promise.all(tags.map((tag) => site.push(`${image}:${tag}`, tag)));

async function rolloutFor(site, workload: string, check) {
  const find = async () =>
    (await site.list('ImageRollout', 'landfall.dev/generated-by=flux')).find(
      ({ spec }) => spec.target.name === workload,
    );
  return site.statusOf((await until(`the rollout of ${workload}`, find)).metadata.name, check);
}

const runs =
  (tag: string) =>
  ({ phase, images }) =>
    phase === 'Verified' && images[0].lastVerified.tag === tag;

realTest('commits what pods can run, holds what they cannot, and verifies the pods', async ({ site }) => {
  const [api, web] = [site.image('api'), site.image('web')];
  await Promise.all([pushTags(site, api, '1.0.0'), pushTags(site, web, '1.0.0')]);
  const { namespace } = site;
  const overlay = `namespace: ${namespace}\nresources: [../base]\nimages:\n- name: ${api}\n  newTag: 1.0.0 ${marker(site, 'api:tag')}\n`;
  const release = yamlOf(helmRelease('web', namespace, { values: { image: { tag: '1.0.0' } } })).replace(
    '1.0.0',
    `$& ${marker(site, 'web:tag')}`,
  );
  const flux = await Flux.start(site);
  const { origin } = await flux.bootstrap({
    'clusters/prod/apps.yaml': yamlOf(kustomization('apps', namespace, './apps/prod')),
    'apps/base/kustomization.yaml': 'resources: [api.yaml, web.yaml]\n',
    'apps/base/api.yaml': yamlOf(deployment('api', api)),
    'apps/base/web.yaml': release,
    'apps/prod/kustomization.yaml': overlay,
    'apps/staging/kustomization.yaml': overlay,
    'apps/typo.yaml': `image: a ${marker(site, 'apy')}\n`,
    ...usualChart('charts/api', 'web', web, '0'),
  });
  const messageTemplate =
    '{{ range .Changed.Changes }}{{ .Setter | splitList ":" | rest | first }} {{ .NewValue }} {{ end }}';
  await site.create(
    ...followed('api', api),
    ...followed('web', web),
    automation({ commit: { messageTemplate } }, { update: { path: './apps' } }),
  );
  await site.controller({ compat: ['flux'] });
  const verified = (wanted) => conditionOf(site, 'automation', 'images', 'Verified', wanted);

  // The other cluster's marker has the same value, and must not pass for one that runs here.
  const unseen = await verified(
    /Pods run 2 of 3 .*\nThe marker at apps\/staging\/kustomization.yaml:5 leads to no pod/,
  );
  expect(unseen.status).toBe('Unknown');
  await conditionOf(
    site,
    'automation',
    'images',
    'Warning',
    /apps\/typo.yaml:1 names .* does not exist. Did you mean api/,
  );
  expect(origin.log()).toHaveLength(1);

  await Promise.all([pushTags(site, api, '1.1.0'), site.push(`${web}:1.1.0`, '1.1.0', { architecture: 's390x' })]);
  await Promise.all([fluxCli(site, 'reconcile', 'image', 'repository', 'api'), request(site, 'repository', 'web')]);
  await conditionOf(site, 'automation', 'images', 'Held', 'PlatformMissing');
  await until('the commit', () => origin.log()[0] === 'api 1.1.0');
  expect(origin.read('apps/prod/kustomization.yaml')).toBe(overlay.replace('1.0.0', '1.1.0'));
  expect(origin.read('apps/base/web.yaml')).toBe(release);
  expect(await rolloutFor(site, 'web', 'Blocked')).toMatchObject({ reason: 'PlatformMissing' });
  await rolloutFor(site, 'api', ({ reason }) => reason === 'NotSynced');
  expect(await site.imageOf('api')).toBe(`${api}:1.0.0`);
  const shown = await fluxCli(site, 'get', 'images', 'all');
  expect(shown).toMatch(/imagerepository\/api\s+20\S+\s+False\s+True\s+successful scan: found 2 tags/);
  expect(shown).toMatch(new RegExp(`imagepolicy/api\\s+${api}\\s+1.1.0\\s+True`));
  expect(shown).toMatch(/imageupdateautomation\/images\s+20\S+\s+False\s+True\s+updates are held: .*web:1.1.0/);

  await flux.reconcile('GitRepository', 'fleet');
  await rolloutFor(site, 'api', runs('1.1.0'));
  expect(await site.versions('api')).toEqual(['1.1.0']);

  // Another name for the content that runs is waited for, and its arrival is no other writer's doing.
  await site.push(`${api}:1.2.0`, '1.1.0');
  await request(site, 'repository', 'api');
  await rolloutFor(site, 'api', ({ reason, cause }) => reason === 'NotSynced' && cause.includes('1.2.0'));
  await until('the commit', () => origin.log()[0] === 'api 1.2.0');

  // A newer image that is refused meanwhile does not end the wait.
  await site.push(`${api}:1.3.0`, '1.3.0', { architecture: 's390x' });
  await request(site, 'repository', 'api');
  const waiting = await rolloutFor(site, 'api', ({ warnings }) => warnings?.[0].reason === 'PlatformMissing');
  expect(waiting).toMatchObject({ reason: 'NotSynced', cause: expect.stringContaining('1.2.0') });
  await flux.reconcile('GitRepository', 'fleet');
  expect((await rolloutFor(site, 'api', 'Blocked')).images[0].lastVerified.tag).toBe('1.2.0');

  // Narrower ranges lead back, once no freeze covers the workload.
  await site.create(rolloutFreeze('sale', { selector: { matchLabels: { app: 'api' } } }));
  origin.commit({ 'apps/staging/kustomization.yaml': null });
  for (const name of ['api', 'web'])
    await site.patch(imageKinds.policy, name, { spec: { policy: { semver: { range: '1.0.x' } } } });
  await conditionOf(site, 'automation', 'images', 'Held', 'Frozen');
  expect(origin.log()).toHaveLength(4);
  await site.kubectl('delete', 'rolloutfreeze', 'sale');
  await until('the way back', () => origin.log()[0] === 'api 1.0.0');
  await flux.reconcile('GitRepository', 'fleet');
  expect((await verified('Verified')).message).toBe(`Pods run 2 of 2 marked images, at main@sha1:${origin.tip()}.`);
  expect([await site.versions('api'), await site.versions('web')]).toEqual([['1.0.0'], ['1.0.0']]);
  expect(
    (await site.list('Event')).map(({ reason }) => reason).filter((reason) => /Overridden|WriteReverted/.test(reason)),
  ).toEqual([]);

  await site.patch(imageKinds.automation, 'images', { spec: { git: { push: { branch: 'review' } } } });
  await verified('Verified');
  await site.patch(imageKinds.policy, 'api', { spec: { policy: { semver: { range: '1.2.x' } } } });
  await verified('AwaitingMerge');
  await rolloutFor(
    site,
    'api',
    ({ phase, warnings }) => phase === 'Progressing' && warnings?.[0].reason === 'AwaitingMerge',
  );
  expect(origin.log('review')[0]).toBe('api 1.2.0');

  await site.create(imageRollout('api', `${api}:1.0.0`, { suspend: true, interval: '1h' }));
  await site.patch(imageKinds.automation, 'images', { spec: { git: { push: null } } });
  await conditionOf(site, 'automation', 'images', 'Held', 'TargetConflict');
  expect(origin.log()).toHaveLength(5);

  // The conflict stays while that rollout's own commit is on its way to the pods.
  origin.commit({ 'apps/prod/kustomization.yaml': overlay.replace('1.0.0', '1.1.0') });
  const theirs = origin.tip();
  await request(site, 'automation', 'images');
  expect((await verified(new RegExp(`sha1:${theirs}`))).reason).toBe('TargetConflict');
  expect(origin.tip()).toBe(theirs);

  await site.patch(imageKinds.automation, 'images', { spec: { suspend: true } });
  await rolloutFor(site, 'web', ({ phase, warnings }) => phase === 'Verified' && warnings?.[0].reason === 'Suspended');
});

test("with charts that it cannot render, tells Flux's Alerts what the values in the cluster show", async ({ site }) => {
  const [api, web] = [site.image('api'), site.image('web')];
  await Promise.all([pushTags(site, api, '1.0.0'), pushTags(site, web, '1.0.0', '1.1.0')]);
  const { namespace } = site;
  const release = (name: string, tag: string, spec = {}) =>
    yamlOf(helmRelease(name, namespace, { chart: chartAt(name), values: { image: { tag } }, ...spec })).replace(
      tag,
      `$& ${marker(site, `${name}:tag`)}`,
    );
  const chartAt = (name: string) => ({
    spec: { chart: `./charts/${name}`, sourceRef: { kind: 'GitRepository', name: 'fleet' } },
  });
  const images = { api: `${api}:{{ .Values.pinned | default .Values.image.tag }}`, worker: `${api}:1.0.0` };
  // A trace is no version.
  const needsVersion = '{{ $_ := semver .Values.image.tag }}';
  const [flux, alerts] = await Promise.all([Flux.start(site), startAlerts(site)]);
  const { origin } = await flux.bootstrap({
    'clusters/prod/api.yaml': release('api', '1.0.0'),
    'clusters/prod/web.yaml': release('web', '1.0.0'),
    ...chartFiles('charts/api', {}, images, { replicas: 0 }),
    ...usualChart('charts/web', 'web', web, '0', { replicas: 0 }),
    'charts/api/templates/version.yaml': needsVersion,
    'charts/web/templates/version.yaml': needsVersion,
  });
  await Promise.all(['api', 'web'].map((name) => flux.condition('HelmRelease', name)));
  origin.commit({ 'clusters/prod/web.yaml': release('web', '1.1.0', { suspend: true }) });
  await flux.reconcile('GitRepository', 'fleet');
  await until('the suspension', async () => (await flux.get('HelmRelease', 'web')).spec.suspend);
  const annotations = { 'event.toolkit.fluxcd.io/cluster': 'prod', other: 'no' };
  await site.create(...followed('api', api), ...followed('web', web), {
    ...automation({ commit: { messageTemplate: 'Set {{ range .Changed.Changes }}{{ .NewValue }}{{ end }}' } }),
    metadata: { name: 'images', annotations },
  });
  await site.controller({ compat: ['flux'], args: ['--flux-events-address', alerts.address] });
  await conditionOf(
    site,
    'automation',
    'images',
    'Verified',
    /A workload lacks the value at .*web.yaml.* is suspended/,
  );
  await rolloutFor(site, 'worker', 'NoPods');

  await Promise.all([pushTags(site, api, '1.1.0'), site.push(`${web}:1.2.0`, '1.2.0', { architecture: 's390x' })]);
  await Promise.all(['api', 'web'].map((name) => request(site, 'repository', name)));
  expect(await alerts.saying('1.2.0, of ImagePolicy web, is not committed')).toMatchObject({
    severity: 'error',
    reason: 'PlatformMissing',
  });
  const pushed = await alerts.saying('pushed commit');
  expect(pushed).toMatchObject({
    involvedObject: { kind: 'ImageUpdateAutomation', name: 'images', namespace },
    severity: 'info',
    message: `pushed commit '${origin.tip().slice(0, 7)}' to branch 'main'\nSet 1.1.0`,
  });
  expect(Object.values(pushed.metadata)).toEqual(['prod']);
  await rolloutFor(site, 'worker', ({ reason }) => reason === 'NotSynced');

  await flux.reconcile('GitRepository', 'fleet');
  await alerts.saying(`left app of Deployment ${namespace}/worker on`);
  const targets = (await site.list('ImageRollout')).map(({ spec }) => spec.target.name);
  expect([targets, await site.imageOf('api'), await site.imageOf('worker')]).toEqual([
    ['api'],
    `${api}:1.1.0`,
    `${api}:1.0.0`,
  ]);

  // A value that reaches no container is a fault, until the overlay that hides it is gone.
  const overlay = (patches) => yamlOf({ resources: ['api.yaml', 'web.yaml'], patches });
  const patch = JSON.stringify([{ op: 'add', path: '/spec/values/pinned', value: '1.1.0' }]);
  origin.commit({ 'clusters/prod/kustomization.yaml': overlay([{ patch, target: { name: 'api' } }]) });
  await pushTags(site, api, '1.2.0');
  await request(site, 'repository', 'api');
  await alerts.saying('Set 1.2.0');
  await flux.reconcile('GitRepository', 'fleet');
  expect(await rolloutFor(site, 'api', 'Blocked')).toMatchObject({ reason: 'NotPropagated' });
  await conditionOf(site, 'automation', 'images', 'Verified', /left app of Deployment \S+api on \S+:1.1.0/);
  origin.commit({ 'clusters/prod/kustomization.yaml': overlay([]) });
  await flux.reconcile('GitRepository', 'fleet');
  await rolloutFor(site, 'api', 'NoPods');

  // A person's group takes the releases that its labels select, and no other.
  const group = (operator: string) => ({
    kind: 'HelmRelease',
    selector: { matchExpressions: [{ key: 'kustomize.toolkit.fluxcd.io/name', operator, values: ['root'] }] },
  });
  const rollout = (name: string, image: string, operator: string) =>
    imageRollout(name, image, { target: group(operator), suspend: true });
  await site.create(rollout('mine', `${api}:1.1.0`, 'In'), rollout('others', `${web}:1.1.0`, 'NotIn'));
  await request(site, 'automation', 'images');
  const { message } = await conditionOf(site, 'automation', 'images', 'Held', /ImageRollout \S+mine writes/);
  expect(message).not.toContain('others');
});

test('a policy leaves a marked image alone from the start, and takes up a release once Flux has installed it', async ({
  site,
}) => {
  const [api, web] = [site.image('api'), site.image('web')];
  const [, [, next]] = await Promise.all([api, web].map((image) => pushTags(site, image, '1.0.0', '1.1.0', '1.0.1')));
  const { namespace } = site;
  const marked = yamlOf(deployment('api', `${api}:1.0.0`, { replicas: 0, metadata: { namespace } })).replace(
    ':1.0.0',
    `$& ${marker(site, 'api')}`,
  );
  const flux = await Flux.start(site);
  const { origin } = await flux.bootstrap({
    'clusters/prod/api.yaml': marked,
    ...usualChart('charts/api', 'web', web, '0', { replicas: 0 }),
  });
  const broken = { ...automation({}, { update: { path: './gone' } }), metadata: { name: 'broken' } };
  await flux.condition('Kustomization', 'root');
  // With a hotfix, the container does not have the marker's value.
  await site.kubectl('set', 'image', 'deployment/api', `app=${api}:1.0.1`);
  await site.create(broken, automation(), rolloutPolicy('all', { follow: 'minor' }));
  await site.controller({ compat: ['flux'], enable: ['follow', 'flux'] });
  const hold = ({ reason, cause }) => reason === 'TargetConflict' && cause.includes('clusters/prod/api.yaml');
  await until('its rollout', () => site.get('ImageRollout', 'api-deployment'));
  await site.statusOf('api-deployment', hold);
  await flux.reconcile('Kustomization', 'root');
  await site.create(...followed('api', api, { policy: { semver: { range: '1.0.0' } } }));
  await until('it to give way', async () => !(await site.get('ImageRollout', 'api-deployment')));
  expect(origin.log()).toHaveLength(1);

  origin.commit({
    'clusters/prod/web.yaml': yamlOf(helmRelease('web', namespace, { values: { image: { tag: '1.0.0' } } })),
  });
  await flux.reconcile('GitRepository', 'fleet');
  await until('the release to follow', () => origin.read('clusters/prod/web.yaml').includes(next.digest));
  expect(origin.read('clusters/prod/api.yaml')).toBe(marked);
});

test('a workload that follows does not move a marked one through an entry for their image', async ({ site }) => {
  const api = site.image('api');
  const [flux] = await Promise.all([Flux.start(site), pushTags(site, api, '1.0.0', '1.1.0')]);
  const { namespace } = site;
  const workload = (name: string, annotations = {}) =>
    yamlOf(deployment(name, `${api}:1.0.0`, { replicas: 0, metadata: { namespace, annotations } }));
  const { origin } = await flux.bootstrap({
    'clusters/prod/kustomization.yaml': yamlOf({ resources: ['api.yaml', 'worker.yaml'] }),
    'clusters/prod/api.yaml': workload('api').replace(':1.0.0', `$& ${marker(site, 'api')}`),
    'clusters/prod/worker.yaml': workload('worker', { 'landfall.dev/follow': 'minor' }),
  });
  await flux.condition('Kustomization', 'root');
  await site.create(automation());
  await site.controller({ compat: ['flux'], enable: ['follow', 'flux'] });
  await until('its rollout', () => site.get('ImageRollout', 'worker-deployment'));
  const { cause } = await site.statusOf('worker-deployment', ({ reason }) => reason === 'TargetConflict');
  expect([cause, origin.log().length]).toEqual([expect.stringContaining(`app of Deployment ${namespace}/api`), 1]);
});

test('without a render of the markers, following edits no marked value, and does edit its look-alike', async ({
  site,
}) => {
  const [api, web, worker] = ['api', 'web', 'worker'].map((name) => site.image(name));
  const [flux, , [, next]] = await Promise.all([
    Flux.start(site),
    ...[web, worker].map((image) => pushTags(site, image, '1.0.0', '1.1.0')),
  ]);
  const release = (name: string, comment = '') => {
    const chart = { spec: { chart: `./charts/${name}`, sourceRef: { kind: 'GitRepository', name: 'fleet' } } };
    const object = helmRelease(name, site.namespace, { chart, values: { image: { tag: '1.0.0' } } });
    return yamlOf(object).replace('tag: 1.0.0', `$& ${comment}`.trim());
  };
  const marked = [release('api', marker(site, 'api:tag')), release('web', marker(site, 'api:tag'))].join('---\n');
  const { origin } = await flux.bootstrap({
    'clusters/prod/all.yaml': `${marked}---\n${release('worker')}`,
    ...usualChart('charts/api', 'api', api, '0', { replicas: 0 }),
    ...usualChart('charts/web', 'web', web, '0', { replicas: 0 }),
    ...usualChart('charts/worker', 'worker', worker, '0', { replicas: 0 }),
    'charts/web/templates/version.yaml': '{{ $_ := semver (splitList "@" .Values.image.tag | first) }}',
  });
  await Promise.all(['api', 'web', 'worker'].map((name) => flux.condition('HelmRelease', name)));
  await site.create(
    ...followed('api', api),
    automation(),
    rolloutPolicy('all', { follow: 'minor', images: [web, worker] }),
  );
  await site.controller({ compat: ['flux'], enable: ['follow', 'flux'] });
  await until('the worker to follow', () => origin.read('clusters/prod/all.yaml').includes(next.digest));
  const isHeld = ({ status }) => status?.cause?.includes('can set the value that would be written');
  await until('the hold', async () => (await site.list('ImageRollout')).some(isHeld));
  expect(origin.read('clusters/prod/all.yaml')).toContain(marked);
});

function lockedSshKey(folder: string) {
  const path = join(folder, 'signing');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-a', '1', '-N', 'open sesame', '-f', path], {
    env: { PATH: pathWithTools() },
  });
  writeFileSync(`${path}.signers`, `bot@example.com ${readFileSync(`${path}.pub`, 'utf8')}`);
  return { stringData: { identity: readFileSync(path, 'utf8'), password: 'open sesame' }, signers: `${path}.signers` };
}

test("stands by for Flux's controllers and for the pause, and then pushes as the automation says", async ({ site }) => {
  const api = site.image('api', 'basic');
  const [, { digest }] = await pushTags(site, api, '1.0.0', '1.1.0');
  const file = `image: ${api}:1.0.0 ${marker(site, 'api')}\n`;
  const { origin, served } = await undeployedRepository(site, { 'api.yaml': file });
  origin.git('config', 'receive.advertisePushOptions', 'true');
  origin.hook('post-receive', 'echo "$GIT_PUSH_OPTION_0" >> options');
  const { stringData, signers } = lockedSshKey(site.folder);
  const lease = {
    ...{ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' },
    metadata: { name: 'image-automation-controller-leader-election' },
    spec: {
      holderIdentity: 'flux',
      leaseDurationSeconds: 3600,
      renewTime: new Date().toISOString().replace('Z', '000Z'),
    },
  };
  const objects = [
    ...followed('api', api, { digestReflectionPolicy: 'IfNotPresent' }, { secretRef: { name: 'login' } }),
    automation({
      commit: { signingKey: { type: 'ssh', secretRef: { name: 'signing' } } },
      push: { branch: 'auto', refspec: 'refs/heads/auto:refs/heads/copy', options: { 'merge_request.target': 'main' } },
    }),
  ].map((object) => ({ ...object, metadata: { ...object.metadata, finalizers: ['finalizers.fluxcd.io'] } }));
  const signing = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'signing' }, stringData };
  await site.create(lease, signing, pullSecret('login', sandbox.registries.basic), ...objects);
  const controller = await site.controller({ compat: ['flux'] });
  const events = async (reason: string) => (await site.list('Event')).filter((event) => event.reason === reason);
  const read = () =>
    Promise.all(objects.map(({ apiVersion, kind, metadata }) => site.get(`${apiVersion}/${kind}`, metadata.name)));
  const holdLease = (holderIdentity: string) => site.patch('Lease', lease.metadata.name, { spec: { holderIdentity } });
  const requestAll = async () => {
    for (const kind of ['repository', 'policy'] as const) await request(site, kind, 'api');
    await conditionOf(site, 'policy', 'api', 'Ready', 'Succeeded');
    await request(site, 'automation', 'images');
  };

  await controller.says('flux compatibility stands by');
  await until('an Event on each object', async () => (await events('FluxInstalled')).length === 3);
  expect((await read()).map(({ status }) => status?.conditions)).toEqual([undefined, undefined, undefined]);

  // Flux comes back while the branch is read.
  await holdLease('');
  served.intercept = async () => {
    served.intercept = undefined;
    await holdLease('flux');
  };
  await requestAll();
  await until(
    'the run to stop',
    () => controller.output.stderr.concat(controller.output.stdout).split('compatibility stands by').length > 2,
  );
  expect(served.pushes()).toBe(0);

  await site.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'landfall-pause' } });
  await holdLease('');
  await requestAll();
  await conditionOf(site, 'automation', 'images', 'Held', 'Paused');
  expect((await read()).flatMap(({ metadata }) => metadata.finalizers ?? [])).toEqual([]);
  expect(served.pushes()).toBe(0);

  // The second push is turned down once, and is made up for.
  origin.hook('update', 'test "$1" != refs/heads/copy || test -e tried || { touch tried; exit 1; }');
  await site.kubectl('delete', 'configmap', 'landfall-pause');
  await conditionOf(site, 'automation', 'images', 'Ready', /^repository up-to-date$/);
  expect(origin.read('api.yaml', 'auto')).toBe(file.replace('1.0.0', `1.1.0@${digest}`));
  expect([origin.tip('copy'), origin.log('auto').length, origin.log().length]).toEqual([origin.tip('auto'), 2, 1]);
  expect(
    origin.git('-c', `gpg.ssh.allowedSignersFile=${signers}`, 'log', '-1', '--format=%G? %an <%ae> %s', 'auto'),
  ).toBe('G Bot <bot@example.com> Update from image update automation\n');
  expect(readFileSync(join(origin.path, 'options'), 'utf8')).toBe('merge_request.target=main\n'.repeat(2));
  const { status, metadata } = await site.get(imageKinds.automation, 'images');
  expect(status).toMatchObject({
    lastPushCommit: origin.tip('auto'),
    observedSourceRevision: `main@sha1:${origin.tip()}`,
    lastHandledReconcileAt: metadata.annotations['reconcile.fluxcd.io/requestedAt'],
  });
  await conditionOf(site, 'automation', 'images', 'Verified', 'NoPodsFound');
});
