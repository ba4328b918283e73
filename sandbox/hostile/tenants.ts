import { execFileSync } from 'node:child_process';
import { createServer, type RequestListener } from 'node:http';
import { stringify } from 'yaml';
import { demoDeployment } from '../demo/story.ts';
import { listenOnLoopback } from '../exec.ts';
import { type Entry, Origin } from '../origin.ts';
import { pathWithTools } from '../tools/install.ts';
import { costlyFolders, endlessChart, lines, mebibytes } from './files.ts';

/** Tenants who try to hold the controller, each in one way, for the tests and the benchmark. All is on loopback. */

export interface Stage {
  /** What its Deployments run, and the tag that has moved on. */
  old: string;
  image: string;
  /** The names of its rollouts, each with a Deployment of that name. */
  names: string[];
  onClose(close: () => unknown): void;
}

/** A part of each rollout's spec, by its name. */
type Specs = (name: string) => object;

export interface HostileTenant {
  what: string;
  /** How many rollouts it makes. */
  rollouts: number;
  prepare(stage: Stage): Promise<Specs>;
  /** The reason and cause that it is given, where it is past a limit. */
  refusal?: RegExp;
}

type FilesOf = (manifest: string, image: string) => Record<string, Entry>;

function originWith({ old, names, onClose }: Stage, filesOf: FilesOf): Origin {
  const entries = names.flatMap((name) =>
    Object.entries(filesOf(stringify(demoDeployment(name, old, 0)), old)).map(([path, file]) => [
      `${name}/${path}`,
      file,
    ]),
  );
  const origin = new Origin(Object.fromEntries(entries));
  onClose(() => origin.close());
  return origin;
}

async function inGit(origin: Origin, more: object = {}): Promise<Specs> {
  const { url } = await origin.serve();
  return (name) => ({ git: { repository: url, path: name, ...more } });
}

async function serve({ onClose }: Stage, handle: RequestListener): Promise<string> {
  const server = createServer(handle);
  onClose(() => server.close().closeAllConnections());
  return `localhost:${await listenOnLoopback(server)}`;
}

const plain: FilesOf = (manifest) => ({ 'app.yaml': manifest });

/** Nine trees that each name the one below ten times, and so stand for a billion files. */
function addTreeBomb(origin: Origin): void {
  const env = { PATH: pathWithTools() };
  const makeTree = (input: string): string =>
    execFileSync('git', ['-C', origin.path, 'mktree'], { env, input, encoding: 'utf8' }).trim();
  let tree = origin.git('rev-parse', 'main^{tree}').trim();
  for (let level = 0; level < 9; level++) tree = makeTree(lines(10, (at) => `040000 tree ${tree}\t${at}`));
  const identity = ['-c', 'user.name=Tester', '-c', 'user.email=tester@example.com'];
  origin.git('update-ref', 'refs/heads/main', origin.git(...identity, 'commit-tree', '-m', 'Bomb', tree).trim());
}

/** Each rollout asks something else of one long listing, so that they share no answer. */
async function selecting(stage: Stage, count: number, select: (name: string) => object): Promise<Specs> {
  const tags = Array.from(
    { length: count },
    (_, at) => `${at % 100}.${Math.floor(at / 100) % 100}.${Math.floor(at / 1e4)}-alpine`,
  );
  const listing = JSON.stringify({ tags });
  const host = await serve(stage, ({ url = '' }, response) =>
    url.includes('/tags/list') ? response.end(listing) : response.writeHead(url === '/v2/' ? 200 : 404).end(),
  );
  return (name) => ({
    images: [{ name: 'app', image: `${host}/long`, replaces: stage.old.replace(/:\w+@.*/, ''), select: select(name) }],
  });
}

async function withIndex(stage: Stage, index: string): Promise<Specs> {
  const body = Buffer.from(index);
  const host = await serve(stage, (_request, response) => response.end(body));
  let charts = 0;
  const filesOf: FilesOf = (manifest) => ({
    'app.yaml': manifest,
    'kustomization.yaml': `resources: [app.yaml]\nhelmCharts: [{name: last, repo: "http://${host}/${charts++}", version: 1.0.0}]\n`,
  });
  return inGit(originWith(stage, filesOf));
}

const doubling = `{{$a := "%%%%%%%%"}}${'{{$a := print $a $a}}'.repeat(13)}${'{{range $.Images}}'.repeat(4)}${'{{$b := printf $a}}'.repeat(700)}${'{{end}}'.repeat(4)}x`;
const slowPattern = '(.?){1000}(a?){200}$';

export const hostileTenants: HostileTenant[] = [
  ...costlyFolders.map(({ what, files, refusal, isBulky }) => ({
    ...{ what, refusal, rollouts: isBulky ? 1 : 3 },
    prepare: (stage: Stage) => inGit(originWith(stage, files)),
  })),
  {
    what: 'a commit template that doubles a text and loops over it',
    rollouts: 10,
    prepare: (stage) => inGit(originWith(stage, plain), { message: doubling }),
    refusal: /^InvalidArgument .*template/,
  },
  { what: 'charts that never end', rollouts: 8, prepare: (stage) => inGit(originWith(stage, endlessChart)) },
  {
    what: 'a Git server that never answers',
    rollouts: 40,
    async prepare(stage) {
      const host = await serve(stage, () => undefined);
      return (name) => ({ git: { repository: `http://${host}/${name}.git` } });
    },
  },
  {
    what: 'a commit of a billion files',
    rollouts: 1,
    prepare(stage) {
      const origin = originWith(stage, plain);
      addTreeBomb(origin);
      return inGit(origin);
    },
    refusal: /^InputTooLarge .*ls-tree/,
  },
  {
    what: 'chart indexes of 60 MiB',
    rollouts: 8,
    prepare: (stage) =>
      withIndex(stage, `entries:\n  first:\n${'  - version: 1.0.0\n'.repeat(mebibytes(60) / 19)}  last: []\n`),
  },
  {
    what: 'chart indexes of dense JSON',
    rollouts: 8,
    prepare: (stage) => withIndex(stage, `[${'{},'.repeat(mebibytes(20) / 3)}{}]`),
    refusal: /^InputTooLarge index\.yaml/,
  },
  {
    what: '250,000 tags, of which none matches',
    rollouts: 3,
    prepare: (stage) => selecting(stage, 250_000, (name) => ({ semver: '>=1000', ignore: [name] })),
  },
  {
    what: 'a slow pattern on 20,000 tags',
    rollouts: 6,
    prepare: (stage) =>
      selecting(stage, 20_000, (name) => ({ allow: `${slowPattern}|${name}`, extract: '$1', order: 'numeric' })),
  },
  {
    what: 'a slow pattern on 250,000 tags',
    rollouts: 3,
    prepare: (stage) => selecting(stage, 250_000, (name) => ({ allow: `${slowPattern}|${name}` })),
    refusal: /^TooManyTags .*patterns are too large/,
  },
  {
    what: '50 windows that never open',
    rollouts: 20,
    prepare: async () => (name) => {
      const window = { kind: 'Deny', schedule: '* * * * *', timeZone: 'Europe/Berlin' };
      const duration = `${60 + Number(name.split('-').at(-1))}s`;
      return { gates: { windows: Array.from({ length: 50 }, () => ({ ...window, duration })) } };
    },
  },
];

/** The Deployments and rollouts of a hostile tenant. */
export function objectsOf({ old, image, names }: Stage, specs: Specs): { kind: string; metadata: { name: string } }[] {
  return names.flatMap((name) => [
    { ...demoDeployment(name, old, 0), kind: 'Deployment', metadata: { name } },
    {
      ...{ apiVersion: 'landfall.dev/v1alpha1', kind: 'ImageRollout', metadata: { name } },
      spec: { target: { kind: 'Deployment', name }, images: [{ name: 'app', image }], interval: '1s', ...specs(name) },
    },
  ]);
}
