import { groupBy } from '../../base/collections.ts';
import { count, listed } from '../../base/text.ts';
import type { Skipped } from '../../model/select/arrange.ts';
import { plain } from './print.ts';
import { table } from './table.ts';

interface Resolution {
  image: string;
  platforms: string[];
  lookupLogin: string | undefined;
  skipped: Skipped[];
}

const mostReasons = 12;

/** One line for each reason, or with `wide` for each tag. */
export function skippedLines(skipped: readonly Skipped[], wide: boolean): string[] {
  if (skipped.length === 0) return [];
  const tagsOf = (group: Skipped[]): string[] => group.map(({ tag }) => tag);
  const groups = [...groupBy(skipped, ({ why }) => why)].map(([why, group]) => [why, listed(tagsOf(group), 4)]);
  const rows = wide ? skipped.map(({ tag, why }) => [tag, why]) : groups.slice(0, mostReasons);
  const rest =
    wide || groups.length <= mostReasons
      ? []
      : [`  and ${count(groups.length - mostReasons, 'more reason')}; -o wide lists every tag`];
  return ['', `${count(skipped.length, 'tag')} lost:`, ...table(rows, '  ').map(plain), ...rest];
}

export function resolutionLines({ image, platforms, lookupLogin = '', skipped }: Resolution, wide: boolean): string[] {
  const facts = [
    ['platforms', platforms.join(', ') || 'none stated'],
    ['login', lookupLogin],
  ];
  return [image, ...table(facts, '  ').map(plain), ...skippedLines(skipped, wide)];
}
