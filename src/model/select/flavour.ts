import type { Selection } from '../api/selection.ts';
import { flavourOf, flavourOfName, readTag } from '../image/tag-shape.ts';
import { type Revision, readSuffix, type Suffix } from '../image/tag-suffix.ts';
import { isPrereleaseIfNumbered, isWellKnownFlavour } from '../image/tag-words.ts';
import { compileGlob } from './glob.ts';
import type { Range } from './range.ts';
import { compareFlavours, familyOf, type TagVersion } from './tag-version.ts';

/** The flavour that a choice stays on. */
export interface WantedFlavour {
  /** Empty for the plain build. */
  name: string;
  matches(tag: TagVersion): boolean;
  /** Counters that were named with no flavour before them, as in `flavour: ls`. */
  revisions: Revision[];
}

/** Why a tag's flavour is not the wanted one. Either is empty for the plain build. */
export function otherFlavour(flavour: string, wanted: string): string {
  if (!flavour) return `lacks the flavour ${wanted}`;
  return `flavour ${flavour}, ${wanted ? `not ${wanted}` : 'which was not asked for'}`;
}

const isGlob = (text: string): boolean => /[*?[\\]/.test(text);

const exactly = (name: string, revisions: Revision[] = []): WantedFlavour => ({
  name,
  matches: ({ flavour }) => flavour === name,
  revisions,
});

function fromSuffix({ flavour, revisions }: Suffix): WantedFlavour | undefined {
  if (flavour) return exactly(flavour);
  // A bare number in a range, as in *-0, only admits prereleases.
  const named = revisions.filter(({ kind }) => kind !== 'number' && kind !== 'version');
  return named.length > 0 ? exactly('', named) : undefined;
}

/** A flavour may be named with its counter, or with the start of it: `debian-12-r5`, `debian-12-r`, `debian-12-r*`. */
function fromSetting(text: string): WantedFlavour {
  if (isGlob(text)) {
    const glob = compileGlob(text);
    const matches = ({ flavour, revisions, suffix }: TagVersion): boolean =>
      glob(flavour) || (revisions.length > 0 && glob(suffix.slice(1)));
    return { name: text, matches, revisions: [] };
  }
  // A flavour that starts with a number, as in 4.1.13-18, is known only from the listing.
  if (/^[0-9]/.test(text)) return exactly(text);
  const completed = readSuffix(`-${text}0`);
  const endsInCounter = completed.revisions.at(-1)?.value === '0';
  return fromSuffix(endsInCounter ? completed : readSuffix(`-${text}`)) ?? exactly(text);
}

/** `alpine*` is for the later bases of a running `alpine3.20`. It also matches `alpine3.18` and `alpine3.20-perl`. */
function onwardsFrom(running: TagVersion, glob: WantedFlavour, allowDowngrade = false): WantedFlavour {
  const family = familyOf(running.flavour);
  const isOnwards = (flavour: string): boolean =>
    flavour === running.flavour ||
    (familyOf(flavour) === family && (allowDowngrade || compareFlavours(flavour, running.flavour) > 0));
  return {
    ...glob,
    name: `${running.flavour} or a later version of it`,
    matches: (tag) => glob.matches(tag) && isOnwards(tag.flavour),
  };
}

/** A name's flavour, or that of a tag whose prefix is being left: `alpine-5.2.2` goes on as `5.4.0-alpine`. */
function flavourOfUnplaced(key: string): string {
  const shape = readTag(key);
  if (!shape) return flavourOfName(key);
  return shape.flavour || (isWellKnownFlavour(shape.prefix) ? flavourOf(key) : '');
}

/** The setting comes first, then the running tag, then a bound such as `~1.25-alpine`. Throws for a malformed glob. */
export function wantedFlavour(
  { flavour, allowDowngrade }: Selection,
  range: Range,
  running: TagVersion | undefined,
  runningKey = '',
): WantedFlavour {
  if (flavour === 'none') return exactly('');
  if (flavour !== undefined) {
    const named = fromSetting(flavour.replace(/^-/, ''));
    const isFollowed = running?.flavour && flavour !== '*' && isGlob(flavour) && named.matches(running);
    return isFollowed ? onwardsFrom(running, named, allowDowngrade) : named;
  }
  const followed = running ? running.flavour : flavourOfUnplaced(runningKey);
  if (followed) return exactly(followed);
  const inRange = range.bounds.map(({ bound }) => fromSuffix(readSuffix(`-${bound.prerelease.join('.')}`)));
  // Beside a running release, >=1.2.0-dev only admits prereleases.
  return inRange.find((named) => named && !(running && isPrereleaseIfNumbered(named.name))) ?? exactly('');
}
