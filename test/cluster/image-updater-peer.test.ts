import { expect } from 'vitest';
import { parse } from 'yaml';
import { sameJson } from '../../src/base/json.ts';
import { ArgoCd, inFolder } from '../support/argocd/index.ts';
import { capabilityFlags, renderApplication } from '../support/argocd/render.ts';
import { test } from '../support/cluster.ts';
import { annotations } from '../support/image-updater.ts';
import { cases, strategies } from '../support/image-updater-cases.ts';
import { realUpdater, runRealUpdater } from '../support/image-updater-real.ts';
import { serve } from '../support/servers.ts';

/** Pushes a strategy's three versions, each built later than the last, and an older one that must not be chosen. */
async function pushVersions(site, strategy: string) {
  const { tags, decoy } = strategies[strategy];
  const repository = site.image(strategy);
  const versions = [];
  for (const [position, tag] of [decoy, ...tags].entries()) {
    const created = `2024-0${position + 1}-01T00:00:00Z`;
    const pushed = await site.push(`${repository}:${tag}`, `${position}`, { bare: true, created });
    const digest = strategy === 'digest' ? pushed.digest : undefined;
    const version = digest ? `${tag}@${digest}` : tag;
    versions.push({ repository, tag, digest, version, reference: `${repository}:${version}` });
  }
  return versions.slice(1);
}

/** The strategies take turns. Beside the real one, each case also follows a digest, which is written in other ways. */
function strategiesFor({ strategy }, position: number) {
  const all = Object.keys(strategies);
  if (strategy) return [strategy];
  return realUpdater ? [all[position % 3], 'digest'] : [all[position % all.length]];
}

const withBlocks = (source, blocks = {}) => ({
  ...source,
  ...Object.fromEntries(Object.entries(blocks).map(([type, block]) => [type, { ...source[type], ...block }])),
});
const firstSource = ({ spec }) => spec.sources?.[0] ?? spec.sourceHydrator?.drySource ?? spec.source;
const fileName = (key: string, name: string) => (key === 'override' ? `.argocd-source-${name}.yaml` : key);

/** Each case as an Application that is new, and as one that `other` has brought to the version before the last. */
async function fleet(argo: ArgoCd, other: 'theirs' | 'ours') {
  const { site } = argo;
  const pushed = await Promise.all(Object.keys(strategies).map(async (name) => [name, await pushVersions(site, name)]));
  const values = await serve((_request, response) => response.end('tier: gold\n'));
  site.onClose(values.close);
  // The real Argo CD is started without its hydrator.
  const served = Object.entries(cases).filter(([id]) => !(process.env.LANDFALL_ARGOCD && id.endsWith('hydrated')));
  const rows = served.flatMap(([id, given], position) =>
    strategiesFor(given, position).flatMap((strategy) => {
      const known = { ours: given.theirs, ...given, id, strategy, versions: Object.fromEntries(pushed)[strategy] };
      // Without the real one, only what is not Landfall's own form too.
      const mayTakeUp = !given.theirsFails && given.outcome !== 'Blocked' && (realUpdater || given.ours);
      return [known, ...(mayTakeUp ? [{ ...known, left: known[other] }] : [])];
    }),
  );
  const files = {};
  for (const [position, row] of rows.entries()) {
    // Image Updater finds an Application by its name alone, in any namespace.
    row.name = `${site.namespace}-${position}`;
    row.title = `${row.id}, by ${row.strategy}${row.left ? ', taken up' : ''}`;
    const { source: blocks, ...left } = row.left?.(row.versions[1], row.name) ?? {};
    const named = Object.entries(left).map(([key, content]) => [fileName(key, row.name), content]);
    Object.assign(files, row.files(row.name, row.versions[0]), inFolder(row.name, Object.fromEntries(named)));
    row.blocks = blocks;
  }
  const { origin, url, source } = await argo.repository(files);
  for (const row of rows) {
    const { name, strategy, versions, layout = (one) => one } = row;
    const more = typeof row.source === 'function' ? row.source(`${values.url}/values.yaml`) : row.source;
    const laid = layout(source(name, more), name);
    const sources = Array.isArray(laid) ? laid.with(0, withBlocks(laid[0], row.blocks)) : withBlocks(laid, row.blocks);
    const list = `api=${versions[0].repository}${strategies[strategy].range}`;
    const settings = { 'image-list': list, 'api.update-strategy': strategy, ...row.settings };
    row.app = argo.application(name, sources, { metadata: { annotations: annotations(settings) } });
  }
  const [start, capabilities] = [origin.tip(), await capabilityFlags(site.sandbox)];
  const logins = [{ url, username: 'argo', password: 'repo-password' }];
  return {
    rows,
    render: (app) => renderApplication(app, site.folder, logins, capabilities),
    /** What has changed for a row, in the form of the cases. */
    async written({ name, app }) {
      const [before, after] = [app, await argo.get(name)].map(firstSource);
      const blocks = ['helm', 'kustomize'].flatMap((type) => {
        const lists = Object.entries(after[type] ?? {}).filter(([key, list]) => !sameJson(list, before[type]?.[key]));
        return lists.length > 0 ? [[type, Object.fromEntries(lists)]] : [];
      });
      const paths = origin.git('diff', '--name-only', start, 'main', '--', name).split('\n').filter(Boolean);
      const contents = paths.map((path) => [
        path.slice(name.length + 1).replace(fileName('override', name), 'override'),
        parse(origin.read(path)),
      ]);
      return Object.fromEntries([...(blocks.length > 0 ? [['source', Object.fromEntries(blocks)]] : []), ...contents]);
    },
  };
}

/** A tag beside a digest decides nothing. */
const asText = ({ objects }) => JSON.stringify(objects).replace(/:dev@/g, '@');

/** What a row rendered, with the last version in place of the one that it had. */
function moved(before, { versions, left, startsAs }) {
  const [from, to] = [
    left ? versions[1].reference : (startsAs?.(versions[0]) ?? versions[0].reference),
    versions[2].reference,
  ];
  const [text, had, has] = [before, ...[from, to].map((objects) => ({ objects }))].map(asText);
  if (!text.includes(had)) throw new Error(`${had} is not in ${text}`);
  return text.replaceAll(had, has);
}

async function inTurn(rows, work) {
  const results = [];
  for (let at = 0; at < rows.length; at += 4) results.push(...(await Promise.all(rows.slice(at, at + 4).map(work))));
  return results;
}

const timeout = realUpdater ? 1_500_000 : undefined;

test('Landfall writes what renders as Image Updater does, and takes up what that wrote', { timeout }, async ({
  site,
}) => {
  const argo = await ArgoCd.start(site);
  const { rows, render, written } = await fleet(argo, 'theirs');
  const before = await inTurn(rows, async ({ app }) => (await Promise.all([render(app), argo.deploy(app)]))[0]);

  const args = ['controller', '--compat', 'image-updater', '-n', site.namespace, '--once', '-o', 'json'];
  const { items, problems } = (await site.start(args).done).json;
  await inTurn([...rows.entries()], async ([position, row]) => {
    const { name, title, versions, left, outcome = 'NoPods' } = row;
    const said = `${title}: ${JSON.stringify(problems.filter(({ application }) => application === name))}`;
    expect.soft(items.find(({ application }) => application === name).outcome, said).toBe(outcome);
    // What the other left keeps its form, so that nothing stale stays beside the new version.
    const keepsTheirs = left && !row.id.includes('kustomization');
    expect.soft(await written(row), title).toEqual((keepsTheirs ? row.theirs : row.ours)(versions[2], name));
    if (outcome === 'Blocked') return;
    expect.soft(asText(await render(await argo.get(name))), title).toBe(moved(before[position], row));
  });
});

test.runIf(realUpdater)(
  'Image Updater writes what the cases say, and takes up what Landfall wrote',
  { timeout },
  async ({ site }) => {
    const argo = await ArgoCd.absent(site);
    const { rows, render, written } = await fleet(argo, 'ours');
    const before = await inTurn(rows, async ({ app }) => {
      const rendering = await render(app);
      const images = rendering.objects.flatMap(({ spec }) => spec.template.spec.containers.map(({ image }) => image));
      const { sources, sourceHydrator } = app.spec;
      const types = sources
        ? { sourceTypes: rendering.types }
        : { sourceType: sourceHydrator ? 'Directory' : rendering.types[0] };
      await site.create({ ...app, status: { ...types, summary: { images } } });
      return rendering;
    });

    await runRealUpdater(site);
    await inTurn([...rows.entries()], async ([position, row]) => {
      const { name, title, versions, left, theirsFails, outcome } = row;
      const after = asText(await render(await argo.get(name)));
      const stays = theirsFails || outcome === 'Blocked';
      expect.soft(after, title).toBe(stays ? asText(before[position]) : moved(before[position], row));
      if (!left && !theirsFails) expect.soft(await written(row), title).toEqual(row.theirs(versions[2], name));
    });
  },
);
