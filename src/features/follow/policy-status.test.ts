import { expect, test } from 'vitest';
import { policyStatus } from './policy-status.ts';

const problem = { reason: 'InvalidSetting', cause: 'Why.', fix: 'How.' };

test.for([
  ['minor', [{ isFollowed: true }], 'Ready=True Applied=True'],
  ['minor', [{ isFollowed: true }, { isFollowed: true, problem }], 'Ready=True Applied=False'],
  ['minor', [], 'Ready=True Applied=False'],
  [undefined, [], 'Ready=True Applied=True'],
  ['never', [], 'Ready=True Applied=False'],
  ['never', [{ isFollowed: false }], 'Ready=True Applied=True'],
  ['newest', [], 'Ready=False Stalled=True Applied=False'],
])('follow: %s, with %j, is %s', ([follow, results, wanted]) => {
  const { conditions } = policyStatus({ metadata: { name: 'a', namespace: 'shop' }, spec: { follow } }, results, 0);
  expect(conditions.map(({ type, status }) => `${type}=${status}`).join(' ')).toBe(wanted);
});
