import { LRUCache } from 'lru-cache';
import { Refusal, tried } from '../../base/problem.ts';
import { didYouMean } from '../../base/text.ts';
import { compilePattern } from '../../model/select/filter.ts';
import { compare, compareVersions, type Version, versionOf } from '../../model/select/version.ts';
import { invalid, quoted } from './problems.ts';

/** Keel's policies. `select` knows flavours, dates and revisions, and so would not always choose as Keel does. */

export interface PolicyOptions {
  matchTag: boolean;
  matchPreRelease: boolean;
}

/** A tag that a poll considers, with what it is ranked by. One with neither ranks last, in the listing's order. */
export interface RankedTag {
  tag: string;
  version?: Version;
  text?: string;
}

export interface Policy extends PolicyOptions {
  /** As it was written. */
  text: string;
  kind: 'major' | 'minor' | 'patch' | 'all' | 'force' | 'glob' | 'regexp';
  /** The most steps that `rank` takes for each character. */
  cost: number;
  rank(tag: string): RankedTag | undefined;
  /** Whether a container may move from one tag to the other. For the same tag, that means to its new content. */
  accepts(running: string, tag: string): boolean;
}

type Rules = Pick<Policy, 'kind' | 'cost' | 'rank' | 'accepts'>;

const versionKinds = ['major', 'minor', 'patch', 'all'] as const;
const versionPattern = /^v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?(?:-([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?$/;
const largestNumber = 2n ** 63n - 1n;

/** Keel has the first major version of Masterminds/semver, which lets a prerelease's numbers begin with 0. */
export function readVersion(tag: string): Version | undefined {
  const match = versionPattern.exec(tag);
  if (!match) return undefined;
  const [, major = '0', minor = '0', patch = '0', suffix] = match;
  const version = versionOf([major, minor, patch], suffix?.split('.') ?? []);
  return version.numbers.some((number) => number > largestNumber) ? undefined : version;
}

function versionRules(kind: (typeof versionKinds)[number], { matchPreRelease }: PolicyOptions): Rules {
  const candidateVersion = (tag: string): Version | undefined => (tag.includes('.') ? readVersion(tag) : undefined);
  const fixedNumbers = { all: 0, major: 0, minor: 1, patch: 2 }[kind];
  return {
    kind,
    cost: 1,
    rank(tag) {
      const version = candidateVersion(tag);
      return version && { tag, version };
    },
    accepts(running, tag) {
      const to = candidateVersion(tag);
      // From latest, Keel takes any tag that a webhook names, and can then never leave one such as pr-12.
      if (running === 'latest') return to !== undefined || tag === running;
      const from = readVersion(running);
      if (!from || !to) return false;
      if (matchPreRelease && kind !== 'all' && from.prerelease.join('.') !== to.prerelease.join('.')) return false;
      const staysInLine = from.numbers.slice(0, fixedNumbers).every((n, at) => compare(n, to.numbers[at] ?? 0) === 0);
      return staysInLine && compareVersions(from, to) < 0;
    },
  };
}

function forceRules({ matchTag }: PolicyOptions): Rules {
  return {
    kind: 'force',
    cost: 1,
    rank: (tag) => ({ tag, version: readVersion(tag) }),
    accepts(running, tag) {
      if (matchTag || tag === running) return tag === running;
      const [from, to] = [readVersion(running), readVersion(tag)];
      return !from || !to || compareVersions(from, to) < 0;
    },
  };
}

/** The RE2 pattern for a glob of Keel's, in which only `*` is special. */
export function patternOfGlob(glob: string): string {
  const parts = glob.split('*').map((part) => part.replace(/[\\^$.|?+()[\]{}]/g, '\\$&'));
  return `^${parts.join('.*')}$`;
}

function globRules(glob: string): Rules {
  if (glob.includes(':')) throw invalid('a glob cannot hold a colon.', 'Write it for the tag alone, as in glob:v1.*.');
  const pattern = compilePattern(patternOfGlob(glob));
  return {
    kind: 'glob',
    cost: pattern.programSize(),
    rank: (tag) => (pattern.test(tag) ? { tag, text: tag } : undefined),
    accepts: (running, tag) => tag > running && pattern.test(tag),
  };
}

function regexpRules(source: string): Rules {
  const pattern = compilePattern(source);
  const group = pattern.namedGroups().compare;
  return {
    kind: 'regexp',
    cost: pattern.programSize(),
    rank(tag) {
      const match = pattern.matcher(tag);
      if (!match.find()) return undefined;
      return { tag, text: group === undefined ? tag : (match.group(group) ?? '') };
    },
    accepts: (_running, tag) => pattern.test(tag),
  };
}

function rulesOf(text: string, options: PolicyOptions): Rules {
  if (text.startsWith('glob:')) return globRules(text.slice('glob:'.length));
  if (text.startsWith('regexp:')) return regexpRules(text.slice('regexp:'.length));
  if (text === 'force') return forceRules(options);
  const kind = versionKinds.find((one) => one === text);
  if (kind) return versionRules(kind, options);
  const hint = didYouMean(text, [...versionKinds, 'force', 'never']);
  throw invalid(`Keel has no such policy.${hint}`, 'Give major, minor, patch, all, force, glob:…, regexp:… or never.');
}

export function keyOfPolicy({ text, matchTag, matchPreRelease }: PolicyOptions & { text: string }): string {
  return `${matchTag} ${matchPreRelease} ${text}`;
}

/** A fleet has few policies, and a pattern is slow to compile. */
const parsed = new LRUCache<string, Policy>({ max: 1000 });

/** `field` names where the text came from. */
export function parsePolicy(field: string, text: string, options: PolicyOptions): Policy {
  const key = keyOfPolicy({ text, ...options });
  const known = parsed.get(key);
  if (known) return known;
  const rules = tried(() => rulesOf(text, options));
  if (rules instanceof Refusal) throw invalid(`${field} is ${quoted(text)}: ${rules.problem.cause}`, rules.problem.fix);
  const policy = { text, ...options, ...rules };
  parsed.set(key, policy);
  return policy;
}

export const followsDigest = ({ kind, matchTag }: Policy): boolean => kind === 'force' && matchTag;

export const needsVersion = ({ kind }: Policy): boolean => versionKinds.some((one) => one === kind);

/** For a stable sort, so that of equal tags the first listed wins. */
export function bestFirst(a: RankedTag, b: RankedTag): number {
  if (a.version && b.version) return compareVersions(b.version, a.version);
  if (a.text !== undefined && b.text !== undefined) return compare(b.text, a.text);
  return Number(b.version !== undefined) - Number(a.version !== undefined);
}

/** The tags that a poll would move to, best first. `ranked` is in the order of `bestFirst`. */
export function* movesFrom(policy: Policy, running: string, ranked: readonly RankedTag[]): Generator<string> {
  const own = ranked.find(({ tag }) => tag === running);
  for (const { tag, text } of ranked) {
    // Keel's sort is not stable, so among equals it can move back and forth as the listing grows.
    const tiesWithRunning = text !== undefined && text === own?.text;
    if (tag === running || tiesWithRunning) return;
    if (policy.accepts(running, tag)) yield tag;
  }
}
