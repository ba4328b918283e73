import { expect, test } from 'vitest';
import { requireUsableSteps, requireUsableUpstreams } from './spec-rules.ts';

const job = { fromCronJob: 'smoke' };
const query = { address: 'http://prometheus:9090', query: 'up' };

test.each([
  [{}, '[1] has nothing to run'],
  [{ job, http: { url: 'http://api' } }, '[1] has job and http'],
  [{ name: 'first', job }, '[1].name is used twice'],
  [{ http: { url: 'api.shop/healthz' } }, '[1].http.url is no HTTP'],
  [{ http: { url: 'api:8080' } }, '[1].http.url is no HTTP'],
  [{ http: { url: 'http://me:pass@api' } }, '[1].http.url holds a login'],
  [{ http: { url: 'http://api', headers: { 'X-Org': 'a\nb' } } }, '[1].http.headers'],
  [{ http: { url: 'http://api', headers: { 'Content-Length': '5' } } }, '[1].http.headers cannot hold Content-Length'],
  [{ http: { url: 'http://api' }, timeout: '1m' }, '[1].timeout is for a job'],
  [{ prometheus: query }, '[1].prometheus has neither min nor max'],
  [{ prometheus: { ...query, min: 2, max: 1 } }, '[1].prometheus.min is above max'],
])('the check %j is refused by its field', (check, cause) => {
  const checks = [
    { name: 'first', job },
    { name: 'second', ...check },
  ];
  expect(() => requireUsableSteps({ verify: { checks } })).toThrow(`spec.verify.checks${cause}`);
});

test.each([
  [{ independent: true }, {}, 'spec.independent'],
  [{ images: [{ image: 'shop/api:1' }] }, {}, 'spec.images[0].image names a version'],
  [{ images: [{ image: 'shop/api', select: {} }] }, {}, 'spec.images[0].select'],
  [{}, { cluster: 'a', kubeconfigSecretRef: { name: 'b' } }, 'spec.from[0] has both'],
])('a downstream with %j and %j is refused by its field', (spec, upstream, cause) => {
  expect(() => requireUsableUpstreams({ images: [], ...spec }, [{ name: 'shop', ...upstream }])).toThrow(cause);
});

test('a Job that is not reversible cannot run ahead of a review, unless a person starts it', () => {
  const spec = { git: { pullRequest: {} }, before: [{ name: 'migrate', job }] };
  expect(() => requireUsableSteps(spec)).toThrow('spec.before[0] is not reversible');
  for (const mend of [{ gates: { approval: 'Manual' } }, { before: [{ name: 'migrate', job, reversible: true }] }])
    expect(() => requireUsableSteps({ ...spec, ...mend })).not.toThrow();
});
