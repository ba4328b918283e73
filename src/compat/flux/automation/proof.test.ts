import { expect, test } from 'vitest';
import { verifiedCondition } from './proof.ts';

const witnesses = [{ rollout: 'shop/api', entry: 'api:app', image: 'api:2' }];
const claim = { place: 'api.yaml:3', witnesses };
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
  ['the pods run it', [claim], rollout(), true, 'Verified'],
  ['there is no marker', [], rollout(), undefined, 'NoPodsFound'],
  [
    'one marker leads to no pod',
    [claim, { place: 'other.yaml:1', witnesses: [] }],
    rollout(),
    undefined,
    'NoPodsFound',
  ],
  [
    'only another image of the workload has pods',
    [claim],
    rollout({ images: [{ name: 'api:app', podCount: 0 }] }),
    undefined,
    'NoPodsFound',
  ],
  ['the verdict is about an earlier spec', [claim], rollout({ observedGeneration: 1 }), undefined, 'RollingOut'],
  ['the rollout is for another image', [claim], rollout({}, 'api:1'), undefined, 'RollingOut'],
  [
    'the branch is not merged',
    [{ ...claim, unwritten: problem('AwaitingMerge') }],
    rollout(),
    undefined,
    'AwaitingMerge',
  ],
  [
    'preflight refuses',
    [{ ...claim, unwritten: { ...problem('PullDenied'), isRefusal: true } }],
    rollout(),
    false,
    'PullDenied',
  ],
  [
    'the pods fail',
    [{ place: 'other.yaml:1', witnesses: [] }, claim],
    rollout({ phase: 'Failed', ...problem('CrashLooping') }),
    false,
    'CrashLooping',
  ],
])('when %s', (_when, claims, observer, holds, reason) => {
  expect(verifiedCondition(claims, [observer], 'main@sha1:0a')).toMatchObject({ holds, reason });
});
