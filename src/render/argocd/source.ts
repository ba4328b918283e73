import { posix } from 'node:path';
import { spend } from '../../base/budget.ts';
import { isRecord } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { type Application, type AppSource, refOf, titleOf, withoutEmpties } from '../../clients/argocd/application.ts';
import { globMatches } from '../../clients/argocd/project.ts';
import { parseYamlInTurns } from '../../model/edit/document.ts';
import { kustomizationIn } from '../../model/edit/kustomization.ts';
import { textIn } from '../../model/edit/listing.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { type Chart, loadChart } from '../chart.ts';
import type {
  ChartSource,
  HelmOptions,
  HelmSubject,
  KustomizeOptions,
  RenderContext,
  Rendered,
  Values,
} from '../contract.ts';
import { helmSubject, renderChart, withCapabilities } from '../helm.ts';
import { renderedFrom } from '../images.ts';
import { buildKustomization } from '../kustomize.ts';
import { parseValues, readValues } from '../values.ts';
import { effectiveSource } from './overrides.ts';

export type SourceType = 'helm' | 'kustomize' | 'plugin' | 'directory';

/** The files that one source is rendered from. */
export interface SourceFiles {
  /** Absent for a chart from a Helm repository or a registry. */
  tree?: Tree;
  /** By the `ref` of the source that they belong to. */
  refs: Map<string, Tree>;
  revision?: string;
}

/** One of an Application's sources, with its files. */
export interface CheckedOutSource extends SourceFiles {
  app: Application;
  index: number;
  declared: AppSource;
  /** The Application's name, after its namespace where that is not Argo CD's. */
  instance: string;
  context: RenderContext;
}

/** One source, as Argo CD sees it once the override files are applied. */
export interface EffectiveSource extends CheckedOutSource {
  type: SourceType;
  source: AppSource;
  folder: string;
}

/** For when the files cannot tell. Only Argo CD knows which plugins discover themselves. */
function statedType({ spec, status }: Application, index: number, source: AppSource): SourceType | undefined {
  // With a hydrator, the status describes the manifests that it made.
  const reported = spec.sourceHydrator
    ? undefined
    : (status?.sourceTypes?.[index] ?? status?.sourceType)?.toLowerCase();
  const types: SourceType[] = ['helm', 'kustomize', 'directory'];
  if (source.chart) return 'helm';
  if (source.plugin || reported === 'plugin') return 'plugin';
  // Argo CD drops a block that sets nothing.
  return types.find((type) => withoutEmpties(source[type])) ?? types.find((type) => type === reported);
}

function typeIn(tree: Tree | undefined, folder: string): SourceType {
  if (!tree || tree.kindOf(posix.join(folder, 'Chart.yaml')) === 'file') return 'helm';
  return kustomizationIn(tree, folder) ? 'kustomize' : 'directory';
}

/** Reads the override files as they are now, so after an edit it is called again. */
export function withOverrideFiles(checkedOut: CheckedOutSource): EffectiveSource {
  const { app, index, declared, tree, instance } = checkedOut;
  const source = effectiveSource(declared, tree, instance);
  const folder = source.path ?? '';
  const type = statedType(app, index, source) ?? typeIn(tree, folder);
  return { ...checkedOut, source, folder, type };
}

function unavailable({ app }: EffectiveSource, why: string): Refusal {
  const cause = `${titleOf(app)} cannot be rendered here: ${why}.`;
  const fix = 'Name the values or variables that take the image, with at.helm or at.plugin.';
  return new Refusal({ reason: 'RenderUnavailable', cause, fix });
}

/** Argo CD's build environment. It replaces a variable that it does not know with nothing. */
function expand({ app, source, instance, revision = '' }: EffectiveSource, text: string): string {
  const variables: Record<string, string | undefined> = {
    $: '$',
    ARGOCD_APP_NAME: instance,
    ARGOCD_APP_NAMESPACE: app.spec.destination?.namespace,
    ARGOCD_APP_PROJECT_NAME: app.spec.project,
    ARGOCD_APP_REVISION: revision,
    ARGOCD_APP_REVISION_SHORT: revision.slice(0, 7),
    ARGOCD_APP_REVISION_SHORT_8: revision.slice(0, 8),
    ARGOCD_APP_SOURCE_REPO_URL: source.repoURL,
    ARGOCD_APP_SOURCE_PATH: source.path,
    ARGOCD_APP_SOURCE_TARGET_REVISION: source.targetRevision,
  };
  return text.replace(/\$(?:\{(\w+)\}|(\w+|\$))/g, (_all, braced, bare) => {
    const value = Object.hasOwn(variables, braced ?? bare) ? (variables[braced ?? bare] ?? '') : '';
    spend(4 * value.length, `Application ${app.metadata.name}`);
    return value;
  });
}

/** Where a value file lies: in the source's folder, at its repository's root, or in another source. */
function locate(view: EffectiveSource, name: string): { tree: Tree; path: string } {
  const referred = refOf(name);
  const [tree, path] = [referred ? view.refs.get(referred.ref) : view.tree, expand(view, referred?.path ?? name)];
  if (!tree || path.includes('://')) throw unavailable(view, `its value file ${name} is not in a Git source`);
  return { tree, path: referred || path.startsWith('/') ? path : posix.join(view.folder, path) };
}

function filesUnder(tree: Tree, folder: string, depth: number): string[] {
  return tree.listWithSubmodules(folder).flatMap((path) => {
    // Links can make a few folders stand for millions.
    spend(1000, path);
    if (tree.kindOf(path) === 'file') return [path];
    return depth > 0 && tree.kindOf(path) === 'folder' ? filesUnder(tree, path, depth - 1) : [];
  });
}

const deepest = 20;

function matches(glob: string, path: string, separator?: string): boolean {
  spend(glob.length * (glob.length + 10 * path.length + 200), glob);
  return globMatches(glob, path, separator);
}

function valuesIn(view: EffectiveSource, name: string): Values[] {
  // A packaged chart's own values.yaml is read anyway.
  if (!view.tree && name === 'values.yaml') return [];
  const { tree, path } = locate(view, name);
  const wildcard = path.search(/[*?[]/);
  const fixed = wildcard < 0 ? undefined : path.slice(0, Math.max(0, path.lastIndexOf('/', wildcard)));
  const paths =
    fixed === undefined ? [path] : filesUnder(tree, fixed, deepest).filter((file) => matches(path, file, '/'));
  const found = paths.map((file) => readValues(tree, file)).filter((values) => values !== undefined);
  if (found.length > 0 || view.source.helm?.ignoreMissingValueFiles) return found;
  throw unavailable(view, `its value file ${name} does not exist`);
}

export function helmOptions(view: EffectiveSource): HelmOptions {
  const { metadata, spec } = view.app;
  const { valueFiles = [], parameters = [], fileParameters = [], ...helm } = view.source.helm ?? {};
  const fromFiles = fileParameters.map(({ name, path: given }) => {
    const { tree, path } = locate(view, given);
    const content = tree.read(path);
    spend(4 * (content?.length ?? 0), path);
    return { name, value: content?.toString() ?? '', forceString: true };
  });
  return {
    releaseName: helm.releaseName || metadata.name,
    namespace: helm.namespace || spec.destination?.namespace,
    // The two inline blocks are not merged.
    values: [
      ...valueFiles.flatMap((name) => valuesIn(view, name)),
      helm.valuesObject ?? parseValues(helm.values ?? '', 'helm.values'),
    ],
    parameters: [
      ...parameters.map(({ name, value = '', forceString }) => ({
        name,
        value: expand(view, `${value}`),
        forceString,
      })),
      ...fromFiles,
    ],
    kubeVersion: helm.kubeVersion,
    apiVersions: helm.apiVersions,
    skipSchemaValidation: helm.skipSchemaValidation,
  };
}

export function chartOf({ source, tree, folder, revision, context }: EffectiveSource): ReturnType<typeof loadChart> {
  const { repoURL, chart, targetRevision } = source;
  const repository = repoURL.includes('://') ? repoURL.replace(/\/$/, '') : `oci://${repoURL}`;
  // An OCI source without `chart` is the chart itself, and its revision is a digest.
  const remote: ChartSource = chart
    ? { repository, name: chart, version: revision ?? targetRevision }
    : { repository: repository.replace(/\/[^/]*$/, ''), name: posix.basename(repository), version: targetRevision };
  return loadChart(tree ? { folder } : remote, tree, context);
}

async function releaseOf(view: EffectiveSource): Promise<[Chart, HelmOptions]> {
  const chart = await chartOf(view);
  return [chart, await withCapabilities(chart, helmOptions(view), view.context)];
}

export async function subjectOf(view: EffectiveSource): Promise<HelmSubject> {
  return helmSubject(...(await releaseOf(view)));
}

export function kustomizeOptions({ source }: EffectiveSource): KustomizeOptions {
  const { images, namePrefix, nameSuffix, namespace, components, patches } = source.kustomize ?? {};
  const given = Object.entries({ namePrefix, nameSuffix, namespace, components, patches }).filter(([, value]) => value);
  return { images, overrides: Object.fromEntries(given) };
}

async function readDirectory(view: EffectiveSource, tree: Tree): Promise<Rendered> {
  const { recurse, include, exclude } = view.source.directory ?? {};
  const files = filesUnder(tree, view.folder, recurse ? deepest : 0).filter((file) => {
    const relative = posix.relative(posix.join('/', view.folder), posix.join('/', file));
    return (!include || matches(include, relative)) && !(exclude && matches(exclude, relative));
  });
  if (files.some((file) => file.endsWith('.jsonnet'))) throw unavailable(view, 'it uses Jsonnet');
  const documents: unknown[][] = [];
  for (const file of files.filter((name) => /\.(ya?ml|json)$/.test(name)))
    documents.push(await parseYamlInTurns(textIn(tree, file), file, 'go'));
  return renderedFrom(
    documents
      .flat()
      .filter(isRecord)
      .filter(({ kind }) => kind),
  );
}

/** What Argo CD would apply for the source. */
export async function renderView(view: EffectiveSource): Promise<Rendered> {
  const { type, tree, folder, context } = view;
  if (type === 'helm') return renderChart(...(await releaseOf(view)));
  if (type === 'plugin') throw unavailable(view, 'a plugin generates its manifests');
  if (!tree) throw unavailable(view, 'its manifests are an OCI artifact');
  if (type === 'directory') return readDirectory(view, tree);
  return buildKustomization(tree, folder, kustomizeOptions(view), context);
}
