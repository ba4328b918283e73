import { isRecord, parseJson, valueAt } from '../../base/json.ts';
import { oneLine, sentence } from '../../base/text.ts';
import type { HttpCheck, PrometheusCheck } from '../api/release-spec.ts';
import type { Sample } from './samples.ts';

/** Reads a server's answer to a check. No body is ever quoted, as the controller may reach what its tenant may not. */

export interface Answer {
  status: number;
  body: string;
}

/** A query string may hold a token. */
export function shownUrl(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

export function sampleOfHttp({ url, status: wanted, contains }: HttpCheck, { status, body }: Answer): Sample {
  const answered = `GET ${shownUrl(url)} answered ${status}`;
  if (wanted === undefined ? status < 200 || status > 299 : status !== wanted)
    return { kind: 'bad', text: `${answered}, not ${wanted ?? '2xx'}.` };
  if (contains === undefined) return { kind: 'good', text: `${answered}.` };
  const quoted = JSON.stringify(oneLine(contains, 100));
  return body.includes(contains)
    ? { kind: 'good', text: `${answered}, with ${quoted}.` }
    : { kind: 'bad', text: `${answered}, without ${quoted}.` };
}

export const shownQuery = ({ query }: PrometheusCheck): string => `The query ${oneLine(query, 600)}`;

interface Series {
  labels: string;
  value: number;
}

function numberIn(pair: unknown): number {
  const text = valueAt(pair, [1]);
  return typeof text === 'string' && text !== '' ? Number(text.replace('Inf', 'Infinity')) : Number.NaN;
}

function seriesOf(entry: unknown): Series {
  const metric = valueAt(entry, ['metric']);
  const labels = Object.entries(isRecord(metric) ? metric : {})
    .filter(([name]) => name !== '__name__')
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const shown = labels.length > 0 ? ` for {${oneLine(labels.join(','), 200)}}` : '';
  return { labels: shown, value: numberIn(valueAt(entry, ['value'])) };
}

/** Shortened, unless it would then read as the bound that it has passed. */
function shownValue(value: number, { min, max }: PrometheusCheck): string {
  const short = Number(value.toPrecision(6));
  return String(short === min || short === max ? value : short);
}

function judgeSeries(check: PrometheusCheck, all: readonly Series[]): Sample {
  const { min = Number.NEGATIVE_INFINITY, max = Number.POSITIVE_INFINITY } = check;
  const gave = ({ value, labels }: Series): string => `${shownQuery(check)} gave ${shownValue(value, check)}${labels}`;
  // How far a series is beyond its bounds, or negative for how far within.
  const excess = ({ value }: Series): number =>
    Math.max(check.min === undefined ? -Infinity : min - value, check.max === undefined ? -Infinity : value - max);
  const [worst] = all.filter(({ value }) => !Number.isNaN(value)).sort((a, b) => excess(b) - excess(a));
  if (worst && worst.value > max) return { kind: 'bad', text: `${gave(worst)}, above the max of ${max}.` };
  if (worst && worst.value < min) return { kind: 'bad', text: `${gave(worst)}, below the min of ${min}.` };
  const undefinedSeries = all.find(({ value }) => Number.isNaN(value));
  if (undefinedSeries) return { kind: 'none', text: `${gave(undefinedSeries)}.` };
  if (!worst) return { kind: 'none', text: `${shownQuery(check)} gave no data.` };
  return {
    kind: 'good',
    text: `${gave(worst)}${all.length > 1 ? `, the nearest of ${all.length} series to a bound` : ''}.`,
  };
}

export function sampleOfPrometheus(check: PrometheusCheck, { status, body }: Answer): Sample {
  const answer = parseJson(body);
  const at = (...path: string[]): unknown => valueAt(answer, path);
  const query = shownQuery(check);
  if (at('status') === 'error') {
    const why = sentence(String(at('error') ?? at('errorType')));
    return at('errorType') === 'bad_data'
      ? { kind: 'invalid', text: `${query} is refused: ${why}` }
      : { kind: 'none', text: `${query} could not be run: ${why}` };
  }
  const [type, result] = [at('data', 'resultType'), at('data', 'result')];
  if (status !== 200 || at('status') !== 'success' || !Array.isArray(result)) {
    const what = status === 200 ? 'does not answer as Prometheus does' : `answered ${status}`;
    return { kind: 'none', text: `${query} could not be run: ${shownUrl(check.address)} ${what}.` };
  }
  if (type !== 'scalar' && type !== 'vector') {
    const what = type === 'matrix' ? 'a range of values' : 'no number';
    return { kind: 'invalid', text: `${query} gives ${what}, and not an instant vector or a scalar.` };
  }
  const sample = judgeSeries(
    check,
    type === 'scalar' ? [{ labels: '', value: numberIn(result) }] : result.map(seriesOf),
  );
  // Thanos and Mimir answer with what they have when a store is down. Prometheus' own remarks begin with PromQL.
  const warnings = at('warnings');
  const partial = Array.isArray(warnings) ? warnings.map(String).find((text) => !text.startsWith('PromQL')) : undefined;
  if (sample.kind !== 'good' || partial === undefined) return sample;
  return { kind: 'none', text: `${query} got a partial answer: ${sentence(partial)}` };
}
