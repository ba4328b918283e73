import { unique } from '../../base/collections.ts';
import type { Refusal } from '../../base/problem.ts';
import { isApplication } from '../../model/edit/kinds.ts';
import { isEntryFor, kustomizationIn } from '../../model/edit/kustomization.ts';
import { isYamlName } from '../../model/edit/listing.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import { changeFiles, type FileChange, type StatedValue, statedIn } from '../../model/edit/stated.ts';
import type { Tree } from '../../model/edit/tree.ts';
import type { FileEdit, ObjectName, WantedImage } from '../../model/edit/wanted.ts';
import { joinReference, splitReference } from '../../model/image/reference.ts';
import type { Environment, Rendered, RenderedImage } from '../contract.ts';
import { chartHolding } from '../environments/readers.ts';
import { isKustomizationFile } from '../environments/repository-index.ts';
import type { RenderScope } from '../environments/scope.ts';
import { entriesIn } from '../image-entries.ts';
import { suspectsIn, traceInFiles } from './in-place.ts';
import {
  applicationOverride,
  entryOverride,
  kustomizationOverlay,
  type Overlay,
  overlayEntries,
  patchOverride,
  placesForValues,
  valuesAt,
  valuesOverride,
  valuesToSet,
} from './overrides.ts';
import type { EnvironmentFiles } from './ownership.ts';
import { setInFiles } from './text-plan.ts';

/** The ways to give an environment an image. Each only proposes edits, and a render decides. */

export interface EnvironmentRequest {
  tree: Tree;
  scope: RenderScope;
  environment: Environment;
  images: readonly WantedImage[];
  target?: ObjectName;
  /** The one file to edit. */
  file?: string;
  /** Set where the user named more than this environment: all of these files may be edited, shared or not. */
  isNamed?(file: string): boolean;
}

/** One image, and the environment as the edits so far have left it. */
export interface Search extends EnvironmentRequest {
  files: EnvironmentFiles;
  before: Rendered;
  wanted: WantedImage;
  targeted: RenderedImage[];
  mayEdit(file: string): boolean;
  render(tree: Tree): Promise<Rendered>;
  /** Causes that were learnt on the way. */
  refusals: Refusal[];
}

export type Edit = (fork: Tree) => FileEdit[];
type Way = (search: Search) => Promise<Edit[]> | Edit[];

const editOf = (changes: readonly FileChange[]): Edit[] =>
  changes.length > 0 ? [(fork) => changeFiles(fork, changes)] : [];

function overlaysOf({ tree, files, file, mayEdit }: Search): Overlay[] {
  return file && isKustomizationFile(file) ? [kustomizationOverlay(tree, file)] : files.overlays(tree, mayEdit);
}

const editableSuspects = async ({ tree, files, wanted, targeted, mayEdit }: Search): Promise<StatedValue[]> =>
  (await suspectsIn(tree, files.all, wanted, targeted)).filter(({ file }) => mayEdit(file));

const whereItIsSet: Way = async (search) => {
  const { candidates, refusal } = await traceInFiles(search, search.wanted, await editableSuspects(search));
  if (refusal) search.refusals.push(refusal);
  return candidates.flatMap(editOf);
};

const byEntry: Way = (search) => {
  const { before, wanted, targeted, target } = search;
  if (targeted.every(({ release, unproved }) => release || unproved)) return [];
  return overlaysOf(search).flatMap((overlay) => editOf(entryOverride(overlay, before, wanted, target)));
};

const byPatch: Way = (search) =>
  overlaysOf(search).flatMap((overlay) =>
    editOf(patchOverride(overlay, search.before, search.targeted, search.wanted)),
  );

const byReleaseValues: Way = async (search) => {
  const { tree, files, before, wanted, targeted, target, mayEdit } = search;
  const releases = (before.releases ?? []).filter(({ id }) => targeted.some(({ release }) => release === id));
  const all = await Promise.all(releases.map((release) => valuesToSet(release, wanted, target)));
  const places = all.map(({ release }) =>
    placesForValues(tree, files.all, release).filter(({ file }) => mayEdit(file)),
  );
  const rounds = Math.max(0, ...places.map(({ length }) => length));
  const inFiles = Array.from({ length: rounds }, (_none, round) =>
    all.flatMap(({ settings }, position) => {
      const place = places[position]?.[round] ?? places[position]?.[0];
      return place ? valuesAt(place, settings) : [];
    }),
  );
  return [...inFiles, ...overlaysOf(search).map((overlay) => valuesOverride(overlay, all))].flatMap(editOf);
};

/** A variable that has only its default gets a value in the Flux Kustomization. */
const byVariable: Way = (search) => {
  const { tree, files, before, wanted, targeted, mayEdit } = search;
  const defaults = [...JSON.stringify(before.withVariables ?? []).matchAll(/\$\{(\w+):?[-=]([\w.-]+)\}/g)];
  const names = defaults.flatMap(([, name = '', tag]) =>
    targeted.some(({ image }) => splitReference(image).tag === tag) ? name : [],
  );
  const { tag, digest } = splitReference(wanted.image);
  const spec = files.overlays(tree, mayEdit).find(({ value }) => value.postBuild);
  if (!spec || !tag) return [];
  const value = joinReference({ name: tag, digest });
  return unique(names).flatMap((name) =>
    editOf([{ ...spec, path: [...spec.path, 'postBuild', 'substitute', name], value }]),
  );
};

const byApplicationImages: Way = ({ tree, environment: { deployer }, files, before, wanted, target, mayEdit }) => {
  if (deployer?.kind !== 'Application' || !mayEdit(deployer.file)) return [];
  const declared = statedIn(tree, deployer.file).documents.find(
    ({ value }) => isApplication(value) && nameOf(value).name === deployer.name,
  );
  const file = kustomizationIn(tree, files.folder);
  return declared && file ? editOf(applicationOverride(declared, entriesIn(tree, file), before, wanted, target)) : [];
};

/** Where all else fails. It moves other environments too, which may then refuse it by name. */
export const inSharedFiles: Way = (search) => {
  const { scope, file } = search;
  const isInRepository = (one: string): boolean => !chartHolding(scope.index, one) && !search.tree.submoduleOf(one);
  return file ? [] : whereItIsSet({ ...search, mayEdit: isInRepository });
};

/** What the files' own words suggest. It serves where the user named a value, or a file that sets nothing. */
const byText: Way = ({ environment, files, file, wanted, target, mayEdit }) => {
  const named = file ? [file] : files.all.filter((one) => isYamlName(one) && mayEdit(one));
  return [(fork) => setInFiles(fork, { path: file ?? environment.path, files: named, images: [wanted], target }).edits];
};

/** An `images` entry is kustomize's usual way, unless something of the environment's own already sets the image. */
export async function waysFor(search: Search): Promise<Way[]> {
  const { wanted, files, isNamed } = search;
  if (wanted.value) return [byText];
  if (wanted.at?.helm) return [byReleaseValues, byEntry, whereItIsSet, byText];
  const hasEntry = overlaysOf(search).some((overlay) =>
    overlayEntries(overlay).some((entry) => isEntryFor(wanted, entry)),
  );
  const isSetElsewhere = async (): Promise<boolean> =>
    isNamed !== undefined ||
    !overlaysOf(search).some(({ file }) => isKustomizationFile(file)) ||
    wanted.at?.containers !== undefined ||
    (await editableSuspects(search)).some(({ file, text }) => text !== '' && !files.isResource(file));
  const first = !hasEntry && (await isSetElsewhere()) ? [whereItIsSet, byEntry] : [byEntry, whereItIsSet];
  return [...first, byVariable, byReleaseValues, byPatch, byApplicationImages, ...(search.file ? [byText] : [])];
}
