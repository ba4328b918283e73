import { expect, test } from 'vitest';
import { digest } from '../../../test/support/objects.ts';
import { approval, resumption, suspension, undoing } from './steer.ts';

const [a, b, c] = [...'abc'].map((letter) => ({ image: `api:dev@${digest(letter)}`, digest: digest(letter) }));
const change = (from, to) => ({ name: 'app', source: 'app', from: from.image, to: to.image, digest: to.digest });

function rollout(status, { spec = {}, ...controls } = {}) {
  const annotations = Object.fromEntries(
    Object.entries(controls).map(([key, value]) => [`landfall.dev/${key}`, value]),
  );
  return {
    metadata: { namespace: 'shop', name: 'api', annotations },
    spec: { gates: { approval: 'Manual' }, ...spec },
    status,
  };
}

/** `b` runs, and `a` ran before it. */
const image = { name: 'app', wanted: b, written: b, lastVerified: b, previous: a };
const verified = {
  phase: 'Verified',
  images: [image],
  attempt: { stage: 'verify', writtenAt: 'then', changes: [change(a, b)] },
};
const waiting = {
  ...{ phase: 'Waiting', reason: 'AwaitingApproval', images: [{ ...image, wanted: c }], history: [verified.attempt] },
  attempt: { stage: 'gates', images: [{ name: 'app', ...c }], changes: [change(b, c)] },
};
const rolledBack = {
  ...verified,
  phase: 'RolledBack',
  images: [{ ...image, wanted: c, previous: undefined, rejected: [c.digest] }],
};
const overridden = { ...verified, phase: 'Waiting', reason: 'Overridden' };

/** The annotations that it sets, or the reason for its refusal. */
function resultOf(decide) {
  try {
    return decide().set;
  } catch (error) {
    return error.problem.reason;
  }
}

test.each([
  ['what waits', rollout(waiting), [], { approve: c.digest }],
  ['a shortened digest', rollout(waiting), ['ccccccc'], { approve: c.digest }],
  ['a whole reference', rollout(waiting, { approve: b.digest }), [c.image], { approve: `${b.digest},${c.digest}` }],
  ['a digest ahead of its push', rollout(verified), [c.digest], { approve: c.digest }],
  [
    'what has aged, not what is newest',
    rollout({ ...waiting, images: [{ ...image, wanted: a }] }),
    [],
    { approve: c.digest },
  ],
  ['twice', rollout(waiting, { approve: c.digest }), [], {}],
  ['a shortened digest that does not wait', rollout(waiting), ['ddddddd'], 'NothingToApprove'],
  ['when nothing waits', rollout(verified), [], 'NothingToApprove'],
  ['with no such gate', rollout(waiting, { spec: { gates: {} } }), [], 'NothingToApprove'],
  ['a rejected digest', rollout(rolledBack), [c.digest], 'DigestRejected'],
  ['a tag', rollout(waiting), ['api:dev'], 'InvalidArgument'],
])('approving %s', (_what, given, digests, result) => {
  expect(resultOf(() => approval(given, digests))).toEqual(result);
});

test.each([
  ['a suspended rollout', rollout(verified, { suspend: 'true' }), false, { suspend: null }],
  ['an overridden one', rollout(overridden), false, { resume: 'new' }],
  ['a failed one', rollout({ ...verified, phase: 'Failed' }), false, { resume: 'new' }],
  ['one that was rolled back', rollout(rolledBack), false, {}],
  ['that with --retry', rollout(rolledBack), true, { retry: 'new' }],
  ['one that its spec suspends', rollout(verified, { spec: { suspend: true } }), false, 'Suspended'],
])('resuming %s', (_what, given, retry, result) => {
  expect(resultOf(() => resumption(given, retry, 'new'))).toEqual(result);
});

test.each([
  ['a verified write', rollout(verified), false, { undo: 'new' }],
  ['the last write, while the next waits', rollout(waiting), false, { undo: 'new' }],
  ['twice before the controller has looked', rollout(verified, { undo: 'old' }), false, {}],
  ['again later', rollout({ ...verified, handled: { undo: 'old' } }, { undo: 'old' }), false, { undo: 'new' }],
  ['while suspended', rollout(verified, { suspend: 'true' }), false, 'Suspended'],
  ['that with --resume', rollout(verified, { suspend: 'true' }), true, { undo: 'new', suspend: null }],
  ['a rollback', rollout(rolledBack), false, 'NothingToUndo'],
  ["over another writer's value", rollout(overridden), false, 'NothingToUndo'],
  ['before any write', rollout(undefined), false, 'NothingToUndo'],
])('undoing %s', (_what, given, resume, result) => {
  expect(resultOf(() => undoing(given, resume, 'new'))).toEqual(result);
});

test('suspending twice changes nothing', () => {
  const sets = [{}, { suspend: 'true' }].map((controls) => suspension(rollout(verified, controls)).set);
  expect(sets).toEqual([{ suspend: 'true' }, {}]);
});

const problem = { reason: 'BeforeFailed', cause: 'It failed.', fix: 'Mend it.' };
const images = [{ name: 'app', ...b }];

test.each([
  ['a failed Job', { attempt: { stage: 'before', state: 'refused', problem } }, 'runs the failed Job again'],
  ['an inconclusive check', { attempt: { stage: 'verify', state: 'inconclusive' } }, 'runs its checks again'],
  [
    'a withdrawn proof',
    {
      attempt: { stage: 'verify', state: 'verified', finishedAt: 'then', images },
      proofs: [{ images, withdrawn: {} }],
    },
    'for a new proof',
  ],
])('a resume begins a new attempt after %s', (_what, status, message) => {
  expect(resumption(rollout(status), false, 'now')).toEqual({
    set: { resume: 'now' },
    message: expect.stringContaining(message),
  });
});

test('where a generator counts votes, an approval is one of them, and none is taken in advance', () => {
  const findings = JSON.stringify({ refused: [], notes: [], countsVotes: true });
  expect(approval(rollout(waiting, { findings }), []).message).toMatch(/^Voted for .* once it has all its votes/);
  expect(resultOf(() => approval(rollout(verified, { findings }), [c.digest]))).toBe('NothingToApprove');
});
