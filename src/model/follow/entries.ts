import { groupBy, unique } from '../../base/collections.ts';
import type { Problem } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { TranslationFindings } from '../api/findings.ts';
import type { Origins } from '../api/follow.ts';
import type { ImageSpec } from '../api/rollout-spec.ts';
import { baseNameOf, repositoryName, splitReference, tryParseReference } from '../image/reference.ts';
import { invalidSetting, type Setting } from './annotations.ts';
import { selectionFor } from './values.ts';

/** Makes a rollout's `images`. They name no version, so that Landfall's own writes never change the spec. */

/** A place where an object states an image. */
export interface ImageUse {
  image: string;
  /** The containers that get their image from it, as far as they are known. */
  containers: string[];
  /** Whether `at.containers` with these names would take it. `undefined` where the kind goes by repository alone. */
  isAt(containers: string[]): boolean | undefined;
}

/** Without a setting, it is not followed. */
export interface SettledUse extends ImageUse {
  setting?: Setting;
}

export interface Entries {
  images: ImageSpec[];
  refused: TranslationFindings['refused'];
  origins: Origins;
}

const mostEntries = 100;

export function repositoryOf({ image }: Pick<ImageUse, 'image'>): string {
  const reference = tryParseReference(image);
  return reference ? repositoryName(reference) : splitReference(image).name;
}

/** Uses with one key share an entry. A selection tells the tags of a repository apart by itself, and `digest` does not. */
function entryKey(use: SettledUse): string {
  const { setting, image } = use;
  const tag = setting?.value === 'digest' ? (splitReference(image).tag ?? 'latest') : '';
  return `${repositoryOf(use)} ${setting?.value ?? setting?.problem.cause} ${tag}`;
}

/** The last part of the repository, or all of it where another repository ends alike. */
function nameFor(use: ImageUse, all: readonly ImageUse[]): string {
  const name = baseNameOf(use.image);
  const isShared = all.some((other) => baseNameOf(other.image) === name && repositoryOf(other) !== repositoryOf(use));
  return isShared
    ? repositoryOf(use)
        .replace(/[^\w.-]+/g, '-')
        .slice(-150)
    : name;
}

function cannotTellApart(use: ImageUse, title: string): Problem {
  const cause = `${title} uses ${splitReference(use.image).name} in places that are to follow differently, and container names do not tell them apart.`;
  return invalidSetting(cause, 'Annotate each workload by itself, or write an ImageRollout that names the places.');
}

function entryFor(
  group: [SettledUse, ...SettledUse[]],
  all: readonly SettledUse[],
  title: string,
): { entry: ImageSpec; problem?: Problem } {
  const [first] = group;
  const { value, problem } = first.setting ?? {};
  const isWholeRepository = all.every((use) => group.includes(use) || repositoryOf(use) !== repositoryOf(first));
  const containers = unique(group.flatMap((use) => use.containers)).sort();
  const entry = { name: nameFor(first, all), image: splitReference(first.image).name };
  if (value === undefined) return { entry, problem };
  const followed = { ...entry, select: selectionFor(value), adopt: true, adoptWithoutPods: true };
  if (isWholeRepository) return { entry: followed };
  // `at.containers` takes every container of those names, whatever repository it has.
  const isExact = all.every(
    (use) => (use.isAt(containers) ?? repositoryOf(use) === repositoryOf(first)) === group.includes(use),
  );
  return isExact ? { entry: { ...followed, at: { containers } } } : { entry, problem: cannotTellApart(first, title) };
}

/** An entry that is refused only holds the place, so that the rollout keeps what it knows of the image. */
export function entriesFor(uses: readonly SettledUse[], title: string): Entries {
  const followed = uses.filter(
    ({ setting, image }) => setting && setting.value !== 'never' && tryParseReference(image),
  );
  const placeOf = ([use]: [SettledUse, ...SettledUse[]]): string => `${repositoryOf(use)} ${use.containers[0]}`;
  const groups = [...groupBy(followed, entryKey).values()].sort((a, b) => (placeOf(a) < placeOf(b) ? -1 : 1));
  const entries: Entries = { images: [], refused: [], origins: {} };
  for (const group of groups) {
    const { entry, problem } = entryFor(group, uses, title);
    // What a rollout knows of an image is kept by its name, so a repository's first entry keeps that when it is split.
    for (const suffix of [group[0].containers[0] ?? 'other', entries.images.length])
      if (entries.images.some(({ name }) => name === entry.name)) entry.name += `-${suffix}`;
    entries.images.push(entry);
    if (problem) entries.refused.push({ name: entry.name, ...problem });
    else
      entries.origins[`images[${entry.name}]`] = listed(
        unique(group.flatMap(({ setting }) => (setting?.value ? setting.origin : []))),
      );
  }
  if (entries.images.length <= mostEntries) return entries;
  const cause = `${title} has ${entries.images.length} images to follow, and a rollout takes ${mostEntries}.`;
  const tooMany = invalidSetting(cause, 'Narrow them with the images of a RolloutPolicy, or annotate each workload.');
  return refusingAll({ ...entries, images: entries.images.slice(0, mostEntries), refused: [] }, tooMany);
}

/** For a fault that concerns the whole rollout. An entry keeps a cause of its own. */
export function refusingAll(entries: Entries, problem: Problem): Entries {
  const refused = entries.images.map(
    ({ name }) => entries.refused.find((own) => own.name === name) ?? { name, ...problem },
  );
  return { ...entries, refused };
}
