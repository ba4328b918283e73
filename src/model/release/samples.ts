import { formatDuration, isoTime, minute, parseDuration, second } from '../../base/duration.ts';
import type { CheckSpec } from '../api/release-spec.ts';
import type { StepReport } from '../api/release-status.ts';
import { definitionOf, type StepFinding } from './reports.ts';

/** Turns the answers to an HTTP or Prometheus check, one after the other, into its result. */

export interface Sample {
  /** `none` is no data, NaN or no answer. `invalid` is a query that the server will never take. */
  kind: 'good' | 'bad' | 'none' | 'invalid';
  /** A sentence with what was asked, and what came back. */
  text: string;
}

/** A Service may route to a new pod a moment after it is Ready, and a new series takes a scrape or two to appear. */
const graceMs = 15 * second;
/** A server whose data comes and goes gets this long, beyond `for`, to show one whole period. */
const patienceMs = 10 * minute;
/** Answers that lie further apart say nothing of the time between them. */
const longestGapMs = 30 * second;

const periodOf = ({ prometheus }: CheckSpec): number => parseDuration(prometheus?.for ?? '0');

/** How long a check takes, unless its data comes and goes. */
export function expectedDuration(check: CheckSpec): number {
  return (check.job ? parseDuration(check.timeout ?? '10m') : periodOf(check)) + 2 * graceMs;
}

export function nextSampleAt(check: CheckSpec, report: StepReport, now: number): number {
  if (report.state === 'Inconclusive') return now + 10 * second;
  const period = periodOf(check);
  const pause = Math.min(5 * second, Math.max(second, period / 10));
  const periodEnds = Date.parse(report.sampleSince ?? '') + period;
  return periodEnds > now ? Math.min(now + pause, periodEnds) : now + pause;
}

interface Timing {
  sinceStartMs: number;
  /** How long each answer has been like this one. */
  lastedMs: number;
}

function withoutData(check: CheckSpec, { text }: Sample, { sinceStartMs, lastedMs }: Timing): StepFinding {
  const period = periodOf(check);
  const isRepeated = lastedMs >= second;
  const isDecided = (isRepeated && sinceStartMs >= Math.max(period, graceMs)) || sinceStartMs >= period + patienceMs;
  if (!isDecided) return { state: 'Running', message: text };
  if ((check.http ?? check.prometheus)?.noData === 'Fail')
    return { state: 'Failed', message: `${text} noData is Fail.` };
  const fix = 'Mend the server or the check; it is asked again meanwhile. To decide without data, set noData.';
  return { state: 'Inconclusive', message: text, fix };
}

function findingOf(check: CheckSpec, sample: Sample, counted: Sample['kind'], timing: Timing): StepFinding {
  const { text } = sample;
  const period = periodOf(check);
  if (counted === 'invalid') return { state: 'Inconclusive', message: text, fix: 'Correct the check.' };
  if (counted === 'none') return withoutData(check, sample, timing);
  if (counted === 'bad')
    return { state: check.http && timing.lastedMs < graceMs ? 'Running' : 'Failed', message: text };
  if (sample.kind === 'none') {
    const state = timing.lastedMs >= Math.max(period, graceMs) ? 'Passed' : 'Running';
    return { state, message: `${text} noData is Pass.` };
  }
  if (timing.lastedMs < period)
    return { state: 'Running', message: `${text} It must stay so for ${formatDuration(period)}.` };
  return { state: 'Passed', message: period > 0 ? `${text} It stayed so for ${formatDuration(period)}.` : text };
}

export function judgeSample(
  check: CheckSpec,
  earlier: StepReport | undefined,
  sample: Sample,
  now: number,
): StepReport {
  const passesWithoutData = (check.http ?? check.prometheus)?.noData === 'Pass';
  const counted = sample.kind === 'none' && passesWithoutData ? 'good' : sample.kind;
  const hasGap = earlier?.sampledAt !== undefined && now - Date.parse(earlier.sampledAt) > longestGapMs;
  const sampleSince = (earlier?.sample === counted && !hasGap && earlier.sampleSince) || isoTime(now);
  const startedAt = earlier?.startedAt ?? isoTime(now);
  const timing = { sinceStartMs: now - Date.parse(startedAt), lastedMs: now - Date.parse(sampleSince) };
  const finding = findingOf(check, sample, counted, timing);
  // An inconclusive check may stay so for days, and must not write a status for each answer.
  const sampledAt = finding.state === 'Running' ? isoTime(now) : undefined;
  return {
    name: check.name,
    definition: definitionOf(check),
    ...finding,
    startedAt,
    sample: counted,
    sampleSince,
    sampledAt,
  };
}
