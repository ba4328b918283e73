import { posix } from 'node:path';
import { isRecord, valueAt } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { isObject } from '../../model/edit/kinds.ts';
import { entriesOf, formatOverride, imageOf, kustomizationIn } from '../../model/edit/kustomization.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import type { Rendered, Values } from '../contract.ts';
import { jsonFile } from '../files.ts';
import { guessedImage, renderedFrom } from '../images.ts';
import { buildKustomization } from '../kustomize.ts';
import { listAt, normalPath, textAt } from './references.ts';
import { documentsIn } from './repository-index.ts';
import { type Deployment, dataOf, referredObject } from './scope.ts';
import { substitute, type Variables } from './variables.ts';

/** What Flux gathers from a folder that has no kustomization: each manifest, and each folder that has one. */
function resourcesUnder(tree: Tree, folder: string): string[] {
  return tree.list(folder).flatMap((path) => {
    if (posix.basename(path).startsWith('.')) return [];
    if (tree.kindOf(path) !== 'folder')
      return /\.ya?ml$/.test(path) && documentsIn(tree, path).some(isObject) ? path : [];
    if (tree.resolve(path) !== path) return [];
    return kustomizationIn(tree, path) ? path : resourcesUnder(tree, path);
  });
}

/** The patches of a Flux Kustomization or a post-renderer, in all their forms. They can name no file. */
export function patchesIn(settings: unknown): Values[] {
  const asText = (patch: unknown): string => (typeof patch === 'string' ? patch : JSON.stringify(patch));
  const targeted = ['patches', 'patchesJson6902'].flatMap((key) => listAt(settings, key)).filter(isRecord);
  return [
    ...listAt(settings, 'patchesStrategicMerge').map((patch) => ({ patch: asText(patch) })),
    ...targeted.map(({ patch, target, options }) => ({ patch: asText(patch), target, options })),
  ];
}

function build({ tree, scope, object: { spec } }: Deployment, folder: string): Promise<Rendered> | Rendered {
  const images = entriesOf(valueAt(spec, ['images'])).map(formatOverride);
  const given = {
    namespace: textAt(spec, 'targetNamespace'),
    namePrefix: textAt(spec, 'namePrefix'),
    nameSuffix: textAt(spec, 'nameSuffix'),
    components: listAt(spec, 'components'),
    patches: patchesIn(spec),
  };
  const overrides = Object.fromEntries(Object.entries(given).filter(([, { length }]) => length > 0));
  if (kustomizationIn(tree, folder)) return buildKustomization(tree, folder, { images, overrides }, scope.context);
  const resources = resourcesUnder(tree, folder);
  const isPlain = images.length + Object.keys(overrides).length === 0;
  if (isPlain && resources.every((path) => tree.kindOf(path) === 'file'))
    return renderedFrom(resources.flatMap((file) => documentsIn(tree, file)));
  const fork = tree.fork();
  fork.write(
    `${folder}/kustomization.yaml`,
    jsonFile({ resources: resources.map((path) => posix.relative(folder, path)) }),
  );
  return buildKustomization(fork, folder, { images, overrides }, scope.context);
}

function variablesOf(deployment: Deployment): Variables & { settings: Values[] } {
  const postBuild = valueAt(deployment.object, ['spec', 'postBuild']);
  const found = listAt(postBuild, 'substituteFrom').map((reference) =>
    referredObject(deployment, textAt(reference, 'kind'), textAt(reference, 'name')),
  );
  const layers = [...found.map(dataOf), dataOf({ data: valueAt(postBuild, ['substitute']) })];
  const entries = layers.flatMap((layer) => Object.entries(layer ?? {}));
  return {
    values: new Map(entries.map(([name, value]) => [name, value.replaceAll('\n', '')])),
    isPartial: layers.includes(undefined),
    settings: found.filter((object) => object !== undefined),
  };
}

/** The folder that a Flux Kustomization applies, if it is in this repository. */
export function localFolderOf({ scope, object }: Pick<Deployment, 'scope' | 'object'>): string | undefined {
  const folder = normalPath(textAt(object, 'spec', 'path'));
  return scope.index.holds(folder) && scope.index.tree.kindOf(folder) === 'folder' ? folder : undefined;
}

function noSuchPath(object: Values, folder = '.'): Refusal {
  const cause = `The branch has no folder ${folder}, which Kustomization ${nameOf(object).name} applies.`;
  return new Refusal({
    reason: 'PathNotFound',
    cause,
    fix: 'Correct its spec.path, or name the repository that has it.',
  });
}

function buildOverApplied(deployment: Deployment, applied: readonly Values[]): Promise<Rendered> | Rendered {
  const [folder, tree] = ['applied by Flux', deployment.tree.fork()];
  tree.write(`${folder}/all.yaml`, Buffer.from(applied.map((object) => JSON.stringify(object)).join('\n---\n')));
  return build({ ...deployment, tree }, folder);
}

export async function renderFluxKustomization(deployment: Deployment): Promise<Rendered> {
  const { object, applied, known } = deployment;
  if (applied) return buildOverApplied(deployment, applied);
  // With the cluster's word for it, a path is this repository's even where nothing in the files says so.
  const folder = known ? normalPath(textAt(object, 'spec', 'path')) : localFolderOf(deployment);
  if (known && deployment.tree.kindOf(folder ?? '.') !== 'folder') throw noSuchPath(object, folder);
  if (!folder) {
    const cause = `What Kustomization ${nameOf(object).name} applies is not in this repository.`;
    const unproved = { cause, fix: 'Nothing: the pods decide.' };
    const images = entriesOf(valueAt(object, ['spec', 'images'])).map((entry, position) =>
      guessedImage(object, ['spec', 'images', position], imageOf(entry), unproved),
    );
    return { objects: [], images };
  }
  const built = await build(deployment, folder);
  if (!valueAt(object, ['spec', 'postBuild'])) return built;
  const { settings, ...variables } = variablesOf(deployment);
  const objects = built.objects.map((one) => substitute(one, variables));
  const withVariables = built.objects.filter((one, position) => one !== objects[position]);
  return { ...renderedFrom(objects), settings, withVariables };
}
