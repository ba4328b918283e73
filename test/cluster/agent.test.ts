import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { dockerConfigFor, registryLogin } from '../../sandbox/cluster/layout.ts';
import { nodeFolder } from '../../sandbox/cluster/node.ts';
import { agentPolicy, agentRules } from '../../scripts/generate/agent-rights.ts';
import { KubeApi } from '../../src/clients/kube/api.ts';
import { secrets } from '../../src/clients/kube/builtin.ts';
import { loadConnection } from '../../src/clients/kube/kubeconfig.ts';
import { nodeImageSets } from '../../src/clients/kube/landfall-kinds.ts';
import { realTest, test, until } from '../support/cluster.ts';
import { followsLatest } from '../support/kruise.ts';
import { deployment } from '../support/manifests.ts';
import {
  addRealNode,
  heldOn,
  holdDownloads,
  imagePull,
  isDownload,
  simulatedNodes,
  startAgents,
  watch,
  watchPullers,
} from '../support/pulling.ts';
import { registryProxy } from '../support/servers.ts';

const finished = (site, name) => site.statusOf(name, ({ finishedAt }) => finishedAt, 'ImagePull');

realTest(
  'agents follow latest with no pod, leave to a pod what they may not do, and name a runtime that dies',
  async ({ site }) => {
    // A login that the kubelet has, and neither the runtime nor Landfall.
    const kubelet = join(nodeFolder(site.sandbox.layout.folder, `${site.namespace}-a`), 'lib/kubelet');
    mkdirSync(kubelet, { recursive: true });
    writeFileSync(join(kubelet, 'config.json'), dockerConfigFor([site.sandbox.registries.bearer]));
    const nodes = await Promise.all(['a', 'b'].map((suffix) => addRealNode(site, suffix)));
    const [pods, sets] = [await watchPullers(site), []];
    await watch(site, 'NodeImageSet', (set) => sets.push(set), { fieldSelector: `metadata.name=${nodes[0]}` });
    const agents = await startAgents(site, nodes);
    const controller = await site.controller({ enable: ['agent'], compat: ['kruise'] });
    const ten = Array.from({ length: 10 }, (_, at) => site.image(`many:${at}`));
    for (const image of ten) await site.push(image, image, { bare: true });
    const registered = await until('the registration', () => sets.at(-1)?.status?.agent && sets.length);
    await site.create(imagePull('ten', { images: ten, nodeNames: [nodes[0]] }));
    expect((await finished(site, 'ten')).phase).toBe('Succeeded');
    await until('the last report', () => Object.keys(sets.at(-1).status.results ?? {}).length === ten.length);
    expect(sets.length - registered, 'writes for ten images').toBeLessThanOrEqual(3);

    await followsLatest(site, nodes);
    expect(pods.names.size).toBe(0);
    const written = JSON.stringify([sets, agents.map(({ output }) => output), controller.output]);
    expect(written).toContain('"sealed"');
    for (const secret of [registryLogin.password, btoa(`${registryLogin.username}:${registryLogin.password}`)])
      expect(written).not.toContain(secret);
    await site.kubectl('delete', 'imagelistpulljob', 'warm');

    const own = site.image('own:1', 'bearer');
    const { digest } = await site.push(own, own, { bare: true });
    await site.create(imagePull('own', { images: [own], nodeNames: [nodes[0]], retries: 0 }));
    expect(await finished(site, 'own')).toMatchObject({
      ...{ phase: 'Succeeded', images: [{ digest, digestFrom: 'nodes' }] },
      warnings: [{ reason: 'DigestUnknown' }],
    });
    expect([pods.names.size, await heldOn(site, nodes[0], own)]).toEqual([1, digest]);

    const registry = await registryProxy(site);
    await site.push(site.image('cut:1'), 'cut', { bare: true });
    holdDownloads(registry);
    await site.create(imagePull('cut', { images: [registry.image('cut:1')], nodeNames: [nodes[1]], retries: 0 }));
    await until('the download', () =>
      registry.requests.some((request) => isDownload(request) && request.url.includes('/cut/')),
    );
    await site.sandbox.ask({ do: 'kill', part: `containerd-${nodes[1]}` });
    expect(await finished(site, 'cut')).toMatchObject({
      ...{ phase: 'Failed', succeeded: 0 },
      failures: [{ node: nodes[1], image: registry.image('cut:1'), reason: 'RuntimeUnavailable' }],
    });

    const [successor] = await startAgents(site, [nodes[0]]);
    await agents[0].says('another agent took over');
    await Promise.all([controller.stop(), successor.stop()]);
    await site.controller({ enable: ['agent'], args: ['--agent-namespaces', 'another'] });
    await site.create(imagePull('unlisted', { images: [site.image('cut:1')], nodeNames: [nodes[0]] }));
    expect((await finished(site, 'unlisted')).phase).toBe('Succeeded');
    expect(pods.names.size).toBe(2);
  },
);

test("an agent's token reads no Secret, and writes for its own node alone", async ({ site }) => {
  const { namespace } = site;
  const fleet = simulatedNodes(site);
  const [own, other] = [await fleet.add('a'), await fleet.add('b')];
  const connection = await loadConnection({ kubeconfig: await site.account(agentRules, { everywhere: true }) });
  const serviceAccount = (await site.list('ServiceAccount')).find(({ metadata }) => metadata.name !== 'default')
    .metadata.name;
  const { spec } = deployment('agent', site.image('none:1'), {
    pod: { nodeName: own, serviceAccountName: serviceAccount },
  }).spec.template;
  await site.create(...agentPolicy({ name: namespace, namespace, serviceAccount }), {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'agent' },
    spec,
  });
  const token = await site.kubectl(
    'create',
    'token',
    serviceAccount,
    '--bound-object-kind=Pod',
    '--bound-object-name=agent',
  );
  const credential = async () => ({ authorization: `Bearer ${token.trim()}` });
  const api = new KubeApi({ ...connection, login: { credential, drop: () => undefined } });
  site.onClose(() => api.close());
  const register = (name) => api.create(nodeImageSets, { metadata: { name }, spec: {} }, { dryRun: true });

  await until('the policy', () =>
    register(other).then(
      () => false,
      ({ message }) => message.includes('its own node'),
    ),
  );
  expect((await register(own)).metadata.name).toBe(own);
  await expect(api.list(secrets, { namespace })).rejects.toMatchObject({ status: 403 });
});
