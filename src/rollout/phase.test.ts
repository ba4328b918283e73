import { expect, test } from 'vitest';
import { rolloutStatusSchema } from '../model/api/rollout-status.ts';
import { outcomesOf } from './outcome.ts';
import { phaseOf } from './phase.ts';
import { stateFrom, statusFrom } from './stored-state.ts';

const at = '2026-01-01T00:00:00.000Z';
const problem = (reason) => ({ reason, cause: `${reason}.`, fix: `Mend ${reason}.` });
const writes = {
  verifying: { state: 'verifying', problem: problem('RollingOut'), verifyingSince: at },
  held: { state: 'held', problem: problem('AwaitingMerge') },
  unconfirmed: { state: 'unconfirmed', problem: problem('DigestUnknown') },
  noPods: { state: 'noPods' },
  verified: { state: 'verified', finishedAt: at },
  rolledBack: { state: 'verified', finishedAt: at, problem: problem('CrashLooping') },
  restoring: { state: 'restoring', problem: problem('CrashLooping'), culprit: 'app' },
  failed: { state: 'failed', finishedAt: at, problem: problem('CrashLooping') },
  overridden: { state: 'overridden', finishedAt: at, problem: problem('Overridden') },
  reverted: { state: 'reverted', finishedAt: at, problem: problem('WriteReverted') },
};
const candidates = {
  none: undefined,
  refused: { state: 'refused', stage: 'gates', problem: problem('SignatureInvalid') },
  gated: { state: 'gated', problem: problem('AwaitingApproval') },
  prePulling: { state: 'prePulling', problem: problem('PrePulling') },
  saved: { state: 'saved', tries: 1 },
  unansweredAndGated: { state: 'unansweredAndGated', tries: 2, problem: problem('Queued') },
};

function stateOf(write, candidate, setAside = []) {
  const attempt = (id, progress) => progress && { id, key: 'key', startedAt: at, progress };
  const attempts = { write: attempt('old', writes[write]), candidate: attempt('new', candidates[candidate]) };
  if (write === 'rolledBack') attempts.write.restores = problem('CrashLooping');
  return { ...attempts, images: [], setAside, history: [] };
}

test.each([
  ['verified', 'none', 'Verified', 'old', []],
  ['verified', 'gated', 'Waiting AwaitingApproval', 'new', []],
  ['noPods', 'refused', 'Blocked SignatureInvalid', 'new', []],
  ['rolledBack', 'none', 'RolledBack CrashLooping', 'old', []],
  ['verifying', 'gated', 'Progressing RollingOut', 'old', ['AwaitingApproval']],
  ['verifying', 'unansweredAndGated', 'Progressing RollingOut', 'old', ['Queued']],
  ['verifying', 'saved', 'Progressing RollingOut', 'new', []],
  ['held', 'refused', 'Waiting AwaitingMerge', 'old', ['SignatureInvalid']],
  ['unconfirmed', 'refused', 'Unconfirmed DigestUnknown', 'old', ['SignatureInvalid']],
  ['failed', 'refused', 'Failed CrashLooping', 'old', ['SignatureInvalid']],
  ['failed', 'prePulling', 'Progressing PrePulling', 'new', []],
  ['restoring', 'prePulling', 'Progressing CrashLooping', 'old', []],
  ['restoring', 'gated', 'Failed CrashLooping', 'old', []],
  ['overridden', 'saved', 'Waiting Overridden', 'old', []],
  ['reverted', 'none', 'Failed WriteReverted', 'old', []],
])('a write that is %s, beside a candidate that is %s, is %s', (write, candidate, shown, id, warned) => {
  const { phase, problem, subject, warnings } = phaseOf(stateOf(write, candidate));
  expect([[phase, problem?.reason].join(' ').trim(), subject.id]).toEqual([shown, id]);
  expect(warnings.map(({ reason }) => reason)).toEqual(warned);
});

test('an image that is set aside keeps the others from being a success, and hides no failure', () => {
  const setAside = [{ name: 'web', ...problem('PullDenied') }];
  const phases = ['verified', 'noPods', 'failed'].map((write) => phaseOf(stateOf(write, 'none', setAside)).phase);
  expect(phases).toEqual(['Blocked', 'Blocked', 'Failed']);
});

test('every pair of states comes back from the status as it was', () => {
  for (const write of [undefined, ...Object.keys(writes)]) {
    for (const candidate of Object.keys(candidates)) {
      const state = stateOf(write, candidate);
      const stored = rolloutStatusSchema.parse(JSON.parse(JSON.stringify(statusFrom(state, [], 0))));
      expect({ ...stateFrom(stored), history: [] }, `${write} ${candidate}`).toEqual(state);
    }
  }
});

test('people are told of both attempts, whichever the phase is about', () => {
  const told = (write) => outcomesOf(statusFrom(stateOf(write, 'gated'), [], 0)).map(({ reason }) => reason);
  expect(['verified', 'failed', 'verifying'].map(told)).toEqual([
    ['Verified', 'AwaitingApproval'],
    ['CrashLooping', 'AwaitingApproval'],
    ['AwaitingApproval'],
  ]);
});

test('a rollback that waits for a person names the failure, and is a problem', () => {
  const state = stateOf('held', 'none');
  Object.assign(state.write, { restores: problem('CrashLooping'), rejects: ['sha256:bad'] });
  const [{ message, isProblem }] = outcomesOf(statusFrom(state, [], 0));
  expect([message, isProblem]).toEqual(['AwaitingMerge. This is a rollback: CrashLooping.', true]);
});
