import { minute } from './duration.ts';
import { invalidArgument } from './problem.ts';
import { oneLine } from './text.ts';

const weekdays = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];

const dayPattern = String.raw`(?<date>\d{4}-\d\d-\d\d)|(?<word>[a-z]{3,9})`;
const clockPattern = String.raw`(?<hours>\d\d?)(?<colon>:(?<minutes>\d\d)(?::(?<seconds>\d\d)(?:\.\d+)?)?)? ?(?<half>am|pm)?`;
const zonePattern = String.raw`z|utc|gmt|(?<sign>[+-])(?<zoneHours>[01]\d)(?::?(?<zoneMinutes>[0-5]\d))?`;
const pattern = new RegExp(`^(?:(?:${dayPattern})(?:[t ]|$))?(?:${clockPattern})? ?(?<zone>${zonePattern})?$`);

type Parts = Partial<Record<string, string>>;

/** Hours, minutes and seconds. A bare number could be a day or an hour, so it is neither. */
function clockOf({ hours, colon, minutes = '0', seconds = '0', half }: Parts): [number, number, number] | undefined {
  if (hours === undefined) return [0, 0, 0];
  const hour = Number(hours);
  const isHour = half ? hour >= 1 && hour <= 12 : colon !== undefined && hour <= 23;
  if (!isHour || Number(minutes) > 59 || Number(seconds) > 59) return undefined;
  return [half ? (hour % 12) + (half === 'pm' ? 12 : 0) : hour, Number(minutes), Number(seconds)];
}

function offsetOf({ zone, sign, zoneHours = '0', zoneMinutes = '0' }: Parts): number | undefined {
  if (zone === undefined) return undefined;
  return (sign === '-' ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes)) * minute;
}

/** The days that may be meant, earliest first. Each is a date whose UTC fields are those of the calendar. */
function daysOf({ date, word }: Parts, today: Date): Date[] {
  if (date) return [new Date(date)].filter((day) => day.toJSON()?.startsWith(date));
  const after = (days: number): Date =>
    new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth(), today.getUTCDate() + days));
  if (word === undefined) return [after(0), after(1)];
  if (word === 'today' || word === 'tomorrow') return [after(word === 'today' ? 0 : 1)];
  const nextWeek = Array.from({ length: 8 }, (_none, days) => after(days));
  return nextWeek.filter((day) => weekdays[day.getUTCDay()]?.startsWith(word));
}

function timeOf(parts: Parts, after: number): number | undefined {
  const [clock, offset] = [clockOf(parts), offsetOf(parts)];
  if (!clock || !(parts.date ?? parts.word ?? parts.hours)) return undefined;
  const today = new Date(after + (offset ?? -new Date(after).getTimezoneOffset() * minute));
  const times = daysOf(parts, today).map((day) => {
    const fields = [day.getUTCFullYear(), day.getUTCMonth(), day.getUTCDate(), ...clock] as const;
    return offset === undefined ? new Date(...fields).getTime() : Date.UTC(...fields) - offset;
  });
  return times.find((time) => time > after) ?? times[0];
}

/**
 * Reads the value of a flag: RFC 3339, or a day, a time of day or both, in the local zone unless it names one. A day
 * alone is its first moment. A weekday, or a time with no day, is the first that comes after `after`.
 */
export function parseTypedTime(flag: string, text: string, now: number, after = now): number {
  const parts = pattern.exec(oneLine(text, 100).toLowerCase())?.groups;
  const isFromToday = parts?.word === 'today' || parts?.word === 'tomorrow';
  const time = parts && timeOf(parts, isFromToday ? now : after);
  if (time !== undefined) return time;
  throw invalidArgument(
    `${flag} does not take "${oneLine(text, 100)}".`,
    "Write it like 18:00, 'monday 9am', 2027-01-04, '2027-01-04 08:00 UTC' or 2027-01-04T08:00:00+01:00.",
  );
}
