import { posix } from 'node:path';
import { orRefusal, Refusal, refusedWith, tried } from '../../base/problem.ts';
import { type AppSource, isInGit, refOf, sourcePath, sourcesOf } from '../../clients/argocd/application.ts';
import { intoYaml } from '../../model/edit/embedded.ts';
import { imageOf, parseOverride } from '../../model/edit/kustomization.ts';
import { chartOf, type EffectiveSource, helmOptions, renderView, withOverrideFiles } from '../argocd/source.ts';
import type { Rendered } from '../contract.ts';
import { guessedImage, idOf, joinRendered } from '../images.ts';
import { unavailable } from '../run.ts';
import { asApplication, namespaceSetBy, normalPath } from './references.ts';
import { inNamespace, renderRelease } from './release.ts';
import type { Deployment } from './scope.ts';

/** An Argo CD Application that a file declares. Its sources count as this repository where their paths are here. */

function localValuesFiles({ scope }: Deployment, { source, tree, folder }: EffectiveSource): string[] {
  return (source.helm?.valueFiles ?? [])
    .flatMap((name) => refOf(name)?.path ?? (tree ? posix.resolve('/', folder, name) : []))
    .map((path) => normalPath(path))
    .filter((path) => scope.index.holds(path));
}

function renderHelmSource(deployment: Deployment, view: EffectiveSource): Promise<Rendered> {
  const { app, index, source, tree } = view;
  const helm = [...sourcePath(app, index), 'helm'];
  const isText = !source.helm?.valuesObject && Boolean(source.helm?.values);
  const all = tried(() => helmOptions(view));
  const inline = { ...source, helm: { ...source.helm, valueFiles: [], fileParameters: [] } };
  const isElsewhere = !tree && isInGit(source);
  return renderRelease(deployment, {
    id: `${idOf(deployment.object)} ${index}`,
    chartName: source.chart ?? posix.basename(source.path ?? ''),
    isRemote: !tree,
    load: () =>
      isElsewhere ? Promise.reject(unavailable('It is in another repository', 'Name a copy of it.')) : chartOf(view),
    inlinePath: isText ? [...helm, 'values', intoYaml, 0] : [...helm, 'valuesObject'],
    valuesFiles: localValuesFiles(deployment, view),
    options: all instanceof Refusal ? helmOptions({ ...view, source: inline }) : all,
    incomplete: all instanceof Refusal ? all.problem : undefined,
  });
}

async function renderSource(
  deployment: Deployment,
  { app, refs }: Pick<EffectiveSource, 'app' | 'refs'>,
  declared: AppSource,
  index: number,
): Promise<Rendered> {
  const { tree, scope, object } = deployment;
  if (declared.ref && !declared.path && !declared.chart) return { objects: [], images: [] };
  const isLocal = isInGit(declared) && scope.index.holds(normalPath(declared.path ?? ''));
  const view = withOverrideFiles({
    ...{ app, index, declared, instance: app.metadata.name, context: scope.context },
    tree: isLocal ? tree : undefined,
    refs,
  });
  if (view.type === 'helm' && (isLocal || !isInGit(declared) || declared.helm))
    return renderHelmSource(deployment, view);
  const elsewhere = unavailable(
    `What Application ${app.metadata.name} deploys is not in this repository`,
    'Nothing: the pods decide.',
  );
  const rendered = isLocal ? await orRefusal(renderView(view)) : elsewhere;
  if (!(rendered instanceof Refusal)) return rendered;
  if (isLocal && (view.type !== 'plugin' || refusedWith(rendered, 'TempFolderUnusable'))) throw rendered;
  const path = [...sourcePath(app, index), 'kustomize', 'images'];
  const images = (view.source.kustomize?.images ?? []).map((override, position) =>
    guessedImage(object, [...path, position], imageOf(parseOverride(override)), rendered.problem),
  );
  return { objects: [], images };
}

export async function renderApplication(deployment: Deployment): Promise<Rendered> {
  const app = asApplication(deployment.object);
  const sources = sourcesOf(app);
  const refs = new Map(sources.flatMap(({ ref }) => (ref ? [[ref, deployment.tree]] : [])));
  const parts = await Promise.all(
    sources.map((source, index) => renderSource(deployment, { app, refs }, source, index)),
  );
  return inNamespace(joinRendered(parts), namespaceSetBy(deployment.object));
}
