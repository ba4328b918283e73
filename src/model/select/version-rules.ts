import type { Selection } from '../api/selection.ts';
import { flavourWords } from '../image/tag-shape.ts';
import { readSuffix } from '../image/tag-suffix.ts';
import { isChannel, isWellKnownFlavour } from '../image/tag-words.ts';
import { wantedFlavour } from './flavour.ts';
import type { Listing } from './listing.ts';
import { compareLine, type Line, parseRange, type Range } from './range.ts';
import { fitToShape, type Shape, secondVersion } from './shape-rules.ts';
import { asSemVer, readVersion, type TagVersion } from './tag-version.ts';
import type { Version } from './version.ts';
import { wholeTagObjection } from './whole-tag.ts';

/** What a range, a bump, a flavour and the running tag together ask of a version. */
export interface VersionRules extends Shape {
  /** No candidate has a higher major and minor number. */
  ceiling: Line;
  /** Why the range or the bump leaves a version out, if one does. */
  limitObjection(tag: TagVersion): string | undefined;
  /** The version, or why it is no candidate. */
  read(key: string): TagVersion | string;
  /** Why a tag is no candidate for what `extract` leaves out of it. */
  wholeTagObjection(tag: string): string | undefined;
}

/** How many leading numbers each bump keeps. */
const keptBy = { major: 0, minor: 1, patch: 2 };

export const needsRunningVersion = ({ bump = 'major' }: Selection): boolean => bump !== 'major';

/** A selection leaves a prefix when `allow` rules it out, or when it is a branch's and has nothing in the range. */
function keepsPrefix({ prefix }: TagVersion, selection: Selection, range: Range, listing: Listing): boolean {
  const isBranch = flavourWords(prefix.replace(/[_.]$/, '')).every((word) => word === '*' || isChannel(word));
  if (!isBranch && selection.allow === undefined) return true;
  return listing.tags.some((listed) => {
    const tag = readVersion(listing.keyOf(listed));
    if (tag?.prefix !== prefix || listing.filter.objection(listed)) return false;
    return !isBranch || range.admits({ ...tag.version, prerelease: [] });
  });
}

/** The running tag, if its version can be compared with those of the candidates. */
function runningVersion(key: string, selection: Selection, range: Range, listing: Listing): TagVersion | undefined {
  const tag = listing.read(key);
  if (!tag || listing.isAmongCommitIds(key)) return undefined;
  if (tag.prefix && !keepsPrefix(tag, selection, range, listing)) return undefined;
  return selection.flavour === 'none' ? asSemVer(tag) : tag;
}

/** A bound such as `=1.25.3-alpine` or `!=3.12.1-2` is about the suffix of that very version. */
function boundsWithSuffix({ bounds }: Range): Version[] {
  return bounds.flatMap(({ bound }) => {
    const text = bound.prerelease.join('.');
    return text && text !== '0' && readSuffix(`-${text}`).prerelease !== text ? [bound] : [];
  });
}

function rangeObjection({ semver = '*' }: Selection, range: Range): VersionRules['limitObjection'] {
  const exact = boundsWithSuffix(range);
  return (tag) => {
    const isNamed = exact.some((bound) => compareLine(tag.version, bound, 3) === 0);
    const { version } = isNamed ? asSemVer(tag) : tag;
    if (range.admits(version)) return undefined;
    if (version.prerelease.length === 0 || !range.admits({ ...version, prerelease: [] })) return `outside ${semver}`;
    return prereleaseObjection(tag);
  };
}

function prereleaseObjection({ suffix }: TagVersion): string {
  const { prerelease, commit, revisions, flavour } = readSuffix(suffix);
  if (prerelease || (flavour && !isWellKnownFlavour(flavour))) return 'a prerelease';
  if (commit) return "a commit's build, which counts as a prerelease";
  return revisions.length > 0 ? 'has a revision that the running tag lacks' : 'a prerelease';
}

/** A running `20` stands for its whole line, so it keeps one number at most. */
function bumpObjection(selection: Selection, running: TagVersion | undefined): VersionRules['limitObjection'] {
  const { bump = 'major' } = selection;
  if (!needsRunningVersion(selection)) return () => undefined;
  if (!running) return () => `no running version to take a ${bump} step from`;
  const keeps = (text = ''): string => text.split('.').slice(0, keptBy[bump]).join('.');
  const depth = Math.min(keptBy[bump], running.numbers.length);
  return (tag) => {
    const isWithin =
      compareLine(tag.version, running.version, depth) === 0 &&
      keeps(secondVersion(tag) ?? secondVersion(running)) === keeps(secondVersion(running));
    return isWithin ? undefined : `more than a ${bump} step from ${running.numbers.join('.')}`;
  };
}

function ceilingOf(selection: Selection, { ceiling }: Range, running: TagVersion | undefined): Line {
  if (!running || !needsRunningVersion(selection) || ceiling[0] < running.version.numbers[0]) return ceiling;
  const [major, minor] = running.version.numbers;
  const keepsMinor = selection.bump === 'patch' && running.numbers.length > 1;
  return [Number(major), keepsMinor ? Number(minor) : Number.MAX_VALUE];
}

/** Throws for a malformed range or glob. */
export function versionRules(selection: Selection, listing: Listing, runningTag: string | undefined): VersionRules {
  const range = parseRange(selection.semver ?? '*');
  const runningKey = runningTag === undefined ? '' : listing.keyOf(runningTag);
  const running = runningVersion(runningKey, selection, range, listing);
  const shape = { running, runningKey, range, listing, flavour: wantedFlavour(selection, range, running, runningKey) };
  const [outsideRange, beyondBump] = [rangeObjection(selection, range), bumpObjection(selection, running)];
  const limitObjection = (tag: TagVersion): string | undefined => outsideRange(tag) ?? beyondBump(tag);

  function read(key: string): TagVersion | string {
    const given = listing.read(key);
    if (!given) return 'not a version';
    const tag = fitToShape(key, selection.flavour === 'none' ? asSemVer(given) : given, shape);
    return typeof tag === 'string' ? tag : (limitObjection(tag) ?? tag);
  }

  return {
    ...shape,
    ceiling: ceilingOf(selection, range, running),
    limitObjection,
    read,
    wholeTagObjection: wholeTagObjection(selection, listing.filter, runningTag, range),
  };
}
