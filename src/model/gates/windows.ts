import { Cron } from 'croner';
import { earliest, parseDuration } from '../../base/duration.ts';
import { invalidArgument, messageOf, type Refusal } from '../../base/problem.ts';
import { sentence } from '../../base/text.ts';
import type { TimeWindow } from '../api/gates.ts';

export interface Window {
  denies: boolean;
  label: string;
  durationMs: number;
  /** Its first beginning after that time. */
  startAfter(time: number): number | undefined;
  /** How often that had to be worked out. */
  lookups(): number;
}

/** `opensAt` is absent when no opening is in sight. */
export type WindowState = { open: true } | { open: false; deniedBy?: string; opensAt?: number };

/** Windows can shut each other out for good, so the search for an opening has to end. */
const mostSteps = 60;
/** The most times that it works out a schedule, which is slow in a time zone. */
const mostLookups = 250;

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat('en', { timeZone });
    return true;
  } catch {
    return false;
  }
}

/** An answer holds from the time that was asked about until that beginning, so the latest two are kept. */
function startsOf(cron: Cron): Pick<Window, 'startAfter' | 'lookups'> {
  let known: { from: number; start: number | undefined }[] = [];
  let lookups = 0;
  return {
    lookups: () => lookups,
    startAfter(time) {
      const found = known.find(({ from, start = Number.POSITIVE_INFINITY }) => from <= time && time < start);
      if (found) return found.start;
      const start = cron.nextRun(new Date(time))?.getTime();
      known = [{ from: time, start }, ...known.slice(0, 1)];
      lookups++;
      return start;
    },
  };
}

export function parseWindow({ kind, schedule, duration, timeZone = 'UTC' }: TimeWindow, position: number): Window {
  const invalid = (fault: string, fix: string): Refusal =>
    invalidArgument(`gates.windows[${position}] ${sentence(fault)}`, fix);
  const example = 'Write minute, hour, day, month and weekday, such as "0 9 * * Mon-Thu".';
  const durationMs = parseDuration(duration);
  if (durationMs === 0) throw invalid('lasts no time', 'Give it a duration, such as 8h.');
  if (!isTimeZone(timeZone))
    throw invalid(`has the unknown time zone "${timeZone}"`, 'Use an IANA name, such as Europe/Berlin.');
  // Croner would take a sixth field for seconds, and text with a colon for a date.
  if (!/^(@[a-z]+|[^\s:]+(\s+[^\s:]+){4})$/.test(schedule.trim()))
    throw invalid(`has the schedule "${schedule}", which is not five cron fields`, example);
  try {
    const cron = new Cron(schedule.trim(), { timezone: timeZone });
    return {
      denies: kind === 'Deny',
      label: `"${schedule}" (${timeZone}, ${duration})`,
      durationMs,
      ...startsOf(cron),
    };
  } catch (error) {
    throw invalid(`has the schedule "${schedule}": ${messageOf(error).replace(/^CronPattern: /, '')}`, example);
  }
}

/** When the occurrence that covers this time ends, if there is one. */
function endOf({ startAfter, durationMs }: Window, time: number): number | undefined {
  const start = startAfter(time - durationMs);
  return start !== undefined && start <= time && start + durationMs > time ? start + durationMs : undefined;
}

/** `time` itself if a write may be made then, else the earliest later time that is worth a look. */
function nextChance(windows: readonly Window[], time: number): number | undefined {
  const denialEnds = windows.flatMap((window) => (window.denies ? (endOf(window, time) ?? []) : []));
  if (denialEnds.length > 0) return Math.max(...denialEnds);
  const allowing = windows.filter(({ denies }) => !denies);
  if (allowing.length === 0 || allowing.some((window) => endOf(window, time) !== undefined)) return time;
  return earliest(...allowing.map(({ startAfter }) => startAfter(time)));
}

export function windowState(windows: readonly Window[], now: number): WindowState {
  let time = nextChance(windows, now);
  if (time === now) return { open: true };
  const deniedBy = windows.find((window) => window.denies && endOf(window, now) !== undefined)?.label;
  const lookups = (): number => windows.reduce((sum, window) => sum + window.lookups(), 0);
  const limit = lookups() + mostLookups;
  for (let steps = 0; time !== undefined && steps < mostSteps && lookups() < limit; steps++) {
    const next = nextChance(windows, time);
    if (next === time) return { open: false, deniedBy, opensAt: time };
    time = next;
  }
  return { open: false, deniedBy };
}
