import { isRecord, listOf, valueAt } from '../base/json.ts';
import { leavesRoot } from '../model/edit/tree.ts';
import { textOf } from '../model/edit/values.ts';
import { loadChart } from './chart.ts';
import type { ChartSource, RenderContext, TreeFolder, Values } from './contract.ts';
import { templateChart } from './helm.ts';
import { unavailable } from './run.ts';
import { parseValues } from './values.ts';

/** A copy under the charts' home counts before the repository, as it does for kustomize. */
function sourceOf({ tree, folder }: TreeFolder, home: string, entry: Values): ChartSource {
  const [name, repository, version] = [textOf(entry.name), textOf(entry.repo), textOf(entry.version)];
  if (home.startsWith('/')) throw leavesRoot(home);
  const copy = [folder, home, repository && version ? `${name}-${version}` : '', name].join('/');
  return repository && !tree.kindOf(copy) ? { repository, name, version } : { folder: copy };
}

/**
 * The output of a kustomization's `helmCharts`, as `kustomize build --enable-helm` makes it. Helm is run from here, so
 * that charts are fetched under Landfall's rules and each render is cached.
 */
export async function inflate(
  kustomization: Values,
  place: TreeFolder,
  context: RenderContext,
  read: (path: string) => Promise<Buffer>,
): Promise<string[]> {
  const unknown = Object.keys(kustomization).find(
    (key) => /^helm/i.test(key) && !['helmCharts', 'helmGlobals'].includes(key),
  );
  if (unknown)
    throw unavailable(`The kustomization uses ${unknown}`, 'Run kustomize edit fix, which turns it into helmCharts.');
  const home = textOf(valueAt(kustomization, ['helmGlobals', 'chartHome'])) || 'charts';
  const valuesAt = async (path: unknown): Promise<Values> => parseValues(await read(textOf(path)), textOf(path));
  const outputs: string[] = [];
  for (const entry of listOf(kustomization.helmCharts).filter(isRecord)) {
    const chart = await loadChart(sourceOf(place, home, entry), place.tree, context);
    const inline = isRecord(entry.valuesInline) ? entry.valuesInline : undefined;
    const file = entry.valuesFile ? await valuesAt(entry.valuesFile) : undefined;
    const values = [file ?? {}, inline ?? {}];
    if (inline && entry.valuesMerge === 'merge') values.push(file ?? chart.defaults);
    if (inline && entry.valuesMerge === 'replace') values.shift();
    for (const path of listOf(entry.additionalValuesFiles)) values.push(await valuesAt(path));
    const output = await templateChart(chart, {
      values,
      releaseName: textOf(entry.releaseName),
      namespace: textOf(entry.namespace ?? kustomization.namespace),
      kubeVersion: textOf(entry.kubeVersion),
      apiVersions: listOf(entry.apiVersions).map(textOf),
    });
    const skipped = entry.skipHooks ? /^ +["']?helm\.sh\/hook["']?:/m : /^ +["']?helm\.sh\/hook["']?: *["']?test/m;
    const documents = output.split(/^(?=---$)/m);
    outputs.push(
      documents.filter((document) => !((entry.skipHooks || entry.skipTests) && skipped.test(document))).join(''),
    );
  }
  return outputs;
}
