import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFailed, test } from 'vitest';
import { gatewayAddress } from '../../sandbox/cluster/layout.ts';
import { exec } from '../../sandbox/exec.ts';
import { dockerfileSettings, pushLandfallImage } from '../../sandbox/images/landfall.ts';
import { Sandbox } from '../../sandbox/sandbox.ts';
import { toolPath } from '../../sandbox/tools/install.ts';
import { argoCdCrds } from '../support/argocd/crds.ts';
import { kustomizeFiles } from '../support/argocd/files.ts';
import { sandbox as shared, until } from '../support/cluster.ts';
import { applyCrds } from '../support/crds.ts';
import { Origin } from '../support/git.ts';
import { deployment, imageRollout, pullSecret } from '../support/manifests.ts';
import { heldOnAll } from '../support/pulling.ts';
import { Site } from '../support/site.ts';

const linux = { matchExpressions: [{ key: 'kubernetes.io/os', operator: 'In', values: ['linux'] }] };
const onLinux = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [linux] } } };

// The chart serves every namespace and every node, so it gets a cluster to itself.
describe.skipIf(!shared.layout.realNodes)('the chart, on real nodes', { concurrent: false }, () => {
  let sandbox: Sandbox;
  let site: Site;
  let basics: object;

  const helm = (args: string[], values?) =>
    exec(toolPath('helm'), [...args, '--namespace', 'landfall', '--wait', '--timeout', '4m'], {
      env: { ...sandbox.env, HOME: site.folder },
      input: JSON.stringify(values),
    });
  const home = (...args: string[]) => sandbox.kubectl(['-n', 'landfall', ...args]);
  const inside = (script: string) => home('exec', 'deploy/landfall', '--', 'sh', '-c', script);
  const logs = () => home('logs', '-l', 'app.kubernetes.io/name=landfall', '--tail=-1', '--prefix');
  const explainFailure = () => onTestFailed(async () => console.log(await home('get', 'pods'), await logs()));
  /** A pod's loopback is its own, so Landfall knows the registry by the gateway's address. */
  const fromPods = (image: string) => image.replace('localhost', gatewayAddress);
  const verified = (digest) => (status) =>
    status.phase === 'Verified' && status.images[0].lastVerified.digest === digest;

  beforeAll(async () => {
    sandbox = await Sandbox.start();
    site = await Site.open(sandbox);
    const repository = `${sandbox.registries.open}/landfall`;
    const [{ digest }] = await Promise.all([
      pushLandfallImage(repository),
      applyCrds(sandbox, argoCdCrds),
      sandbox.kubectl(['create', 'namespace', 'argocd']),
    ]);
    const hosts = [sandbox.registries.open, sandbox.registries.basic].map(fromPods);
    const tools = ['image-updater', 'kruise'];
    basics = {
      image: { repository, digest },
      config: { registries: hosts.map((host) => ({ host, url: `http://${host}` })) },
    };
    await helm(['install', 'landfall', 'chart', '--create-namespace', '--values', '-'], {
      ...basics,
      ...{ enable: ['apps', 'heal', 'argocd'], compat: tools, crds: { compat: tools } },
      agent: { enabled: true, namespaces: [site.namespace], affinity: onLinux, podSecurityContext: { runAsGroup: 7 } },
      dashboard: { enabled: true },
      imageUpdater: { scripts: { 'login.sh': '#!/bin/sh\necho user:password\n' } },
    }).catch(async (error) => {
      throw new Error(`${error.message}\n${await home('describe', 'pods')}\n${await logs()}`);
    });
  }, 420_000);

  afterAll(async () => {
    await site?.close();
    await sandbox?.stop();
  });

  test("two replicas are ready, unprivileged, with each of the Dockerfile's programs", async () => {
    expect(await home('get', 'deploy/landfall', '-o', 'jsonpath={.status.readyReplicas}')).toBe('2');
    const printed = await inside(
      `${dockerfileSettings().selfTest} && : > /tmp/file && cat /proc/self/status /proc/mounts`,
    );
    expect(printed).toMatch(/^Uid:\s+65532\s[\s\S]*^CapEff:\s+0+$[\s\S]*^\S+ \/ \S+ ro,/m);
  });

  test('the dashboard answers on loopback, and login scripts run', async () => {
    const get = `fetch('http://127.0.0.1:7428/').then((answer) => answer.text()).then(console.log)`;
    expect(await inside(`/scripts/login.sh && node -e "${get}"`)).toMatch(/^user:password\n[\s\S]*<title>Landfall/);
  });

  async function liveRollout() {
    const image = site.image('api:dev');
    await site.push(image, 'one');
    await site.run(deployment('api', fromPods(image)));
    const { digest } = await site.push(image, 'two');
    await site.create(imageRollout('api', fromPods(image)));
    await site.statusOf('api', verified(digest));
    expect(await site.versions('api')).toEqual(['two']);
  }

  async function gitRollout() {
    const [old, next] = [site.image('web:1'), site.image('web:2')];
    const [, { digest }] = await Promise.all([site.push(old, 'one'), site.push(next, 'two')]);
    using origin = new Origin(kustomizeFiles('web', [deployment('web', fromPods(old))]));
    const { port, url } = await origin.serve({ login: 'landfall:git-password' });
    site.onClose(await sandbox.bridge(port));
    const git = { repository: url.replace('127.0.0.1', gatewayAddress), path: 'web', secretRef: { name: 'git' } };
    const stringData = { username: 'landfall', password: 'git-password' };
    await site.run(deployment('web', fromPods(old)));
    await site.create(
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'git' }, stringData },
      imageRollout('web', fromPods(next), { git }),
    );
    await site.statusOf('web', ({ reason }) => reason === 'NotSynced');
    origin.git('worktree', 'add', '--detach', join(site.folder, 'checkout'), 'main');
    await site.kubectl('apply', '-k', join(site.folder, 'checkout/web'));
    const { warnings = [] } = await site.statusOf('web', verified(digest));
    expect([await site.versions('web'), warnings]).toEqual([['two'], []]);
  }

  async function agentPull() {
    const { nodes } = sandbox.layout;
    const image = fromPods(site.image('model:latest', 'basic'));
    const { digest } = await site.push(site.image('model:latest', 'basic'), 'model', { bare: true });
    await until('the agents', async () => (await site.list('NodeImageSet')).length === nodes.length);
    await site.create(pullSecret('login', fromPods(sandbox.registries.basic)), {
      ...{ apiVersion: 'landfall.dev/v1alpha1', kind: 'ImagePull', metadata: { name: 'model' } },
      spec: { images: [image], imagePullSecrets: [{ name: 'login' }] },
    });
    await site.statusOf('model', 'Succeeded', 'ImagePull');
    expect(await heldOnAll(site, image, nodes)).toEqual(nodes.map(() => digest));
    expect((await logs()).match(/agent\].*model:latest.*"state":"Pulled"/g)).toHaveLength(nodes.length);
  }

  async function managedApp() {
    const image = site.image('shop:1');
    await site.push(image, 'shop');
    await site.create({
      ...{ apiVersion: 'landfall.dev/v1alpha1', kind: 'ManagedApp', metadata: { name: 'shop' } },
      spec: { image: fromPods(image), replicas: 0, service: { port: 80 }, expose: { host: 'shop.example.com' } },
    });
    await site.statusOf('shop', 'NoPods', 'ManagedApp');
  }

  test('with its own rights it rolls out live and through Git, pulls with agents and makes an app', async () => {
    explainFailure();
    await Promise.all([liveRollout(), gitRollout(), agentPull(), managedApp()]);
  });

  test('it wanted no right that the chart does not give', async () => {
    const printed = await logs();
    expect(printed).toContain('controller started');
    expect(printed).not.toMatch(/forbidden|"level":"error"/i);
    const restarts = 'jsonpath={.items[*].status.containerStatuses[*].restartCount}';
    expect(await home('get', 'pods', '-o', restarts)).toMatch(/^0( 0)+$/);
  });

  test("upgraded to one namespace, it still works there, and can read no other's Secrets", async () => {
    explainFailure();
    const values = { ...basics, watchNamespace: site.namespace, replicas: 1, rbac: { clusterScoped: false } };
    await helm(['upgrade', 'landfall', 'chart', '--values', '-'], values);
    await until(
      'the old pods to end',
      async () => (await home('get', 'pods', '-o', 'name')).trim().split('\n').length === 1,
    );
    const { digest } = await site.push(site.image('api:dev'), 'three');
    await site.statusOf('api', verified(digest));
    expect(await site.versions('api')).toEqual(['three']);
    expect(await logs()).not.toMatch(/forbidden|"level":"error"/i);
    const asController = ['get', 'secret/any', '-n', 'default', '--as', 'system:serviceaccount:landfall:landfall'];
    await expect(sandbox.kubectl(asController)).rejects.toThrow('Forbidden');
  });

  test('uninstalling harms no workload, and leaves nothing stuck', async () => {
    const running = async () => (await site.ready('api')).map(({ metadata }) => metadata.uid);
    const before = await running();
    await helm(['uninstall', 'landfall']);
    const ours = ['-A', '-o', 'name', '-l', 'app.kubernetes.io/name=landfall'];
    await until('its objects to go', async () => !(await sandbox.kubectl(['get', 'pods,roles,clusterroles', ...ours])));
    expect(await site.get('ImageRollout', 'api')).toBeDefined();
    expect(await site.get('Deployment', 'shop')).toBeDefined();
    await sandbox.kubectl(['delete', '-f', 'deploy/crds.yaml', '--timeout=120s']);
    expect(await running()).toEqual(before);
  });

  test('the plain manifests are accepted, at the restricted level of pod security', async () => {
    await sandbox.kubectl(['label', 'namespace/landfall', 'pod-security.kubernetes.io/warn=restricted']);
    const apply = ['apply', '--server-side', '--dry-run=server', '--warnings-as-errors', '-f', 'deploy'];
    expect(await sandbox.kubectl(apply)).toContain('deployment.apps/landfall serverside-applied');
  });
});
