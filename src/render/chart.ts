import { LRUCache } from 'lru-cache';
import { hold, holdOnce, pause, spend } from '../base/budget.ts';
import { uniqueBy } from '../base/collections.ts';
import { marksIn, parseJsonWithinBudget } from '../base/costly-input.ts';
import { isRecord, type Path } from '../base/json.ts';
import { cacheBytes } from '../base/memory.ts';
import { leavesRoot, type Tree } from '../model/edit/tree.ts';
import { textOf } from '../model/edit/values.ts';
import { satisfies } from '../model/select/range.ts';
import { chartFiles } from './chart-files.ts';
import { fetchChart } from './chart-repository.ts';
import type { ChartSource, RenderContext, TreeFolder, Values } from './contract.ts';
import { Budget, digestOf, type Files, hashOf, under, unpack, within } from './files.ts';
import { unavailable } from './run.ts';
import { mergeValues, parseValues } from './values.ts';

/** A chart with all of its dependencies, unpacked, so that Helm has nothing to fetch. */
export interface Chart {
  name: string;
  version: string;
  files: Files;
  digest: string;
  /** About what it takes in memory, beside its files. */
  size: number;
  /** Its own and its subcharts'. */
  defaults: Values;
  /** Paths that the templates read. */
  mentioned: Path[];
  /** The same for images that they read from whichever component they are given, such as `imageOverride.tag`. */
  mentionedInComponents: Path[];
  /** It renders, or refuses to, by the cluster's version or APIs. */
  readsCapabilities: boolean;
}

interface LoadContext {
  context: RenderContext;
  budget: Budget;
  depth: number;
}

type Subchart = { key: string; chart: Chart };

const deepest = 10;
const deepestSchema = 500;

function valuesIn(files: Files, name: string): Values {
  const content = files.get(name);
  return content ? parseValues(content, name) : {};
}

function dependenciesIn(files: Files, ...names: string[]): Values[] {
  return names.flatMap((name) => valuesIn(files, name).dependencies ?? []).filter(isRecord);
}

/** Helm would fetch a schema's references itself, from any address or file. */
function refersOutside(schema: unknown, depth = 0): boolean {
  if (depth > deepestSchema) return true;
  if (typeof schema !== 'object' || schema === null) return false;
  return Object.entries(schema).some(([key, value]) => {
    if (typeof value !== 'string') return refersOutside(value, depth + 1);
    if (key === '$schema')
      return !/^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/20(19-09|20-12)\/)?schema#?$/.test(value);
    return /^\$(ref|dynamicRef|recursiveRef)$/.test(key) && !value.startsWith('#');
  });
}

const essential = /^(templates\/|(Chart|values|requirements)\.yaml$|values\.schema\.json$)/;

/** Other files, such as each environment's values, change often, and count only where something reads `.Files`. */
function ownFiles(files: Files, subcharts: readonly Subchart[]): Files {
  const all = [files, ...subcharts.map(({ chart }) => chart.files)].flatMap((some) => [...some.values()]);
  const readsFiles = all.some((content) => content.includes('.Files'));
  const isOwn = (path: string): boolean => !path.startsWith('charts/') && path !== '.helmignore';
  const own = new Map([...files].filter(([path]) => essential.test(path) || (readsFiles && isOwn(path))));
  const schema = parseJsonWithinBudget(own.get('values.schema.json')?.toString() ?? '', 'values.schema.json');
  own.delete('values.schema.json');
  // Written anew, so that Helm reads just what was checked.
  if (schema && !refersOutside(schema)) own.set('values.schema.json', Buffer.from(JSON.stringify(schema)));
  return own;
}

/** The distinct matches in the templates. */
function matchesIn(files: Files, isTemplate: RegExp, pattern: RegExp): RegExpExecArray[] {
  const found = new Map<string, RegExpExecArray>();
  for (const [path, content] of files) {
    if (!isTemplate.test(path)) continue;
    spend(2 * content.length, path);
    for (const match of content.toString().matchAll(pattern)) {
      spend(100, path, 1000 * found.size);
      found.set(match[0], match);
    }
  }
  return [...found.values()];
}

function mentionedIn(files: Files): Path[] {
  // The parentheses of `(.Values.global).tag` only guard against a missing map.
  const found = matchesIn(files, /^templates\//, /\.Values((?:\)*\.\w+){1,100})/g);
  return found.map(([, path = '']) => structuredClone(path).replaceAll(')', '').split('.').slice(1));
}

function mentionedInComponents(files: Files): Path[] {
  const found = matchesIn(files, /(^|\/)templates\//, /\.(?<!\.Values\)*\.)(image\w{0,20})\)*\.(tag|digest)\b/g);
  return uniqueBy(
    found.map(([, map = '', key = '']) => [structuredClone(map), key]),
    String,
  );
}

async function vendored(files: Files, loading: LoadContext): Promise<Chart[]> {
  const charts: Chart[] = [];
  for (const [path, content] of files) {
    const [, folder, archive] = /^(charts\/[^/_.][^/]*)(?:\/Chart\.yaml|(\.tgz))$/.exec(path) ?? [];
    if (!folder) continue;
    const inner = archive ? await unpack(content, path, loading.budget) : within(folder, files);
    charts.push(await assemble(inner, loading));
  }
  return charts;
}

async function obtain(dependency: Values, locked: Values[], loading: LoadContext, origin?: TreeFolder): Promise<Chart> {
  const name = textOf(dependency.name);
  const repository = textOf(dependency.repository);
  const range = textOf(dependency.version);
  if (repository.startsWith('file://') && origin) {
    const path = repository.slice('file://'.length);
    if (path.startsWith('/')) throw leavesRoot(repository);
    return load({ folder: `${origin.folder}/${path}` }, origin.tree, loading);
  }
  if (repository === '' || repository.startsWith('file://'))
    throw unavailable(`The chart depends on ${name}, which is not under charts/`, 'Run helm dependency build.');
  const versions = locked.filter((entry) => entry.name === name).map((entry) => textOf(entry.version));
  const version = versions.find((text) => satisfies(text, range || '*')) ?? range;
  return load({ repository, name, version }, undefined, loading);
}

/** `origin` is where `file://` dependencies are looked for. */
async function assemble(files: Files, outer: LoadContext, origin?: TreeFolder): Promise<Chart> {
  const loading = { ...outer, depth: outer.depth + 1 };
  if (loading.depth > deepest) throw unavailable('The dependencies of the chart form a circle', 'Break the circle.');
  if (!files.has('Chart.yaml'))
    throw unavailable(`${origin?.folder ?? 'The archive'} has no Chart.yaml`, "Name the chart's folder.");
  const present = await vendored(files, loading);
  const locked = dependenciesIn(files, 'Chart.lock', 'requirements.lock');
  const subcharts: Subchart[] = [];
  for (const dependency of dependenciesIn(files, 'Chart.yaml', 'requirements.yaml')) {
    const [name, range] = [textOf(dependency.name), textOf(dependency.version)];
    const named = present.filter((chart) => chart.name === name);
    const fitting = named.find(({ version }) => !range || version === range || satisfies(version, range));
    // Like Helm, it takes what lies under charts/, even if that is out of date.
    const chart = fitting ?? named[0] ?? (await obtain(dependency, locked, loading, origin));
    subcharts.push({ key: textOf(dependency.alias) || name, chart });
  }
  const unlisted = present.filter((chart) => !subcharts.some((sub) => sub.chart.name === chart.name));
  subcharts.push(...unlisted.map((chart) => ({ key: chart.name, chart })));
  await pause();
  const own = ownFiles(files, subcharts);
  // Aliases can name one chart many times.
  const size = subcharts.reduce((sum, { chart }) => sum + chart.size, 0);
  hold(size, 'The dependencies of the chart');
  const inner = uniqueBy(subcharts, ({ chart }) => chart.digest).flatMap(({ chart }, position) => [
    ...under(`charts/${position}`, chart.files),
  ]);
  const all = new Map([...own, ...inner]);
  const mentioned = subcharts.flatMap(({ key, chart }) =>
    chart.mentioned.map((path) => (path[0] === 'global' ? path : [key, ...path])),
  );
  const subchartDefaults = subcharts.map(({ key, chart }) => ({ [key]: chart.defaults }));
  const metadata = valuesIn(files, 'Chart.yaml');
  const paths = mentionedIn(own);
  return {
    size: size + 120 * marksIn(files.get('values.yaml')?.toString() ?? '') + 200 * paths.length + 200 * own.size,
    name: textOf(metadata.name),
    version: textOf(metadata.version),
    files: all,
    digest: digestOf(all),
    defaults: mergeValues(...subchartDefaults, valuesIn(files, 'values.yaml')),
    mentioned: uniqueBy([...paths, ...mentioned], (path) => path.join('.')),
    mentionedInComponents: mentionedInComponents(all),
    readsCapabilities:
      Boolean(metadata.kubeVersion) || [...all.values()].some((content) => content.includes('Capabilities')),
  };
}

const sizeOf = ({ files, size }: Chart): number =>
  [...files.values()].reduce((sum, { length }) => sum + length, size + 1);

const charts = new LRUCache<string, Chart>({
  maxSize: cacheBytes(32),
  sizeCalculation: sizeOf,
});

/** The cache may drop a chart that is still in use. */
const held = (chart: Chart): Chart => holdOnce(chart, `The chart ${chart.name}`, () => chart, sizeOf);

async function load(source: ChartSource, tree: Tree | undefined, loading: LoadContext): Promise<Chart> {
  if (!('folder' in source)) {
    const archive = await fetchChart(source, loading.context);
    const known = charts.get(hashOf(archive));
    if (known) return held(known);
    // A packaged chart holds its dependencies, so nothing in it can be a tenant's own.
    const chart = await assemble(await unpack(archive, source.name, loading.budget), { ...loading, context: {} });
    charts.set(hashOf(archive), chart);
    return chart;
  }
  if (!tree) throw unavailable(`The files of ${source.folder} are not at hand`, 'Name a repository.');
  const folder = tree.resolve(source.folder) || '.';
  await pause();
  const files = chartFiles(tree, folder, loading.budget);
  const key = digestOf(files);
  const known = charts.get(key);
  if (known) return held(known);
  const chart = await assemble(files, loading, { tree, folder });
  // What a dependency resolves to is not settled by these files.
  if (dependenciesIn(files, 'Chart.yaml', 'requirements.yaml').length === 0) charts.set(key, chart);
  return chart;
}

export function loadChart(source: ChartSource, tree: Tree | undefined, context: RenderContext = {}): Promise<Chart> {
  return load(source, tree, { context, budget: new Budget(), depth: 0 });
}
