// What was written and what is wanted next live side by side, and neither may hide or cancel the other.
import { existsSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { deleteManifest } from '../../sandbox/images/push.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { Origin } from '../support/git.ts';
import { deployment, imageRollout, serving } from '../support/manifests.ts';
import { paste } from '../support/paste.ts';
import { isDownload, standing } from '../support/pulling.ts';
import { because, condition, failed, reached, verified } from '../support/rollouts.ts';
import { registryProxy } from '../support/servers.ts';

const inPod = async (site, app, command) => {
  const [pod] = await site.pods(app);
  return site.kubectl('exec', pod.metadata.name, '--', 'sh', '-c', command);
};

realTest('an image that is verified while a newer one is held is told apart from it', async ({ site }) => {
  await verified(site, { api: { gates: { approval: 'Manual' }, verify: { soak: '8s' } } });
  const second = await site.push(site.image('api:dev'), 'two');
  await site.landfall('approve', 'api', second.digest);
  await site.statusOf('api', ({ attempt }) => attempt.writtenAt);
  const third = await site.push(site.image('api:dev'), 'three');

  const waiting = await site.statusOf('api', reached('Waiting', third.digest));
  expect(await site.versions('api')).toEqual(['two']);
  expect(waiting).toMatchObject({ reason: 'AwaitingApproval', images: [{ lastVerified: { digest: second.digest } }] });
  expect(waiting.history[0]).toMatchObject({ phase: 'Verified', changes: [{ digest: second.digest }] });
  expect(condition(waiting, 'Running').message).toContain(second.digest.slice(0, 19));
  const told = async (reason, { digest }) =>
    (await site.list('Event')).some((event) => event.reason === reason && event.message.includes(digest.slice(0, 19)));
  await until('both Events', async () => (await told('Verified', second)) && told('AwaitingApproval', third));
  expect(await told('Verified', third)).toBe(false);
});

realTest('a rollback that admission refuses is Failed, and says why', async ({ site }) => {
  const good = await verified(site, { api: { verify: { onFailure: 'RollBack' } } });
  const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: site.namespace }];
  const rule = { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['deployments'] };
  const image = (of) => `${of}.spec.template.spec.containers[0].image`;
  const expression = `${image('object')} == ${image('oldObject')} || ${image('object')} != '${good.api.pinned}'`;
  await site.create(
    {
      ...{ apiVersion, kind: 'ValidatingAdmissionPolicy', metadata },
      spec: {
        matchConstraints: {
          resourceRules: [rule],
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': site.namespace } },
        },
        validations: [{ expression, message: 'That image has a known vulnerability.' }],
      },
    },
    {
      ...{ apiVersion, kind: 'ValidatingAdmissionPolicyBinding', metadata },
      spec: { policyName: site.namespace, validationActions: ['Deny'] },
    },
  );
  const bad = await site.push(site.image('api:dev'), 'bad', { script: 'exit 1' });
  const status = await site.statusOf('api', ({ phase }) => phase === 'Failed' || phase === 'Blocked');
  expect([status.phase, status.reason, await site.imageOf('api')]).toEqual(['Failed', 'CrashLooping', bad.pinned]);
  expect(status.cause).toMatch(/It was not rolled back: .*known vulnerability/);
});

realTest('a rollback that was held is not made once the pods have recovered', async ({ site }) => {
  const image = site.image('api:dev');
  const good = await site.push(image, 'good');
  const env = [{ name: 'SETTING', valueFrom: { configMapKeyRef: { name: 'settings', key: 'value', optional: true } } }];
  await site.run(deployment('api', good.pinned, { main: { env } }));
  await site.create(imageRollout('api', image, { verify: { onFailure: 'RollBack' } }));
  await site.controller();
  await site.statusOf('api', 'Verified');

  const next = await site.push(image, 'next', { script: `test -n "$SETTING" || exit 1; ${serving()}` });
  await site.statusOf('api', ({ attempt }) => attempt.writtenAt);
  await site.patch('ImageRollout', 'api', { metadata: { annotations: { 'landfall.dev/suspend': 'true' } } });
  const { fix } = await site.statusOf('api', failed('It is not rolled back yet'));
  await site.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' }, data: { value: 'set' } });
  await site.kubectl('delete', 'pods', '-l', 'app=api', '--wait=false');
  await site.kubectl('rollout', 'status', 'deploy/api');
  await site.ready('api');
  await paste(site, fix);
  const { images } = await site.statusOf('api', ({ phase }) => phase === 'Verified' || phase === 'RolledBack');
  expect([await site.imageOf('api'), images[0].rejected]).toEqual([next.pinned, undefined]);
});

realTest('a new replica during a soak that is longer than the timeout fails nothing', async ({ site }) => {
  await verified(site, { api: {} });
  const next = await site.push(site.image('api:next'), 'next');
  const images = [{ name: 'app', image: next.pinned }];
  const setVerify = (verify) => site.patch('ImageRollout', 'api', { spec: { images, verify } });
  await setVerify({ soak: '1h' });
  const { attempt } = await site.statusOf('api', because('Soaking'));
  // The timeout is short only while no pod has to start within it, so that a slow node cannot fail the test.
  await setVerify({ timeout: '15s' });
  await until('the timeout to pass', () => Date.now() > Date.parse(attempt.steadySince) + 16_000);
  await site.statusOf('api', because('Soaking'));
  await site.patch('Deployment', 'api', { spec: { replicas: 2 } });
  const scaled = await site.statusOf('api', (status) => status.attempt.steadySince !== attempt.steadySince);
  expect(scaled.phase, scaled.cause).toBe('Progressing');
  await setVerify({ timeout: '10m', soak: '1s' });
  await site.statusOf('api', 'Verified');
  expect(await site.versions('api')).toEqual(['next', 'next']);
});

realTest('an image that is deleted during its pre-pull gives up its slot and its pods', async ({ site }) => {
  const registry = await registryProxy(site);
  const [old, image] = [await site.push(site.image('db:1'), 'one'), registry.image('db:2')];
  const [{ digest }, other] = [await site.push(image, site.namespace), await site.push(site.image('api:2'), 'two')];
  await site.run(deployment('db', old.pinned, { strategy: { type: 'Recreate' }, pod: { nodeSelector: standing } }));
  registry.fault = isDownload;
  await site.create(imageRollout('db', { image, at: { containers: ['app'] } }));
  await site.controller({ args: ['--max-concurrent-rollouts', '1'] });
  await site.statusOf('db', because('PrePulling'));
  await site.create(deployment('api', site.image('api:1'), { replicas: 0 }), imageRollout('api', site.image('api:2')));
  await site.statusOf('api', because('Queued'));

  await deleteManifest(site.image('db'), digest);
  await until('the other write', async () => (await site.imageOf('api')) === other.pinned);
  expect([(await site.statusOf('db', 'Blocked')).reason, await site.imageOf('db')]).toEqual([
    'TagNotFound',
    old.pinned,
  ]);
  await until('the pods that pulled to go', async () => (await site.list('Pod')).length === 1);
});

test('a rollout that is suspended while its commit waits behind another push commits nothing', async ({ site }) => {
  const names = ['api', 'web'];
  const first = await Promise.all(names.map((name) => site.push(site.image(`${name}:dev`), 'one')));
  const objects = names.map((name, position) => deployment(name, first[position].pinned, { replicas: 0 }));
  using origin = new Origin(Object.fromEntries(objects.map((one) => [`${one.metadata.name}.yaml`, stringify(one)])));
  const git = { repository: (await origin.serve()).url };
  await site.create(...objects, ...names.map((name) => imageRollout(name, site.image(`${name}:dev`), { git })));
  await site.controller({ env: { TMPDIR: site.folder } });
  for (const name of names) await site.statusOf(name, 'NoPods');

  const [held, freed] = ['held', 'freed'].map((name) => `${origin.folder}/${name}`);
  origin.hook('pre-receive', `mkdir ${held} || exit 0; while [ -d ${held} ] && [ ! -e ${freed} ]; do sleep 0.1; done`);
  await site.push(site.image('api:dev'), 'two');
  await until('the first push', () => existsSync(held));
  const next = await site.push(site.image('web:dev'), 'two');
  await site.statusOf('web', ({ attempt }) => attempt.writing);
  await site.landfall('suspend', 'web');
  writeFileSync(freed, '');
  const { fix } = await site.statusOf('web', because('Suspended'));
  expect([origin.log().length, origin.read('web.yaml')]).toEqual([2, stringify(objects[1])]);

  await paste(site, fix);
  await until('the commit', () => origin.read('web.yaml').includes(next.digest));
});

test('of many commits that wait, those of a suspended, a changed and a deleted rollout are left out', async ({
  site,
}) => {
  // Enough for their rollouts to be read again by one list.
  const names = Array.from({ length: 12 }, (_, index) => `app-${index}`);
  const [first, shared] = await Promise.all(
    ['first', 'shared'].map((name) => site.push(site.image(`${name}:dev`), 'one')),
  );
  const objects = [deployment('first', first.pinned, { replicas: 0 })];
  objects.push(...names.map((name) => deployment(name, shared.pinned, { replicas: 0 })));
  using origin = new Origin(
    Object.fromEntries(objects.map((one) => [`${one.metadata.name}/app.yaml`, stringify(one)])),
  );
  const repository = (await origin.serve()).url;
  const rollout = (name, image) => imageRollout(name, site.image(image), { git: { repository, path: name } });
  await site.create(...objects, rollout('first', 'first:dev'), ...names.map((name) => rollout(name, 'shared:dev')));
  await site.controller({ env: { TMPDIR: site.folder } });
  for (const name of ['first', ...names]) await site.statusOf(name, 'NoPods');

  const [held, freed] = ['held', 'freed'].map((name) => `${origin.folder}/${name}`);
  origin.hook('pre-receive', `mkdir ${held} || exit 0; while [ -d ${held} ] && [ ! -e ${freed} ]; do sleep 0.1; done`);
  await site.push(site.image('first:dev'), 'two');
  await until('the first push', () => existsSync(held));
  const next = await site.push(site.image('shared:dev'), 'two');
  for (const name of names) await site.statusOf(name, ({ attempt }) => attempt.writing);
  const [suspended, changed, deleted, ...others] = names;
  await site.landfall('suspend', suspended);
  await site.kubectl('patch', 'imagerollout', changed, '--type=merge', '-p', '{"spec":{"dryRun":true}}');
  await site.kubectl('delete', 'imagerollout', deleted);
  writeFileSync(freed, '');

  const written = () => names.filter((name) => origin.read(`${name}/app.yaml`).includes(next.digest));
  await until('the second push', () => written().length > 0);
  await site.statusOf(suspended, because('Suspended'));
  expect(written()).toEqual(others);
});

realTest('a fault that comes after Verified, or ends a command, has a fix that restores health', async ({ site }) => {
  const good = await verified(site, { api: {} });
  const script = serving('while [ ! -e /tmp/stop ]; do sleep 0.2; done; exit 1');
  const next = await site.push(site.image('api:dev'), 'next', { script });
  const [one] = await Promise.all([
    site.push(site.image('web:1'), 'good'),
    site.push(site.image('web:2'), 'bad', { script: 'exit 1' }),
  ]);
  await site.run(deployment('web', one.pinned));
  const command = site.landfall('rollout', 'deploy/web', site.image('web:2'), '-o', 'json');

  await site.statusOf('api', reached('Verified', next.digest));
  const crash = () => inPod(site, 'api', 'mkdir -p /tmp; touch /tmp/stop').catch(() => undefined);
  const { fix } = await until('a warning', async () => {
    await crash();
    return (await site.get('ImageRollout', 'api')).status.warnings?.find(({ reason }) => reason === 'CrashLooping');
  });
  await paste(site, fix);
  await site.statusOf('api', reached('RolledBack', good.api.digest));
  expect(await site.versions('api')).toEqual(['good']);

  const { json } = await command;
  expect([json.phase, (await paste(site, json.fix)).code]).toEqual(['Failed', 0]);
  expect(await site.versions('web')).toEqual(['good']);
});
