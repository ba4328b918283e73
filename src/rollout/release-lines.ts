import { groupBy } from '../base/collections.ts';
import { listed } from '../base/text.ts';
import { entryNamed } from '../model/api/entries.ts';
import type { ImageSpec } from '../model/api/rollout-spec.ts';
import { splitReference } from '../model/image/reference.ts';
import { isBehindBy, isSameMinorLine } from '../model/image/tag-lines.ts';
import { invalidField } from '../model/release/spec-rules.ts';
import type { TrackedImage } from './ports.ts';
import { tagsInUse } from './sources.ts';

/** Which places `spec.sameTag` is for, where a repository is in use with several tags. */

/** A selection that is stated once is for all the images that name no tag. */
export function withSharedSelection(images: readonly ImageSpec[]): ImageSpec[] {
  const select = images.find((image) => image.select)?.select;
  return images.map((image) => {
    const { tag, digest } = splitReference(image.image);
    return tag || digest || image.select ? image : { ...image, select };
  });
}

const tagOf = (line: TrackedImage): string => tagsInUse(line)[0] ?? '';

/** Whether one step of the selection could bring them to one tag. */
function canMeet(line: TrackedImage, other: TrackedImage): boolean {
  const [step, a, b] = [line.spec.select?.bump ?? 'major', tagOf(line), tagOf(other)];
  return isSameMinorLine(a, b) || isBehindBy(step, a, b) || isBehindBy(step, b, a);
}

/** Where lines of one repository can never have the same tag, the release is the one that most of the other images are on. */
export function linesOfOneRelease(entries: readonly ImageSpec[], tracked: readonly TrackedImage[]): TrackedImage[] {
  // The target's own images are not lines of one entry, though they share it.
  const byEntry = groupBy(tracked, ({ spec }) => (spec.select ? entryNamed(entries, spec.name) : spec));
  const shareOf = (line: TrackedImage): number =>
    [...byEntry.values()].filter((lines) => lines.some((other) => canMeet(line, other))).length;
  return [...byEntry].flatMap(([entry, lines]) => {
    if (lines.length === 1 || !entry?.image) return lines;
    const most = Math.max(...lines.map(shareOf));
    const best = lines.filter((line) => shareOf(line) === most);
    const kept = lines.filter((line) => best.every((other) => canMeet(line, other)));
    if (best.every((line) => kept.includes(line)))
      return kept.map((line, position) => (position === 0 ? { ...line, spec: lines[0].spec } : line));
    throw invalidField(
      `spec.images[${entries.indexOf(entry)}]`,
      `is for ${entry.image}, which runs as ${listed(best.map(tagOf))}, and sameTag can follow only one of these.`,
      'Say which, with select.semver, select.flavour or replaces.',
    );
  });
}
