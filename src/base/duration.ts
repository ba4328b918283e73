import { invalidArgument } from './problem.ts';
import { oneLine } from './text.ts';

export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;

const units: Record<string, number> = { ms: 1, s: second, m: minute, h: hour, d: 24 * hour };

export const durationPattern = /^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+)$/;

/** As good as for ever, and short enough for a date, and for seconds in 32 bits. */
const longestMs = 50 * 365 * 24 * hour;
const longestText = 1024;
const lastTime = Date.UTC(9999, 11, 31);

/** Reads `90s` or `1h30m` as milliseconds. */
export function parseDuration(text: string): number {
  if (text.length > longestText || !durationPattern.test(text)) {
    throw invalidArgument(
      `"${oneLine(text, 100)}" is not a duration.`,
      'Write a number and a unit, such as 90s, 10m or 1h30m.',
    );
  }
  const parts = [...text.matchAll(/([0-9.]+)(ms|s|m|h|d)/g)];
  const ms = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (units[unit] ?? 0), 0);
  return Math.min(ms, longestMs);
}

export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / second);
  if (seconds < 60) return `${seconds}s`;
  const pair = (big: number, bigUnit: string, small: number, smallUnit: string): string =>
    `${Math.floor(big)}${bigUnit}${Math.floor(small) ? `${Math.floor(small)}${smallUnit}` : ''}`;
  if (seconds < 3600) return pair(seconds / 60, 'm', seconds % 60, 's');
  if (seconds < 86400) return pair(seconds / 3600, 'h', (seconds % 3600) / 60, 'm');
  return pair(seconds / 86400, 'd', (seconds % 86400) / 3600, 'h');
}

export function isoTime(epochMs: number): string {
  return new Date(Math.min(epochMs, lastTime)).toISOString();
}

/** To the second, and the same on each pass, so that a rollout that waits writes no status. */
export function timeText(epochMs: number): string {
  return isoTime(Math.ceil(epochMs / second) * second).replace('.000', '');
}

/** Doubles from `firstMs` up to `maxMs`, less up to a quarter so that retries spread out. */
export function backoff(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(maxMs, firstMs * 2 ** Math.max(0, failures - 1)) * (1 - Math.random() / 4);
}

/** The earliest of the times that are set. */
export function earliest(...times: (number | undefined)[]): number | undefined {
  const set = times.filter((time) => time !== undefined);
  return set.length > 0 ? Math.min(...set) : undefined;
}

/** Node runs a timer at once when its delay overflows 32 bits. */
export function timerDelay(untilEpochMs: number): number {
  return Math.min(2 ** 31 - 1, Math.max(0, untilEpochMs - Date.now()));
}
