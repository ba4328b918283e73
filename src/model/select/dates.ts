import { hour, isoTime } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { arrange, type Ranked, type Ranking, type Skipped } from './arrange.ts';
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

type Build = Ranked<number> & { digest: string };

/** `entries` are newest first. */
function equalDates(name: string, entries: readonly Build[]): Problem[] {
  const [newest] = entries;
  const tied = entries.filter(({ value }) => value === newest?.value);
  if (!newest || tied.every(({ digest }) => digest === newest.digest)) return [];
  const cause = `The tags ${listed(tied.map(({ tag }) => tag))} of ${name} hold different images with one build date, ${isoTime(newest.value)}, so the date did not choose ${newest.tag}.`;
  const fix = 'Reproducible builds fix the date. Put a version or a build number in the tag, and order by that.';
  return [{ reason: 'BuildDatesEqual', cause, fix }];
}

export function rankByDate(name: string, tags: readonly Dated[], rules: DateRules): Ranking & { warnings: Problem[] } {
  const { running, runningBuiltAt, allowDowngrade, now } = rules;
  const skipped: Skipped[] = [];
  const entries: Build[] = [];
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
  return { ...ranking, skipped, warnings: equalDates(name, entries) };
}
