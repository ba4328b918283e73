import { hour, isoTime } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { arrange, type Ranked, type Ranking, type Skipped } from './rank.ts';
import { compare } from './version.ts';

/** A tag with its build time, or with why it has none. */
export type Dated = { tag: string; digest: string; builtAt: number } | Skipped;

export interface DateRules {
  running?: string;
  /** The build date of the running tag, where that is not among the candidates. */
  runningBuiltAt?: number;
  allowDowngrade?: boolean;
  now: number;
}

function equalDates(name: string, newest: Ranked<number>, tied: string[]): Problem {
  return {
    reason: 'BuildDatesEqual',
    cause: `The tags ${listed(tied)} of ${name} hold different images with one build date, ${isoTime(newest.value)}, so the date did not choose ${newest.tag}.`,
    fix: 'Reproducible builds fix the date. Put a version or a build number in the tag, and order by that.',
  };
}

export function rankByDate(
  name: string,
  tags: readonly Dated[],
  { running, runningBuiltAt, allowDowngrade, now }: DateRules,
): Ranking & { warnings: Problem[] } {
  const skipped: Skipped[] = [];
  const entries: (Ranked<number> & { digest: string })[] = [];
  for (const entry of tags) {
    if ('why' in entry) skipped.push(entry);
    // One build with a wrong clock would win for ever.
    else if (entry.builtAt > now + 24 * hour) skipped.push({ tag: entry.tag, why: 'its build date is in the future' });
    else entries.push({ tag: entry.tag, digest: entry.digest, value: entry.builtAt });
  }
  const floor = allowDowngrade ? undefined : (entries.find(({ tag }) => tag === running)?.value ?? runningBuiltAt);
  const prefer = (a: Ranked<number>, b: Ranked<number>): number =>
    Number(b.tag === 'latest') - Number(a.tag === 'latest');
  const ranking = arrange(entries, { compare, prefer }, { running, floor });
  const [newest] = entries;
  const tied = entries.filter(({ value }) => value === newest?.value);
  const isAmbiguous = newest && tied.some(({ digest }) => digest !== newest.digest);
  const warnings = isAmbiguous
    ? [
        equalDates(
          name,
          newest,
          tied.map(({ tag }) => tag),
        ),
      ]
    : [];
  return { ...ranking, skipped, warnings };
}
