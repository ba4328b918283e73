import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { exec } from '../sandbox/exec.ts';
import { ensureTools, pathWithTools, toolPath } from '../sandbox/tools/install.ts';
import { environments, repositoryOf, writeFleetRepository } from './support/fleet-repository.ts';
import { cli, reportRatio, secondsFor, sideBySide } from './support/measure.ts';

interface Repository {
  root: string;
  /** The one that is edited. */
  app: string;
}

interface Target {
  what: string;
  path(app: string): string;
  /** The environments that must move. The others must not. */
  moves: string[];
}

interface Round {
  ours: number;
  floor: number;
}

const targets: Target[] = [
  { what: 'one overlay', path: (app) => `apps/${app}/staging`, moves: ['staging'] },
  { what: 'the whole tree', path: () => '.', moves: environments },
];

function generate(root: string, files: number): Repository {
  const apps = writeFleetRepository(root, files);
  return { root, app: apps[Math.floor(apps.length / 2)] ?? '' };
}

async function measure({ root, app }: Repository, { path, moves }: Target, tag: string): Promise<Round> {
  const image = `${repositoryOf(app)}:${tag}`;
  const build = async (names: string[]): Promise<string[]> => {
    const outputs: string[] = [];
    for (const name of names) outputs.push(await exec(toolPath('kustomize'), ['build', join(root, 'apps', app, name)]));
    return outputs;
  };
  const [node = '', ...script] = cli;
  const options = { cwd: root, env: { ...process.env, PATH: pathWithTools() } };
  const before = await secondsFor(() => build(moves));
  const ours = await secondsFor(() => exec(node, [...script, 'set-image', path(app), image], options));
  const after = await secondsFor(() => build(moves));
  for (const [index, output] of (await build(environments)).entries()) {
    const name = environments[index] ?? '';
    const [found, wanted] = [output.split(`image: ${image}\n`).length - 1, moves.includes(name) ? 3 : 0];
    if (found !== wanted) throw new Error(`${found} containers in ${name} run ${image}, and ${wanted} should.`);
  }
  return { ours, floor: before + after };
}

/** The whole command, from start to exit, in a repository of many apps of which it edits one. */
export async function run(scale = 1): Promise<void> {
  await ensureTools(['helm', 'kustomize']);
  const [many, few] = [Math.ceil(5000 * scale), Math.ceil(500 * scale)];
  const folder = mkdtempSync(join(tmpdir(), 'landfall-bench-'));
  try {
    const repositories = { large: generate(join(folder, 'large'), many), small: generate(join(folder, 'small'), few) };
    for (const [index, target] of targets.entries()) {
      // A new tag in each round, so that each has an edit to make.
      const { large, small } = await sideBySide(7, {
        large: (round) => measure(repositories.large, target, `1.${5 + index}.${round}`),
        small: (round) => measure(repositories.small, target, `1.${5 + index}.${round}`),
      });
      const ours = (rounds: Round[]): number[] => rounds.map((round) => round.ours);
      const work = `set-image on ${target.what}, in ${many} YAML files`;
      const builds = `${2 * target.moves.length} kustomize builds in turn (each changed overlay, before and after)`;
      const floor = large.map((round) => round.floor);
      reportRatio(`${work}, against ${builds}`, ours(large), floor, 's', 3);
      reportRatio(`${work}, against the same in ${few}`, ours(large), ours(small), 's', 10);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
