import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative } from 'node:path';
import { remoteSchemaIn } from './charts.ts';
import { type Fields, listOf, mapOf, parseObject, splitDocuments, textOf, walk } from './documents.ts';
import type { Subject } from './subject.ts';
import { isWithin, named } from './workspace.ts';

const fileNames = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const remote = /^([a-z][a-z0-9+.-]*:(\/\/|:)|[\w.-]+@[\w.-]+[:/]|github\.com[:/])|\?(ref|version)=/i;
const isInline = (entry: string): boolean => entry.includes('\n') || entry.startsWith('{');
const texts = (...lists: unknown[]): string[] => lists.flatMap(listOf).map(textOf).filter(Boolean);
const withoutKey = (source: string): string => source.replace(/^[^=/]*=/, '');

function kustomizationIn(root: string, folder: string): { file: string; fields: Fields } | undefined {
  const file = fileNames.map((name) => join(folder, name)).find((path) => existsSync(join(root, path)));
  return file ? { file, fields: parseObject(readFileSync(join(root, file), 'utf8')) } : undefined;
}

function plainFilesOf(fields: Fields): string[] {
  const withPaths = [fields.patches, fields.patchesJson6902, fields.replacements, [fields.openapi]].flatMap(listOf);
  const generators = [fields.configMapGenerator, fields.secretGenerator].flatMap(listOf).map(mapOf);
  return [
    ...texts(fields.crds, fields.configurations, fields.patchesStrategicMerge, fields.patches),
    ...texts(withPaths.map((entry) => mapOf(entry).path)),
    ...generators.flatMap(({ files, envs, env }) => texts(files, envs, [env]).map(withoutKey)),
  ].filter((entry) => !isInline(entry));
}

/** Follows all that a kustomization names, so that a remote source is known before kustomize could fetch it. */
function trace(root: string, path: string): Subject {
  const subject: Subject = { kind: 'kustomization', path, reads: [], buildsOn: [] };
  const skip = (why: string): undefined => {
    subject.skipped ??= why;
  };

  function locate(folder: string, entry: string): string | undefined {
    if (remote.test(entry)) return skip(`remote source: ${entry}`);
    const full = isAbsolute(entry) ? entry : join(root, folder, entry);
    // Kustomize may take a name that it cannot find for a Git address.
    if (!existsSync(full)) return skip(`missing file: ${join(folder, entry)}`);
    const real = realpathSync(full);
    return isWithin(root, real) ? relative(root, real) || '.' : skip(`outside the checkout: ${entry}`);
  }

  function readFile(folder: string, entry: string): string | undefined {
    const file = locate(folder, entry);
    if (file) subject.reads.push(file);
    return file;
  }

  /** The configuration of a built-in plugin names files too, relative to the kustomization that uses it. */
  function readPlugins(user: string, text: string): void {
    for (const plugin of splitDocuments(text).map(parseObject)) {
      if (plugin.kind === 'HelmChartInflationGenerator') skip('remote source: HelmChartInflationGenerator');
      walk(plugin, (value, at) => {
        const key = String(at.findLast((step) => typeof step === 'string'));
        if (typeof value !== 'string' || !/^(paths?|files|envs?|targetFilePath)$/.test(key)) return;
        const entry = withoutKey(value);
        if (remote.test(entry) || (!isInline(entry) && existsSync(join(root, user, entry)))) readFile(user, entry);
      });
    }
  }

  function readChart(folder: string, home: string, chart: Fields): undefined {
    if (chart.repo || chart.chartRepoUrl) return skip(`remote source: ${chart.repo ?? chart.chartRepoUrl}`);
    subject.inflatesChart = true;
    for (const file of texts([chart.valuesFile], chart.additionalValuesFiles)) readFile(folder, file);
    const found = readFile(folder, join(home, textOf(chart.name ?? chart.chartName)));
    if (!found) return;
    subject.buildsOn.push(found);
    const url = remoteSchemaIn(join(root, found));
    if (url) skip(`remote schema: ${url}`);
  }

  function include(folder: string, entry: string, pluginUser?: string): void {
    const found = locate(folder, entry);
    if (!found) return;
    if (statSync(join(root, found)).isDirectory()) {
      if (subject.buildsOn.includes(found)) return;
      subject.buildsOn.push(found);
      visit(found, pluginUser);
    } else {
      subject.reads.push(found);
      if (pluginUser) readPlugins(pluginUser, readFileSync(join(root, found), 'utf8'));
    }
  }

  function visit(folder: string, pluginUser?: string): undefined {
    const found = kustomizationIn(root, folder);
    if (!found) return skip(`missing file: ${join(folder, 'kustomization.yaml')}`);
    readFile('.', found.file);
    // Kustomize matches field names without regard to case.
    const fields: Fields = new Proxy(found.fields, {
      get: (all, name) => Object.entries(all).find(([key]) => key.toLowerCase() === String(name).toLowerCase())?.[1],
    });
    for (const entry of texts(fields.resources, fields.bases, fields.components)) include(folder, entry, pluginUser);
    for (const entry of plainFilesOf(fields)) readFile(folder, entry);
    for (const entry of texts(fields.generators, fields.transformers, fields.validators)) {
      if (isInline(entry)) readPlugins(folder, entry);
      else include(folder, entry, folder);
    }
    const home = textOf(mapOf(fields.helmGlobals).chartHome) || 'charts';
    for (const chart of [fields.helmCharts, fields.helmChartInflationGenerator].flatMap(listOf)) {
      readChart(folder, home, mapOf(chart));
    }
  }

  visit(path);
  return subject;
}

export function findKustomizations(root: string, files: readonly string[]): Subject[] {
  return [...new Set(named(files, /^(kustomization\.ya?ml|Kustomization)$/).map(dirname))]
    .filter((folder) => kustomizationIn(root, folder)?.fields.kind !== 'Component')
    .map((folder) => trace(root, folder));
}
