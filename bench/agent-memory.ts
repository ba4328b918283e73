import { type ChildProcess, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { until } from '../sandbox/exec.ts';
import { pushImage } from '../sandbox/images/push.ts';
import { imagePulls, nodeImageSets } from '../src/clients/kube/landfall-kinds.ts';
import { upTo } from './support/fleet.ts';
import { memoryOf, reportRatio } from './support/measure.ts';
import { Rig } from './support/rig.ts';

const entry = fileURLToPath(new URL('../dist/agent.js', import.meta.url));

/** An agent on a real node that has pulled ten images and then idled, beside a Node that only waits. */
export async function run(scale = 1): Promise<void> {
  await Rig.use({ nodes: 1 }, async (rig) => {
    const { api, sandbox, env } = rig;
    const [node = ''] = sandbox.layout.nodes;
    const start = (...args: string[]): ChildProcess => spawn(process.execPath, args, { env, stdio: 'ignore' });
    const bare = start('-e', 'setInterval(() => undefined, 60000)');
    const agent = start(entry, '--node', node, '--cri-socket', sandbox.criSocket(node));
    try {
      const images = upTo(10).map((index) => `${sandbox.registries.open}/bench/image-${index}:1`);
      for (const image of images) await pushImage(image, { version: image });
      await until('the agent', async () => (await api.get(nodeImageSets, { name: node }))?.status?.agent);
      await rig.controller(['-n', 'default', '--enable', 'agent']).logs('controller started');
      const pull = { metadata: { namespace: 'default', name: 'bench' }, spec: { images } };
      await api.create(imagePulls, pull);
      await until('the pull', async () => (await api.get(imagePulls, pull.metadata))?.status?.phase === 'Succeeded');
      const { results = {} } = (await api.get(nodeImageSets, { name: node }))?.status ?? {};
      if (Object.keys(results).length !== images.length) throw new Error('The agent did not make the pulls.');

      await sleep(120_000 * scale);
      const [ours, floor] = [memoryOf(agent, 'VmRSS'), memoryOf(bare, 'VmRSS')];
      if (ours === 0) throw new Error('The agent has ended.');
      reportRatio('Idle agent against bare Node, resident', [ours], [floor], 'MiB', 1.6);
    } finally {
      for (const child of [bare, agent]) child.kill();
    }
  });
}
