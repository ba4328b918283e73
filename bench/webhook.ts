import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { registryCommand } from '../sandbox/cluster/registries.ts';
import { demoDeployment } from '../sandbox/demo/story.ts';
import { freePort, until } from '../sandbox/exec.ts';
import { Pusher, pushImage } from '../sandbox/images/push.ts';
import { toolPath } from '../sandbox/tools/install.ts';
import { deployments, pods } from '../src/clients/kube/builtin.ts';
import { Informer } from '../src/clients/kube/informer.ts';
import { imageRollouts } from '../src/clients/kube/landfall-kinds.ts';
import type { KubeObject } from '../src/model/api/objects.ts';
import { costOf, reportRatio, secondsFor, sideBySide } from './support/measure.ts';
import { Rig } from './support/rig.ts';

const secret = 'bench';

/** Starts a controller, and a Distribution that notifies it. */
async function notifyingRegistry(rig: Rig): Promise<{ host: string; stop(): void }> {
  const { folder } = rig.sandbox.layout;
  const [address, port] = [`127.0.0.1:${await freePort()}`, await freePort()];
  const config = join(folder, 'webhooks.yaml');
  writeFileSync(config, JSON.stringify({ webhooks: { address, receivers: [{ type: 'distribution', secret }] } }));
  await rig.controller(['--config', config]).logs('controller started');
  const endpoints = [
    { name: 'landfall', url: `http://${address}/webhooks/distribution?secret=${secret}`, timeout: '10s' },
  ];
  const [program = '', ...args] = registryCommand(folder, 'notifying', `127.0.0.1:${port}`, {
    notifications: { endpoints },
  });
  const registry = spawn(program, args, { stdio: 'ignore' });
  const unbridge = await rig.sandbox.bridge(port);
  await until('the registry', () => fetch(`http://127.0.0.1:${port}/v2/`));
  return {
    host: `localhost:${port}`,
    stop() {
      unbridge();
      registry.kill();
    },
  };
}

/** From the request that tags an image until a watch sees the controller's write, beside a whole rollout by kubectl. */
async function measure(rig: Rig, repository: string, watch: Pick<Informer<KubeObject>, 'onChange'>): Promise<void> {
  const { sandbox, api, env } = rig;
  const kubectl = (...args: string[]): Promise<unknown> => costOf([toolPath('kubectl'), ...args], env);
  let builds = 0;
  /** Each run starts from settled pods, with an image that no node has. */
  const nextImage = async (name: string): Promise<{ pinned: string; digest: string; mediaType: string }> => {
    await until('old pods to go', async () => (await api.list(pods)).items.length <= 4);
    const pushed = await pushImage(name, { version: `${++builds}` });
    // Out of step with the kubelet, and past the rest that follows the look at this push.
    await sleep(3200 + Math.random() * 1000);
    return pushed;
  };
  for (const name of ['pushed', 'floor']) {
    const { pinned } = await nextImage(`${repository}/${name}:1.0.0`);
    await sandbox.kubectl(['create', '-f', '-'], JSON.stringify(demoDeployment(name, pinned, 2)));
    await kubectl('rollout', 'status', `deploy/${name}`);
  }
  const images = [{ name: 'pushed', image: `${repository}/pushed`, select: { semver: '^1' } }];
  const spec = { target: { kind: 'Deployment', name: 'pushed' }, images, interval: '24h' };
  await api.create(imageRollouts, { metadata: { namespace: 'default', name: 'pushed' }, spec } as KubeObject);
  const { landfall, floor } = await sideBySide(15, {
    async landfall() {
      const { digest, mediaType } = await nextImage(`${repository}/pushed`);
      const pusher = new Pusher(`${repository}/pushed`);
      const stored = await fetch(`http://${repository.replace('/', '/v2/')}/pushed/manifests/${digest}`, {
        headers: { accept: mediaType },
      });
      const manifest = Buffer.from(await stored.arrayBuffer());
      const written = new Promise((resolve) =>
        watch.onChange((_before, after) => JSON.stringify(after).includes(digest) && resolve(0)),
      );
      const seconds = await secondsFor(() =>
        Promise.all([pusher.send('PUT', `manifests/1.${builds}.0`, manifest, mediaType), written]),
      );
      await kubectl('rollout', 'status', 'deploy/pushed');
      return seconds;
    },
    async floor() {
      const image = `${repository}/floor:1.${builds}.0`;
      await nextImage(image);
      return secondsFor(() =>
        kubectl('set', 'image', 'deploy/floor', `floor=${image}`).then(() =>
          kubectl('rollout', 'status', 'deploy/floor'),
        ),
      );
    },
  });
  reportRatio("Registry push to the controller's write, by webhook", landfall, floor, 's', 0.1);
}

export async function run(): Promise<void> {
  await Rig.use({}, async (rig) => {
    const registry = await notifyingRegistry(rig);
    const watch = new Informer(rig.api, deployments, { namespace: 'default' });
    try {
      await measure(rig, `${registry.host}/bench`, watch);
    } finally {
      watch.stop();
      registry.stop();
    }
  });
}
