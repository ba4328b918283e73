import { expect, test } from 'vitest';
import { objectionOf } from './shared-values.ts';

const digest = `sha256:${'a'.repeat(64)}`;
const version = { image: `r.example/api:1.1.0@${digest}`, tag: '1.1.0', digest };
const agreeing = { images: [{ name: 'api', wanted: version }] };
const gates = { approval: 'Manual' };
const waitingForUs = { ...agreeing, reason: 'AlsoChanges', attempt: { changes: [{ digest }] } };

test.for([
  [{}, agreeing, undefined],
  [{}, {}, 'has not asked'],
  [
    {},
    { images: [{ name: 'api', wanted: { image: 'r.example/api:1.0.1', tag: '1.0.1' } }] },
    'asks for r.example/api:1.0.1',
  ],
  [{ suspend: true }, agreeing, 'is suspended'],
  [{}, { ...agreeing, reason: 'Overridden' }, "another writer's"],
  [{}, { images: [{ name: 'api', wanted: version, rejected: [digest] }] }, 'taken that image back'],
  [{}, { ...agreeing, phase: 'Blocked', reason: 'PullDenied' }, 'Blocked (PullDenied)'],
  [{ before: [{ name: 'migrate' }] }, agreeing, 'Jobs'],
  [{ git: { pullRequest: {} } }, agreeing, 'review'],
  [{ gates }, { ...agreeing, reason: 'AwaitingApproval' }, 'gates'],
  [{ gates }, { ...waitingForUs, attempt: { changes: [{ digest: 'an earlier one' }] } }, 'gates'],
  [{ gates }, waitingForUs, undefined],
])('a neighbour with %j and %j: %s', ([spec, status, words]) => {
  expect(objectionOf({ metadata: {}, spec, status }, version, {})).toEqual(words && expect.stringContaining(words));
});
