import { beforeAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { observationOf } from '../../src/adapters/targets/group/observation.ts';
import { groupOptions, groupSubject } from '../../src/adapters/writers/git/group-options.ts';
import { gitWriter } from '../../src/adapters/writers/git/writer.ts';
import { createServices } from '../../src/clients/services.ts';
import { chartFiles, kustomizeFiles, manifestFiles } from '../support/argocd/files.ts';
import { serveForge } from '../support/forges.ts';
import { Origin } from '../support/git.ts';
import { problemFrom, writeContext } from '../support/git-writer.ts';
import { deployment } from '../support/manifests.ts';
import { digest } from '../support/objects.ts';

beforeAll(() => {
  process.env.PATH = pathWithTools();
});

const registry = 'registry.example.com/shop';
const image = (name: string) => `${registry}/${name}`;
const target = { selector: { matchLabels: { 'app.kubernetes.io/part-of': 'shop' } } };

/**
 * The Git writer for a group of Deployments. `moves` maps each member to the image that it has and the one that it
 * should get, and `destinations` to a destination that its deployer names.
 */
function groupIn(origin: Origin, moves, git = {}, destinations = {}) {
  const services = createServices({ actor: 'person' });
  const login = { data: { username: btoa('bot'), password: btoa('the-token') } };
  const cluster = { api: { connection: { server: 'here' } }, secrets: { get: async () => login } };
  const members = Object.entries(moves).map(([name, [from]]) => {
    const workload = {
      kind: 'Deployment',
      namespace: 'shop',
      name,
      template: deployment(name, image(from)).spec.template,
    };
    const sources = [{ id: 'app', image: image(from), isAt: () => undefined, feeds: () => true }];
    const spec = { target: { kind: 'Deployment', name }, images: [] };
    const destination = async () => ({ url: origin.path, ...destinations[name] });
    return {
      ...{ title: `deployment/${name}`, object: { ...spec.target, namespace: 'shop' } },
      target: name in destinations ? { gitOptions: () => ({ destination }) } : {},
      context: { cluster, services, namespace: 'shop', spec },
      observation: { sources, workloads: [workload], cluster },
    };
  });
  const observation = observationOf(members, [], cluster);
  const context = { services, namespace: 'shop', spec: { target, images: [] } };
  const writer = gitWriter(groupOptions(context, { members: () => members }, { repository: origin.path, ...git }));
  const all = Object.values(moves).map(([, name], position) => {
    const [source, to] = [observation.sources[position], image(name)];
    return { spec: { name: name.split(':')[0], image: to }, version: { image: to }, source, from: source.image, to };
  });
  const plan = (some = all) => writer.plan(some, observation);
  async function write(some = all) {
    const planned = await plan(some);
    await planned.apply(writeContext({ attempt: { edits: planned.edits, neighbours: planned.unasked } }));
    return planned;
  }
  return { all, plan, write };
}

const both = { api: ['api:1', 'api:2'], web: ['web:1', 'web:2'] };
const objects = ['api', 'web'].map((name) => deployment(name, image(`${name}:1`)));
const sharedTag = (...names: string[]) =>
  chartFiles(
    'chart',
    { tag: '1' },
    Object.fromEntries(names.map((name) => [name, `${image(name)}:{{ .Values.tag }}`])),
  );

test.concurrent.for([
  ['a file for each', manifestFiles('apps', objects), {}, 2],
  ['a folder for each', { ...manifestFiles('api', [objects[0]]), ...manifestFiles('web', [objects[1]]) }, {}, 2],
  ['one file', { 'all.yaml': objects.map((object) => stringify(object)).join('---\n') }, {}, 2],
  ['a kustomization', kustomizeFiles('apps', objects), { path: 'apps' }, undefined],
  ['a chart with one tag for both', sharedTag('api', 'web'), { path: 'chart' }, 1],
])('a group in %s is one commit, and no member is a neighbour', async ([, files, git, editCount]) => {
  using origin = new Origin(files);
  const group = groupIn(origin, both, git);
  const { edits, moves, unasked, warnings } = await group.write();
  expect(moves.map(({ name, from, to }) => [name, from, to])).toEqual([
    ['api', image('api:1'), image('api:2')],
    ['web', image('web:1'), image('web:2')],
  ]);
  expect([unasked, warnings, origin.log().length]).toEqual([[], [], 2]);
  expect(new Set(edits.map(({ where }) => where)).size).toBe(editCount ?? edits.length);
  const title = 'Update group app.kubernetes.io/part-of=shop in shop to api:2 and web:2';
  expect(origin.git('log', '-1', '--format=%s').trim()).toBe(title);
  expect((await group.plan()).edits).toEqual([]);
});

test.concurrent('a group is one pull request, from a branch that is named after its selector', async () => {
  using origin = new Origin(manifestFiles('apps', objects));
  const served = await origin.serve({ login: 'bot:the-token' });
  const forge = serveForge('github', origin, served);
  await groupIn(origin, both, { repository: served.url, secretRef: { name: 'git' }, pullRequest: {} }).write();
  expect(forge.requests).toMatchObject([{ head: expect.stringMatching(/^landfall\/shop-shop-\w{8}$/) }]);
  const changed = origin.git('diff', '--name-only', `main..${forge.requests[0].head}`);
  expect([origin.log().length, changed.trim()]).toEqual([1, 'apps/api.yaml\napps/web.yaml']);
});

test.concurrent('members that share a tag each get their own digest', async () => {
  const templates = Object.fromEntries(
    ['api', 'web'].map((name) => [name, `${image(name)}:{{ .Values.tag }}@{{ .Values.${name}.digest }}`]),
  );
  using origin = new Origin(
    chartFiles('chart', { tag: '1', api: { digest: digest('a') }, web: { digest: digest('b') } }, templates),
  );
  const pinned = {
    api: [`api:1@${digest('a')}`, `api:2@${digest('c')}`],
    web: [`web:1@${digest('b')}`, `web:2@${digest('d')}`],
  };
  const { moves, unasked } = await groupIn(origin, pinned, { path: 'chart' }).write();
  expect([moves.map(({ from, to }) => [from, to]), unasked]).toEqual([
    Object.values(pinned).map((pair) => pair.map(image)),
    [],
  ]);
  expect(parse(origin.read('chart/values.yaml'))).toEqual({
    tag: '2',
    api: { digest: digest('c') },
    web: { digest: digest('d') },
  });
});

test.concurrent('a plan for some of the members leaves the others alone', async () => {
  using origin = new Origin(manifestFiles('apps', objects));
  const group = groupIn(origin, both);
  await group.write(group.all.slice(1));
  expect(origin.git('diff', '--name-only', 'main~1..main').trim()).toBe('apps/web.yaml');
});

test.concurrent('what shares a value and is no member is still a neighbour', async () => {
  using origin = new Origin(sharedTag('api', 'web', 'mail'));
  const { unasked, warnings } = await groupIn(origin, both, { path: 'chart' }).plan();
  expect(unasked.map(({ name }) => name)).toEqual(['mail']);
  expect(warnings.map(({ cause }) => cause)).toEqual([
    `The edit also moves container app of Deployment mail to ${image('mail:2')}.`,
  ]);
});

test.concurrent('members that want different tags of one value are refused', async () => {
  using origin = new Origin(sharedTag('api', 'web'));
  const problem = await problemFrom(groupIn(origin, { ...both, web: ['web:1', 'web:3'] }, { path: 'chart' }).plan());
  expect(problem).toMatchObject({ reason: 'TargetConflict', cause: expect.stringContaining('chart/values.yaml tag') });
});

test.concurrent("a member that the files lack is refused, though another's edit has set its image", async () => {
  using origin = new Origin(manifestFiles('apps', objects));
  const problem = await problemFrom(groupIn(origin, { api: both.api, worker: both.api }).plan());
  expect(problem).toMatchObject({ reason: 'ImageNotInTarget', cause: expect.stringMatching(/^deployment\/worker: /) });
});

test.concurrent('an edit that would move another environment is refused for a group too', async () => {
  const overlay = (namespace: string) => ({
    [`${namespace}/kustomization.yaml`]: stringify({ namespace, resources: ['../base'] }),
  });
  using origin = new Origin({ ...kustomizeFiles('base', objects), ...overlay('shop'), ...overlay('staging') });
  expect((await problemFrom(groupIn(origin, both, { path: 'base' }).plan())).reason).toBe('OtherEnvironmentMoves');
});

test.concurrent.for([
  ['repositories', { url: 'https://git.example.com/shop/other.git' }],
  ['branches', { branch: 'release' }],
  ['logins', { credentials: { username: 'web', password: 'secret' }, credentialsFrom: 'Secret shop/web' }],
])('members that need different %s are refused', async ([what, destination]) => {
  using origin = new Origin(manifestFiles('apps', objects));
  const { reason, cause } = await problemFrom(groupIn(origin, both, {}, { web: destination }).plan());
  expect([reason, cause]).toEqual(['InvalidArgument', expect.stringContaining(`different ${what}: `)]);
  expect(cause).not.toContain('secret');
});

test.for([
  [{ matchLabels: { tier: 'web', app: 'shop.v2' } }, 'shop-v2-web', 'group app=shop.v2,tier=web'],
  [{ matchExpressions: [{ key: 'app', operator: 'In', values: ['api', 'web'] }] }, 'api-web', 'group app in (api,web)'],
  [{ matchExpressions: [{ key: 'canary', operator: 'DoesNotExist' }] }, 'group', 'group !canary'],
])('the group %j has a name that a branch can take', ([selector, name, title]) => {
  expect(groupSubject('shop', { selector })).toEqual({ namespace: 'shop', kind: 'Group', name, title });
});
