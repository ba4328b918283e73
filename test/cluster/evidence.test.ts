import { expect } from 'vitest';
import { reads, rule } from '../../src/runtime/feature.ts';
import { realTest, until } from '../support/cluster.ts';
import { rewriteImages } from '../support/injector.ts';
import { deployment, probe, serving, workload } from '../support/manifests.ts';

const outcome = ({ code, json }) => [code, json.phase, json.reason];
const verified = [0, 'Verified', undefined];
const run = (site, ...args) => site.landfall(...args, '-o', 'json');
const checked = async (site, ...args) => (await run(site, 'check', ...args)).json.items;

/** Runs a command with the rights that `wait` needed before it read ReplicaSets. */
async function withoutReplicaSets(site, ...args) {
  const rules = [rule('', ['pods', 'serviceaccounts'], reads), rule('apps', ['deployments'], reads)];
  return site.start([...args, '-o', 'json'], { env: { KUBECONFIG: await site.account(rules) } }).done;
}

realTest('the crash of a revision that is leaving is no evidence against the one that mends it', async ({ site }) => {
  const { pinned } = await site.push(site.image('app:1'), 'one', {
    script: `test "$SETTING" || exit 1; ${serving()}`,
  });
  // It keeps the crashing pod beside the new one for a while.
  const main = { readinessProbe: { ...probe, initialDelaySeconds: 6 } };
  const updateStrategy = { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
  await site.create(
    deployment('api', pinned, { main }),
    workload('DaemonSet', 'agent', pinned, {
      main,
      updateStrategy,
      pod: { nodeSelector: { 'kubernetes.io/hostname': 'node1' } },
    }),
    workload('StatefulSet', 'db', pinned, { main, updateStrategy: { type: 'OnDelete' } }),
  );
  const targets = ['deploy/api', 'ds/agent', 'sts/db'];
  const failed = await Promise.all(targets.map((target) => run(site, 'wait', target, pinned)));
  expect(failed.map(outcome)).toEqual(targets.map(() => [1, 'Failed', 'CrashLooping']));
  expect(failed.map(({ json }) => /logs (.*) -c/.exec(json.fix)[1])).toEqual(['-l app=api', '-l app=agent', 'db-0']);
  await site.sandbox.kubectl(failed[0].json.fix.split(' ').slice(1));

  await site.kubectl('set', 'env', ...targets, 'SETTING=on');
  const [items, ...mended] = await Promise.all([
    checked(site, 'deploy/api'),
    withoutReplicaSets(site, 'wait', 'deploy/api', pinned),
    run(site, 'wait', 'deploy/api', pinned),
    run(site, 'wait', 'ds/agent', pinned),
  ]);
  expect(items[0].verdict).not.toBe('Failing');
  expect(mended.map(outcome)).toEqual([verified, verified, verified]);
  const held = await run(site, 'wait', 'sts/db', pinned, '--timeout', '0');
  expect(outcome(held)).toEqual([5, 'Waiting', 'ManualRollout']);
  expect([await site.versions('api'), await site.versions('agent')]).toEqual([['one'], ['one']]);
});

realTest(
  'pods are found through a ReplicaSet of any name, and those of another Deployment are not',
  async ({ site }) => {
    const image = site.image('app:1');
    const { pinned } = await site.push(image, 'one');
    const api = deployment('api', pinned);
    await site.create(workload('ReplicaSet', 'api', pinned, { metadata: { name: 'legacy' } }));
    const [adopted] = await site.ready('api');
    await site.create(api);
    const other = deployment('other', pinned, { main: { command: ['false'] } });
    other.spec.template.metadata.labels = { app: 'other', tier: 'web' };
    const long = deployment('long', pinned, { metadata: { name: 'x'.repeat(253) } });
    long.spec.selector = { matchLabels: { tier: 'web' } };
    long.spec.template.metadata.labels = { tier: 'web' };
    await site.create(other, long);
    const waited = await Promise.all([
      run(site, 'wait', 'deploy/api', pinned),
      withoutReplicaSets(site, 'wait', 'deploy/api', pinned),
      run(site, 'wait', `deploy/${long.metadata.name}`, pinned),
    ]);
    expect(waited.map(outcome)).toEqual([verified, verified, verified]);

    await site.kubectl('delete', 'deploy/api', '--cascade=orphan');
    await site.create({ ...api, metadata: { name: 'renamed' } });
    expect(outcome(await run(site, 'wait', 'deploy/renamed', pinned))).toEqual(verified);
    expect(await checked(site, '--exclude', 'other,x*')).toMatchObject([
      { name: 'renamed', verdict: 'Current', pods: [{ name: adopted.metadata.name }] },
    ]);
  },
);

realTest('check fails a pod whose probe does not pass by the progress deadline', async ({ site }) => {
  const { pinned } = await site.push(site.image('app:1'), 'one');
  const main = { readinessProbe: { ...probe, tcpSocket: { port: 1 } } };
  await site.create(
    deployment('late', pinned, { main, progressDeadlineSeconds: 3 }),
    deployment('young', pinned, { main }),
  );
  await until(
    'the deadline',
    async () =>
      (await site.list('Pod')).filter(({ status }) => status.phase === 'Running').length === 2 &&
      (await site.get('Deployment', 'late')).status.conditions.some(
        ({ reason }) => reason === 'ProgressDeadlineExceeded',
      ),
  );
  expect(await checked(site)).toMatchObject([
    { name: 'late', verdict: 'Failing', reason: 'RolloutStuck', cause: expect.stringContaining('progress deadline') },
    { name: 'young', verdict: 'Progressing' },
  ]);
});

realTest('a mirror with other content is named, whether admission keeps the digest or not', async ({ site }) => {
  const [image, mirror] = [site.image('app:1'), site.image('mirror/app:1')];
  const [{ pinned }] = await Promise.all([site.push(image, 'wanted'), site.push(mirror, 'other')]);
  await site.push(site.image('app:2'), 'wanted too');
  await rewriteImages(site, (given) => (given.includes('app:1') ? mirror : given.replace('/app:', '/mirror/app:')));
  await Promise.all([site.run(deployment('tagged', image)), site.run(deployment('pinned', pinned))]);
  const named = { reason: 'ImageRewritten', cause: expect.stringContaining(`rewrote the image to ${mirror}`) };
  expect(await checked(site)).toMatchObject([
    { verdict: 'Stale', ...named },
    { verdict: 'Stale', ...named },
  ]);

  const [dropped, kept] = await Promise.all([
    run(site, 'rollout', 'deploy/pinned', '--pre-pull', 'none'),
    run(site, 'rollout', 'deploy/tagged', site.image('app:2'), '--pre-pull', 'none'),
  ]);
  expect(dropped.json).toMatchObject({ phase: 'Failed', ...named });
  expect(kept.json).toMatchObject({
    phase: 'Failed',
    cause: expect.stringContaining(`in place of ${site.image('app:2')}`),
    fix: expect.stringMatching(/crane copy \S+app:2@\S+ \S+mirror\/app:2$/),
  });

  await site.kubectl('delete', 'mutatingwebhookconfiguration', site.namespace);
  await until('the fix to work', async () => {
    await site.sandbox.kubectl(dropped.json.fix.split('Then: kubectl ')[1].split(' '));
    return (await run(site, 'wait', 'deploy/pinned', pinned)).code === 0;
  });
  expect(await site.versions('pinned')).toEqual(['wanted']);
});

realTest('a pod whose own image was edited is named, and the fix replaces it', async ({ site }) => {
  const [one, two] = await Promise.all([site.push(site.image('app:1'), 'one'), site.push(site.image('app:2'), 'two')]);
  await site.run(deployment('api', one.pinned));
  const [{ metadata }] = await site.pods('api');
  await site.kubectl('set', 'image', `pod/${metadata.name}`, `app=${two.pinned}`);
  await until('the other image to run', async () => {
    const [{ ready, imageID }] = (await site.pods('api'))[0].status.containerStatuses;
    return ready && imageID.endsWith(two.digest);
  });
  // The pod's condition follows its container's, and the Deployment's counts follow that.
  await site.ready('api');
  await site.kubectl('rollout', 'status', 'deploy/api');
  const failed = await run(site, 'wait', 'deploy/api', one.pinned, '--timeout', '0');
  expect(outcome(failed)).toEqual([1, 'Failed', 'MixedDigests']);
  await site.sandbox.kubectl(failed.json.fix.split(' ').slice(1));
  expect(outcome(await run(site, 'wait', 'deploy/api', one.pinned))).toEqual(verified);
});

realTest("a DaemonSet's first new pod is evidence, while the other nodes still have old ones", async ({ site }) => {
  const [good, bad] = await Promise.all([
    site.push(site.image('app:1'), 'one'),
    site.push(site.image('app:2'), 'two', { script: 'exit 1' }),
  ]);
  await site.run(workload('DaemonSet', 'agent', good.pinned), 2);
  const { json } = await run(site, 'rollout', 'ds/agent', bad.pinned, '--on-failure=rollback');
  expect(json).toMatchObject({ phase: 'RolledBack', reason: 'CrashLooping' });
  expect(await site.versions('agent')).toEqual(['one', 'one']);
});

realTest('the fix for a missing right grants it', async ({ site }) => {
  const { pinned } = await site.push(site.image('app:1'), 'one');
  await site.run(deployment('api', pinned));
  const env = { KUBECONFIG: await site.account([rule('', ['pods'], reads)]) };
  const wait = () => site.start(['wait', 'deploy/api', pinned, '--timeout', '0', '-o', 'json'], { env }).done;
  const { json } = await wait();
  expect(json.reason).toBe('Forbidden');
  for (const command of json.fix.split(/(?:: | && )kubectl /).slice(1)) await site.sandbox.kubectl(command.split(' '));
  await until('the right to hold', async () => (await wait()).json.cause !== json.cause);
});
