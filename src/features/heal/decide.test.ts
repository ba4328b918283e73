import { expect, test } from 'vitest';
import { pod } from '../../../test/support/objects.ts';
import { imagesMissingSecret, secretsMissed, wantsHealing, whyNotReplace } from './decide.ts';

const named = (names) => names.map((name) => ({ name }));
const ownerWith = (secrets = [], more = {}) => ({
  metadata: {},
  spec: { template: { spec: { imagePullSecrets: named(secrets) } } },
  ...more,
});

function stuck({ kind = 'ReplicaSet', secrets = [], message = '401 Unauthorized', phase = 'Pending' } = {}) {
  const made = pod('api-1', 'registry.example.com/api:1', {
    status: { ready: false, state: { waiting: { reason: 'ErrImagePull', message } } },
    spec: { imagePullSecrets: named(secrets) },
    metadata: { ownerReferences: kind ? [{ apiVersion: 'apps/v1', kind, name: 'api', controller: true }] : [] },
  });
  return { ...made, status: { ...made.status, phase } };
}

test.each([
  { when: 'it has none', has: [], template: [], account: ['a'], missed: ['a'] },
  { when: 'the account gained one', has: ['a'], template: [], account: ['a', 'b'], missed: ['b'] },
  { when: "the account's was replaced", has: ['a'], template: [], account: ['b'], missed: ['b'] },
  { when: 'it has them all', has: ['a'], template: [], account: ['a'], missed: [] },
  { when: 'its template brings its own', has: ['a'], template: ['a'], account: ['b'], missed: [] },
])('a pod missed $missed when $when', ({ has, template, account, missed }) => {
  expect(secretsMissed(stuck({ secrets: has }), ownerWith(template), account)).toEqual(missed);
});

test.each([
  ['401 Unauthorized', ['registry.example.com/api:1']],
  ['no match for platform in manifest: not found', []],
])('a pull that fails with "%s" is blamed on the secret for %o', (message, images) => {
  expect(imagesMissingSecret(stuck({ message }), { now: 0, accountSecrets: ['a'] })).toEqual(images);
});

test.each([
  { why: 'nothing would make it again', given: { kind: '' } },
  { why: 'nothing would make it again', given: { kind: 'Node' } },
  { why: 'is running', given: { phase: 'Running' }, owner: ownerWith() },
  { why: 'is gone', given: {} },
  { why: 'is gone', given: {}, owner: ownerWith([], { metadata: { deletionTimestamp: 'now' } }) },
  { why: 'backoffLimit', given: { kind: 'Job' }, owner: ownerWith([], { spec: { backoffLimit: 0 } }) },
  { why: 'hides', given: { secrets: ['b'] }, owner: ownerWith(['b']) },
])('a pod is left with "$why" for $given', ({ why, given, owner }) => {
  expect(whyNotReplace(stuck(given), owner, ['a']).cause).toContain(why);
});

test.each(['ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job'])("a %s's pod may be replaced", (kind) => {
  expect(whyNotReplace(stuck({ kind }), ownerWith(), ['a'])).toBeUndefined();
});

test.each([
  [[undefined, undefined], undefined],
  [[undefined, 'true'], true],
  [['false', 'true'], false],
  [['yes', undefined], false],
])('with the object and its namespace marked %o, healing is %s', (marks, wanted) => {
  expect(wantsHealing(marks.map((mark) => ({ metadata: { labels: { 'landfall.dev/heal': mark } } })))).toBe(wanted);
});
