import { readdirSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { standingNodeLabel } from '../../sandbox/cluster/layout.ts';
import { ArgoCd, chartFiles, kustomizeFiles } from '../support/argocd/index.ts';
import { realTest } from '../support/cluster.ts';
import { deployment, pullSecret } from '../support/manifests.ts';
import { cacheRuntime, dataset, runtimeClass, runtimeKind, startFluid } from '../support/operators/fluid.ts';
import { heldOnAll } from '../support/pulling.ts';

/** Each sets up its fault, applies the example, and looks at what runs. */
const examples = {
  async 'stale-latest.yaml'({ site, apply }) {
    const [image, { nodes }] = [site.image('ml/model:latest'), site.sandbox.layout];
    const old = await site.push(image, `${site.namespace} old`, { bare: true });
    await site.landfall('pull', image, '-l', standingNodeLabel);
    expect(await heldOnAll(site, image, nodes)).toEqual(nodes.map(() => old.digest));
    const { digest } = await site.push(image, `${site.namespace} new`, { bare: true });
    await apply();
    await site.kubectl('wait', '--for=condition=Ready', '--timeout=3m', 'imagepull/model');
    expect(await heldOnAll(site, image, nodes)).toEqual(nodes.map(() => digest));
  },

  async 'unread-helm-values.yaml'({ site, argo, apply }) {
    const name = site.image('shop/web');
    await Promise.all(['1.4.0', '1.5.0', '2.0.0'].map((tag) => site.push(`${name}:${tag}`, tag)));
    const values = { image: { name, tag: '1.4.0' }, server: { repository: name, version: '1.4.0' } };
    const web = '{{ .Values.server.repository }}:{{ .Values.server.version }}';
    const { source } = await argo.repository(chartFiles('web', values, { web }));
    await argo.deploy(argo.application('web', source('web')));
    await apply();
    await site.statusOf('web', 'Verified');
    expect(await site.versions('web')).toEqual(['1.5.0']);
  },

  async 'application-set.yaml'({ site, argo, apply }) {
    const name = site.image('shop/api');
    const { config: blob } = await site.push(`${name}:dev`, 'good');
    const files = kustomizeFiles('api', [deployment('api', `${name}:dev`)], { images: [{ name, digest: blob }] });
    const { source } = await argo.repository(files);
    await argo.deploy(argo.applicationSet('shop', argo.application('api', source('api'))));
    await apply();
    await site.statusOf('api', 'Verified');
    expect(await site.versions('api')).toEqual(['good']);
  },

  async 'half-a-version.yaml'({ site, apply }) {
    await Promise.all(['v1', 'v2'].map((tag) => site.push(site.image(`cache:${tag}`), tag)));
    await site.create(
      runtimeClass(site.namespace, { worker: site.image('cache:v1') }),
      dataset('hot'),
      cacheRuntime('hot', site.namespace),
    );
    await site.ready('hot-worker');
    await site.patch(runtimeKind, 'hot', { spec: { worker: { runtimeVersion: { imageTag: 'v2' } } } });
    await apply();
    await site.statusOf('hot', 'Verified');
    expect(await site.versions('hot-worker')).toEqual(['v2']);
  },

  async 'late-pull-secret.yaml'({ site, apply }) {
    await site.push(site.image('shop/storefront:1.0.0', 'basic'), 'storefront');
    await apply('basic');
    await site.statusOf('shop', ({ reason }) => reason === 'PullSecretMissing', 'ManagedApp');
    expect(await site.get('Deployment', 'shop')).toBeUndefined();
    await site.create(pullSecret('login', site.sandbox.registries.basic));
    await site.kubectl('patch', 'serviceaccount', 'shop', '-p', '{"imagePullSecrets": [{"name": "login"}]}');
    await site.kubectl('wait', '--for=condition=Ready', '--timeout=3m', 'managedapp/shop');
    expect(await site.kubectl('exec', 'deploy/shop', '--', 'cat', '/version')).toContain('storefront');
  },
};

realTest('each example ends the failure that it describes', async ({ site }) => {
  // promotion.test.ts runs the release.
  const files = readdirSync('examples').filter((file) => file.endsWith('.yaml') && file !== 'release.yaml');
  expect(files.sort()).toEqual(Object.keys(examples).sort());
  const [argo] = await Promise.all([ArgoCd.start(site), startFluid(site)]);
  await site.controller({ enable: ['argocd', 'apps'] });
  const applying = (file: string) => (registry) => {
    const text = readFileSync(`examples/${file}`, 'utf8')
      .replaceAll('registry.example.com/', site.image('', registry))
      .replace('pool: gpu', `${standingNodeLabel}: "true"`);
    return site.sandbox.kubectl(['apply', '-n', site.namespace, '-f', '-'], text);
  };
  await Promise.all(files.map((file) => examples[file]({ site, argo, apply: applying(file) })));
});
