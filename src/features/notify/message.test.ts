import { expect, test } from 'vitest';
import { noticeOf } from './message.ts';

const selector = { matchLabels: { app: 'shop' } };

test.for([
  [
    { kind: 'Deployment', name: 'api' },
    { kind: 'Deployment', name: 'api' },
  ],
  [{ selector }, { kind: 'Group', name: 'app=shop', selector }],
  [
    { kind: 'HelmRelease', selector },
    { kind: 'Group', name: 'app=shop', selector, memberKind: 'HelmRelease' },
  ],
])('a notice names the target %j', ([target, expected]) => {
  expect(noticeOf({ metadata: { name: 'shop' }, spec: { target } }, { status: {} }).target).toEqual(expected);
});
