import { LRUCache } from 'lru-cache';
import { holdOnce, pause, spend } from '../base/budget.ts';
import { getOrCreate } from '../base/collections.ts';
import { parseJsonWithinBudget } from '../base/costly-input.ts';
import { minute } from '../base/duration.ts';
import { fingerprint, type Path, valueAt } from '../base/json.ts';
import { mebibyte } from '../base/memory.ts';
import { Refusal, refusedWith } from '../base/problem.ts';
import { takeTurn } from '../base/tenant.ts';
import { didYouMean } from '../base/text.ts';
import type { RegistryQuery } from '../clients/registry/catalog.ts';
import { anonymous, fixedLogin, type Login, type LoginConnection } from '../clients/registry/login.ts';
import { parseYaml } from '../model/edit/document.ts';
import { textOf } from '../model/edit/values.ts';
import { isDigest, parseReference } from '../model/image/reference.ts';
import { parseRange } from '../model/select/range.ts';
import { compareVersions, parseVersion } from '../model/select/version.ts';
import type { ChartLogin, RemoteChart, RenderContext } from './contract.ts';
import { download, notFetched, servicesOf, shownUrl, trustOf } from './fetch.ts';
import { hashOf } from './files.ts';
import { unavailable } from './run.ts';

function best(versions: readonly string[], { repository, name, version: wanted }: RemoteChart): string {
  if (wanted && versions.includes(wanted)) return wanted;
  const range = versions.some(parseVersion) ? parseRange(wanted || '*') : undefined;
  spend(versions.length * (1000 + 20 * (wanted?.length ?? 0)), `The list of the versions of ${name}`);
  const fitting = versions.flatMap((text) => {
    const version = parseVersion(text);
    return version && range?.admits(version) ? { text, version } : [];
  });
  const [newest] = fitting.sort((a, b) => compareVersions(b.version, a.version));
  if (newest) return newest.text;
  throw unavailable(`${shownUrl(repository)} has no version ${wanted ?? ''} of ${name}`, 'Correct the version.');
}

/** All that is used of a release. An index has far more. */
interface Listed {
  version: string;
  link: string;
  digest: string;
}

const indexName = 'index.yaml';

function listedIn(releases: unknown): Listed[] {
  return [releases ?? []].flat().map((release) => {
    const at = (...path: Path): string => textOf(valueAt(release, path));
    // Copied, since a slice would keep all of the text alive.
    return structuredClone({ version: at('version'), link: at('urls', 0), digest: at('digest') });
  });
}

/** Whole lines, about a mebibyte at a time, with one character for each byte. */
function* piecesOf(index: Buffer, from: number): Generator<{ text: string; offset: number }> {
  for (let offset = from; offset < index.length; ) {
    const end = index.indexOf('\n', offset + mebibyte) + 1 || index.length;
    spend(4 * (end - offset), indexName);
    yield { text: index.toString('latin1', offset, end), offset };
    offset = end;
  }
}

/** A chart's lines, among those that start at `from`. */
async function blockOf(index: Buffer, from: number, margin: string, name: string): Promise<string> {
  const keys = new RegExp(`^(?:${margin})?["']?([\\w.][\\w.-]{0,252})["']?:`, 'gm');
  const names: string[] = [];
  let start: number | undefined;
  const upTo = (end: number): string => {
    spend(2 * (end - (start ?? 0)), indexName);
    return index.toString('utf8', start, end);
  };
  for (const { text, offset } of piecesOf(index, from)) {
    for (const { 1: key = '', index: at } of text.matchAll(keys)) {
      if (start !== undefined) return upTo(offset + at);
      if (key === name) start = offset + at;
      spend(1000, indexName, 1000 * names.push(structuredClone(key)));
    }
    await pause();
  }
  if (start !== undefined) return upTo(index.length);
  throw unavailable(`The chart repository has no chart ${name}.${didYouMean(name, names)}`, 'Correct the name.');
}

/** One chart's releases. An index can hold tens of megabytes, so only that chart's lines are parsed. */
async function releasesIn(index: Buffer, name: string): Promise<Listed[]> {
  holdOnce(
    index,
    indexName,
    () => index,
    ({ length }) => length,
  );
  const entries = /^(entries:[ \t]*\r?\n)( {1,20})/m.exec(index.toString('latin1', 0, mebibyte));
  if (entries) {
    const [, heading = '', margin = ''] = entries;
    const block = await blockOf(index, entries.index + heading.length, margin, name);
    return listedIn(valueAt(parseYaml(block, indexName)[0], [name]));
  }
  await takeTurn();
  spend(2 * index.length, indexName);
  const text = index.toString();
  return listedIn(valueAt(parseJsonWithinBudget(text, indexName) ?? parseYaml(text, indexName)[0], ['entries', name]));
}

const listings = new WeakMap<Buffer, LRUCache<string, Listed[]>>();

async function listedFor(index: Buffer, name: string): Promise<Listed[]> {
  const sizeCalculation = ({ length }: Listed[]): number => 300 * (length + 1);
  const byChart = getOrCreate(
    listings,
    index,
    () => new LRUCache<string, Listed[]>({ maxSize: index.length + 1, sizeCalculation }),
  );
  const releases = byChart.get(name) ?? (await releasesIn(index, name));
  byChart.set(name, releases);
  return releases;
}

async function fromIndex(chart: RemoteChart, context: RenderContext): Promise<Buffer> {
  const base = `${chart.repository.replace(/(?<!\/)\/+$/, '')}/`;
  const login = (await context.loginFor?.(chart.repository)) ?? {};
  const index = await download(context, `${base}index.yaml`, login);
  const releases = await listedFor(index, chart.name);
  const versions = releases.map(({ version }) => version);
  const release = releases[versions.indexOf(best(versions, chart))];
  const link = release?.link;
  if (!link || !URL.canParse(link, base))
    throw unavailable(`The index has no URL for ${chart.name}`, 'Mend the index.');
  const url = new URL(link, base);
  // Some repositories keep only their index, and point to a registry.
  const [, repository, name, version] = /^(oci:\/\/.*)\/([^/:]+):([^/:]+)$/.exec(url.href) ?? [];
  if (repository && name) return fromRegistry({ repository, name, version }, context);
  const archive = await download(context, url.href, url.origin === new URL(base).origin ? login : trustOf(login));
  const digest = release?.digest.replace('sha256:', '');
  if (!digest || digest === hashOf(archive)) return archive;
  throw unavailable(`${shownUrl(url.href)} is not the file that the index lists`, 'Index the repository again.');
}

function registryLogin({ username = '', password = '', ...connection }: ChartLogin & LoginConnection): Login {
  const login = username || password ? fixedLogin("the chart repository's login", { username, password }) : anonymous;
  if (!Object.values(connection).some(Boolean)) return login;
  return { ...login, connection, id: fingerprint([login.id, connection], 32) };
}

async function fromRegistry(chart: RemoteChart, context: RenderContext): Promise<Buffer> {
  const address = `${chart.repository.replace(/(?<!\/)\/+$/, '')}/${chart.name}`;
  const { catalog } = servicesOf(context, address);
  const repository = parseReference(address.slice('oci://'.length));
  const given = (await context.loginFor?.(chart.repository)) ?? {};
  const ask = async <T>(about: string, maxAgeMs: number, read: RegistryQuery<T>['ask']): Promise<T> => {
    const query = { repository, about: `chart ${about}`, maxAgeMs, ask: read };
    const over = async (plainHttp: boolean): Promise<T | Refusal> =>
      (await catalog.answer({ ...query, login: registryLogin({ ...given, plainHttp }) })).result;
    const secure = await over(false);
    // As Docker treats an insecure registry.
    const result = given.insecure && refusedWith(secure, 'RegistryUnreachable') ? await over(true) : secure;
    if (result instanceof Refusal) throw notFetched('chart', address, result);
    return result;
  };
  const { version = '' } = chart;
  const isExact = isDigest(version) || /^v?[0-9]+\.[0-9]+\.[0-9]+([-+][\w.+-]+)?$/.test(version);
  // A tag cannot hold a +, so Helm writes _.
  const listed = isExact ? [version] : await ask('tags', 3 * minute, (client) => client.tags());
  const versions = listed.map((text) => text.replace('_', '+'));
  const tag = best(versions, chart).replace('+', '_');
  const manifest = await ask(tag, 3 * minute, (client) => client.rawManifest(tag));
  const layers = [valueAt(parseJsonWithinBudget(manifest?.toString() ?? '', address), ['layers']) ?? []].flat();
  const layer = layers.find((item) =>
    /helm\.chart\.content|^application\/tar\+gzip$/.test(textOf(valueAt(item, ['mediaType']))),
  );
  const digest = textOf(valueAt(layer, ['digest']));
  if (!isDigest(digest)) throw unavailable(`${address} has no chart ${tag}`, 'Correct the name or the version.');
  return ask(digest, Number.POSITIVE_INFINITY, (client) => client.blob(digest));
}

/** The packaged chart. */
export async function fetchChart(chart: RemoteChart, context: RenderContext): Promise<Buffer> {
  if (chart.repository.startsWith('oci://')) return fromRegistry(chart, context);
  if (/^https?:\/\//.test(chart.repository)) return fromIndex(chart, context);
  throw unavailable(
    `The chart ${chart.name} comes from ${shownUrl(chart.repository)}, which is no https:// or oci:// URL`,
    "Give the repository's URL, or keep the chart under charts/.",
  );
}
