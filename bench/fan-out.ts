import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, until } from '../sandbox/exec.ts';
import { pushImage } from '../sandbox/images/push.ts';
import { deployments } from '../src/clients/kube/builtin.ts';
import { Informer } from '../src/clients/kube/informer.ts';
import { templateOf } from '../src/observe/workloads.ts';
import { addRollouts, buildFleet, forEach, quietControlPlane } from './support/fleet.ts';
import { reportRatio, secondsFor, sideBySide } from './support/measure.ts';
import { Rig } from './support/rig.ts';

/** One tag moves under every rollout, beside the same patches sent straight to the API server. */
export async function run(scale = 1): Promise<void> {
  await Rig.use({ simulated: true, nodes: 0 }, async (rig) => {
    const { api, sandbox } = rig;
    await quietControlPlane(rig, 1000 * scale);
    const size = { apps: 1000 * scale, images: 1, replicas: 1, pinned: true };
    const [ours, theirs] = [
      await buildFleet(rig, sandbox.registries.bearer, { ...size, namespace: 'ours' }),
      await buildFleet(rig, sandbox.registries.bearer, { ...size, namespace: 'theirs' }),
    ];
    await addRollouts(rig, ours, '1h');
    const address = `127.0.0.1:${await freePort()}`;
    const config = join(sandbox.layout.folder, 'config.json');
    writeFileSync(
      config,
      JSON.stringify({ webhooks: { address, receivers: [{ type: 'distribution', secret: 'bench' }] } }),
    );
    const controller = rig.controller(['-n', 'ours', '--config', config]);
    await controller.logs('rollouts caught up');

    // Both sides are watched, so that both pay for it.
    const informer = new Informer(api, deployments, {});
    await informer.ready;
    const tagged = ours[0]?.tagged ?? '';
    const timed = async (namespace: string, start: (image: string) => Promise<unknown>): Promise<number> => {
      await rig.untilQuiet();
      const { pinned, digest } = await pushImage(namespace === 'ours' ? tagged : `${tagged}-floor`, {
        version: String(Date.now()),
        bare: true,
      });
      const hasAll = (): boolean =>
        informer.store
          .select(namespace)
          .items.every((object) => templateOf(object).spec.containers[0]?.image?.endsWith(digest));
      return secondsFor(() => start(pinned).then(() => until('every write', hasAll, 600_000, 20)));
    };
    const { landfall, patches } = await sideBySide(3, {
      landfall: () =>
        timed('ours', () =>
          fetch(`http://${address}/webhooks/distribution`, {
            method: 'POST',
            headers: { authorization: 'Bearer bench' },
            body: JSON.stringify({
              events: [{ action: 'push', target: { repository: 'ours/image-0', tag: 'stable' } }],
            }),
          }),
        ),
      patches: () =>
        timed('theirs', (image) => {
          const patch = { spec: { template: { spec: { containers: [{ name: 'app', image }] } } } };
          return forEach(theirs, (app) => api.patch(deployments, app, patch, { type: 'strategic' }));
        }),
    });
    informer.stop();
    reportRatio(`One tag moves under ${size.apps} rollouts, until all are written`, landfall, patches, 's', 4);
  });
}
