import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { exec } from '../../sandbox/exec.ts';
import { Sandbox } from '../../sandbox/sandbox.ts';
import { toolPath } from '../../sandbox/tools/install.ts';
import { rule } from '../../src/runtime/feature.ts';
import { realTest, until } from '../support/cluster.ts';
import { installCrds } from '../support/crds.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { service, startPrometheus } from '../support/prometheus.ts';
import { jobLog, pushRelease } from '../support/releases.ts';
import { because, reached } from '../support/rollouts.ts';
import { registryProxy } from '../support/servers.ts';
import { Site } from '../support/site.ts';

const names = ['api', 'web', 'worker'];
const labels = { 'app.kubernetes.io/part-of': 'shop' };
const versionsIn = async (site) => (await Promise.all(names.map((name) => site.versions(name)))).flat();
const generationsIn = async (site) => (await site.list('Deployment')).map(({ metadata }) => metadata.generation);
const isOn = (tag, phase) => (status) => status.phase === phase && status.attempt.images?.[0].tag === tag;

/** The example's two rollouts, with this test's names and times in place of its own. */
function example(replacements) {
  const text = Object.entries(replacements).reduce(
    (yaml, [from, to]) => yaml.replaceAll(from, to),
    readFileSync('examples/release.yaml', 'utf8'),
  );
  const [cronJob, ...rollouts] = parseAllDocuments(text).map((document) => document.toJS());
  return [cronJob, ...rollouts.map((rollout) => ({ ...rollout, spec: { ...rollout.spec, interval: '1s' } }))];
}

async function otherCluster(site) {
  const sandbox = await Sandbox.start({ nodes: 1 });
  site.onClose(() => sandbox.stop());
  await installCrds(sandbox);
  const other = await Site.open(sandbox);
  site.onClose(() => other.close());
  return other;
}

realTest(
  'three services go from a push through staging to production in another cluster',
  async ({ site: staging }) => {
    const [prod, log] = await Promise.all([otherCluster(staging), jobLog(staging)]);
    const mirror = await registryProxy(prod);
    const copy = (name, tag) =>
      exec(toolPath('crane'), ['copy', staging.image(`${name}:${tag}`), prod.image(`${name}:${tag}`)]);
    const push = (tag, options = {}, which = names) =>
      Promise.all(
        which.map((name) => pushRelease(staging, staging.image(`${name}:${tag}`), tag, name === 'api' ? options : {})),
      );
    const running = await push('1.0.0');
    for (const [position, name] of names.entries()) {
      await copy(name, '1.0.0');
      await staging.create(deployment(name, running[position].pinned, { metadata: { labels } }));
      await prod.create(
        deployment(name, mirror.image(`${name}:1.0.0@${running[position].digest}`), { metadata: { labels } }),
      );
    }
    const address = await startPrometheus(staging, ['api']);
    const [cronJob, first, second] = example({
      'registry.example.com/shop/': staging.image(''),
      'mirror.example.com/shop/': mirror.image(''),
      'namespace: staging': `namespace: ${staging.namespace}`,
      'namespace: prod': `namespace: ${prod.namespace}`,
      '[prod]': `[${prod.namespace}]`,
      'http://prometheus.monitoring:9090': address,
      '[sh, /migrate]': JSON.stringify(log.command('migrate')),
      '5m': '3s',
      '2h': '5s',
    });
    const faulty = structuredClone(first);
    faulty.spec.verify.checks[0].prometheus.query = 'max(shop_error_ratio';
    faulty.spec.promoteTo = [];
    await staging.create(service('api'), cronJob, faulty);
    const reader = await staging.account([rule('landfall.dev', ['imagerollouts'], ['get', 'list', 'watch'])]);
    const stringData = { kubeconfig: readFileSync(reader, 'utf8') };
    await prod.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'staging' }, stringData }, second);
    await Promise.all([staging.controller({ enable: ['jobs'] }), prod.controller()]);

    expect((await staging.statusOf('shop', 'Blocked')).cause).toMatch(
      /^spec.verify.checks\[0\].prometheus.*parse error/,
    );
    expect((await prod.statusOf('shop', 'Blocked')).reason).toBe('UpstreamDenied');
    await staging.patch('ImageRollout', 'shop', { spec: first.spec });
    await prod.statusOf('shop', isOn('1.0.0', 'Verified'));

    // Half a release, and then one whose migration fails.
    const untouched = await generationsIn(staging);
    await push('1.1.0', { migrate: 'echo relation orders does not exist; exit 1' }, ['api', 'web']);
    await staging.statusOf(
      'shop',
      (status) =>
        status.phase === 'Waiting' && /not yet for \S+worker\.$/.test(status.cause) && status.cause.includes('web'),
    );
    await push('1.1.0', {}, ['worker']);
    expect((await staging.statusOf('shop', because('BeforeFailed'))).cause).toContain('relation orders does not exist');
    expect(await generationsIn(staging)).toEqual(untouched);

    // Ready, and failing its query. Production is idle all the while.
    const idle = async () => [
      (await prod.get('ImageRollout', 'shop')).status.attempt,
      await generationsIn(prod),
      mirror.requests.length,
    ];
    const before = await idle();
    await push('1.2.0', { errors: 0.3 });
    const rolledBack = await staging.statusOf('shop', 'RolledBack');
    expect(rolledBack.cause).toContain('The query max(shop_error_ratio) gave 0.3, above the max of 0.01.');
    expect(await versionsIn(staging)).toEqual(['1.0.0', '1.0.0', '1.0.0']);
    expect(await idle()).toEqual(before);

    // A good one, which the mirror lacks at first.
    await until(
      'the old value to go',
      async () => !(await (await fetch(`${address}/api/v1/query?query=shop_error_ratio`)).text()).includes('"0.3"'),
    );
    await push('1.3.0');
    await prod.statusOf('shop', because('AwaitingUpstream'));
    const lacking = await prod.statusOf('shop', because('DigestNotFound'));
    expect(lacking.fix).toContain(`crane copy ${staging.image('api')}@sha256:`);
    for (const name of names) await copy(name, '1.3.0');
    const { attempt } = await prod.statusOf('shop', isOn('1.3.0', 'Verified'));
    expect([await versionsIn(staging), await versionsIn(prod)]).toEqual([
      Array(3).fill('1.3.0'),
      Array(3).fill('1.3.0'),
    ]);
    expect(log.runs()).toEqual(['migrate 1.1.0', 'migrate 1.2.0', 'migrate 1.3.0']);
    expect(attempt.promotion.proofs[0].checks).toEqual([expect.stringContaining('gave 0. It stayed so for 3s.')]);
  },
);

realTest(
  'promote lets a proof through now, and a crash withdraws one without moving production back',
  async ({ site }) => {
    const one = await site.push(site.image('api:dev'), 'one');
    const debug = await site.push(site.image('api:dev-debug'), 'debug', { script: 'true' });
    const prod = deployment('prod', one.pinned);
    prod.spec.template.spec.initContainers = [{ name: 'debug', image: debug.pinned }];
    await site.create(
      deployment('staging', one.pinned),
      prod,
      imageRollout('staging', site.image('api:dev'), { promoteTo: [site.namespace] }),
      imageRollout('prod', site.image('api'), {
        from: [{ name: 'staging', verifiedFor: '2h' }],
        gates: { approval: 'Manual' },
      }),
    );
    await site.controller();
    // It is the way back for the undo below.
    await site.statusOf('staging', reached('Verified', one.digest));
    const two = await site.push(site.image('api:dev'), 'two', {
      script: 'httpd -p 8080; trap "exit 9" TERM; sleep 999999 & wait',
    });
    await site.statusOf('staging', reached('Verified', two.digest));
    await site.statusOf(
      'prod',
      (status) =>
        status.reason === 'AwaitingUpstream' &&
        status.upstreams[0].proved &&
        status.upstreams[0].images[0].digest === two.digest,
    );
    expect((await site.landfall('promote', 'prod')).stdout).toMatch(/^Promoted app dev from \S+\/staging/);
    await site.statusOf('prod', reached('Verified', two.digest));
    expect((await site.get('Deployment', 'prod')).spec.template.spec.initContainers[0].image).toBe(debug.pinned);

    const [pod] = await site.pods('staging');
    // The shell may be killed with its container.
    await site.kubectl('exec', pod.metadata.name, '--', 'sh', '-c', 'kill 1').catch(() => undefined);
    const warned = await site.statusOf('prod', ({ warnings }) => warnings?.[0].reason === 'ProofWithdrawn');
    expect(warned.warnings[0].cause).toContain('exited with code 9');
    expect((await site.landfall('undo', 'staging')).code).toBe(0);
    await site.statusOf('staging', 'RolledBack');
    await site.patch('ImageRollout', 'prod', { spec: { from: [{ name: 'staging' }], gates: null } });
    await site.statusOf('prod', 'Verified');
    expect([await site.versions('staging'), await site.versions('prod')]).toEqual([['one'], ['two']]);

    // It is kept where it runs, and not written anew.
    await site.kubectl('set', 'image', 'deployment/prod', `app=${one.pinned}`);
    await site.statusOf('prod', because('Overridden'));
    await site.landfall('resume', 'prod');
    await site.statusOf('prod', ({ phase, reason }) => phase === 'Blocked' && reason === 'ProofWithdrawn');
    expect(await site.imageOf('prod')).toBe(one.pinned);

    await site.patch('ImageRollout', 'staging', {
      spec: { from: [{ name: 'prod' }], images: [{ name: 'app', image: site.image('api') }] },
    });
    await site.patch('ImageRollout', 'prod', { spec: { promoteTo: ['*'] } });
    for (const name of ['staging', 'prod'])
      await site.statusOf(
        name,
        ({ phase, cause }) => phase === 'Blocked' && cause.startsWith('spec.from[0] makes a cycle'),
      );
  },
);
