import { setTimeout as sleep } from 'node:timers/promises';
import { demoDeployment } from '../sandbox/demo/story.ts';
import { until } from '../sandbox/exec.ts';
import { pushImage } from '../sandbox/images/push.ts';
import { toolPath } from '../sandbox/tools/install.ts';
import { pods } from '../src/clients/kube/builtin.ts';
import { cli, costOf, reportRatio, secondsFor, sideBySide } from './support/measure.ts';
import { Rig } from './support/rig.ts';

/** One rollout of two real replicas, beside kubectl doing the same. */
export async function run(): Promise<void> {
  await Rig.use({}, async (rig) => {
    const { sandbox, api, env } = rig;
    const repository = `${sandbox.registries.open}/bench/api`;
    let builds = 0;
    /** Each run starts from two settled pods, with an image that no node has. */
    const nextImage = async (): Promise<string> => {
      await until('old pods to go', async () => (await api.list(pods)).items.length <= 2);
      // A kubelet looks at its containers once a second, and a run must not start in step with that.
      await sleep(Math.random() * 1000);
      const image = `${repository}:${++builds}`;
      await pushImage(image, { version: image });
      return image;
    };
    const kubectl = (...args: string[]): Promise<unknown> => costOf([toolPath('kubectl'), ...args], env);
    await sandbox.kubectl(['create', '-f', '-'], JSON.stringify(demoDeployment('api', await nextImage(), 2)));
    await kubectl('rollout', 'status', 'deploy/api');
    const { landfall, floor } = await sideBySide(31, {
      landfall: async () => (await costOf([...cli, 'rollout', 'deploy/api', await nextImage()], env)).seconds,
      async floor() {
        const image = await nextImage();
        return secondsFor(() =>
          kubectl('set', 'image', 'deploy/api', `api=${image}`).then(() => kubectl('rollout', 'status', 'deploy/api')),
        );
      },
    });
    reportRatio('rollout, start to verified', landfall, floor, 's', 1.15);
  });
}
