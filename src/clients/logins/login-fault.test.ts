import { expect, test } from 'vitest';
import { apiError } from '../kube/errors.ts';
import { loginFault } from './login-fault.ts';
import { pullSecretsToJudge, readPullSecrets } from './pull-secrets.ts';

const entries = [{ key: 'registry.test', login: { id: 'old', label: 'Secret old' } }];
const own = { imagePullSecrets: [{ name: 'other' }] };
const incomplete = { fix: 'Grant it.' };

test.each([
  [
    'malformed PullDenied',
    { malformed: ['bad'], incomplete, entries },
    /^Stop listing it, .*: kubectl -n shop edit secret bad$/,
  ],
  ['unreadable Forbidden', { incomplete, missing: ['late'], entries }, /^Grant it/],
  ['refused PullDenied', { missing: ['late'], entries }, /^Renew/],
  ['missing PullSecretMissing', { names: ['late'], missing: ['late'] }, /^kubectl [^&]* docker-registry late [^&]*$/],
  ['none PullSecretMissing', {}, /^kubectl .* && .* serviceaccount default .*\[{"name":"registry-login"}\]/],
  ['none PullSecretMissing', { names: ['other'] }, /^kubectl .* && .*imagePullSecrets\/-.*registry-login/],
  ['none PullSecretMissing', { names: ['other'], identity: own }, /^Add registry-login to their imagePullSecrets/],
])('%s for %j', (expected, { identity = {}, ...given }, fix) => {
  const secrets = { names: [], entries: [], missing: [], malformed: [], ...given };
  const facts = { image: 'registry.test/api:1', namespace: 'shop', identity, secrets, pods: 'the pods' };
  const { kind, problem } = loginFault(facts);
  expect([`${kind} ${problem.reason}`, problem.fix]).toEqual([expected, expect.stringMatching(fix)]);
});

test.each([own, {}])('only a lasting refusal makes the Secrets of %j unreadable to a check', async (identity) => {
  const answering = (status: number) => {
    const get = () => Promise.reject(apiError(status, '', { verb: 'get' }));
    return { secrets: { get }, read: { get } };
  };
  expect(await pullSecretsToJudge(answering(403), 'shop', identity)).toMatchObject({
    incomplete: { reason: 'Forbidden' },
  });
  await expect(pullSecretsToJudge(answering(503), 'shop', identity)).rejects.toMatchObject({ status: 503 });
  expect(await readPullSecrets(answering(503), 'shop', identity, 'fresh')).toMatchObject({
    incomplete: { reason: 'ClusterUnreachable' },
  });
});
