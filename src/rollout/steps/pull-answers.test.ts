import { expect, test } from 'vitest';
import { digest, pod, workloadOf } from '../../../test/support/objects.ts';
import { problem } from '../../../test/support/pull-objects.ts';
import { slotsOf } from '../../model/diagnose/workload.ts';
import { withoutTrial } from './pull-answers.ts';

const to = `new.test/api@${digest('b')}`;
const withInit = (image: string, init: string) =>
  pod('a', image, { spec: { initContainers: [{ name: 'init', image: init }] } });
const waiting = { reason: 'ErrImagePull', message: '401 Unauthorized' };
const refused = pod('b', 'new.test/api:2', { status: { ready: false, state: { waiting } } });
const [elsewhere, there] = [pod('a', 'old.test/api:1'), pod('a', 'new.test/api:1')];
const stale = [{ key: 'new.test', login: { id: 'stale', label: 'Secret stale' } }];
const unreadable = { suspected: 'Forbidden', incomplete: problem('Forbidden') };
const limited = { suspected: 'RateLimited', isOutOfReach: true };

test.each([
  ['no PullDenied', 'the pods move to another registry', {}],
  ['no PullDenied', 'they do so, and the check is waived', { isWaived: true }],
  ['unknown PullDenied', 'they do so in a dry run', { isDryRun: true }],
  ['unknown PullDenied', 'they do so, and new pods start first', { stopsPodsFirst: false }],
  ['unknown PullDenied', 'they stay in their repository', { pods: [there] }],
  ['no PullDenied', 'they stay, with a login that has broken', { pods: [there], entries: stale }],
  ['unknown PullDenied', 'the container stays on its registry', { pods: [pod('a', 'new.test/old:1')] }],
  ['unknown PullDenied', 'another container has the repository', { pods: [withInit('old.test/api', 'new.test/api')] }],
  ['no PullDenied', 'another container has only the registry', { pods: [withInit('old.test/api', 'new.test/sh')] }],
  ['no Forbidden', 'unreadable Secrets are for another registry', unreadable],
  ['unknown Forbidden', 'unreadable Secrets are for the same one', { ...unreadable, pods: [there] }],
  ['no PullSecretMissing', 'they are unreadable, and a pod is refused', { ...unreadable, pods: [there, refused] }],
  [
    'unknown Forbidden',
    'the refused pod lacks a Secret that a new one gets',
    { ...unreadable, names: ['late'], pods: [there, refused] },
  ],
  ['unknown Forbidden', 'it is the way back to Ready pods', { ...unreadable, pods: [pod('a', to), refused] }],
  ['no RateLimited', 'another registry gives no answer', limited],
  ['unknown RateLimited', 'it gives none, and new pods start first', { ...limited, stopsPodsFirst: false }],
  ['unknown RateLimited', 'their own gives none to their login', { ...limited, pods: [there], entries: stale }],
  ['no PullSecretMissing', 'it gives none, and a pod is refused', { ...limited, pods: [there, refused] }],
])('%s where %s', (expected, _when, given) => {
  const {
    pods = [elsewhere],
    stopsPodsFirst = true,
    suspected = 'PullDenied',
    isDryRun,
    isOutOfReach,
    isWaived,
    ...rest
  } = given;
  const template = { spec: { containers: [{ name: 'app', image: 'api:1', imagePullPolicy: 'IfNotPresent' }] } };
  const workload = workloadOf('api', 'api:1', pods, { template, pullIsDowntime: true, stopsPodsFirst });
  const question = { move: { to }, workload, slot: slotsOf(template.spec)[0], nodes: [] };
  const secrets = { names: [], entries: [], missing: [], malformed: [], ...rest };
  const answer = withoutTrial(question, secrets, {
    suspected: problem(suspected),
    untried: '',
    isDryRun,
    isOutOfReach,
    isWaived,
  });
  expect(`${answer.can} ${answer.problem.reason}`).toBe(expected);
  if (isWaived) expect(answer.problem.cause).not.toContain('waive');
});
