import { expect, test } from 'vitest';
import { keelClient } from '../../../../test/support/keel.ts';
import { keelWebhooks } from '../../../../test/support/keel-webhooks.ts';
import { basic } from '../../../../test/support/memory-registry.ts';
import { serve } from '../../../../test/support/servers.ts';
import { silentLog } from '../../../base/log.ts';
import { apiError } from '../../../clients/kube/errors.ts';
import { repositoryName } from '../../../model/image/reference.ts';
import { keelHandler } from './handler.ts';
import { BadRequest } from './json.ts';
import { pushesIn } from './webhooks.ts';

test.each(keelWebhooks)('%s with %j gives %j', (route, document, wanted) => {
  const [sender, event] = route.split(' ');
  const read = () => pushesIn(sender, { body: Buffer.from(JSON.stringify(document)), event });
  if (wanted === 400) expect(read).toThrow(BadRequest);
  else expect(read().map(({ repository, tag }) => `${repositoryName(repository)}:${tag}`)).toEqual(wanted);
});

test("JFrog's images are on the host that PRIVATE_REGISTRY names", () => {
  const body = Buffer.from('\ufeff{"data": {"image_name": "api", "tag": "2"}}');
  expect(pushesIn('jfrog', { body, jfrogHost: 'r.test' })).toMatchObject([{ repository: { registry: 'r.test' } }]);
});

const login = { user: 'admin', password: 'the-keel-password' };
const push = { name: 'r.test/api', tag: '2' };
const [none, wrong] = [{}, { authorization: basic('admin:other') }];
const subject = { images: [{ running: 'r.test/api:1' }] };
const answering = (status: number) => ({
  followed: new Map([['api', { subject }]]),
  change: () => Promise.reject(apiError(status, {}, { verb: 'update' })),
});

// biome-ignore format: a table
test.each([
  ['a webhook needs no login', { login }, '/v1/webhooks/native', push, none, 200],
  ['unless that is asked for', { login, webhooksNeedLogin: true }, '/v1/webhooks/native', push, wrong, 401],
  ['which the login meets', { login, webhooksNeedLogin: true }, '/v1/webhooks/native', push, undefined, 200],
  ['and a registry never needs', { login, webhooksNeedLogin: true }, '/v1/webhooks/registry', {}, none, 200],
  ['an unknown sender', {}, '/v1/webhooks/constructor', push, none, 404],
  ['a body that is too large', {}, '/v1/webhooks/native', 'x'.repeat(2 ** 20), none, 413],
  ['a push that cannot be stored', { store: answering(500) }, '/v1/webhooks/native', push, none, 503],
  ['or that one namespace will always refuse', { store: answering(403) }, '/v1/webhooks/native', push, none, 200],
  ['approvals with no login set', {}, '/v1/approvals', { identifier: 'a' }, undefined, 404],
  ['approvals with the wrong one', { login }, '/v1/approvals', { identifier: 'a' }, wrong, 401],
  ['a misspelt rejection', { login }, '/v1/approvals', { identifier: 'a', action: 'rejct' }, undefined, 400],
  ['an unknown approval', { login }, '/v1/approvals', { identifier: 'a' }, undefined, 404],
])('%s', async (_when, { store = { followed: new Map() }, ...options }, path, body, headers, status) => {
  const hooks = { options, log: silentLog, store: () => store, forwarder: () => undefined, onResponse: () => undefined };
  using server = await serve(keelHandler(hooks));
  expect((await keelClient(`http://${server.host}`).post(path, body, headers)).status).toBe(status);
});
