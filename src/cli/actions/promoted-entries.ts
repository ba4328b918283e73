import { groupBy, unique } from '../../base/collections.ts';
import { Refusal, tried } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { PromotedPlace } from '../../check/upstream-images.ts';
import type { Place } from '../../model/api/place.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import { baseNameOf, shortDigests, withoutDigest } from '../../model/image/reference.ts';
import type { Observation, Source } from '../../ports/target.ts';
import { slotsFedBy, trackImages } from '../../rollout/sources.ts';
import { entryNamer } from './entry-names.ts';

/** Turns an image for each place into entries of `spec.images` that reach those places, and no other. */

/** One image, and the entries that might bring it to its places. The plainest comes first. */
export interface EntryChoice {
  ids: string[];
  entries: ImageSpec[];
}

/** `at` is what the flags narrow the target to. */
export function entryChoices(places: readonly PromotedPlace[], observation: Observation, at?: Place): EntryChoice[] {
  const nameEntry = entryNamer();
  return [...groupBy(places, ({ image }) => image)].map(([image, own], position) => {
    const name = nameEntry(baseNameOf(image), position);
    const [{ source }] = own;
    const containers = unique(own.flatMap((one) => slotsFedBy(one.source, observation)).map(({ slot }) => slot.name));
    const ways: Partial<ImageSpec>[] = [
      { at: at && { ...at } },
      { at: { ...at, containers } },
      { at: at && { ...at }, replaces: withoutDigest(source.image) },
      { at: { ...at, component: source.id } },
    ];
    return { ids: own.map((one) => one.source.id), entries: ways.map((way) => ({ name, image, ...way })) };
  });
}

/** The first of the entries that the pipeline would aim at exactly its places. */
export function fittingEntry({ ids, entries }: EntryChoice, sources: readonly Source[]): ImageSpec | undefined {
  return entries.find((entry) => {
    const tracked = tried(() => trackImages([entry], sources, ''));
    const reached = tracked instanceof Refusal ? [] : tracked.flatMap((one) => one.sources);
    return reached.length === ids.length && reached.every(({ id }) => ids.includes(id));
  });
}

export function requireEntry(choice: EntryChoice, sources: readonly Source[]): ImageSpec {
  const entry = fittingEntry(choice, sources);
  if (entry) return entry;
  const image = shortDigests(choice.entries[0]?.image ?? '');
  const cause = `Only ${listed(choice.ids)} should get ${image}, and neither a container's name nor a tag tells that from the other uses of its repository.`;
  throw new Refusal({ reason: 'TargetConflict', cause, fix: 'Roll out each workload by its own name.' });
}
