import { Cron } from 'croner';
import { LRUCache } from 'lru-cache';
import { durationPattern, minute, parseDuration, second } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import { ignored, quoted } from './problems.ts';

export interface Schedule {
  text: string;
  /** Set for `@every`. */
  everyMs?: number;
  /** The first poll after that time, if there is one. */
  nextAfter(time: number): number | undefined;
}

const every = (text: string, everyMs: number): Schedule => ({ text, everyMs, nextAfter: (time) => time + everyMs });

export const defaultSchedule = every('@every 1m', minute);

const nicknames = new Map([
  ['@yearly', '0 0 0 1 1 *'],
  ['@annually', '0 0 0 1 1 *'],
  ['@monthly', '0 0 0 1 * *'],
  ['@weekly', '0 0 0 * * 0'],
  ['@daily', '0 0 0 * * *'],
  ['@midnight', '0 0 0 * * *'],
  ['@hourly', '0 0 * * * *'],
]);
const longestText = 200;
const crons = new LRUCache<string, Cron>({ max: 1000 });

function fromSixFields(text: string, fields: string): Schedule | undefined {
  // Croner would take text with a colon for a date.
  if (!/^[\w*?,/ -]+$/.test(fields)) return undefined;
  const pattern = fields.replaceAll('?', '*');
  const [, , , day, , weekday] = pattern.split(' ');
  // As in a crontab, either field is enough only where neither starts with a star.
  const domAndDow = [day, weekday].some((field) => field?.startsWith('*'));
  try {
    const cron = crons.get(fields) ?? new Cron(pattern, { sloppyRanges: true, domAndDow });
    crons.set(fields, cron);
    return { text, nextAfter: (time) => cron.nextRun(new Date(time))?.getTime() };
  } catch {
    return undefined;
  }
}

function fromInterval(text: string): Schedule | undefined {
  const duration = text.slice('@every '.length);
  // Go has no unit for days.
  if (!durationPattern.test(duration) || duration.includes('d')) return undefined;
  return every(text, Math.max(1, Math.floor(parseDuration(duration) / second)) * second);
}

/** `undefined` for a text that is no schedule. `field` names where it came from. */
export function parseSchedule(field: string, text: string, notes: Problem[]): Schedule | undefined {
  if (text.length > longestText) return undefined;
  if (text.startsWith('@every ')) return fromInterval(text);
  const fields = (nicknames.get(text) ?? text).trim().split(/\s+/);
  const joined = fields.join(' ');
  if (fields.length === 6) return fromSixFields(text, joined);
  if (fields.length !== 5) return undefined;
  // Keel takes the first of five fields for seconds, and so polls sixty times as often as a crontab would.
  const asCrontab = fromSixFields(text, `0 ${joined}`);
  if (!asCrontab) return fromSixFields(text, `${joined} *`);
  const cause = `${field} is ${quoted(text)}, whose first field Landfall reads as minutes, and Keel as seconds.`;
  notes.push(ignored(cause, `Give six fields: "0 ${joined}" for minutes, or "${joined} *" for seconds.`));
  return asCrontab;
}

export function notASchedule(field: string, text: string, outcome: string): Problem {
  const fix = 'Give "@every 5m", "@hourly" or six cron fields, such as "0 */5 * * * *".';
  return ignored(`${field} is ${quoted(text)}, which is no schedule, so ${outcome}.`, fix);
}
