import { invalidArgument } from '../../base/problem.ts';
import type { Selection } from '../api/selection.ts';
import { parsePlatform } from '../image/platform.ts';
import type { RankingByName } from './arrange.ts';
import { compileFilter } from './filter.ts';
import { Listing } from './listing.ts';
import { rankText } from './rank-text.ts';
import { rankVersions, type StrayLine } from './rank-versions.ts';
import { versionRules } from './version-rules.ts';

export const ranksByVersion = ({ order = 'semver' }: Selection): boolean => order === 'semver';

/** Orders all of a repository's tags by their names, and says why each of the others is left out. */
export function rankTags(
  tags: readonly string[],
  selection: Selection,
  running?: string,
  strays?: readonly StrayLine[],
): RankingByName {
  const listing = new Listing(tags, compileFilter(selection));
  if (!ranksByVersion(selection)) return rankText(listing, selection, running);
  const rules = versionRules(selection, listing, running);
  return rankVersions(tags, { rules, running, allowDowngrade: selection.allowDowngrade, strays });
}

/** Throws for a selection that no listing could satisfy, before anything is asked of a server. */
export function checkSelection(selection: Selection): void {
  const { order, extract, semver, bump } = selection;
  if (order === 'newest-build' && extract !== undefined && semver === undefined && bump === undefined) {
    throw invalidArgument('newest-build ranks by date, so extract has no effect.', 'Drop one of them.');
  }
  for (const platform of selection.platforms ?? []) parsePlatform(platform);
  rankTags([], selection);
}
