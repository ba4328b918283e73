import { withinBudget } from '../../../base/budget.ts';
import { getOrCreate } from '../../../base/collections.ts';
import { orRefusal, Refusal } from '../../../base/problem.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import type { RenderContext, Values } from '../../../render/contract.ts';
import { documentsIn, type RepositoryIndex } from '../../../render/environments/repository-index.ts';
import { buildKustomization } from '../../../render/kustomize.ts';
import { imageGroup } from '../names.ts';
import { isSetting } from './settings.ts';

/** Flux's settings anywhere in a repository. One cluster often runs the automation for all the others. */

/** The kustomizations above a file, as far as there is one way up. The outermost comes first. */
function foldersAbove(index: RepositoryIndex, file: string): string[] {
  const folders: string[] = [];
  for (let path = file; ; ) {
    const [folder, another] = index.includersOf(path);
    if (!folder || another || folders.includes(folder)) return folders;
    folders.unshift(folder);
    path = folder;
  }
}

/** Each as its kustomizations leave it, since a patch may give every policy its rules. */
export async function declaredSettings(index: RepositoryIndex, context: RenderContext): Promise<Values[]> {
  const { tree } = index;
  const words = [imageGroup, 'GitRepository'];
  const builds = new Map<string, Promise<Values[]>>();
  const build = async (folder: string): Promise<Values[]> => {
    const built = await orRefusal(withinBudget(() => buildKustomization(tree, folder, {}, context)));
    return built instanceof Refusal ? [] : built.objects.filter(isSetting);
  };
  const asBuilt = async (file: string, object: Values): Promise<Values> => {
    for (const folder of foldersAbove(index, file)) {
      const built = await getOrCreate(builds, folder, () => build(folder));
      const [only, another] = built.filter(
        (one) => one.kind === object.kind && nameOf(one).name === nameOf(object).name,
      );
      if (only && !another) return only;
    }
    return object;
  };
  const settings: Values[] = [];
  for (const file of index.mentioning(words).sort())
    for (const object of documentsIn(tree, file, words).filter(isSetting)) settings.push(await asBuilt(file, object));
  return settings;
}
