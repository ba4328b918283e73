import { setTimeout as sleep } from 'node:timers/promises';
import { demoDeployment } from '../sandbox/demo/story.ts';
import { until } from '../sandbox/exec.ts';
import { pushImage } from '../sandbox/images/push.ts';
import { toolPath } from '../sandbox/tools/install.ts';
import { deployments, pods } from '../src/clients/kube/builtin.ts';
import { Informer } from '../src/clients/kube/informer.ts';
import { imageRollouts } from '../src/clients/kube/landfall-kinds.ts';
import type { KubeObject } from '../src/model/api/objects.ts';
import { costOf, reportCount, reportRatio, secondsFor, sideBySide } from './support/measure.ts';
import { Rig } from './support/rig.ts';

const namespace = 'default';
const verifiedForMs = 5000;
const idleMs = 30_000;

/** From the end of `verifiedFor` until a watch sees production's write, beside a whole rollout by kubectl. */
async function measure(rig: Rig, watch: Pick<Informer<KubeObject>, 'onChange'>): Promise<void> {
  const { sandbox, api, env } = rig;
  const repository = `${sandbox.registries.open}/bench/api`;
  const kubectl = (...args: string[]): Promise<unknown> => costOf([toolPath('kubectl'), ...args], env);
  const untilOldPodsGo = (): Promise<unknown> =>
    until('old pods to go', async () => (await api.list(pods)).items.length <= 6);
  let builds = 0;
  const nextImage = async (image: string): Promise<{ pinned: string; digest: string }> => {
    await untilOldPodsGo();
    // Out of step with the kubelet.
    await sleep(Math.random() * 1000);
    return pushImage(image, { version: `${++builds}` });
  };
  const { pinned } = await nextImage(`${repository}:dev`);
  for (const name of ['staging', 'prod', 'floor']) {
    await sandbox.kubectl(['create', '-f', '-'], JSON.stringify(demoDeployment(name, pinned, 2)));
    await kubectl('rollout', 'status', `deploy/${name}`);
  }
  const create = (name: string, image: string, more: object): Promise<unknown> => {
    const spec = {
      target: { kind: 'Deployment', name },
      images: [{ name: 'api', image, at: { containers: [name] } }],
      interval: '1s',
      ...more,
    };
    return api.create(imageRollouts, { metadata: { namespace, name }, spec } as KubeObject);
  };
  await create('staging', `${repository}:dev`, { promoteTo: [namespace] });
  const mirror = await rig.countingRegistry('open');
  const unbridge = await sandbox.bridge(Number(mirror.host.split(':')[1]));
  await create('prod', `${mirror.host}/bench/api`, { from: [{ name: 'staging', verifiedFor: `${verifiedForMs}ms` }] });
  await rig.controller().logs('controller started');
  const { landfall, floor } = await sideBySide(15, {
    async landfall() {
      const { digest } = await nextImage(`${repository}:dev`);
      const writtenAt = await new Promise<number>((resolve) =>
        watch.onChange((_before, after) => {
          if (after?.metadata.name === 'prod' && JSON.stringify(after).includes(digest)) resolve(Date.now());
        }),
      );
      const [proof] = (await api.get(imageRollouts, { namespace, name: 'staging' }))?.status?.proofs ?? [];
      await kubectl('rollout', 'status', 'deploy/prod');
      return (writtenAt - Date.parse(proof?.since ?? '') - verifiedForMs) / 1000;
    },
    async floor() {
      const image = `${repository}:floor-${builds}`;
      await nextImage(image);
      return secondsFor(() =>
        kubectl('set', 'image', 'deploy/floor', `floor=${image}`).then(() =>
          kubectl('rollout', 'status', 'deploy/floor'),
        ),
      );
    },
  });
  reportRatio("The end of verifiedFor to production's write", landfall, floor, 's', 0.1);

  await untilOldPodsGo();
  await rig.untilQuiet();
  // The upstream is not idle: it records that its proof has grown.
  let records = 0;
  const rollouts = new Informer(api, imageRollouts, { namespace });
  await rollouts.ready;
  rollouts.onChange((before, after) => {
    if (
      after?.status?.proofs?.[0]?.seenAt !== before?.status?.proofs?.[0]?.seenAt &&
      after?.metadata.name === 'staging'
    )
      records++;
  });
  const [requests, writes] = [mirror.requests(), await rig.apiWrites()];
  await sleep(idleMs);
  const others = (await rig.apiWrites()) - writes - records;
  rollouts.stop();
  reportCount('An idle downstream, over 30 intervals: registry requests', mirror.requests() - requests, '', 0);
  reportCount(`The same: API writes besides the Lease and the upstream's ${records} records`, others, '', 0);
  unbridge();
}

export async function run(): Promise<void> {
  await Rig.use({}, async (rig) => {
    const watch = new Informer(rig.api, deployments, { namespace });
    await measure(rig, watch).finally(() => watch.stop());
  });
}
