import type { RE2JS } from 're2js';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import { count, listed, oneLine } from '../../base/text.ts';
import { compilePattern } from '../../model/select/filter.ts';
import { parseRange } from '../../model/select/range.ts';
import { compare, compareVersions, parseVersion, type Version } from '../../model/select/version.ts';

/** An ImagePolicy's choice, by Flux's rules. What runs has no say, so a narrower range leads back. */

export interface PolicyRules {
  policy: {
    semver?: { range: string };
    alphabetical?: { order?: string };
    numerical?: { order?: string };
  };
  filterTags?: { pattern?: string; extract?: string };
}

export const defaultExclusions = ['^.*\\.sig$'];

/** Takes tags one by one and in any order, so that a caller with a long list can pause. */
export interface Ranking {
  offer(tag: string): void;
  /** The best so far. Throws a `Refusal` where there is none. */
  choice(): string;
}

interface Order<T> {
  title: string;
  /** Nothing for a text that is no candidate. */
  read(key: string): T | undefined;
  /** Positive where the first is the better. */
  compare(a: T, b: T): number;
  /** Flux goes through the tags from the greatest down. Of two that rank the same, 1 keeps the first and -1 the last. */
  tie: 1 | -1;
  /** A text that is no candidate fails the policy. */
  isStrict?: boolean;
}

function inField<T>(field: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof Refusal ? invalidArgument(`${field}: ${error.message}`, error.problem.fix) : error;
  }
}

/** Whether an ImageRepository keeps a tag. Throws for a malformed pattern. */
export function compileExclusions(patterns: readonly string[] | undefined): (tag: string) => boolean {
  const given = patterns?.length ? patterns : defaultExclusions;
  const compiled = given.map((pattern, at) => inField(`spec.exclusionList[${at}]`, () => compilePattern(pattern)));
  return (tag) => !compiled.some((pattern) => pattern.test(tag));
}

/** Fills `$1` and `$name` from a match. As in Go, a group that does not exist stands for nothing. */
export function groupExpander(pattern: RE2JS, template: string): (match: ReturnType<RE2JS['matcher']>) => string {
  const groups = new Map(Object.entries(pattern.namedGroups()));
  for (let group = 0; group <= pattern.groupCount(); group++) groups.set(String(group), group);
  return (match) =>
    template.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, (whole, braced?: string, bare?: string) => {
      const group = groups.get(braced ?? bare ?? '');
      return whole === '$$' ? '$' : group === undefined ? '' : (match.group(group) ?? '');
    });
}

/** The text that a tag is ranked by. */
function compileKey({ pattern = '', extract }: PolicyRules['filterTags'] = {}): (tag: string) => string | undefined {
  if (!pattern && !extract) return (tag) => tag;
  const compiled = inField('spec.filterTags.pattern', () => compilePattern(pattern));
  if (!extract) return (tag) => (compiled.test(tag) ? tag : undefined);
  if (extract.length > 1024) throw invalidArgument('spec.filterTags.extract is too long.', 'Name a group, such as $1.');
  const expand = groupExpander(compiled, extract);
  return (tag) => {
    const match = compiled.matcher(tag);
    return match.find() ? expand(match) : undefined;
  };
}

function directionOf(field: string, order = 'asc'): 1 | -1 {
  if (/^(asc|desc|)$/i.test(order)) return /desc/i.test(order) ? -1 : 1;
  throw invalidArgument(`spec.policy.${field}.order is "${oneLine(order, 50)}".`, 'Give asc or desc.');
}

function bySemver(text: string): Order<Version> {
  const range = inField('spec.policy.semver.range', () => parseRange(text));
  return {
    title: `a version of three numbers in the range ${oneLine(text, 100)}`,
    read(key) {
      const version = key.split('.').length >= 3 ? parseVersion(key) : undefined;
      return version && range.admits(version) ? version : undefined;
    },
    compare: compareVersions,
    tie: 1,
  };
}

function byNumber(direction: number): Order<number> {
  return {
    title: 'a number',
    read(key) {
      if (/^[-+]?inf(inity)?$/i.test(key)) return Number(key.replace(/i.*/i, 'Infinity'));
      // Go reads 20270101_1200 as one number.
      const digits = key.replace(/(?<=[0-9])_(?=[0-9])/g, '');
      const isDecimal = /^[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?$/i.test(digits);
      return isDecimal && Number.isFinite(Number(digits)) ? Number(digits) : undefined;
    },
    compare: (a, b) => direction * compare(a, b),
    tie: -1,
    isStrict: true,
  };
}

function byText(direction: number): Order<string> {
  return { title: 'a text', read: (key) => key, compare: (a, b) => direction * compare(a, b), tie: 1 };
}

function rankingBy<T>(order: Order<T>, { filterTags }: PolicyRules): Ranking {
  const keyOf = compileKey(filterTags);
  const unreadable: string[] = [];
  let best: { tag: string; key: string; rank: T } | undefined;
  let [offered, matched] = [0, 0];
  const noChoice = (cause: string, fix: string): Refusal => new Refusal({ reason: 'NoTagMatches', cause, fix });
  return {
    offer(tag) {
      offered++;
      const key = keyOf(tag);
      if (key === undefined) return;
      matched++;
      const rank = order.read(key);
      if (rank === undefined) {
        if (unreadable.length < 3) unreadable.push(key === tag ? tag : `${tag} (as "${oneLine(key, 50)}")`);
        return;
      }
      const lead =
        best && (order.compare(rank, best.rank) || order.tie * compare(key, best.key) || compare(best.tag, tag));
      if (lead === undefined || lead > 0) best = { tag, key, rank };
    },
    choice() {
      if (order.isStrict && unreadable.length > 0)
        throw noChoice(
          `A numerical policy needs every tag to be a number, unlike ${listed(unreadable)}.`,
          'Leave such tags out with spec.filterTags.',
        );
      if (best) return best.tag;
      if (offered === 0) throw noChoice('The repository has no tags.', 'Push one, or check its exclusionList.');
      if (matched === 0)
        throw noChoice(
          `Of ${count(offered, 'tag')}, none matches ${oneLine(filterTags?.pattern ?? '', 100)}.`,
          'Correct spec.filterTags.pattern, or push such a tag.',
        );
      throw noChoice(
        `Of ${count(matched, 'tag')}, such as ${listed(unreadable)}, none is ${order.title}.`,
        'Correct spec.policy, or push such a tag.',
      );
    },
  };
}

/** Throws a `Refusal` with the reason `InvalidArgument` for rules that cannot be used. */
export function rankingFor(rules: PolicyRules): Ranking {
  const { semver, alphabetical, numerical } = rules.policy;
  if (semver) return rankingBy(bySemver(semver.range), rules);
  if (alphabetical) return rankingBy(byText(directionOf('alphabetical', alphabetical.order)), rules);
  if (numerical) return rankingBy(byNumber(directionOf('numerical', numerical.order)), rules);
  throw invalidArgument('spec.policy names no order.', 'Give it semver, alphabetical or numerical.');
}

export function chooseTag(rules: PolicyRules, tags: Iterable<string>): string {
  const ranking = rankingFor(rules);
  for (const tag of tags) ranking.offer(tag);
  return ranking.choice();
}
