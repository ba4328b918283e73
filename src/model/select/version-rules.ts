import type { Selection } from '../api/selection.ts';
import { compileGlob } from './glob.ts';
import { type Bound, parseRange } from './range.ts';
import type { Scheme, TagVersion } from './tag-version.ts';
import { flavourOfName, isWellKnownFlavour, readTag, schemeOf, splitSuffix, withoutCounter } from './tag-version.ts';
import type { Version } from './version.ts';

export interface VersionRules {
  /** The running tag, if it is a version. */
  running: TagVersion | undefined;
  /** What is older than this is a downgrade. */
  floor: TagVersion | undefined;
  /** The version, or why it is no candidate. */
  read(key: string): TagVersion | string;
  /** Leaves out numbers of another scheme than the running tag's or the range's. Gives why, for each that it does. */
  schemeObjection(all: readonly TagVersion[]): (version: TagVersion) => string | undefined;
}

const flavourOfBound = ({ prerelease }: Version): string => withoutCounter(splitSuffix(prerelease.join('.')).flavour);

/** A lone number far above every dotted version counts builds: 982 is no successor of 1.4.0, though 2 is. */
function highestLoneMajor(
  bounds: readonly Bound[],
  running: TagVersion | undefined,
  all: readonly TagVersion[],
): number {
  const majorOf = ({ numbers: [major] }: Version): number => (major < 1000 ? Number(major) : -1);
  let dotted = -1;
  for (const { version, precision } of running ? [running, ...all] : all) {
    if (precision > 1) dotted = Math.max(dotted, majorOf(version));
  }
  const [own, named] = [running ? majorOf(running.version) : -1, bounds.map(({ bound }) => majorOf(bound))];
  const countsBuilds = dotted < 0 || own > dotted + 1 || named.some((major) => major >= 100);
  return countsBuilds ? Number.POSITIVE_INFINITY : 1 + Math.max(dotted, own, ...named);
}

function objectToSchemes(
  bounds: readonly Bound[],
  running: TagVersion | undefined,
  all: readonly TagVersion[],
): ReturnType<VersionRules['schemeObjection']> {
  if (!running && all.every(({ precision }) => precision === 1)) return () => undefined;
  // A bound such as >=2024 or 2024.x names calendar versions as much as build numbers.
  const named = bounds.flatMap(({ bound, given }) => [schemeOf(bound, given), schemeOf(bound, 2)]);
  const own = running ? schemeOf(running.version, running.precision) : 'calendar version';
  const welcome = new Set<Scheme>(['version', own, ...named]);
  const counts = running?.precision === 1;
  // A counter passes from 999 to 1000.
  if (counts && own === 'version' && running.version.numbers[0] >= 100) welcome.add('build number or commit ID');
  const highest = highestLoneMajor(bounds, running, all);
  return ({ version, precision }) => {
    const scheme = schemeOf(version, precision);
    const isStray = scheme === 'version' && precision === 1 && version.numbers[0] > highest;
    if (welcome.has(scheme) && !isStray) return undefined;
    return `looks like a ${isStray ? 'build number or commit ID' : scheme}; to admit it, name one in the range`;
  };
}

/** What a range, a flavour and the running tag together ask of a version. Throws for a malformed range or glob. */
export function versionRules(selection: Selection, runningKey: string | undefined): VersionRules {
  const range = parseRange(selection.semver ?? '*');
  const options = { flavours: selection.flavour !== 'none' };
  const running = runningKey === undefined ? undefined : readTag(runningKey, options);
  const flavourInRange = range.bounds.map(({ bound }) => flavourOfBound(bound)).find(Boolean);
  const followed = running?.flavour || (running ? '' : flavourOfName(runningKey ?? ''));
  const flavour = options.flavours ? (selection.flavour?.replace(/^-/, '') ?? (followed || flavourInRange || '')) : '';
  const matchesFlavour = compileGlob(withoutCounter(flavour));
  const outside = `outside ${selection.semver ?? '*'}`;

  function withFlavour({ version, revision }: TagVersion): Version {
    return { ...version, prerelease: [...version.prerelease, ...revision.split('.')] };
  }

  function read(key: string): TagVersion | string {
    let tag = readTag(key, options);
    if (!tag) return 'not a version';
    if (tag.precision > 3 && (running?.precision ?? 0) <= 3) return 'not a version: it has more than three numbers';
    if (flavour && !matchesFlavour(tag.flavour)) {
      return tag.flavour ? `flavour ${tag.flavour}, not ${flavour}` : `lacks the flavour ${flavour}`;
    }
    if (!flavour && tag.flavour) {
      const asPrerelease = isWellKnownFlavour(tag.flavour) ? undefined : readTag(key, { flavours: false });
      if (!asPrerelease) return `flavour ${tag.flavour}, which was not asked for`;
      tag = asPrerelease;
    }
    if (range.admits(tag.version) || (flavourInRange && tag.flavour && range.admits(withFlavour(tag)))) return tag;
    const { version } = tag;
    return version.prerelease.length > 0 && range.admits({ ...version, prerelease: [] }) ? 'a prerelease' : outside;
  }

  // A change of flavour is no downgrade, however the two are spelled.
  const floor = running && !matchesFlavour(running.flavour) ? { ...running, revision: '' } : running;
  return { running, floor, read, schemeObjection: (all) => objectToSchemes(range.bounds, running, all) };
}
