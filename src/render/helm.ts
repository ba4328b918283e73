import { isDeepStrictEqual } from 'node:util';
import { getOrCreate } from '../base/collections.ts';
import { fingerprint, type Path, valueAt } from '../base/json.ts';
import { parsePath } from '../base/path.ts';
import type { Setting } from '../model/edit/wanted.ts';
import { remembered } from './cache.ts';
import type { Chart } from './chart.ts';
import type { HelmOptions, HelmSubject, RenderContext, Rendered, Values } from './contract.ts';
import { digestOf } from './files.ts';
import { helmRuns } from './helm-runs.ts';
import { parseRendered } from './images.ts';
import { listOn, mergeValues, requireLists } from './values.ts';
import { ValuesDraft } from './values-draft.ts';

/** A path as `--set` takes it. */
export function parameterName(path: Path): string {
  const steps = path.map((step) =>
    typeof step === 'number' ? `[${step}]` : `.${step.replace(/[.,=[\]\\]/g, '\\$&')}`,
  );
  return steps.join('').slice(1);
}

const isInteger = (text: string): boolean => /^(0|-?[1-9][0-9]{0,17})$/.test(text);

function typed(text: string, forceString: boolean): unknown {
  const items = /^\{(.*)\}$/s.exec(text)?.[1]?.split(',');
  if (items) return items.map((item) => typed(item, forceString));
  if (forceString) return text;
  return isInteger(text) || /^(true|false|null)$/i.test(text) ? JSON.parse(text.toLowerCase()) : text;
}

/** All values but the chart's own. Parameters are among them, since a command line is no place for a secret. */
export function givenValues({ values = [], parameters = [] }: HelmOptions): Values {
  const ordered = parameters.toSorted((a, b) => Number(a.forceString ?? false) - Number(b.forceString ?? false));
  const draft = new ValuesDraft(mergeValues(...values));
  for (const { name, value, forceString = false } of ordered)
    draft.set(parsePath(name), typed(value, forceString), `The Helm parameter ${name}`);
  return draft.values;
}

/** From a file, a whole number would reach the templates as a float. */
function integerFlags({ parameters = [] }: HelmOptions, values: Values): string[] {
  return parameters
    .filter(({ name, value }) => isInteger(value) && isDeepStrictEqual(valueAt(values, parsePath(name)), Number(value)))
    .map(({ name, value }) => `--set=${parameterName(parsePath(name))}=${value}`);
}

/** The options, with the cluster's version and APIs where they state none and the chart cares. */
export async function withCapabilities(
  chart: Chart,
  options: HelmOptions,
  context: RenderContext,
): Promise<HelmOptions> {
  const cluster = chart.readsCapabilities ? await context.capabilities?.() : undefined;
  return {
    ...options,
    kubeVersion: options.kubeVersion || cluster?.kubeVersion,
    apiVersions: options.apiVersions?.length ? options.apiVersions : cluster?.apiVersions,
  };
}

/** What `helm template` prints. */
export function templateChart(chart: Chart, options: HelmOptions, values = givenValues(options)): Promise<string> {
  const { releaseName, namespace, kubeVersion, apiVersions = [], skipSchemaValidation } = options;
  const flags = [
    ...(kubeVersion ? [`--kube-version=${kubeVersion}`] : []),
    ...apiVersions.map((version) => `--api-versions=${version}`),
    ...(skipSchemaValidation ? ['--skip-schema-validation'] : []),
    ...integerFlags(options, values),
  ];
  const release = { name: releaseName || 'release-name', namespace: namespace || 'default', flags, values };
  return remembered(fingerprint([chart.digest, release], 64), () => helmRuns.render({ ...release, chart }));
}

export async function renderChart(chart: Chart, options: HelmOptions = {}): Promise<Rendered> {
  return parseRendered(await templateChart(chart, options), 'helm');
}

const unchecked = new WeakMap<Chart, Chart>();

/** A schema would refuse most markers, and take a render to find each. */
function withoutSchemas(chart: Chart): Chart {
  return getOrCreate(unchecked, chart, () => {
    const files = new Map([...chart.files].filter(([path]) => !/^(charts\/[0-9]+\/)*values\.schema\.json$/.test(path)));
    return files.size === chart.files.size ? chart : { ...chart, files, digest: digestOf(files) };
  });
}

export function helmSubject(chart: Chart, options: HelmOptions = {}): HelmSubject {
  const given = givenValues(options);
  const values = mergeValues(chart.defaults, given);
  const render = async (settings: readonly Setting[], of = chart): Promise<Rendered> => {
    const [draft, what] = [new ValuesDraft(given), "The list of the chart's values"];
    for (const { path, value } of settings) {
      const list = listOn(path);
      if (list && !valueAt(draft.values, list)) draft.set(list, valueAt(values, list), what);
      draft.set(path, value, what);
    }
    return parseRendered(await templateChart(of, options, draft.values), 'helm');
  };
  return {
    key: chart.digest,
    values,
    mentioned: chart.mentioned,
    mentionedInComponents: chart.mentionedInComponents,
    render,
    renderMarkers: (settings) => render(settings, withoutSchemas(chart)),
    async renderWritten(settings) {
      requireLists(settings, given, 'the values that are given to the chart');
      return render(settings);
    },
  };
}
