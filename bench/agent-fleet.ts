import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { dockerConfigFor, registryLogin } from '../sandbox/cluster/layout.ts';
import { until } from '../sandbox/exec.ts';
import { type PushedImage, pushImage } from '../sandbox/images/push.ts';
import { silentLog } from '../src/base/log.ts';
import { nodes, secrets } from '../src/clients/kube/builtin.ts';
import { imagePulls, nodeImageSets } from '../src/clients/kube/landfall-kinds.ts';
import { Agent } from '../src/features/agent/agent.ts';
import type { ContainerRuntime } from '../src/features/agent/pull.ts';
import { quietControlPlane, upTo } from './support/fleet.ts';
import { reportCount, secondsFor } from './support/measure.ts';
import { Rig } from './support/rig.ts';

/** Stands in for a node's runtime. It wants the login, and takes a moment over each image. */
function simulatedRuntime(registry: Map<string, PushedImage>, held: Set<string>): ContainerRuntime {
  return {
    socket: 'simulated',
    async pull({ image, login }) {
      if (login?.password !== registryLogin.password) throw new Error('401 Unauthorized');
      await sleep(50);
      held.add(image);
    },
    async status(image) {
      const pushed = held.has(image) ? registry.get(image) : undefined;
      return pushed && { id: pushed.config, repoDigests: [pushed.pinned] };
    },
  };
}

/** Ten private images on 500 nodes. The agents, the controller and the API server are real; the runtimes are not. */
export async function run(scale = 1): Promise<void> {
  await Rig.use({ simulated: true, nodes: 0 }, async (rig) => {
    const { api, sandbox } = rig;
    await quietControlPlane(rig, 2500 * scale);
    const registry = new Map<string, PushedImage>();
    for (const image of upTo(10).map((index) => `${sandbox.registries.basic}/bench/image-${index}:latest`))
      registry.set(image, await pushImage(image, { version: image, bare: true }));
    const stringData = { '.dockerconfigjson': dockerConfigFor([sandbox.registries.basic]) };
    const named = { namespace: 'default', name: 'bench' };
    const login = { metadata: named, type: 'kubernetes.io/dockerconfigjson', stringData };
    await api.create(secrets, login);

    const fleet = (await api.list(nodes)).items.map(({ metadata }) => ({
      node: metadata.name,
      held: new Set<string>(),
    }));
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    const agents = fleet.map(({ node, held }) =>
      new Agent({ api, node, runtime: simulatedRuntime(registry, held), maxPulls: 3, log: silentLog }).run(stop.signal),
    );
    try {
      const reported = async (): Promise<number> =>
        (await api.list(nodeImageSets)).items.filter(({ status }) => status?.agent).length;
      await until('every agent', async () => (await reported()) === fleet.length, 600_000, 1000);
      await rig.controller(['--enable', 'agent', '--agent-namespaces', 'default']).logs('controller started');

      const before = await rig.apiWrites();
      const pull = { metadata: named, spec: { images: [...registry.keys()], imagePullSecrets: [{ name: 'bench' }] } };
      const seconds = await secondsFor(async () => {
        await api.create(imagePulls, pull);
        await until('the pull', async () => (await api.get(imagePulls, named))?.status?.finishedAt, 600_000, 500);
      });
      // Whatever is tidied up afterwards counts too.
      await sleep(3000);
      const writes = (await rig.apiWrites()) - before;
      const { status } = (await api.get(imagePulls, named)) ?? {};
      if (status?.succeeded !== fleet.length || fleet.some(({ held }) => held.size !== registry.size))
        throw new Error(`Not every node has every image: ${status?.cause}`);
      reportCount(
        `10 images on ${fleet.length} simulated nodes, by agent`,
        writes / fleet.length,
        'API writes a node',
        3,
      );
      console.error(`It took ${seconds.toFixed(0)} s, and its status has ${JSON.stringify(status).length} bytes.`);
    } finally {
      stop.abort();
      await Promise.all(agents);
    }
  });
}
