import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { type Fields, listOf, mapOf, parseObject, textOf } from './documents.ts';
import type { Subject } from './subject.ts';
import { filesUnder, isWithin, named } from './workspace.ts';

/** A chart in one of the given checkouts, which may stand in for a dependency of its name. */
export interface Spare {
  name: string;
  checkout: string;
  folder: string;
}

export interface Stock {
  spares: Spare[];
  /** An empty chart stands in for a dependency that no checkout has. */
  stubs?: boolean;
}

export interface Charts {
  subjects: Subject[];
  /** The folders that were copied in as dependencies. */
  supplied: string[];
  /** The checkouts that they came from. */
  lenders: string[];
}

const fieldsOf = (file: string): Fields => (existsSync(file) ? parseObject(readFileSync(file, 'utf8')) : {});
const nameOf = (chart: string): string => textOf(fieldsOf(join(chart, 'Chart.yaml')).name);
const chartFolders = (files: readonly string[]): string[] => named(files, /^Chart\.yaml$/).map(dirname);
const dependenciesOf = (chart: string, files = ['Chart.yaml', 'requirements.yaml']): Fields[] =>
  files.flatMap((file) => listOf(fieldsOf(join(chart, file)).dependencies)).map(mapOf);

export function sparesIn(checkout: string): Spare[] {
  return chartFolders(filesUnder(checkout))
    .map((path) => ({ name: nameOf(join(checkout, path)), checkout, folder: join(checkout, path) }))
    .filter(({ name, folder }) => !dependenciesOf(folder).some((dependency) => dependency.name === name))
    .sort((a, b) => a.folder.split('/').length - b.folder.split('/').length);
}

/** Helm fetches what a schema refers to, but for the drafts of JSON Schema itself, which it has built in. */
export function remoteSchemaIn(chart: string): string | undefined {
  for (const file of named(filesUnder(chart), /^values\.schema\.json$|\.tgz$/)) {
    const bytes = readFileSync(join(chart, file));
    const text = (bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes) : bytes).toString();
    for (const [, key, url = ''] of text.matchAll(/"\$(ref|dynamicRef|recursiveRef|schema)"\s*:\s*"([^#"][^"]*)"/g)) {
      if (key !== 'schema' || !/^https?:\/\/json-schema\.org\//.test(url)) return url;
    }
  }
  return undefined;
}

function hasDependency(chart: string, name: string): boolean {
  const folder = join(chart, 'charts');
  const isArchive = (entry: string): boolean =>
    entry.startsWith(name) && /^-v?\d.*\.tgz$/.test(entry.slice(name.length));
  return existsSync(folder) && readdirSync(folder).some((e) => isArchive(e) || nameOf(join(folder, e)) === name);
}

/** Helm ignores the alias and condition of a dependency whose version is out of range, so the copy claims one in range. */
function claimVersion(copy: string, parent: string, { name, version }: Fields): void {
  const locked = dependenciesOf(parent, ['Chart.lock', 'requirements.lock']).find((entry) => entry.name === name);
  const lowest = /\d[\w.*+-]*/.exec(textOf(version))?.[0].replace(/\.[x*]/gi, '.0');
  const claimed = /^\d+\.\d+\.\d+(-.*)?$/.test(textOf(version)) ? version : (locked?.version ?? lowest);
  const file = join(copy, 'Chart.yaml');
  if (claimed) writeFileSync(file, readFileSync(file, 'utf8').replace(/^version:.*$/m, `version: "${claimed}"`));
}

/** Finds the charts of a checkout, and puts their missing dependencies under `charts/` in its copy at `root`. */
export function findCharts(checkout: string, root: string, files: readonly string[], stock: Stock): Charts {
  const [supplied, lenders] = [[] as string[], new Set<string>()];

  function sourceOf({ name, repository }: Fields, parent: Spare): Spare | undefined {
    if (textOf(repository).startsWith('file://')) {
      const folder = resolve(parent.folder, textOf(repository).slice('file://'.length));
      const usable = isWithin(parent.checkout, folder) && !isWithin(folder, parent.folder) && nameOf(folder);
      return usable ? { name: textOf(name), checkout: parent.checkout, folder } : undefined;
    }
    const namesakes = stock.spares.filter((spare) => spare.name === name);
    return namesakes.find((spare) => spare.checkout === parent.checkout) ?? namesakes[0];
  }

  /** Gives the name of a dependency that is not to be had. */
  function supply(copy: string, original: Spare, chain: readonly string[]): string | undefined {
    for (const dependency of dependenciesOf(copy)) {
      const name = textOf(dependency.name);
      if (hasDependency(copy, name)) continue;
      const source = sourceOf(dependency, original);
      if ((source ? chain.includes(source.folder) : !stock.stubs) || !/^\w[\w.-]*$/.test(name)) return name;
      const target = join(copy, 'charts', name);
      mkdirSync(target, { recursive: true });
      if (source) cpSync(source.folder, target, { recursive: true, dereference: true, filter: existsSync });
      else writeFileSync(join(target, 'Chart.yaml'), `apiVersion: v2\nname: ${name}\nversion: 0.0.0\n`);
      claimVersion(target, copy, dependency);
      supplied.push(relative(root, target));
      if (!source) continue;
      lenders.add(source.checkout);
      const missing = supply(target, source, [...chain, source.folder]);
      if (missing) return missing;
    }
    return undefined;
  }

  function whySkipped(path: string): string | undefined {
    const [copy, folder] = [join(root, path), join(checkout, path)];
    if (fieldsOf(join(copy, 'Chart.yaml')).type === 'library') return 'library chart';
    const missing = supply(copy, { name: nameOf(copy), checkout, folder }, [folder]);
    if (missing) return `missing dependency: ${missing}`;
    const url = remoteSchemaIn(copy);
    return url && `remote schema: ${url}`;
  }

  const folders = chartFolders(files);
  // Subcharts first, so that a parent's schemas are read with all that lies under it.
  const reasons = new Map(folders.toSorted((a, b) => b.length - a.length).map((path) => [path, whySkipped(path)]));
  const subjects = folders.map((path): Subject => {
    const buildsOn = folders.filter((other) => other !== path && isWithin(join(path, 'charts'), other));
    return { kind: 'chart', path, reads: [path], buildsOn, skipped: reasons.get(path) };
  });
  return { subjects, supplied, lenders: [...lenders] };
}

export const firstCiValues = ({ path }: Subject, files: readonly string[]): string | undefined =>
  files.find((file) => dirname(file) === join(path, 'ci') && file.endsWith('values.yaml'));
