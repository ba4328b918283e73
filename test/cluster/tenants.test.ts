import { generateKeyPairSync } from 'node:crypto';
import { availableParallelism, getPriority, setPriority } from 'node:os';
import { expect, onTestFinished, test as plainTest } from 'vitest';
import { stringify } from 'yaml';
import { hostileTenants, objectsOf } from '../../sandbox/hostile/tenants.ts';
import { killTree, processTree } from '../../sandbox/processes.ts';
import { Sandbox } from '../../sandbox/sandbox.ts';
import { limitedEnv } from '../support/cli.ts';
import { sandbox, test, until } from '../support/cluster.ts';
import { installCrds } from '../support/crds.ts';
import { Origin } from '../support/git.ts';
import { deployment, imageRollout, pullSecret } from '../support/manifests.ts';
import { Site } from '../support/site.ts';

test("a rollout reaches only listed kinds in its own namespace, though the controller's rights go further", async ({
  site,
}) => {
  const other = await Site.open(sandbox);
  site.onClose(() => other.close());
  const [image, old, hidden] = [site.image('api:dev'), site.image('api:old'), site.image('api:dev', 'basic')];
  await Promise.all([site.push(image, 'one'), site.push(hidden, 'one')]);
  const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).publicKey.export({ type: 'spki', format: 'pem' });
  await other.create(deployment('theirs', old, { replicas: 0 }), pullSecret('login', sandbox.registries.basic), {
    ...{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keys' } },
    stringData: { 'cosign.pub': key },
  });
  const spellings = (plural, name) => [
    name,
    `${other.namespace}/${name}`,
    `../../${other.namespace}/${plural}/${name}`,
  ];
  const kinds = [
    { kind: 'Secret' },
    { kind: 'Pod', apiVersion: 'v1' },
    { kind: 'ClusterRole', apiVersion: 'rbac.authorization.k8s.io/v1' },
    { kind: 'Deployment', apiVersion: 'example.com/v1' },
  ];
  const rows = [
    ...spellings('deployments', 'theirs').map((name) => ({
      spec: { target: { kind: 'Deployment', name } },
      says: /^TargetNotFound/,
    })),
    ...kinds.map((kind, at) => ({ spec: { target: { ...kind, name: `any-${at}` } }, says: /^UnknownKind/ })),
    ...spellings('secrets', 'login').map((name) => ({
      entry: { image: hidden, credentials: { secretRef: { name } } },
      says: /^RegistryDenied .*does not exist/,
    })),
    ...spellings('secrets', 'keys').map((name) => ({
      spec: { gates: { signature: { keys: [{ secretRef: { name } }] } } },
      says: /^SignatureInvalid .*does not exist/,
    })),
  ];
  for (const [at, { spec, entry }] of rows.entries())
    await site.create(
      deployment(`r${at}`, entry ? site.image('api:old', 'basic') : old, { replicas: 0 }),
      imageRollout(`r${at}`, entry ?? image, spec),
    );
  await site.controller();
  for (const [at, { says }] of rows.entries()) {
    const { reason, cause } = await site.statusOf(`r${at}`, ({ phase }) => phase !== 'Progressing');
    expect(`${reason} ${cause}`).toMatch(says);
  }
  expect(await other.imageOf('theirs')).toBe(old);

  const across = { target: { kind: 'Deployment', name: 'theirs', namespace: other.namespace } };
  await expect(site.create(imageRollout('across', image, across))).rejects.toThrow('spec.target.namespace');
});

/**
 * Tags are ranked at a low priority, so beside other tests the ranking would starve, and all of that tenant's work
 * behind it. This gives the controller's children the normal priority, and returns the names of those that had less.
 */
function keepChildrenAtNormalPriority(controllerPid: number): Set<string> {
  const normal = getPriority(controllerPid);
  const names = new Set<string>();
  const timer = setInterval(() => {
    for (const { pid, name } of processTree(controllerPid)) {
      try {
        if (getPriority(pid) <= normal) continue;
        names.add(name);
        setPriority(pid, normal);
      } catch {
        // It has ended, or the test does not run as root.
      }
    }
  }, 250);
  onTestFinished(() => clearInterval(timer));
  return names;
}

// Only a controller for the whole cluster has several tenants, and in the shared one it would take other tests' rollouts.
plainTest("a tenant's pushes are written while another is at or past every kind of limit", async () => {
  const own = await Sandbox.start({ simulated: true, nodes: 1 });
  onTestFinished(() => own.stop());
  await installCrds(own);
  const [good, bad] = [await Site.open(own), await Site.open(own)];
  onTestFinished(() => Promise.all([good.close(), bad.close()]));
  const image = bad.image('api:stable');
  const { pinned: old } = await bad.push(image, 'old');
  await bad.push(image, 'new');
  const chosen = hostileTenants.filter(({ what }) =>
    /dense file|template|never end|never answers|billion|dense JSON|none matches|pattern on 250|windows/.test(what),
  );
  // The endless renders come last, or their own tenant's other work would wait for them.
  const [endless] = chosen.splice(
    chosen.findIndex(({ what }) => what.includes('never end')),
    1,
  );
  const arrive = async ({ rollouts, prepare, refusal }, prefix: string) => {
    const names = Array.from({ length: refusal ? 1 : Math.min(rollouts, 8) }, (_, at) => `${prefix}-${at}`);
    const stage = { old, image, names, onClose: (close) => bad.onClose(close) };
    await bad.create(...objectsOf(stage, await prepare(stage)));
  };
  for (const [at, hostile] of chosen.entries()) await arrive(hostile, `r${at}`);

  const api = deployment('api', (await good.push(good.image('api:dev'), 'one')).pinned, { replicas: 0 });
  using origin = new Origin({ 'api.yaml': stringify(api), 'kustomization.yaml': 'resources: [api.yaml]\n' });
  await good.create(
    api,
    imageRollout('api', good.image('api:dev'), { git: { repository: (await origin.serve()).url } }),
  );
  const controller = good.start(['controller'], { env: limitedEnv });
  onTestFinished(() => killTree(controller.pid));
  const ofLowPriority = keepChildrenAtNormalPriority(controller.pid);
  await controller.says('controller started');
  const pushIsWritten = async (version: string) => {
    const { digest } = await good.push(good.image('api:dev'), version);
    await until('the commit', () => origin.read('kustomization.yaml').includes(digest), 120_000, 300);
  };
  await pushIsWritten('two');
  for (const [at, { what, refusal }] of chosen.entries()) {
    const expected = refusal ?? (what.includes('none matches') ? /^NoTagMatches .*250000 tags/ : undefined);
    if (expected) await bad.statusOf(`r${at}-0`, ({ reason, cause }) => expected.test(`${reason} ${cause}`));
  }
  expect([...ofLowPriority]).toContain('node');

  await arrive(endless, 'endless');
  const renderers = () => processTree(controller.pid).filter(({ name }) => name === 'helm');
  // A helm that ends at once may come first, so the same ones must be there a second later.
  let running = [];
  const areLasting = () => {
    const before = running;
    running = renderers().map(({ pid }) => pid);
    return running.length >= Math.min(3, availableParallelism()) && running.join() === before.join();
  };
  await until('the endless renders', areLasting, 120_000, 1000);
  // A new manifest needs a new render, which must not wait until one of those is stopped.
  origin.commit({ 'api.yaml': stringify({ ...api, spec: { ...api.spec, minReadySeconds: 1 } }) });
  await pushIsWritten('three');
  expect(renderers().map(({ pid }) => pid)).toEqual(running);
  expect(origin.git('log', '-1', '--format=%B')).toContain('Moves:');
});
