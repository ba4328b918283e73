import { sameJson, valueAt } from '../../../base/json.ts';
import { parsePath } from '../../../base/path.ts';
import { ifAvailable, ifEverAvailable, Refusal } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import { type NamedValue, titleOf } from '../../../clients/argocd/application.ts';
import { setImageOverrides, setInlineValues, setNamedValues } from '../../../model/edit/argocd-source.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import type { FileEdit } from '../../../model/edit/wanted.ts';
import {
  fileHiding,
  mergedOverrides,
  overrideFiles,
  overridesIn,
  type SourceOverrides,
} from '../../../render/argocd/overrides.ts';
import { helmOptions, renderView, subjectOf } from '../../../render/argocd/source.ts';
import { givenValues } from '../../../render/helm.ts';
import { listOn } from '../../../render/values.ts';
import { imageParameters } from './image-parameters.ts';
import type { SourceRequest } from './request.ts';

/**
 * An override file takes only what is the images', as the Application's other settings may be secrets and must stay
 * its own. Yet a list in the file hides the Application's whole list.
 */

type NamedOverrides = Exclude<SourceOverrides, { block: 'kustomize' }>;

async function isImagesIn({ view, tracked = [] }: SourceRequest, block: string): Promise<(name: string) => boolean> {
  const images = tracked.map(({ spec }) => spec);
  if (block === 'plugin') return (name) => images.some(({ at }) => Object.values(at?.plugin ?? {}).includes(name));
  const inline = { ...view.source, helm: { ...view.source.helm, valueFiles: [], fileParameters: [] } };
  const values = (await ifAvailable(subjectOf(view)))?.values ?? givenValues(helmOptions({ ...view, source: inline }));
  return imageParameters(values, images);
}

/** Whether the source renders the same with only these parameters. */
async function rendersAlike({ view, now }: SourceRequest, parameters: NamedValue[]): Promise<boolean> {
  if (now instanceof Refusal) return false;
  const source = { ...view.source, helm: { ...view.source.helm, parameters } };
  return sameJson((await ifEverAvailable(renderView({ ...view, source })))?.objects, now.objects);
}

/** Maps are merged where lists are not. A parameter beats them, and they hide the text of `helm.values`. */
function fitsInline({ view }: SourceRequest, { block, items }: NamedOverrides): boolean {
  const { parameters = [], values, valuesObject } = view.source.helm ?? {};
  const isFree = ({ name }: NamedValue): boolean =>
    !listOn(parsePath(name)) && !parameters.some((held) => held.name === name);
  return block === 'helm' && (!values || valuesObject !== undefined) && items.every(isFree);
}

function wouldHide({ view }: SourceRequest, file: string, { block, list }: NamedOverrides, names: string[]): Refusal {
  const cause = `${block}.${list} in a new ${file} would hide ${listed(names, 5)} of ${titleOf(view.appContext.app)}, and Landfall commits only the images' own.`;
  const move = block === 'helm' ? "Move the Application's parameters to helm.valuesObject, or commit" : 'Commit';
  const fix = `${move} ${file} with those of ${block}.${list} that it needs. Landfall then changes only the images there.`;
  return new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
}

/** Edits the Application's own override file, or the one that is named. */
export async function writeOverrides(
  request: SourceRequest,
  tree: Tree,
  overrides: SourceOverrides,
  named?: string,
): Promise<FileEdit[]> {
  const { source, instance } = request.view;
  const read = overrideFiles(source, instance);
  const file = named ?? read[1];
  const startsList = read.includes(file) && fileHiding(source, tree, instance, overrides) !== file;
  // These are all images, and no other field could keep them in effect.
  if (overrides.block === 'kustomize')
    return setImageOverrides(
      tree,
      file,
      (startsList ? mergedOverrides(source, overrides) : overrides).items as string[],
    );
  const { block, list, items } = overrides;
  const asList = (all: readonly NamedValue[]): FileEdit[] => setNamedValues(tree, file, [block, list], all);
  if (!startsList) return asList(items);

  const inline = valueAt(overridesIn(tree, file), ['helm', 'valuesObject']);
  const mayInline = fitsInline(request, overrides);
  if (mayInline && items.some(({ name }) => valueAt(inline, parsePath(name)) !== undefined))
    return setInlineValues(tree, file, items);
  const present = (block === 'helm' ? source.helm?.parameters : source.plugin?.env) ?? [];
  if (present.length === 0) return asList(items);
  const isImages = await isImagesIn(request, block);
  const isOwn = ({ name }: NamedValue): boolean => isImages(name) || items.some((item) => item.name === name);
  const others = present.filter((item) => !isOwn(item)).map(({ name }) => name);
  if (others.length === 0 || (await rendersAlike(request, present.filter(isOwn))))
    return asList((mergedOverrides(source, overrides).items as NamedValue[]).filter(isOwn));
  if (mayInline) return setInlineValues(tree, file, items);
  throw wouldHide(request, file, overrides, others);
}
