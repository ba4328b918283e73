import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { exec, until } from '../sandbox/exec.ts';
import { pushImage } from '../sandbox/images/push.ts';
import { deployments, pods } from '../src/clients/kube/builtin.ts';
import { Informer } from '../src/clients/kube/informer.ts';
import { isTrue } from '../src/model/api/objects.ts';
import { cli, costOf, median, reportRatio, sideBySide } from './support/measure.ts';
import { Rig } from './support/rig.ts';

/** Runs the rollout, and gives the seconds for which no pod was Ready and not on its way out. */
async function outageOf({ api, env }: Rig, image: string, prePull: string): Promise<number> {
  const informer = new Informer(api, pods, { namespace: 'default', labelSelector: 'app=api' });
  await informer.ready;
  const changes: number[] = [];
  informer.onChange(() => {
    const isUp = informer.store
      .all()
      .some(({ metadata, status }) => !metadata.deletionTimestamp && isTrue(status.conditions, 'Ready'));
    if (changes.length === (isUp ? 1 : 0)) changes.push(performance.now());
  });
  try {
    await costOf([...cli, 'rollout', 'deploy/api', `api=${image}`, '--pre-pull', prePull, '--soak', '0'], env);
    await until('the outage to end', () => changes.length === 2);
    const [down = 0, up = 0] = changes;
    return (up - down) / 1000;
  } finally {
    informer.stop();
  }
}

/** The outage of a `Recreate` Deployment on a real node: a large image, warmed and cold, beside a tiny one. */
export async function run(scale = 1): Promise<void> {
  await Rig.use({ nodes: 1 }, async (rig) => {
    const megabytes = Math.ceil(200 * scale);
    const push = async (version: string, files = {}): Promise<string> =>
      (await pushImage(`${rig.sandbox.registries.open}/bench/api:${version}`, { version, files })).pinned;
    const base = await push('base');
    const labels = { app: 'api' };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'api', image: base }] } };
    const spec = { strategy: { type: 'Recreate' }, selector: { matchLabels: labels }, template };
    const deployment = { metadata: { name: 'api', namespace: 'default' }, spec };
    await rig.api.create(deployments, deployment);
    await rig.sandbox.kubectl(['rollout', 'status', 'deploy/api']);

    let builds = 0;
    /** Each run has an image that the node has never seen. It needs 600 MB of disk for a large one. */
    const side = (bytes: number, prePull: string) => async (): Promise<number> => {
      const image = await push(`${++builds}`, { data: randomBytes(bytes) });
      await exec('sync', []);
      // A kubelet looks at its containers once a second, and a run must not start in step with that.
      await sleep(Math.random() * 1000);
      const seconds = await outageOf(rig, image, prePull);
      await outageOf(rig, base, 'none');
      return seconds;
    };
    const large = megabytes * 1e6;
    const sides = { warmed: side(large, 'auto'), tiny: side(16, 'auto'), cold: side(large, 'none') };
    const { warmed, tiny, cold } = await sideBySide(Math.max(3, Math.round(11 * scale)), sides);
    const work = `Outage of a Recreate Deployment, ${megabytes} MB`;
    reportRatio(`${work} pre-pulled against a tiny image`, warmed, tiny, 's', 1.2);
    const figures = `${median(cold).toPrecision(3)} against ${median(tiny).toPrecision(3)} s`;
    console.log(
      `| ${work} cold against a tiny image | ${figures} | ${(median(cold) / median(tiny)).toFixed(2)}× | | |`,
    );
  });
}
