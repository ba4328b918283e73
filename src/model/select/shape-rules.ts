import type { Revision } from '../image/tag-suffix.ts';
import { isPrereleaseIfNumbered, isWellKnownFlavour } from '../image/tag-words.ts';
import { otherFlavour, type WantedFlavour } from './flavour.ts';
import type { Listing } from './listing.ts';
import type { Range } from './range.ts';
import { asPrerelease, compareNumbers, type TagVersion } from './tag-version.ts';
import { compareNaturally } from './version.ts';

/** What a candidate must have in common with the running tag. */
export interface Shape {
  running: TagVersion | undefined;
  runningKey: string;
  flavour: WantedFlavour;
  range: Range;
  listing: Listing;
}

/** SemVer reads these as prereleases, so they are revisions only beside a running tag that has them. */
const unnamedKinds = new Set(['number', 'version', 'distance', 'letter']);
/** A release has none of these until it is built again or mended, so the next release may lack them. */
const optionalKinds = new Set([
  'number',
  'distance',
  'letter',
  'p',
  'sp',
  'patch',
  'post',
  'hotfix',
  'security',
  'GDR',
]);

export const lastingKinds = (revisions: readonly Revision[]): string =>
  revisions.flatMap(({ kind }) => (optionalKinds.has(kind) ? [] : kind)).join();

function prefixObjection({ prefix }: TagVersion, { running }: Shape): string | undefined {
  const wanted = running?.prefix ?? '';
  if (prefix === wanted) return undefined;
  if (!prefix) return `lacks the prefix ${wanted}`;
  return wanted ? `has another prefix than ${wanted}` : 'has a prefix before its version';
}

function precisionObjection(key: string, tag: TagVersion, { running, runningKey, listing }: Shape): string | undefined {
  const [precision, wanted] = [tag.numbers.length, running?.numbers.length ?? 0];
  // Java numbers an emergency release 17.0.4.1_1.
  const isJava = [tag, running].every((one) => one?.revisions[0]?.kind === 'underscore');
  if (precision > 3 && wanted <= 3 && !isJava) return 'not a version: it has more than three numbers';
  const isShort = running && precision < wanted && tag.revisions.length === 0 && compareNumbers(tag, running) !== 0;
  const moves = isShort && (listing.hasMajorAlias(runningKey) || listing.isAlias(key));
  return moves ? 'a short tag that moves from release to release' : undefined;
}

function withWantedFlavour(tag: TagVersion, { flavour: wanted, range, listing }: Shape): TagVersion | string {
  if (wanted.matches(tag)) return tag;
  const { flavour } = tag;
  if (wanted.name) return otherFlavour(flavour, wanted.name);
  const isFlavour =
    isWellKnownFlavour(flavour) ||
    /^[0-9]/.test(flavour) ||
    (range.admitsPrereleases && !isPrereleaseIfNumbered(flavour) && listing.isPublishedBesideReleases(flavour));
  return isFlavour ? otherFlavour(flavour, '') : asPrerelease(tag, '');
}

/** The `3.4` of `16-3.4` is the version of a second program, which must not go back either. */
export const secondVersion = (tag: TagVersion | undefined): string | undefined =>
  tag?.revisions.find(({ kind }) => kind === 'version')?.value;

function revisionObjection(tag: TagVersion, { running, flavour }: Shape): string | undefined {
  const isOwnFlavour = running?.flavour === tag.flavour && flavour.revisions.length === 0;
  const wanted = lastingKinds(isOwnFlavour ? running.revisions : flavour.revisions);
  if (!wanted || lastingKinds(tag.revisions) === wanted) return undefined;
  // An older release is a downgrade in any spelling, and is reported as one.
  if (running && compareNumbers(tag, running) < 0 && tag.revisions.length === 0) return undefined;
  return tag.revisions.length === 0 ? 'has no revision' : 'has another kind of revision';
}

/** Whether the tag has a counter or a commit ID that neither the running tag nor the named flavour accounts for. */
function hasUnexpectedRevision(tag: TagVersion, { running, flavour }: Shape): boolean {
  if (tag.commit && !running?.commit) return true;
  const known = [...(running?.revisions ?? []), ...flavour.revisions];
  const isNewFlavour = flavour.name !== '' && running?.flavour !== tag.flavour;
  const isExpected = ({ kind }: Revision): boolean =>
    known.some((other) => other.kind === kind) || (isNewFlavour && !unnamedKinds.has(kind));
  return !tag.revisions.every(isExpected);
}

/** The tag as it reads beside the running one, or how its shape differs. */
export function fitToShape(key: string, given: TagVersion, shape: Shape): TagVersion | string {
  const tag = prefixObjection(given, shape) ?? withWantedFlavour(given, shape);
  if (typeof tag === 'string') return tag;
  const objection = precisionObjection(key, tag, shape) ?? revisionObjection(tag, shape);
  if (objection) return objection;
  const [second, runningSecond] = [secondVersion(tag), secondVersion(shape.running)];
  const isNewer = shape.running && compareNumbers(tag, shape.running) > 0;
  if (isNewer && second && runningSecond && compareNaturally(second, runningSecond) < 0) {
    return `its second version is older than ${runningSecond}`;
  }
  return tag === given && hasUnexpectedRevision(tag, shape) ? asPrerelease(tag, tag.flavour) : tag;
}
