import { groupBy, preferring, unique } from '../base/collections.ts';
import { nameForLine } from '../model/api/entries.ts';
import type { Change } from '../model/api/rollout-status.ts';
import type { Selection } from '../model/api/selection.ts';
import { noFlavourFits } from '../model/edit/wanted.ts';
import { splitReference } from '../model/image/reference.ts';
import { isBehindBy, isSameFlavour, isSameMinorLine, otherLines } from '../model/image/tag-lines.ts';
import { readTag } from '../model/image/tag-shape.ts';
import type { Source } from '../ports/target.ts';
import type { TrackedImage } from './ports.ts';

/** An image is a repository and the tag that it follows, so one entry need not be for every use of its repository. */

export interface LineFacts {
  /** Those of the last write. Places that it moved together stay together, whatever another writer has put there. */
  written?: readonly Change[];
  /** Whether a selection could choose a tag. Needed only where a repository is used with several. */
  admits?(selection: Selection, tag: string): boolean;
}

const tagOf = ({ image }: Pick<Source, 'image'>): string | undefined => splitReference(image).tag;

export const hasSeveralTags = (sources: readonly Source[]): boolean =>
  unique(sources.flatMap((source) => tagOf(source) ?? [])).length > 1;

/** A selection is for the lines that it admits. One that admits none is there to move them all. */
function tagsLeftBySelection(
  { spec }: TrackedImage,
  selection: Selection,
  tags: string[],
  { admits }: LineFacts,
): string[] {
  const { tag: given } = splitReference(spec.image);
  const replaced = preferring(tags, (tag) => tag === tagOf({ image: spec.replaces ?? '' }));
  const alike = preferring(replaced, (tag) => given !== undefined && isSameFlavour(tag, given));
  // The range may well be ahead of the line that the flavour or the pattern picks.
  const { flavour, allow, ignore } = selection;
  const parts: Selection[] = [{ allow, ignore, order: 'alphabetical' }, ...(flavour ? [{ flavour }] : []), selection];
  const admitted = parts.reduce((left, part) => preferring(left, (tag) => admits?.(part, tag) ?? true), alike);
  // One that is only a patch behind, or on a release that is now ignored, is the same image.
  const isLikeAdmitted = (tag: string): boolean => admitted.some((other) => isSameMinorLine(tag, other));
  // With no version to go by, only the pattern tells `stable` from `main-1a2b3c4`.
  const allowed = preferring(tags, (tag) => admits?.({ allow, order: 'alphabetical' }, tag) ?? true);
  const isOtherName = (tag: string): boolean => !readTag(tag) && !allowed.includes(tag) && !admitted.includes(tag);
  return tags.filter((tag) => !isLikeAdmitted(tag) || isOtherName(tag));
}

/** One tracked image for each tag that the entry follows. The sources that are other images are left out. */
export function byLine({ spec, sources: given }: TrackedImage, facts: LineFacts): TrackedImage[] {
  // A member with no tag, as a Job's template often is, goes with the others.
  const hasNoTag = (source: Source): number => Number(source.member !== undefined && !tagOf(source));
  const sources = given.toSorted((a, b) => hasNoTag(a) - hasNoTag(b));
  const tracked = { spec, sources };
  const { select, at } = spec;
  const wanted = splitReference(spec.image);
  if (!hasSeveralTags(sources) || (!select && !wanted.tag && !wanted.digest)) return [tracked];
  const followed = (source: Source): string | undefined => {
    const change = facts.written?.find((one) => one.source === source.id);
    return tagOf(change ? { image: change.to } : source);
  };
  const tags = unique(sources.flatMap((source) => followed(source) ?? []));
  const isPlaced = at !== undefined && sources.every((source) => source.isAt(at));
  const left = isPlaced
    ? []
    : select
      ? tagsLeftBySelection(tracked, select, tags, facts)
      : otherLines(spec, tags, 'inOneEnvironment');
  if (!left) throw noFlavourFits(spec, tags);
  const kept = tags.filter((tag) => !left.includes(tag));
  // A group is one release, so a member that is only behind the others is no line of its own.
  const lineOf = (source: Source): string | undefined => {
    const tag = followed(source);
    const hasOtherTag = sources.some((other) => other.member === source.member && followed(other) !== tag);
    if (!source.member || !tag || hasOtherTag) return tag;
    return kept.reduce((newest, other) => (isBehindBy(select?.bump ?? 'major', newest, other) ? other : newest), tag);
  };
  const isBehind = (source: Source): number => Number(lineOf(source) !== followed(source));
  const own = sources.filter((source) => !left.includes(lineOf(source) ?? ''));
  if (!select) return [{ spec, sources: own }];
  // The first source's tag is the one that a selection starts from.
  const lines = groupBy(
    own.toSorted((a, b) => isBehind(a) - isBehind(b)),
    (source) => lineOf(source) ?? kept[0],
  );
  return [...lines.values()].map((group, position) => ({
    spec: position === 0 ? spec : { ...spec, name: nameForLine(spec.name, group[0].id) },
    sources: group,
  }));
}

/**
 * The places for a release's image, where the entry names only its repository. A member that is ahead in the same
 * major version is among them, as the group would otherwise be verified with a version outside the release.
 */
export function placesForRelease({ spec, sources }: TrackedImage, image: string, facts: LineFacts): Source[] {
  if (spec.select || spec.image !== splitReference(spec.image).name) return sources;
  const inLine = byLine({ spec: { ...spec, image }, sources }, facts).flatMap((line) => line.sources);
  const isAhead = (source: Source): boolean =>
    source.member !== undefined &&
    isBehindBy('minor', tagOf({ image }) ?? '', tagOf(source) ?? '') &&
    !inLine.some(({ member }) => member === source.member);
  return sources.filter((source) => inLine.includes(source) || isAhead(source));
}
