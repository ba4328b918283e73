import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../sandbox/exec.ts';
import { pushImage } from '../sandbox/images/push.ts';
import { Origin } from '../sandbox/origin.ts';
import { imageRollouts } from '../src/clients/kube/landfall-kinds.ts';
import { imageUpdaters } from '../src/compat/image-updater/resource.ts';
import type { KubeObject } from '../src/model/api/objects.ts';
import { addApplications, filesFor, gitLogin, namespace, prepareArgoCd } from './support/applications.ts';
import { quietControlPlane, upTo } from './support/fleet.ts';
import { reportRatio, secondsFor } from './support/measure.ts';
import { Rig } from './support/rig.ts';

const intervalSeconds = 20;
const patienceMs = 1_800_000;
/** Besides logins, its source asks for the tag list, the manifest and the config of each image of each Application. */
const peerRequestsPerImage = 3;

interface Stage {
  rig: Rig;
  registriesConf: string;
  requests(): number;
  /** Moves one tag, and gives a check for its digest being in every Application's file. */
  push(version: string): Promise<() => boolean>;
}

interface Figures {
  requests: number;
  seconds: number;
}

/** A tool may be anywhere in its interval when a tag moves, so the clock starts at its first look. */
async function secondsToCommit({ requests }: Stage, isCommitted: () => boolean): Promise<number> {
  const before = requests();
  await until('a look at the registry', () => requests() > before, patienceMs, 5);
  return secondsFor(() => until('every commit', isCommitted, patienceMs, 20));
}

async function measureLandfall(stage: Stage, count: number): Promise<Figures> {
  const { rig, registriesConf, requests } = stage;
  const flags = ['--compat', 'image-updater', '-n', namespace, '--registries-conf-path', registriesConf];
  const controller = rig.controller([...flags, '--interval', `${intervalSeconds}s`]);
  const statuses = await until(
    'every rollout',
    async () => {
      const all = (await rig.api.list(imageRollouts)).items.map(({ status = {} }) => status);
      return all.filter(({ phase = 'Progressing' }) => phase !== 'Progressing').length === count ? all : undefined;
    },
    patienceMs,
    1000,
  );
  const troubled = statuses.find(({ phase }) => phase !== 'NoPods');
  if (troubled) throw new Error(`A rollout is ${troubled.phase}: ${troubled.cause}`);
  // Counted from halfway between two polls, so that the window holds exactly one.
  const settled = requests();
  await until('a poll', () => requests() > settled, patienceMs, 20);
  await sleep(intervalSeconds * 500);
  const before = requests();
  await sleep(intervalSeconds * 1000);
  const idle = requests() - before;
  const seconds = await secondsToCommit(stage, await stage.push('for Landfall'));
  await controller.stop();
  return { requests: idle, seconds };
}

/** Runs Image Updater 1.x for one pass, with no warm-up. With `digest` it keeps nothing from one pass to the next. */
async function peerPass<T>({ rig, registriesConf }: Stage, binary: string, watch: () => Promise<T>): Promise<T> {
  const metadata = { name: 'all', namespace };
  const spec = { applicationRefs: [{ namePattern: '*', useAnnotations: true }] };
  await rig.api.create(imageUpdaters, { metadata, spec } as KubeObject);
  const args = [
    ...['run', '--interval=1h', '--warmup-cache=false', '--leader-election=false', '--health-probe-bind-address=0'],
    ...[`--argocd-namespace=${namespace}`, `--watch-namespaces=${namespace}`, '--loglevel=error'],
    ...[`--registries-conf-path=${registriesConf}`, `--kubeconfig=${rig.sandbox.kubeconfig}`],
  ];
  const child = spawn(binary, args, { env: rig.env, stdio: ['ignore', process.stderr, process.stderr] });
  const exit = once(child, 'exit');
  try {
    return await Promise.race([
      watch(),
      exit.then(([code]) => Promise.reject(new Error(`${binary} exited with ${code}.`))),
    ]);
  } finally {
    child.kill();
    await exit;
    await rig.api.patch(imageUpdaters, metadata, { metadata: { finalizers: null } }, { type: 'merge' });
    await rig.api.delete(imageUpdaters, metadata);
  }
}

async function peerRequests(stage: Stage, binary: string): Promise<number> {
  const before = stage.requests();
  const hasPassed = async (): Promise<boolean> => {
    const { items } = await stage.rig.api.list(imageUpdaters);
    return items.some(({ status }) => status?.conditions?.some(({ reason }) => reason === 'ReconcileSucceeded'));
  };
  await peerPass(stage, binary, () => until('a clean pass', hasPassed, patienceMs, 200));
  return stage.requests() - before;
}

/** The idle and the Git workload on the same Applications. `BENCH_IMAGE_UPDATER` is the path of a 1.x binary. */
export async function run(scale = 1): Promise<void> {
  const binary = process.env.BENCH_IMAGE_UPDATER;
  await Rig.use({ simulated: true, nodes: 0 }, async (rig) => {
    await quietControlPlane(rig, 5);
    const { host, requests } = await rig.countingRegistry();
    // Image Updater skips an image with no date.
    const created = '2024-01-01T00:00:00Z';
    const build = (index: number, version: string) =>
      pushImage(`${host}/shop/image-${index}:stable`, { version, bare: true, created });
    const images = (await Promise.all(upTo(3).map((index) => build(index, 'first')))).map(({ pinned }) => pinned);
    const names = upTo(Math.ceil(200 * scale)).map((index) => `app-${index}`);
    using origin = new Origin(filesFor(names, images));
    const revision = origin.tip();
    const served = await origin.serve({ login: `${gitLogin.username}:${gitLogin.password}` });
    const registriesConf = await prepareArgoCd(rig, host, served.url);
    await addApplications(rig, names, images, { repoURL: served.url, revision });
    const push: Stage['push'] = async (version) => {
      const { digest } = await build(0, version);
      let tip = origin.tip();
      return () => {
        if (tip === origin.tip()) return false;
        tip = origin.tip();
        return origin.git('grep', '-l', digest, 'main').trim().split('\n').length === names.length;
      };
    };
    const stage = { rig, registriesConf, requests, push };

    const theirRequests = binary
      ? await peerRequests(stage, binary)
      : names.length * images.length * peerRequestsPerImage;
    const ours = await measureLandfall(stage, names.length);
    const fleet = `${names.length} Applications with the same ${images.length} images`;
    const against = binary ? 'against Image Updater' : "against the count read from Image Updater's source";
    reportRatio(`One idle interval, ${fleet}, ${against}`, [ours.requests], [theirRequests], 'registry requests', 0.1);
    const work = `One tag moves under ${fleet}, from the first look to the last commit`;
    if (!binary) {
      const figures = `${ours.seconds.toFixed(1)} s, ${served.pushes()} pushes`;
      return console.log(`| ${work} | ${figures} | | a tenth of Image Updater's time | not compared: no binary |`);
    }
    origin.git('update-ref', 'refs/heads/main', revision ?? '');
    const isCommitted = await push('for Image Updater');
    const seconds = await peerPass(stage, binary, () => secondsToCommit(stage, isCommitted));
    reportRatio(`${work}, ${against}`, [ours.seconds], [seconds], 's', 0.1);
  });
}
