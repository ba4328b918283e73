import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { demoDeployment } from '../sandbox/demo/story.ts';
import { exec } from '../sandbox/exec.ts';
import { ensureTools, pathWithTools, toolPath } from '../sandbox/tools/install.ts';
import { Tree } from '../src/model/edit/tree.ts';
import type { FilesRequest } from '../src/render/contract.ts';
import { planFiles } from '../src/render/plan.ts';
import { forEach, upTo } from './support/fleet.ts';
import { reportRatio, secondsFor } from './support/measure.ts';

interface Layout {
  what: string;
  /** Writes one app's files. */
  make(folder: string, name: string): void;
  request(name: string): Omit<FilesRequest, 'images'>;
  /** What a script runs to render one app. */
  render(root: string, name: string): Promise<string>;
}

const repository = 'registry.example.com/shop/api';

/** Renders are cached by content, and no round may profit from the one before. */
const unseen = (folder: string): string => `# ${folder}\n`;

const layouts: Layout[] = [
  {
    what: 'kustomizations',
    make(folder, name) {
      const images = [{ name: repository, newTag: '1.0.0' }];
      writeFileSync(join(folder, 'app.yaml'), stringify(demoDeployment(name, repository, 0)) + unseen(folder));
      writeFileSync(join(folder, 'kustomization.yaml'), stringify({ resources: ['app.yaml'], images }));
    },
    request: (name) => ({ path: name }),
    render: (root, name) => exec(toolPath('kustomize'), ['build', join(root, name)]),
  },
  {
    what: 'releases of one chart',
    make: (folder) => writeFileSync(join(folder, 'values.yaml'), stringify({ image: { repository, tag: '1.0.0' } })),
    request: (name) => ({ path: name, helm: { chart: 'app', releaseName: name } }),
    render: (root, name) =>
      exec(toolPath('helm'), ['template', name, join(root, 'app'), '-f', join(root, name, 'values.yaml')]),
  },
];

async function compare(root: string, layout: Layout, count: number): Promise<{ ours: number; floor: number }> {
  await exec(toolPath('helm'), ['create', join(root, 'app')]);
  appendFileSync(join(root, 'app', 'values.yaml'), unseen(root));
  const names = upTo(count).map((index) => `app-${index}`);
  for (const name of names) {
    mkdirSync(join(root, name));
    layout.make(join(root, name), name);
  }
  const tree = new Tree(root);
  const images = [{ image: `${repository}:1.1.0@sha256:${'a'.repeat(64)}` }];
  const plan = async (name: string): Promise<void> => {
    const { files, provedBy } = await planFiles(tree, { ...layout.request(name), images });
    if (files.length !== 1 || !provedBy) throw new Error(`The edit of ${name} was not made and proved.`);
  };
  const ours = await secondsFor(() => Promise.all(names.map(plan)));
  const floor = await secondsFor(() => forEach([...names, ...names], (name) => layout.render(root, name)));
  return { ours, floor };
}

/** The cost of proof when many rollouts move at once, with nothing cached. */
export async function run(scale = 1): Promise<void> {
  await ensureTools(['helm', 'kustomize']);
  process.env.PATH = pathWithTools();
  const count = Math.ceil(500 * scale);
  for (const layout of layouts) {
    const rounds: { ours: number; floor: number }[] = [];
    for (const _ of upTo(3)) {
      const root = mkdtempSync(join(tmpdir(), 'landfall-bench-'));
      rounds.push(await compare(root, layout, count).finally(() => rmSync(root, { recursive: true })));
    }
    reportRatio(
      `${count} ${layout.what}: plan and prove, against a render before and after for each`,
      rounds.map(({ ours }) => ours),
      rounds.map(({ floor }) => floor),
      's',
      0.25,
    );
  }
}
