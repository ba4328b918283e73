import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { realTest, test, until } from '../support/cluster.ts';
import { follow, rolloutPolicy, settledRollouts, warningOn } from '../support/following.ts';
import { container, deployment, imageRollout, workload } from '../support/manifests.ts';
import { memoryRegistry } from '../support/memory-registry.ts';
import { paste } from '../support/paste.ts';

const kinds = ['Deployment', 'StatefulSet', 'DaemonSet', 'CronJob'];
const allWorkloads = async (site) => (await Promise.all(kinds.map((kind) => site.list(kind)))).flat();
const generations = async (site) =>
  (await allWorkloads(site)).map(({ metadata }) => [metadata.uid, metadata.generation]);
const podIds = async (site) => (await site.list('Pod')).map(({ metadata }) => metadata.uid).sort();
const imagesOf = ({ spec }) => (spec.jobTemplate?.spec ?? spec).template.spec.containers.map(({ image }) => image);

realTest('twenty workloads follow one policy. Opting in and out changes none of them', async ({ site }) => {
  const [api, web, proxy] = ['shop/api', 'shop/web', 'vendor/proxy'].map((name) => site.image(name));
  await Promise.all([api, web, proxy].map((repository) => site.push(`${repository}:1.0.0`, 'one')));
  const ofTeam = (kind, name, repository, options = {}) =>
    workload(kind, name, `${repository}:1.0.0`, { metadata: { labels: { app: name, team: 'shop' } }, ...options });
  const containers = [container('app', `${api}:1.0.0`), container('proxy', `${proxy}:1.0.0`)];
  const [node] = await site.list('Node');
  const some = (count, make) => Array.from({ length: count }, (_, index) => make(index, index % 2 ? api : web));
  await site.create(
    ofTeam('Deployment', 'api', api, { pod: { containers } }),
    ofTeam('StatefulSet', 'store', web),
    ofTeam('DaemonSet', 'cache', api, { pod: { nodeSelector: { 'kubernetes.io/hostname': node.metadata.name } } }),
    ...some(6, (index, repository) => ofTeam('CronJob', `report-${index}`, repository)),
    ...some(7, (index, repository) => ofTeam('Deployment', `worker-${index}`, repository, { replicas: 0 })),
    ...some(4, (index, repository) => ofTeam('StatefulSet', `shard-${index}`, repository, { replicas: 0 })),
    deployment('other-team', `${api}:1.0.0`, { replicas: 0 }),
  );
  await Promise.all([
    ...['api', 'store', 'cache'].map((name) => site.ready(name)),
    site.controller({ enable: ['follow'] }),
  ]);
  const before = [await generations(site), await podIds(site)];

  const policy = `apiVersion: landfall.dev/v1alpha1
kind: RolloutPolicy
metadata: { name: services }
spec:
  selector: { matchLabels: { team: shop } }
  images: ["${site.image('shop/*')}"]
  follow: minor
  template: { interval: 2s, verify: { onFailure: RollBack } }`;
  await site.apply(policy);
  await settledRollouts(site, 20);
  expect([await generations(site), await podIds(site)]).toEqual(before);
  await site.statusOf(
    'services',
    ({ followed, conditions }) => followed === 20 && conditions.every(({ status }) => status === 'True'),
    'RolloutPolicy',
  );

  await Promise.all([site.push(`${api}:2.0.0`, 'major'), site.push(`${proxy}:1.1.0`, 'proxy')]);
  const pushed = await Promise.all([api, web].map((repository) => site.push(`${repository}:1.1.0`, 'two')));
  const isMoved = (object) => pushed.some(({ pinned }) => pinned === imagesOf(object)[0]);
  await until('twenty writes', async () => (await allWorkloads(site)).filter(isMoved).length === 20);
  await settledRollouts(site, 20);
  const running = await Promise.all([
    site.versions('api'),
    site.versions('store'),
    site.versions('cache'),
    site.versions('api', 'proxy'),
  ]);
  expect([running.flat(), await site.imageOf('other-team')]).toEqual([['two', 'two', 'two', 'one'], `${api}:1.0.0`]);

  const after = await generations(site);
  await site.kubectl('delete', 'rolloutpolicy', 'services');
  await settledRollouts(site, 0);
  expect(await generations(site)).toEqual(after);
});

realTest('an annotation beats a policy and the defaults, and a mistake in it moves nothing', async ({ site }) => {
  const api = site.image('api');
  await site.push(`${api}:1.0.0`, 'one');
  const config = join(site.folder, 'config.yaml');
  writeFileSync(config, 'defaults: { interval: 1s, verify: { timeout: 7m, onFailure: Hold } }');
  const annotated = (value) => ({ replicas: 0, metadata: { annotations: { [follow]: value } } });
  await site.create(
    rolloutPolicy('all', { follow: 'major', template: { verify: { onFailure: 'RollBack' } } }),
    deployment('typo', `${api}:1.0.0`, annotated('pacth')),
    deployment('left', `${api}:1.0.0`, annotated('never')),
    deployment('written', `${api}:1.0.0`, annotated('major')),
    imageRollout('written', `${api}:1.0.0`, { images: [{ name: 'app', image: `${api}:1.0.0`, pin: false }] }),
  );
  const [patch] = await Promise.all(['1.0.1', '2.0.0'].map((tag) => site.push(`${api}:${tag}`, tag)));
  await site.controller({ enable: ['follow'], args: ['--config', config] });

  expect(await warningOn(site, 'typo', 'InvalidSetting')).toContain('"pacth"');
  expect(await warningOn(site, 'written', 'SettingIgnored')).toContain(`ImageRollout ${site.namespace}/written moves`);
  await site.statusOf('typo-deployment', ({ phase, reason }) => phase === 'Blocked' && reason === 'InvalidSetting');
  const check = await site.landfall('check', '--fail-on', 'invalid-setting', '-o', 'json');
  expect([check.code, check.json.settings]).toMatchObject([1, [{ name: 'typo', reason: 'InvalidSetting' }]]);
  expect(await site.imageOf('typo')).toBe(`${api}:1.0.0`);

  await paste(site, check.json.settings[0].fix, 'kubectl');
  await until('the patch release', async () => (await site.imageOf('typo')) === patch.pinned);
  const { stdout } = await site.landfall('status', 'deploy/typo');
  expect(stdout).toMatch(/follow api +patch +from annotation landfall.dev\/follow\n/);
  expect(stdout).toMatch(/verify.onFailure +RollBack +from RolloutPolicy all\n/);
  expect(stdout).toMatch(/verify.timeout +7m +from the administrator's defaults\n/);
  expect([await site.imageOf('left'), await site.imageOf('written')]).toEqual([`${api}:1.0.0`, `${api}:1.0.0`]);

  // An edit of the generated rollout is put back, and the deletion of the written one hands its object over.
  await site.patch('ImageRollout', 'typo-deployment', { spec: { interval: '1h' } });
  await site.kubectl('delete', 'imagerollout', 'written');
  await until('the major release', async () => (await site.imageOf('written')).includes(':2.0.0@'));
  expect((await site.get('ImageRollout', 'typo-deployment')).spec.interval).toBe('1s');
});

realTest('init prints policies and what they would move, and that is what they then move', async ({ site }) => {
  const [api, web, tool] = ['shop/api', 'shop/web', 'tools/tool'].map((name) => site.image(name));
  const images = { api: `${api}:1.0.0`, web: `${web}:1.0.0`, tool: `${tool}:main` };
  const [next] = await Promise.all([`${api}:1.2.0`, ...Object.values(images)].map((image) => site.push(image, image)));
  await site.create(...Object.entries(images).map(([name, image]) => deployment(name, image, { replicas: 0 })));
  const before = await generations(site);

  const { code, stdout, stderr } = await site.landfall('init');
  const policies = parseAllDocuments(stdout).map((document) => document.toJS().spec);
  expect([code, policies]).toMatchObject([
    0,
    [
      { images: [site.image('shop/*')], follow: 'minor' },
      { images: [tool], follow: 'digest' },
    ],
  ]);
  expect(stderr).toMatch(/deployment\/api +api +1.0.0 +1.2.0@sha256:\w+ +WouldUpdate/);
  expect(stderr).toContain('3 images in 3 objects: 1 WouldUpdate, 2 UpToDate. Nothing was written.');
  expect(await generations(site)).toEqual(before);

  await Promise.all([site.apply(stdout), site.controller({ enable: ['follow'] })]);
  await settledRollouts(site, 3);
  expect(await Promise.all(Object.keys(images).map((name) => site.imageOf(name)))).toEqual([
    next.pinned,
    images.web,
    images.tool,
  ]);
});

test('init leaves out a repository that a policy covers in other objects, and says so', async ({ site }) => {
  using registry = await memoryRegistry();
  registry.push('1.0.0');
  const workload = (name: string) =>
    deployment(name, `${registry.name}:1.0.0`, { replicas: 0, metadata: { labels: { team: name } } });
  const policy = rolloutPolicy('shop', { selector: { matchLabels: { team: 'shop' } }, follow: 'patch' });
  await site.create(workload('shop'), workload('search'), policy);
  const [all, chosen] = await Promise.all([site.landfall('init'), site.landfall('init', '-l', 'team=search')]);
  expect([all.stdout, all.stderr]).toEqual(['', expect.stringContaining(`in other objects: ${registry.name}.`)]);
  expect(parseAllDocuments(chosen.stdout)[0].toJS().spec.selector).toEqual({ matchLabels: { team: 'search' } });
});

test('a workload that is deleted takes its rollout along, and raises no alarm', async ({ site }) => {
  using registry = await memoryRegistry();
  registry.push('1.0.0');
  const image = `${registry.name}:1.0.0`;
  const metadata = { annotations: { 'landfall.dev/follow': 'minor' } };
  // Several, as the garbage collector is now and then quicker than the controller.
  const followed = [1, 2, 3, 4, 5, 6].map((number) => deployment(`api-${number}`, image, { replicas: 0, metadata }));
  await site.create(...followed, deployment('written', image, { replicas: 0 }));
  await Promise.all([site.create(imageRollout('written', image)), site.controller({ enable: ['follow'] })]);
  await settledRollouts(site, 7);
  await site.kubectl('delete', 'deployment', '--all');
  await warningOn(site, 'written', 'TargetNotFound');
  await until('the generated rollouts to go', async () => (await site.list('ImageRollout')).length === 1);
  const warnings = (await site.list('Event')).filter(({ type }) => type === 'Warning');
  expect(warnings.map(({ involvedObject }) => involvedObject.name)).toEqual(['written']);
});
