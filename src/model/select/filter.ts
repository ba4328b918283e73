import { RE2JS } from 're2js';
import { invalidArgument, messageOf } from '../../base/problem.ts';
import { listed, oneLine } from '../../base/text.ts';
import type { Selection } from '../api/selection.ts';
import { compileGlob } from './glob.ts';
import { roughProgramSize } from './pattern-size.ts';

export interface TagFilter {
  /** Why a tag is no candidate, if it is none. */
  objection(tag: string): string | undefined;
  /** Whether it matches `allow`, if that is set. */
  allows(tag: string): boolean;
  /** The text that a tag is ranked by. `undefined` when there is none to extract. */
  keyOf(tag: string): string | undefined;
}

/** Matching is linear in the tag and in this. */
const largestProgram = 5000;
const longestPattern = 1024;
const groupReference = /\$(?:\$|\{(\w+)\}|(\w+))/g;
const attachmentTag = /^sha(?:256|512)-[a-f0-9]{64}/;

export function compilePattern(pattern: string): RE2JS {
  const fix = 'Write it in RE2 syntax, which has no lookaround and no backreferences.';
  if (/^regexp:/i.test(pattern)) throw invalidArgument('No tag holds "regexp:".', 'Give the pattern without it.');
  try {
    if (pattern.length > longestPattern) throw new Error(`it is longer than ${longestPattern} characters`);
    if (roughProgramSize(pattern) > 3 * largestProgram) throw new Error('it repeats too much');
    const compiled = RE2JS.compile(pattern);
    if (compiled.programSize() > largestProgram) throw new Error('it repeats too much');
    return compiled;
  } catch (error) {
    const cause = `"${oneLine(pattern, 100)}" is not a usable pattern: ${oneLine(messageOf(error), 200)}.`;
    throw invalidArgument(cause, fix);
  }
}

function compileExtract(template: string, pattern: RE2JS | undefined): TagFilter['keyOf'] {
  if (!pattern) throw invalidArgument('extract takes its groups from allow, which is not set.', 'Set allow too.');
  const groups = new Map(Object.entries(pattern.namedGroups()));
  for (let group = 0; group <= pattern.groupCount(); group++) groups.set(String(group), group);
  const named = [...template.matchAll(groupReference)].flatMap(([, braced, bare]) => braced ?? bare ?? []);
  if (named.length === 0 || named.some((name) => !groups.has(name))) {
    const known = [...groups.keys()].map((name) => `$${name}`);
    const cause = `extract, "${oneLine(template, 100)}", must name groups of allow, which has ${listed(known, 10)}.`;
    throw invalidArgument(cause, 'Name one of those. In a shell, put it in single quotes.');
  }
  return (tag) => {
    const match = pattern.matcher(tag);
    if (!match.find()) return undefined;
    return template.replace(groupReference, (whole, braced?: string, bare?: string) =>
      whole === '$$' ? '$' : (match.group(groups.get(braced ?? bare ?? '')) ?? ''),
    );
  };
}

/** Throws for a malformed pattern, template or glob. */
export function compileFilter({ allow, extract, ignore = [] }: Selection): TagFilter {
  const pattern = allow ? compilePattern(allow) : undefined;
  const ignored = ignore.map((glob) => ({ matches: compileGlob(glob), why: `ignored by ${glob}` }));
  const unmatched = `does not match ${allow}`;
  const allows = (tag: string): boolean => pattern?.test(tag) ?? true;
  return {
    allows,
    keyOf: extract === undefined ? (tag) => tag : compileExtract(extract, pattern),
    objection(tag) {
      if (tag.length > 70 && attachmentTag.test(tag)) return 'a signature or attestation, not an image';
      for (const { matches, why } of ignored) if (matches(tag)) return why;
      return allows(tag) ? undefined : unmatched;
    },
  };
}

/** The most that the patterns of a selection take for one character of a tag. */
export function stepsForEachCharacter({ allow, ignore = [], flavour = '' }: Selection): number {
  return (allow ? compilePattern(allow).programSize() : 0) + [flavour, ...ignore].join('').length;
}
