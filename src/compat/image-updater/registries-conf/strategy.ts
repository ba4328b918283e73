import { invalidArgument } from '../../../base/problem.ts';
import { oneLine } from '../../../base/text.ts';
import type { Selection } from '../../../model/api/selection.ts';

export type Strategy = NonNullable<Selection['order']> | 'digest';

const strategies = new Map<string, Strategy>([
  ['semver', 'semver'],
  ['newest-build', 'newest-build'],
  ['latest', 'newest-build'],
  ['alphabetical', 'alphabetical'],
  ['name', 'alphabetical'],
  ['digest', 'digest'],
]);

/** Reads an `update-strategy`, by its present name or its old one. `digest` follows one tag, and so has no order. */
export function orderOfStrategy(name: string): Strategy {
  const strategy = strategies.get(name.trim().toLowerCase());
  if (strategy) return strategy;
  const cause = `"${oneLine(name, 50)}" is not an update strategy.`;
  throw invalidArgument(cause, 'Write semver, newest-build, alphabetical or digest.');
}

/** Reads an `allow-tags` as the pattern of `allow`. `undefined` allows every tag. */
export function patternOfAllowTags(text: string): string | undefined {
  if (/^(any)?$/i.test(text.trim())) return undefined;
  const [, pattern] = /^\s*regexp:(.*)$/is.exec(text) ?? [];
  if (pattern !== undefined) return pattern.trim() || undefined;
  const cause = `allow-tags, "${oneLine(text, 100)}", is neither "any" nor a pattern.`;
  throw invalidArgument(cause, 'Put "regexp:" before the pattern.');
}
