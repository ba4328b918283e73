import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { exec } from '../../sandbox/exec.ts';
import { toolPath } from '../../sandbox/tools/install.ts';
import { chartFiles } from '../support/argocd/files.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { helmFleet } from '../support/flux/fleet.ts';
import { Flux, kustomization } from '../support/flux/index.ts';
import { renderChart } from '../support/helm.ts';
import { everySecond, generatedStatus, hasImage, startCompat, warningOn } from '../support/keel.ts';
import { container, deployment } from '../support/manifests.ts';
import { memoryRegistry } from '../support/memory-registry.ts';

const image = '{{ .Values.image.repository }}:{{ .Values.image.tag }}';
const images = [{ repository: 'image.repository', tag: 'image.tag' }];

function chartIn(folder: string, repository: string) {
  const containers = [container('app', image), container('proxy', `${repository}:0.9.0`)];
  const files = {
    'Chart.yaml': { apiVersion: 'v2', name: 'shop', version: '1.0.0' },
    'values.yaml': { image: { repository, tag: '1.0.0' }, keel: { policy: 'minor', ...everySecond, images } },
    'templates/api.yaml': deployment('api', image, { replicas: 0, pod: { containers } }),
    'templates/worker.yaml': deployment('worker', image, { replicas: 0 }),
  };
  mkdirSync(join(folder, 'templates'), { recursive: true });
  for (const [file, content] of Object.entries(files))
    writeFileSync(join(folder, file), stringify(content, { lineWidth: 0 }));
  return folder;
}

test.for(['true', 'false'])(
  "a release's values follow its image, with --server-side=%s",
  async (serverSide, { site }) => {
    using registry = await memoryRegistry();
    const { name } = registry;
    for (const tag of ['0.9.0', '1.0.0', '1.1.0', '2.0.0']) registry.push(tag);
    const env = { HOME: site.folder, KUBECONFIG: site.sandbox.kubeconfig };
    const helm = (...args: string[]) => exec(toolPath('helm'), ['-n', site.namespace, ...args], { env });
    const chart = chartIn(join(site.folder, 'chart'), name);
    const tags = async () =>
      (await site.list('Deployment')).flatMap(({ spec }) =>
        spec.template.spec.containers.map(({ image }) => image.slice(name.length + 1)),
      );
    await helm('install', 'shop', chart, `--server-side=${serverSide}`, '--set', 'note=kept');
    await startCompat(site, { helm: true });
    await Promise.all(['api', 'worker'].map((one) => hasImage(site, one, `${name}:1.1.0`)));
    await until('the new revision', async () => (await site.list('Secret', 'status=superseded')).length === 1);
    expect(JSON.parse(await helm('get', 'values', 'shop', '-o', 'json'))).toEqual({
      image: { tag: '1.1.0' },
      note: 'kept',
    });
    // The upgrade below shows that a warning of a conflict, or of an undone write, would be false.
    const { warnings, attempt } = await generatedStatus(site, 'api-keel', 'NoPods');
    expect([warnings, attempt.warnings]).toEqual([undefined, undefined]);
    expect((await site.list('Event')).filter(({ reason }) => reason === 'WriteWouldBeReverted')).toEqual([]);

    await helm('upgrade', 'shop', chart, '--reuse-values', '--set', 'note=changed');
    expect(await tags()).toEqual(['1.1.0', '0.9.0', '1.1.0']);
    const history = JSON.parse(await helm('history', 'shop', '-o', 'json'));
    expect(history.map(({ description }) => description)).toEqual([
      'Install complete',
      `Landfall set ${name}:1.1.0`,
      'Upgrade complete',
    ]);

    await helm('rollback', 'shop', '1');
    await generatedStatus(site, 'api-keel', ({ reason }) => reason === 'WriteReverted');
    expect(await tags()).toEqual(['1.0.0', '0.9.0', '1.0.0']);
    const { stderr } = await site.landfall('import', '--from', 'keel');
    expect(stderr).toMatch(/ImageRollout api-keel.*1\.1\.0 was taken back[\s\S]*Helm release shop: keel/);
    await helm('upgrade', 'shop', chart, '--reuse-values', '--set', 'image.tag=2.0.0');
    registry.push('2.1.0');
    await hasImage(site, 'api', `${name}:2.1.0`);
  },
);

test("a keel: block passes Helm's own claim to an image, and no other manager's", async ({ site }) => {
  using registry = await memoryRegistry();
  const { name } = registry;
  for (const tag of ['0.9.0', '1.0.0', '1.1.0']) registry.push(tag);
  const env = { HOME: site.folder, KUBECONFIG: site.sandbox.kubeconfig };
  const chart = chartIn(join(site.folder, 'chart'), name);
  await exec(toolPath('helm'), ['-n', site.namespace, 'install', 'shop', chart], { env });
  const file = join(site.folder, 'worker.yaml');
  writeFileSync(file, stringify(deployment('worker', `${name}:1.0.0`, { replicas: 0 })));
  await site.kubectl('apply', '--server-side', '--field-manager=Terraform', '-f', file);
  await startCompat(site, { helm: true });
  await hasImage(site, 'api', `${name}:1.1.0`);
  const { cause, fix } = await generatedStatus(site, 'worker-keel', 'Blocked');
  expect([cause, await site.imageOf('worker')]).toEqual([expect.stringContaining('"Terraform" owns'), `${name}:1.0.0`]);

  // One workload is always written before another. Only a difference that lasts is worth a warning.
  expect((await generatedStatus(site, 'api-keel', 'NoPods')).warnings).toBeUndefined();
  await warningOn(site, 'api', `differ: Deployment api has ${name}:1.1.0 and Deployment worker has ${name}:1.0.0.`);

  await site.kubectl(...fix.split(`kubectl -n ${site.namespace} `)[1].split(' '));
  await hasImage(site, 'worker', `${name}:1.1.0`);
  await generatedStatus(site, 'api-keel', ({ warnings }) => warnings === undefined);
});

// The stand-in keeps too little of a release.
realTest.skipIf(!process.env.LANDFALL_FLUX)("a release of Flux's gets its image through Git", async ({ site }) => {
  const repository = site.image('api');
  const [flux] = await Promise.all([Flux.start(site), site.push(`${repository}:1`, 'one')]);
  const values = { image: { repository, tag: '0' }, keel: { policy: 'major', ...everySecond, images } };
  const files = { ...helmFleet(site, repository), ...chartFiles('charts/api', values, { api: image }) };
  const { origin } = await flux.repository(files, 'fleet', { timeout: '60s' });
  await site.create(kustomization('root', site.namespace, './clusters/prod'));
  await flux.condition('HelmRelease', 'api');
  await startCompat(site, { helm: true, enable: ['flux'] });
  await generatedStatus(site, 'api-helmrelease-keel', 'Verified');
  expect(origin.git('rev-list', '--count', 'main').trim()).toBe('1');

  await site.push(`${repository}:1.1`, 'two');
  await site.statusOf(
    'api-helmrelease-keel',
    ({ phase, summary }) => phase === 'Verified' && summary.image.includes(':1.1'),
  );
  expect([await site.versions('api'), origin.read('apps/prod/values.yaml')]).toEqual([
    ['two'],
    expect.stringContaining('"1.1"'),
  ]);
  expect((await site.list('ImageRollout')).map(({ metadata }) => metadata.name)).toEqual(['api-helmrelease-keel']);

  // An undo is a commit too, and does not end the following.
  await site.landfall('undo', 'api-helmrelease-keel');
  await site.statusOf('api-helmrelease-keel', 'RolledBack');
  await site.push(`${repository}:1.2`, 'three');
  await hasImage(site, 'api', `${repository}:1.2`);
});

test("the chart serves Keel's port, and grants Secrets only when Helm is asked for", async () => {
  const [plain, withHelm] = await Promise.all(
    [false, true].map((helm) => renderChart({ compat: ['keel'], keel: { helm } })),
  );
  const listsSecrets = (objects) =>
    objects
      .flatMap(({ rules = [] }) => rules)
      .some(({ resources, verbs }) => resources.includes('secrets') && verbs.includes('list'));
  expect([listsSecrets(plain), listsSecrets(withHelm)]).toEqual([false, true]);
  const specOf = (kind: string) => withHelm.find((object) => object.kind === kind).spec;
  expect(specOf('Service').ports).toContainEqual({ name: 'keel', port: 9300, targetPort: 'keel' });
  expect(specOf('Deployment').template.spec.containers[0].args).toEqual(
    expect.arrayContaining(['--keel-address=:9300', '--keel-helm']),
  );
});
