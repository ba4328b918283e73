import { isRecord } from '../../../base/json.ts';
import { isWithin } from '../../../base/path.ts';
import { invalidArgument, Refusal } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import { parseDocuments } from '../../../model/api/documents.ts';
import { isFluxKustomization } from '../../../model/edit/kinds.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import type { RenderContext, Values } from '../../../render/contract.ts';
import { normalPath, textAt } from '../../../render/environments/references.ts';
import { RepositoryIndex } from '../../../render/environments/repository-index.ts';
import type { ImportInput } from '../../../runtime/feature.ts';
import { markerKey } from '../markers.ts';
import { imageGroup } from '../names.ts';
import { applying, type Built, buildWithTraces, clusterFoldersUnder, titleOf } from './build.ts';
import { declaredSettings } from './declared.ts';
import type { Fleet } from './fleet.ts';
import type { Dropped } from './selection.ts';
import { isImageObject, isSetting } from './settings.ts';
import { Traces } from './traces.ts';

/** Reads Flux's objects and markers from files and folders. */

type Folder = ImportInput['folders'][number];

/** One that is applied by hand is among the files, and in no build. */
function unreached(index: RepositoryIndex, { path }: Folder, { objects }: Built): Dropped[] {
  const applied = objects.filter(isFluxKustomization).map((object) => nameOf(object).name);
  const declared = index.files.filter((file) => isWithin(file, path)).flatMap((file) => index.deployersIn(file));
  return declared
    .filter(
      ({ object }) =>
        isFluxKustomization(object) && textAt(object, 'spec', 'path') && !applied.includes(nameOf(object).name),
    )
    .map(({ file, object }) => ({
      from: `${titleOf(object)} in ${file}`,
      field: 'all',
      why: `nothing in this folder applies it. Import its own: ${normalPath(textAt(object, 'spec', 'path'))}`,
    }));
}

/** Clusters have objects of the same names, so their rollouts cannot be printed together. */
async function clusterFolderOf({ tree, path, name }: Folder): Promise<string> {
  const folders = await clusterFoldersUnder(tree, path);
  if (folders.length < 2 || folders.includes(path)) return folders.includes(path) ? path : (folders[0] ?? path);
  throw invalidArgument(
    `${name} holds the folders of several clusters: ${listed(folders, 10)}.`,
    'Import one of them at a time.',
  );
}

/** One cluster may run the automation, and perhaps the policies too, for the files of all. */
async function settingsElsewhere(index: RepositoryIndex, context: RenderContext, known: Values[]): Promise<Values[]> {
  const has = (kind: string): boolean => known.some((one) => one.kind === kind);
  if (has('ImagePolicy') && has('ImageUpdateAutomation')) return [];
  const declared = await declaredSettings(index, context);
  return has('ImagePolicy') ? declared.filter(({ kind }) => kind !== 'ImagePolicy') : declared;
}

async function fleetInFolder(folder: Folder, { services }: ImportInput, given: Values[]): Promise<Fleet[]> {
  const { tree, name } = folder;
  const index = await RepositoryIndex.of(tree);
  if (index.mentioning([markerKey, imageGroup]).length === 0) return [];
  const traces = new Traces();
  const kustomizations = [applying(await clusterFolderOf(folder))];
  const built = await buildWithTraces({ tree, traces, context: { services }, kustomizations });
  const [failure] = built.failures;
  if (failure && built.objects.length === 0) {
    const { problem } = failure.refusal;
    const fix = `Give the folder that Flux applies to one cluster. If this is that folder: ${problem.fix}`;
    throw new Refusal({ ...problem, cause: `${name} cannot be built as Flux would build it. ${problem.cause}`, fix });
  }
  const known = [...given, ...built.objects.filter(isSetting)];
  const elsewhere = await settingsElsewhere(index, { services }, known);
  return [
    {
      ...built,
      traces,
      settings: [...known, ...elsewhere],
      knowsPaths: true,
      dropped: unreached(index, folder, built),
    },
  ];
}

/** A file by itself is taken as applied. A folder is built, with the Kustomizations that it leads to. */
export async function fleetsInFiles(input: ImportInput): Promise<Fleet[]> {
  const traces = new Traces();
  const objects = input.files.flatMap(({ name, text }) =>
    parseDocuments(traces.addTo(name, text), name).filter(isRecord),
  );
  const given = objects.filter(isSetting);
  const ofFolders: Fleet[] = [];
  for (const folder of input.folders) ofFolders.push(...(await fleetInFolder(folder, input, given)));
  const isMarked = traces.markers.length + traces.skipped.length > 0;
  if (!isMarked && (ofFolders.length > 0 || !given.some(isImageObject))) return ofFolders;
  const settings = ofFolders.length > 0 ? ofFolders.flatMap((fleet) => fleet.settings) : given;
  return [{ objects, failures: [], traces, settings, knowsPaths: false }, ...ofFolders];
}
