import { expect, test } from 'vitest';
import { digest, pod, workloadOf } from '../../../test/support/objects.ts';
import { Refusal } from '../../base/problem.ts';
import { asStableRevisionHasIt } from './bare-tags.ts';

const bare = 'registry.example.com/api:1';
const [pinned, failed] = [`${bare}@${digest('a')}`, `registry.example.com/api:2@${digest('b')}`];
const registries = {
  same: async () => digest('a'),
  moved: async () => digest('c'),
  down: () => Promise.reject(new Refusal({ reason: 'RegistryUnreachable' }, { retryAt: 1 })),
};
const step = { weight: 'held' };

test.each([
  [bare, 'the stable pods have the bare tag', {}],
  [pinned, 'that tag has moved', { registry: 'moved' }],
  [pinned, 'the registry is down', { registry: 'down' }],
  [pinned, 'the stable pods are pinned', { stable: [pod('api-1', pinned)] }],
  [pinned, 'no deployer keeps a stable revision', { stable: undefined }],
  [bare, 'the canary has all the pods', { stable: [], unfinished: step }],
  [pinned, 'it has, and the write replaced a pin', { stable: [], unfinished: step, replaced: pinned }],
  [pinned, 'the promoted revision is scaled to zero', { stable: [] }],
  [bare, 'it is back already, and the registry is down', { from: bare, registry: 'down' }],
  [bare, 'it is back already, and scaled to zero', { from: bare, stable: [] }],
  [pinned, 'it is back already, and the tag has moved', { from: bare, registry: 'moved' }],
])('the way back is %s where %s', async (expected, _when, given) => {
  const { registry = 'same', from = failed, replaced = bare, ...more } = given;
  const source = { id: 'app', feeds: () => true };
  const pass = {
    observation: { workloads: [workloadOf('api', from, [], { stable: [pod('api-1', bare)], ...more })] },
    state: { write: { changes: [{ source: 'app', from: replaced }] } },
    lookup: () => ({ digestOf: registries[registry] }),
  };
  const proposal = { restores: {}, rejects: from === failed ? [digest('b')] : undefined };
  expect(await asStableRevisionHasIt(pass, proposal, { source, from, to: pinned })).toBe(expected);
});
