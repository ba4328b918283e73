import { expect, test } from 'vitest';
import { sampleOfHttp, sampleOfPrometheus } from './answers.ts';
import { judgeSample } from './samples.ts';

const query = { address: 'http://prometheus:9090', query: 'errors', min: 0, max: 0.01 };
const success = (resultType, result, more = {}) => ({
  status: 200,
  body: JSON.stringify({ status: 'success', data: { resultType, result }, ...more }),
});
const vector = (...values) =>
  success(
    'vector',
    values.map((value, pod) => ({ metric: { pod: `${pod}` }, value: [1, value] })),
  );
const error = (status, errorType) => ({ status, body: JSON.stringify({ status: 'error', errorType, error: 'why' }) });

test.each([
  ['every series within its bounds', vector('0', '0.01'), 'good', 'of 2 series'],
  ['a later series above them', vector('0', '0.5', '0.02'), 'bad', 'gave 0.5 for {pod="1"}, above the max of 0.01'],
  ['one below them', vector('0.001', '-1'), 'bad', 'below the min of 0'],
  ['a value that would round to the bound', vector('0.0100000001'), 'bad', 'gave 0.0100000001'],
  ['infinity', vector('+Inf'), 'bad', 'gave Infinity'],
  ['NaN beside a good series', vector('0', 'NaN'), 'none', 'gave NaN for {pod="1"}'],
  ['NaN beside a bad series', vector('NaN', '1'), 'bad', 'gave 1'],
  ['no series', vector(), 'none', 'gave no data'],
  ['a native histogram', success('vector', [{ metric: {}, histogram: [1, {}] }]), 'none', 'NaN'],
  ['a scalar', success('scalar', [1, '0.002']), 'good', 'The query errors gave 0.002.'],
  ['a range', success('matrix', []), 'invalid', 'a range of values'],
  ['a partial answer', success('scalar', [1, '0'], { warnings: ['store is down'] }), 'none', 'store is down'],
  ['a remark on the query', success('scalar', [1, '0'], { warnings: ['PromQL info: no counter'] }), 'good', 'gave 0'],
  ['a syntax error', error(400, 'bad_data'), 'invalid', 'is refused: why.'],
  ['a timeout', error(503, 'timeout'), 'none', 'could not be run: why.'],
  ['a login page', { status: 200, body: '<html>secret' }, 'none', 'does not answer as Prometheus does'],
])('Prometheus gives %s', (_what, answer, kind, text) => {
  expect(sampleOfPrometheus(query, answer)).toEqual({ kind, text: expect.stringContaining(text) });
});

test.each([
  [{}, 204, 'good'],
  [{}, 302, 'bad'],
  [{ status: 401 }, 401, 'good'],
  [{ status: 200 }, 204, 'bad'],
  [{ contains: 'ok' }, 200, 'good'],
  [{ contains: 'ok' }, 500, 'bad'],
  [{ contains: 'v2' }, 200, 'bad'],
])('a URL checked with %j answers %i', (check, status, kind) => {
  expect(sampleOfHttp({ url: 'http://api/healthz', ...check }, { status, body: 'ok v1' }).kind).toBe(kind);
});

const prometheus = (more = {}) => ({ name: 'errors', prometheus: { ...query, for: '20s', ...more } });
const http = { name: 'health', http: { url: 'http://api' } };
const kinds = { '+': 'good', x: 'bad', '?': 'none' };

// One sign for each 5 s, and a space where nobody asks. Each result is the first letter of a state.
test.each([
  ['passes only after all of for', prometheus(), '+++++', 'RRRRP'],
  ['fails at the first bad value', prometheus(), '+++x', 'RRRF'],
  ['starts again after a gap in the data', prometheus(), '++?+++++', 'RRRRRRRP'],
  ['starts again after nobody has looked', prometheus(), '++       +++++', 'RRRRRRP'],
  ['is inconclusive with no data, and recovers', prometheus(), '?????+++++', 'RRRRIRRRRP'],
  ['fails with no data only when told to', prometheus({ noData: 'Fail' }), '?????', 'RRRRF'],
  ['does not fail for one lost answer', prometheus({ noData: 'Fail' }), '?+++?+', 'RRRRRR'],
  ['passes with no data only when told to', prometheus({ noData: 'Pass' }), '?????', 'RRRRP'],
  ['still fails on a value then', prometheus({ noData: 'Pass' }), '??x', 'RRF'],
  ['waits a moment for data even with no for', prometheus({ for: undefined, noData: 'Pass' }), '????', 'RRRP'],
  ['gives a URL time to reach the new pods', http, 'xx+', 'RRP'],
  ['fails for a URL that stays wrong', http, 'xxxx', 'RRRF'],
])('a check %s', (_what, check, answers, states) => {
  const reports = [];
  for (const [position, sign] of [...answers].entries())
    if (sign !== ' ')
      reports.push(judgeSample(check, reports.at(-1), { kind: kinds[sign], text: '' }, position * 5000));
  expect(reports.map(({ state }) => state[0]).join('')).toBe(states);
});

test('an inconclusive check gives the same report each time, so that no status is written', () => {
  const next = (earlier, seconds) => judgeSample(prometheus(), earlier, { kind: 'none', text: '' }, seconds * 1000);
  const first = next(next(undefined, 0), 25);
  expect([first.state, next(first, 9000)]).toEqual(['Inconclusive', first]);
});
