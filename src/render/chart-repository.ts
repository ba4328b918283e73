import { spend } from '../base/budget.ts';
import { parseJsonWithinBudget } from '../base/costly-input.ts';
import { second } from '../base/duration.ts';
import { fingerprint, valueAt } from '../base/json.ts';
import { Refusal, refusedWith, tried } from '../base/problem.ts';
import type { RegistryQuery } from '../clients/registry/catalog.ts';
import { anonymous, fixedLogin, type Login, type LoginConnection } from '../clients/registry/login.ts';
import { textOf } from '../model/edit/values.ts';
import { isDigest, parseReference } from '../model/image/reference.ts';
import { parseRange, satisfies } from '../model/select/range.ts';
import { compareVersions, parseVersion } from '../model/select/version.ts';
import { listedFor } from './chart-index.ts';
import type { ChartLogin, RemoteChart, RenderContext } from './contract.ts';
import { download, keepDownloadsMs, notFetched, servicesOf, shownUrl, trustOf } from './fetch.ts';
import { hashOf } from './files.ts';
import { unavailable } from './run.ts';

const isExactVersion = (version = ''): boolean => /^v?[0-9]+\.[0-9]+\.[0-9]+([-+][\w.+-]+)?$/.test(version);

function isSameVersion(text: string, other: string): boolean {
  const [a, b] = [parseVersion(text), parseVersion(other)];
  return a !== undefined && b !== undefined && compareVersions(a, b) === 0;
}

function deployedInRange({ version: declared, deployedVersion }: RemoteChart): string | undefined {
  if (!deployedVersion || isExactVersion(declared)) return undefined;
  const isAdmitted = tried(() => satisfies(deployedVersion, declared || '*')) === true;
  return isAdmitted ? deployedVersion : undefined;
}

/** Flux adds build metadata of its own, and the tag may begin with a v. */
function listedAs(versions: readonly string[], deployed: string): string | undefined {
  const plain = deployed.replace(/\+.*/, '');
  const spelled = [deployed, plain, `v${plain}`].find((text) => versions.includes(text));
  return spelled ?? versions.find((text) => isSameVersion(text, deployed));
}

/** Whether a version that is named in full, or is deployed, may have been released since the list was read. */
function mayBeOutdated(versions: readonly string[], chart: RemoteChart): boolean {
  const deployed = deployedInRange(chart);
  if (deployed) return listedAs(versions, deployed) === undefined;
  const plain = chart.version?.replace(/^v/, '') ?? '';
  return isExactVersion(plain) && !versions.includes(plain) && !versions.includes(`v${plain}`);
}

async function currentList<T>(
  chart: RemoteChart,
  list: (maxAgeMs: number) => Promise<T[]>,
  versionOf: (item: T) => string,
): Promise<T[]> {
  const known = await list(keepDownloadsMs);
  return mayBeOutdated(known.map(versionOf), chart) ? list(5 * second) : known;
}

function best(versions: readonly string[], chart: RemoteChart): string {
  const { repository, name, version: wanted } = chart;
  const deployed = deployedInRange(chart);
  const listed = deployed && listedAs(versions, deployed);
  if (listed) return listed;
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

async function fromIndex(chart: RemoteChart, context: RenderContext): Promise<Buffer> {
  const base = `${chart.repository.replace(/(?<!\/)\/+$/, '')}/`;
  const login = (await context.loginFor?.(chart.repository)) ?? {};
  const list = async (maxAgeMs: number): ReturnType<typeof listedFor> =>
    listedFor(await download(context, `${base}index.yaml`, login, maxAgeMs), chart.name);
  const releases = await currentList(chart, list, ({ version }) => version);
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
  const isExact = isDigest(version) || isExactVersion(version);
  // A tag cannot hold a +, so Helm writes _.
  const versionOf = (tag: string): string => tag.replace('_', '+');
  const tags = (maxAgeMs: number): Promise<string[]> => ask('tags', maxAgeMs, (client) => client.tags());
  const versions = (isExact ? [version] : await currentList(chart, tags, versionOf)).map(versionOf);
  const tag = best(versions, chart).replace('+', '_');
  const manifest = await ask(tag, keepDownloadsMs, (client) => client.rawManifest(tag));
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
