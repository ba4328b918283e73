import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { setImage } from '../../src/cli/actions/set-image.ts';
import { openRepository } from '../../src/clients/git/repositories.ts';
import { createServices } from '../../src/clients/services.ts';
import { Tree } from '../../src/model/edit/tree.ts';
import { planFiles } from '../../src/render/plan.ts';
import { withSubmodules } from '../../src/render/submodules.ts';
import { inFolder } from '../support/argocd/files.ts';
import { api, chartOf, deploymentText, folderOf } from '../support/files.ts';
import { Origin } from '../support/git.ts';
import { problemFrom, rolloutTo } from '../support/git-writer.ts';
import { gitmodules, serveBeside, submodules } from '../support/submodules.ts';

beforeAll(() => {
  process.env.PATH = pathWithTools();
});

const base = { 'kustomization.yaml': 'resources: [api.yaml]\n', 'api.yaml': deploymentText('api', `${api}:1`) };
const overlay = { 'prod/kustomization.yaml': 'resources: [../base]\n' };
const chart = chartOf(
  { image: { repository: api, tag: '1' } },
  '{{ .Values.image.repository }}:{{ .Values.image.tag }}',
);

function rollout(destination, request, services = createServices({ actor: 'controller' })) {
  const plan = async (tree, [{ to }]) => {
    const { files, warnings, provedBy } = await planFiles(tree, { ...request, images: [{ image: to }] }, { services });
    return { files, warnings, edits: files.map(({ path }) => ({ where: path, to: provedBy })) };
  };
  const whole = { ...destination, branch: 'main', path: request.path, planner: { key: request, plan } };
  return rolloutTo({}, { services, destination: async () => whole });
}

describe.concurrent('a repository with submodules', () => {
  test('has its overlay written and proved, from the pinned commits of only those that it reads', async () => {
    using inner = new Origin(base);
    using outer = new Origin({
      'kustomization.yaml': 'resources: [inner]\n',
      ...submodules({ inner: ['../inner.git', inner.tip()] }),
    });
    using origin = new Origin({
      ...overlay,
      ...submodules({ base: ['../outer.git', outer.tip()], large: ['../large.git', 'a'.repeat(40)] }),
    });
    inner.commit({ 'api.yaml': deploymentText('api', 'another/image:1') });
    serveBeside(origin, 'inner.git', inner);
    serveBeside(origin, 'outer.git', outer);
    const { url, requests } = await origin.serve({ login: 'shop:secret' });
    const prod = rollout({ url, credentials: { username: 'shop', password: 'secret' } }, { path: 'prod' });
    const attempt = await prod.write(`${api}:2`);
    expect(attempt.edits).toEqual([{ where: 'prod/kustomization.yaml', to: 'kustomize' }]);
    expect(origin.git('show', '--format=', '--name-only')).toBe('prod/kustomization.yaml\n');
    expect((await prod.plan(`${api}:2`)).edits).toEqual([]);
    expect(requests.filter((request) => request.url.includes('large'))).toEqual([]);
  });

  test("takes a chart's values outside the submodule, and refuses to edit those in it", async () => {
    using charts = new Origin(inFolder('shop', chart));
    using origin = new Origin({
      'prod/values.yaml': 'replicas: 2\n',
      'umbrella/Chart.yaml': 'apiVersion: v2\nname: umbrella\nversion: 1.0.0\n',
      'umbrella/values.yaml': '',
      'umbrella/charts/shop': { link: '../../vendor/shop' },
      ...submodules({ vendor: [charts.path, charts.tip()] }),
    });
    const services = createServices({ actor: 'controller' });
    const plan = (request) => rollout({ url: origin.path }, request, services).plan(`${api}:2`);
    for (const [request, where] of [
      [{ path: 'vendor/shop', file: '/prod/values.yaml' }, 'prod/values.yaml'],
      [{ path: 'umbrella' }, 'umbrella/values.yaml'],
    ])
      expect((await plan(request)).edits).toEqual([{ where, to: 'helm' }]);
    expect(await problemFrom(plan({ path: 'vendor/shop' }))).toMatchObject({
      cause: `The edit would change vendor/shop/values.yaml, which belongs to the submodule vendor (${charts.path}).`,
      fix: expect.stringContaining(`--git-repository ${charts.path} --git-path shop/values.yaml`),
    });
  });

  test('is searched for manifests without them', async () => {
    using library = new Origin(base);
    const { url, requests } = await library.serve();
    using origin = new Origin({
      'web.yaml': deploymentText('web', 'web:1'),
      ...submodules({ base: [url, library.tip()] }),
    });
    const { reason, cause } = await problemFrom(rollout({ url: origin.path }, { path: '.' }).plan(`${api}:2`));
    expect([reason, requests]).toEqual(['ImageNotInTarget', []]);
    expect(cause).toContain(`submodule base (${url}) are not searched`);
  });

  test('may be a remote base', async () => {
    using library = new Origin(base);
    using remote = new Origin({ ...overlay, ...submodules({ base: ['../library.git', library.tip()] }) });
    serveBeside(remote, 'library.git', library);
    using origin = new Origin({ 'kustomization.yaml': `resources: ["${(await remote.serve()).url}//prod"]\n` });
    const { edits } = await rollout({ url: origin.path }, { path: '.' }).plan(`${api}:2`);
    expect(edits).toEqual([{ where: 'kustomization.yaml', to: 'kustomize' }]);
  });

  test('says why one cannot be fetched, and sends its login to no other server', async () => {
    using library = new Origin(base);
    using origin = new Origin(overlay);
    serveBeside(origin, 'library.git', library);
    const [own, other] = [await origin.serve({ login: 'shop:secret' }), await library.serve({ login: 'shop:secret' })];
    const destination = { url: own.url, credentials: { username: 'shop', password: 'secret' } };
    const guarded = () =>
      createServices({ actor: 'controller', inCluster: true, config: { allowAddresses: ['127.0.0.1'] } });
    for (const [url, commit, reason, cause] of [
      [
        other.url,
        library.tip(),
        'RenderUnavailable',
        /submodule base \(http.* does not let a visitor with no login read/,
      ],
      ['../library.git', 'a'.repeat(40), 'RenderUnavailable', /submodule base .* is pinned to commit a{40}/],
      [library.path, library.tip(), 'SourceRefused', /submodule base .* it is a local file/],
      ['helper::address', library.tip(), 'RenderUnavailable', /neither HTTPS nor SSH/],
    ]) {
      origin.commit(submodules({ base: [url, commit] }));
      const problem = await problemFrom(rollout(destination, { path: 'prod' }, guarded()).plan(`${api}:2`));
      expect(problem).toMatchObject({ reason, cause: expect.stringMatching(cause), mayPass: false });
    }
    expect(other.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
  });

  test('does not reach one on loopback for a tenant', async () => {
    using library = new Origin(base);
    const { url, requests } = await library.serve();
    const services = createServices({ actor: 'controller', inCluster: true });
    const tree = new Tree(library.folder, [{ path: 'base', url, commit: library.tip() }]);
    const access = { services, superproject: openRepository(services, { url }) };
    const problem = await problemFrom(withSubmodules(tree, access, async (files) => files.read('base/api.yaml')));
    expect([problem.reason, requests]).toEqual(['SourceRefused', []]);
  });
});

test('set-image reads a submodule in place, and edits it only when the path is in it', async () => {
  using folder = folderOf({
    ...{
      '.git/HEAD': '',
      ...overlay,
      ...gitmodules({ base: '../base.git', chart: '../chart.git', former: '../former.git' }),
    },
    'former/api.yaml': base['api.yaml'],
    ...inFolder('chart', { '.git': 'gitdir: ../.git/modules/chart', ...chart }),
  });
  mkdirSync(join(folder.root, 'base'));
  using _output = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  using said = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const run = (path: string, flags = {}) => problemFrom(setImage([join(folder.root, path), [`${api}:2`]], flags));
  expect((await run('prod')).fix).toBe(`cd ${folder.root} && git submodule update --init --recursive -- base`);

  folder.write(inFolder('base', { '.git': 'gitdir: ../.git/modules/base', ...base }));
  await run('prod');
  expect(said).toHaveBeenLastCalledWith('Proved with kustomize.\n');
  await run('.');
  expect([folder.read('base/api.yaml'), folder.read('former/api.yaml')]).toEqual([
    base['api.yaml'],
    deploymentText('api', `${api}:2`),
  ]);
  expect((await run('.', { chart: join(folder.root, 'chart') })).cause).toMatch(/belongs to the submodule chart/);
  await run('base/api.yaml');
  expect(folder.read('base/api.yaml')).toContain(`${api}:2`);
});
