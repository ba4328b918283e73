import { expect } from 'vitest';
import { SimulatedNodes } from '../../sandbox/simulated/nodes.ts';
import { nodes } from '../../src/clients/kube/builtin.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { injectSidecar } from '../support/injector.ts';
import { container, deployment, workload } from '../support/manifests.ts';

async function twoVersions(site) {
  const [old, next] = [site.image('app:1'), site.image('app:2')];
  const [, { pinned }] = await Promise.all([site.push(old, 'one'), site.push(next, 'two')]);
  return { old, next, pinned };
}

const outcome = ({ code, json }) => [code, json.phase, json.reason];
const rollout = (site, ...args) => site.landfall('rollout', ...args, '-o', 'json');
const applyFix = (site, fix: string) =>
  site.sandbox.kubectl(
    fix
      .slice(fix.indexOf('kubectl '))
      .split(' ')
      .slice(1)
      .map((word) => word.replace(/^'|'$/g, '')),
  );

/** Lets a command run until it names the cause, and then asks for its outcome with no time left. */
async function outcomeOnceItSays(site, cause: string | RegExp, ...args) {
  const running = site.start(['rollout', ...args]);
  await running.says(cause);
  await running.stop();
  return rollout(site, ...args, '--timeout', '0');
}

realTest('a DaemonSet with a dead node is not Verified, and the node is named', async ({ site }) => {
  const { old, next } = await twoVersions(site);
  const name = `${site.namespace}-dead`;
  await site.sandbox.ask({
    do: 'addNode',
    node: { name, labels: { test: site.namespace }, taints: ['test:NoSchedule'] },
  });
  site.onClose(() => site.api.delete(nodes, { name }));
  await site.run(
    workload('DaemonSet', 'app', old, {
      pod: { nodeSelector: { test: site.namespace }, tolerations: [{ operator: 'Exists' }] },
    }),
  );
  for (const part of ['kubelet', 'containerd']) await site.sandbox.ask({ do: 'kill', part: `${part}-${name}` });

  const result = await outcomeOnceItSays(
    site,
    new RegExp(`verify .*node ${name}`),
    'ds/app',
    next,
    '--pre-pull',
    'none',
  );
  expect(outcome(result)).toEqual([1, 'Failed', 'RolloutStuck']);
  expect(result.json.cause).toContain(name);
});

realTest.for([
  { how: 'OnDelete', updateStrategy: { type: 'OnDelete' }, replicas: 1, meanwhile: ['one'] },
  { how: 'a partition', updateStrategy: { rollingUpdate: { partition: 1 } }, replicas: 2, meanwhile: ['one', 'two'] },
])(
  'a StatefulSet with $how waits for a person, and is Verified after the fix',
  async ({ updateStrategy, replicas, meanwhile }, { site }) => {
    const { old, next } = await twoVersions(site);
    await site.run(workload('StatefulSet', 'app', old, { replicas, updateStrategy }));
    const held = await rollout(site, 'sts/app', next);
    expect(outcome(held)).toEqual([5, 'Waiting', 'ManualRollout']);
    expect(held.json.cause).toContain('app-0');
    expect(await site.versions('app')).toEqual(meanwhile);
    expect((await site.landfall('check', '-o', 'json')).json.items).toMatchObject([
      { verdict: 'Stale', reason: 'ManualRollout' },
    ]);

    await applyFix(site, held.json.fix);
    expect((await site.landfall('wait', 'sts/app', next)).code).toBe(0);
    expect(await site.versions('app')).toEqual(meanwhile.map(() => 'two'));
  },
);

realTest('a pod left from a mistyped image is named, and the new image is not blamed', async ({ site }) => {
  const { old, next } = await twoVersions(site);
  await site.run(workload('StatefulSet', 'db', old, { replicas: 1 }));
  await site.kubectl('set', 'image', 'sts/db', `app=${site.image('app:1x')}`);
  await until('the pull to fail', async () =>
    /ImagePull/.test((await site.get('Pod', 'db-0')).status.containerStatuses[0].state.waiting.reason),
  );

  const held = await rollout(site, 'sts/db', next, '--on-failure=rollback');
  expect(outcome(held)).toEqual([5, 'Waiting', 'RolloutStuck']);
  expect(held.json.cause).toMatch(/db-0 is on an older revision.*until it is deleted/);
  expect(held.json.cause).not.toContain('app:2');
  await applyFix(site, held.json.fix);
  expect((await site.landfall('wait', 'sts/db', next)).code).toBe(0);
  expect(await site.versions('db')).toEqual(['two']);
});

test('a paused Deployment is refused before the write, and named when someone else wrote', async ({ site }) => {
  const { old, next } = await twoVersions(site);
  await site.run(deployment('app', old));
  await site.patch('Deployment', 'app', { spec: { paused: true } });
  expect(outcome(await rollout(site, 'deploy/app', next))).toEqual([4, 'Blocked', 'TargetPaused']);
  expect(await site.imageOf('app')).toBe(old);

  await site.kubectl('set', 'image', 'deploy/app', `app=${next}`);
  expect(outcome(await site.landfall('wait', 'deploy/app', next, '--timeout', '0', '-o', 'json'))).toEqual([
    5,
    'Waiting',
    'TargetPaused',
  ]);
});

test('an unschedulable pod is named, and is no reason to roll back', async ({ site }) => {
  const { old, next, pinned } = await twoVersions(site);
  await site.create(deployment('app', old, { pod: { nodeSelector: { disk: 'none' } } }));
  const result = await outcomeOnceItSays(site, 'unschedulable', 'deploy/app', next, '--on-failure=rollback');
  expect(outcome(result)).toEqual([1, 'Failed', 'RolloutStuck']);
  expect(result.json.cause).toMatch(/is unschedulable: .*node affinity\/selector/);
  expect(await site.imageOf('app')).toBe(pinned);
});

realTest('an injected container that keeps a pod from being Ready is named, and never written', async ({ site }) => {
  const { old, next } = await twoVersions(site);
  const readinessProbe = { tcpSocket: { port: 1 } };
  await injectSidecar(site, container('mesh', old, { command: ['sh', '-c', 'exit 7'], readinessProbe }));
  await site.create(deployment('app', old));
  const running = site.start(['rollout', 'deploy/app', next]);
  await running.says(/Container mesh .* exited with code 7.* is injected/);
  expect((await site.get('Deployment', 'app')).spec.template.spec.containers.map(({ name }) => name)).toEqual(['app']);
});

// containerd mounts image volumes from 2.1 on, so a simulated node stands in for the kubelet here.
test('an image volume moves with the container, and is Verified by its pin', async ({ site }) => {
  const { old, next, pinned } = await twoVersions(site);
  const simulated = await new SimulatedNodes(site.api).start([{ name: site.namespace, taints: ['test:NoSchedule'] }]);
  site.onClose(() => simulated.stop());
  const pod = {
    nodeName: site.namespace,
    volumes: [
      { name: 'scratch', emptyDir: {} },
      { name: 'app', image: { reference: old } },
    ],
  };
  await site.run(deployment('app', old, { pod }));
  const verdicts = async () =>
    (await site.landfall('check', '-o', 'json')).json.items.map(({ role, verdict }) => `${role} ${verdict}`);
  expect(await verdicts()).toEqual(['volume Unconfirmed', 'container Current']);

  expect(outcome(await rollout(site, 'deploy/app', next))).toEqual([0, 'Verified', undefined]);
  expect(
    (await site.pods('app')).map(({ spec }) => [spec.volumes[1].image.reference, spec.containers[0].image]),
  ).toEqual([[pinned, pinned]]);
  expect(await verdicts()).toEqual(['container Current', 'volume Current']);
});
