import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { demoDeployment } from '../sandbox/demo/story.ts';
import { exec, until } from '../sandbox/exec.ts';
import { pushImage } from '../sandbox/images/push.ts';
import { Origin } from '../sandbox/origin.ts';
import { deployments, namespaces, serviceAccounts } from '../src/clients/kube/builtin.ts';
import { imageRollouts } from '../src/clients/kube/landfall-kinds.ts';
import type { KubeObject } from '../src/model/api/objects.ts';
import { forEach, quietControlPlane, upTo } from './support/fleet.ts';
import { reportCount, reportRatio, secondsFor } from './support/measure.ts';
import { Rig } from './support/rig.ts';

type Layout = 'manifests' | 'kustomizations';

/** The files of one app. The first is the one that takes the image. */
function filesOf(layout: Layout, name: string, image: string): [string, string][] {
  const manifest: [string, string] = [`apps/${name}/app.yaml`, stringify(demoDeployment(name, image, 0))];
  if (layout === 'manifests') return [manifest];
  const [repository, digest] = image.split(':stable@');
  const images = [{ name: repository, newTag: 'stable', digest }];
  return [[`apps/${name}/kustomization.yaml`, stringify({ resources: ['app.yaml'], images })], manifest];
}

/** What a script does, in seconds. It takes turns, as pushes to one branch must, and is handed each edit. */
async function cloneForEach(
  url: string,
  clone: string,
  edits: [string, string][],
  env: Record<string, string>,
): Promise<number> {
  const git = (...args: string[]): Promise<string> => exec('git', args, { env });
  let seconds = 0;
  for (const [path, content] of edits) {
    seconds += await secondsFor(async () => {
      await git('clone', '--quiet', '--depth=1', url, clone);
      writeFileSync(join(clone, path), content);
      await git('-C', clone, '-c', 'user.name=Bench', '-c', 'user.email=bench@example.com', 'commit', '-qam', path);
      await git('-C', clone, 'push', '--quiet');
    });
    rmSync(clone, { recursive: true, force: true });
  }
  return seconds;
}

interface Round {
  seconds: number;
  floor: number;
  pushes: number;
}

async function compare(rig: Rig, layout: Layout, count: number, namespace: string): Promise<Round> {
  const { api, sandbox } = rig;
  const tagged = `${sandbox.registries.open}/${namespace}/app:stable`;
  const build = async (version: string): Promise<string> => (await pushImage(tagged, { version, bare: true })).pinned;
  const names = upTo(count).map((index) => `app-${index}`);
  const old = await build('old');
  const files = Object.fromEntries(names.flatMap((name) => filesOf(layout, name, old)));
  using ours = new Origin(files);
  using theirs = new Origin(files);
  const [served, floorServed] = [await ours.serve(), await theirs.serve()];
  await api.create(namespaces, { metadata: { name: namespace } });
  await api.create(serviceAccounts, { metadata: { name: 'default', namespace } });
  await forEach(names, async (name) => {
    const metadata = { namespace, name };
    await api.create(deployments, { ...demoDeployment(name, old, 0), metadata } as KubeObject);
    const git = { repository: served.url, path: `apps/${name}` };
    const spec = { target: { kind: 'Deployment', name }, images: [{ name: 'app', image: tagged }], git };
    await api.create(imageRollouts, { metadata, spec } as KubeObject);
  });
  const next = await build('new');

  const controller = rig.controller(['-n', namespace]);
  let tip = ours.tip();
  const hasAll = (): boolean => {
    if (tip === ours.tip()) return false;
    tip = ours.tip();
    return (
      ours
        .git('grep', '-l', next.split('@')[1] ?? '', 'main')
        .trim()
        .split('\n').length === count
    );
  };
  const hasEnded = (): boolean => controller.process.exitCode !== null;
  const seconds = await secondsFor(() => until('every commit', () => hasAll() || hasEnded(), 600_000, 20));
  if (hasEnded()) throw new Error('The controller ended.');
  await controller.stop();
  const edits = names.flatMap((name) => filesOf(layout, name, next).slice(0, 1));
  const floor = await cloneForEach(floorServed.url, join(theirs.folder, 'clone'), edits, rig.env);
  if (ours.git('rev-parse', 'main^{tree}') !== theirs.git('rev-parse', 'main^{tree}'))
    throw new Error('The two sides made different files.');
  return { seconds, floor, pushes: served.pushes() };
}

/** A new image for every rollout at once, written to one repository over HTTP. */
export async function run(scale = 1): Promise<void> {
  await Rig.use({ simulated: true, nodes: 0 }, async (rig) => {
    await quietControlPlane(rig, 5);
    const count = Math.ceil(500 * scale);
    for (const layout of ['manifests', 'kustomizations'] as const) {
      const rounds: Round[] = [];
      for (const round of upTo(3)) rounds.push(await compare(rig, layout, count, `${layout}-${round}`));
      const of = (figure: keyof Round): number[] => rounds.map((round) => round[figure]);
      const work = `${count} rollouts in one repository of ${layout}`;
      reportCount(work, Math.max(...of('pushes')), 'pushes', 3);
      const span = 'a cold start to the last commit, against a clone, commit and push for each';
      reportRatio(`${work}: ${span}`, of('seconds'), of('floor'), 's', 0.1);
    }
  });
}
