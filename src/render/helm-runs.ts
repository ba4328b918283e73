import { randomBytes } from 'node:crypto';
import { groupBy, unique } from '../base/collections.ts';
import { Batches } from './batches.ts';
import type { Chart } from './chart.ts';
import type { Values } from './contract.ts';
import { digestOf, type Files, hashOf, jsonFile, under } from './files.ts';
import { run } from './run.ts';

interface HelmJob {
  chart: Chart;
  name: string;
  namespace: string;
  values: Values;
  flags: string[];
}

function template(files: Files, { name, namespace, values, flags }: Omit<HelmJob, 'chart'>): Promise<string> {
  const args = ['template', '--values=values.json', `--namespace=${namespace}`, ...flags, '--', name, './chart'];
  return run('helm', args, under('chart', files).set('values.json', jsonFile(values)));
}

const isTemplate = (path: string): boolean => /^(charts\/[0-9]+\/)*templates\//.test(path);
const isDnsLabel = (text: string): boolean => /^[a-z0-9]([a-z0-9-]{0,51}[a-z0-9])?$/.test(text);

/** Named templates are shared by all the charts of a run, so a family is a set of charts with the very same ones. */
function chartFamily({ files, name }: Chart): string | undefined {
  const templates = [...files].filter(([path]) => isTemplate(path));
  const isSmall = files.size < 60 && [...files.values()].reduce((sum, { length }) => sum + length, 0) < 256 * 2 ** 10;
  if (!isSmall) return undefined;
  const metadata = [...files].filter(([path]) => /(Chart|requirements)\.yaml$/.test(path));
  // These are the ways in which a chart can tell that it is not the top one.
  const tellsRoot = templates.some(([, content]) => /IsRoot|\.Template\.Name/.test(String(content)));
  const tellsParent = metadata.some(([, content]) =>
    /\b(tags|import-values|kubeVersion|library)\b/.test(String(content).replace(/^[ \t]*#.*/gm, '')),
  );
  const defined = templates.flatMap(([, content]) =>
    [...String(content).matchAll(/\b(?:define|block)\s+(\S+)/g)].map(([, named]) => ({ named, hash: hashOf(content) })),
  );
  const rivals = [...groupBy(defined, ({ named }) => named).values()].some(
    (all) => unique(all.map(({ hash }) => hash)).length > 1,
  );
  const canShare = !tellsRoot && !tellsParent && !rivals && isDnsLabel(name);
  return canShare ? digestOf(new Map(templates)) : undefined;
}

const families = new WeakMap<Chart, string | undefined>();

function familyOf({ chart, name, namespace, values, flags }: HelmJob): string | undefined {
  if (!families.has(chart)) families.set(chart, chartFamily(chart));
  // A null removes a default, and Helm treats it differently for a subchart.
  const isPlain = isDnsLabel(name) && isDnsLabel(namespace) && !/[:,[]null[,}\]]|IsRoot/.test(JSON.stringify(values));
  const fits = families.get(chart) && isPlain && !flags.some((flag) => flag.startsWith('--set'));
  return fits ? JSON.stringify([families.get(chart), flags]) : undefined;
}

/** The chart with each template told its own release. */
function asRelease({ chart, name, namespace }: HelmJob): Files {
  const own = `(dict "Name" "${name}" "Namespace" "${namespace}" "Revision" 1 "IsInstall" true "IsUpgrade" false "Service" "Helm")`;
  const prelude = Buffer.from(`{{ $_ := set $ "Release" ${own} }}`);
  return new Map(
    [...chart.files].map(([path, content]) => [
      path,
      isTemplate(path) && !/\/_[^/]*$/.test(path) ? Buffer.concat([prelude, content]) : content,
    ]),
  );
}

/** Renders each release as a subchart, inside a wrapper of its own so that it keeps its name and its globals. */
async function together(releases: readonly HelmJob[]): Promise<string[]> {
  const mark = `m${randomBytes(8).toString('hex')}-`;
  // Helm applies a chart's conditions and aliases only where each chart above it lists its dependencies.
  const metadata = (name: string, dependencies: { name: string; version: string }[]): Buffer =>
    jsonFile({ apiVersion: 'v2', name, version: '0.0.0', dependencies });
  const files: Files = new Map();
  const values: Values = {};
  for (const [position, release] of releases.entries()) {
    const { name, version } = release.chart;
    const wrapper = `${mark}${position}`;
    files.set(`charts/${wrapper}/Chart.yaml`, metadata(wrapper, [{ name, version }]));
    for (const [path, content] of under(`charts/${wrapper}/charts/chart`, asRelease(release))) files.set(path, content);
    values[wrapper] = { [name]: release.values };
  }
  const dependencies = Object.keys(values).map((name) => ({ name, version: '0.0.0' }));
  files.set('Chart.yaml', metadata('all', dependencies));
  const output = await template(files, { name: 'all', namespace: 'all', values, flags: releases[0]?.flags ?? [] });
  const outputs = releases.map(() => '');
  const [, ...parts] = output.split(new RegExp(`^---\\n# Source: all/charts/${mark}([0-9]+)/charts/`, 'm'));
  for (let at = 0; at < parts.length; at += 2) outputs[Number(parts[at])] += `---\n# Source: ${parts[at + 1]}`;
  return outputs;
}

const alone = (job: HelmJob): Promise<string> => template(job.chart.files, job);

export const helmRuns = new Batches<HelmJob>({ most: 48, familyOf, alone, together });
