import { expect, test } from 'vitest';
import { verifiedCondition } from './verified.ts';

const entries = [{ rollout: 'shop/api', entry: 'api:app', image: 'api:2' }];
const marker = { place: 'api.yaml:3', entries };
const problem = (reason: string) => ({ reason, cause: `It is ${reason}.`, fix: 'Mend it.' });

function rollout(status = {}, image = 'api:2') {
  const verified = { observedGeneration: 2, phase: 'Verified', images: [{ name: 'api:app', podCount: 1 }] };
  return {
    metadata: { namespace: 'shop', name: 'api', generation: 2 },
    spec: { images: [{ name: 'api:app', image }] },
    status: { ...verified, ...status },
  };
}

test.each([
  ['the pods run it', [marker], rollout(), true, 'Verified'],
  ['there is no marker', [], rollout(), undefined, 'NoPodsFound'],
  ['one marker leads to no pod', [marker, { place: 'other.yaml:1', entries: [] }], rollout(), undefined, 'NoPodsFound'],
  [
    'only another image of the workload has pods',
    [marker],
    rollout({ images: [{ name: 'api:app', podCount: 0 }] }),
    undefined,
    'NoPodsFound',
  ],
  [
    'Flux is kept from another workload of the marker',
    [{ ...marker, doubt: problem('NotSynced') }],
    rollout(),
    undefined,
    'NotSynced',
  ],
  ['the verdict is about an earlier spec', [marker], rollout({ observedGeneration: 1 }), undefined, 'RollingOut'],
  [
    'a container was renamed',
    [marker],
    rollout({ phase: 'Blocked', ...problem('ImageNotInTarget') }),
    undefined,
    'RollingOut',
  ],
  ['the rollout is for another image', [marker], rollout({}, 'api:1'), undefined, 'RollingOut'],
  [
    'the branch is not merged',
    [{ ...marker, unwritten: problem('AwaitingMerge') }],
    rollout(),
    undefined,
    'AwaitingMerge',
  ],
  [
    'preflight refuses',
    [{ ...marker, unwritten: { ...problem('PullDenied'), isRefusal: true } }],
    rollout(),
    false,
    'PullDenied',
  ],
  [
    'the pods fail',
    [{ place: 'other.yaml:1', entries: [] }, marker],
    rollout({ phase: 'Failed', ...problem('CrashLooping') }),
    false,
    'CrashLooping',
  ],
  [
    'the pods of an earlier commit fail during a freeze',
    [{ ...marker, unwritten: problem('Frozen') }],
    rollout({ phase: 'Failed', ...problem('CrashLooping') }, 'api:1'),
    false,
    'CrashLooping',
  ],
])('when %s', (_when, markers, observer, holds, reason) => {
  expect(verifiedCondition(markers, [observer], 'main@sha1:0a')).toMatchObject({ holds, reason });
});

test('each failure is named apart, so that a second one is news', () => {
  const failed = rollout({ phase: 'Failed', ...problem('CrashLooping') });
  const held = { place: 'web.yaml:1', entries: [], unwritten: { ...problem('PullDenied'), isRefusal: true } };
  const { failures, message } = verifiedCondition([marker, held, { place: 'x.yaml:1', entries: [] }], [failed], 'main');
  expect(failures).toEqual(['ImageRollout shop/api is Failed', 'It is PullDenied.']);
  expect(failures.every((failure) => message.includes(failure))).toBe(true);
});
