import { createHmac, generateKeyPairSync, sign } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratch, setEnv, skipTime } from '../../../test/support/lookups.ts';
import { serve } from '../../../test/support/servers.ts';
import { silentLog } from '../../base/log.ts';
import { HttpClient } from '../../clients/http/client.ts';
import { listenAt } from '../../runtime/listen.ts';
import { largestBody } from '../../runtime/public-server.ts';
import { webhookHandler } from './handler.ts';
import { Pacer } from './pacer.ts';
import { openReceiver } from './receivers.ts';
import { selfSigned } from './self-signed.ts';
import { usesTls, webhookServer } from './server.ts';

const secret = 'se+cret=';
/** A push to each of the senders that are tried here. */
const body = JSON.stringify({
  ...{ action: 'published', package: { package_type: 'container', name: 'api', namespace: 'shop' } },
  ...{ push_data: { tag: '1' }, repository: { repo_name: 'shop/api' } },
});
const hmac = (algorithm: string, key: string, text = body) => createHmac(algorithm, key).update(text).digest('hex');

async function receiving(receivers, settings = {}) {
  const acted = [];
  const hooks = { log: silentLog, act: (pushes) => acted.push(...pushes), forwarder: () => undefined, onResponse() {} };
  const handler = webhookHandler({ ...hooks, receivers: await Promise.all(receivers.map(openReceiver)) });
  const { port, close } = await listenAt('address', '127.0.0.1:0', webhookServer(settings, handler, silentLog));
  onTestFinished(close);
  const post = async (path: string, request = {}, tls = {}) => {
    const url = new URL(`${usesTls(settings) ? 'https' : 'http'}://localhost:${port}${path}`);
    return (await new HttpClient({ tls }).send({ url, method: 'POST', body, maxBytes: 1000, ...request })).status;
  };
  return { post, acted };
}

test.each([
  ['dockerhub', 'in the URL', (key) => ({ query: `?secret=${encodeURIComponent(key)}` })],
  ['quay', 'pasted into the URL', (key) => ({ query: `?secret=${key}` })],
  ['harbor', 'as the whole header', (key) => ({ authorization: key })],
  ['acr', 'as a token', (key) => ({ authorization: `Bearer ${key}` })],
  ['ecr', 'as a password', (key) => ({ authorization: `Basic ${btoa(`events:${key}`)}` })],
  ['cloudevents', 'in a header of its own', (key) => ({ 'x-webhook-secret': key })],
  ['ghcr', 'by a signature', (key) => ({ 'x-hub-signature-256': `sha256=${hmac('sha256', key)}` })],
  ['artifactory', 'by a signature', (key) => ({ 'x-jfrog-event-auth': hmac('sha256', key) })],
  ['artifactory', 'as it is', (key) => ({ 'x-jfrog-event-auth': key })],
  ['nexus', 'by a signature', (key) => ({ 'x-nexus-webhook-signature': hmac('sha1', key) })],
])('%s shows the secret %s', async (type, _how, proof) => {
  const { post } = await receiving([{ type, secret }]);
  const send = ({ query = '', ...headers }) => post(`/webhooks/${type}${query}`, { headers });
  expect(await Promise.all([proof(secret), proof(`${secret}x`), proof(''), {}].map(send))).toEqual([
    200, 401, 401, 401,
  ]);
});

test('acts on an authentic push alone, and refuses what is too large with or without a length', async () => {
  const { post, acted } = await receiving([
    { type: 'ghcr', secret },
    { type: 'dockerhub', name: 'hub', secret },
  ]);
  const hub = `/webhooks/hub?secret=${secret}`;
  const large = body.padEnd(largestBody + 1);
  const statuses = [
    await post('/webhooks/ghcr', {
      headers: { 'x-hub-signature-256': `sha256=${hmac('sha256', secret)}` },
      body: `${body} `,
    }),
    await post(`/webhooks/ghcr?secret=${secret}`),
    await post(`/webhooks/dockerhub?secret=${secret}`),
    await post(hub, { method: 'GET', body: undefined }),
    await post(hub, { body: '{"push_data":' }),
    await post(hub, { body: '['.repeat(100_000) }),
    await post(hub, { body: '{}' }),
    await post(hub, { body: large }),
    await post(hub, { body: large, headers: { 'transfer-encoding': 'chunked' } }),
  ];
  expect([statuses, acted]).toEqual([[401, 401, 404, 405, 400, 400, 200, 413, 413], []]);
  await post(hub, { body: large.slice(0, -1) });
  await post(`/webhook?type=docker.io&secret=${secret}`);
  await post(`/webhook?secret=${secret}`, { headers: { 'x-registry-type': 'docker.io' } });
  expect(acted).toHaveLength(3);
});

test('a secret file may be replaced, and an empty secret lets nobody in', async () => {
  const { write } = scratch();
  const { post } = await receiving([{ type: 'quay', secretFile: write('secret', 'old\n') }]);
  const statuses = async (content: string) => {
    write('secret', content);
    skipTime(1000);
    return Promise.all(['old', 'new', ''].map((key) => post(`/webhooks/quay?secret=${key}`)));
  };
  expect([await statuses('old\n'), await statuses('new'), await statuses('')]).toEqual([
    [200, 401, 401],
    [401, 200, 401],
    [503, 503, 503],
  ]);
  setEnv({ HOOK: '' });
  await expect(openReceiver({ type: 'quay', secretEnv: 'HOOK' })).rejects.toThrow('HOOK is empty or not set');
});

test("a Pub/Sub push needs a current token of Google's, for this audience and account", async () => {
  const [own, other] = [1, 2].map(() => generateKeyPairSync('rsa', { modulusLength: 2048 }));
  using keys = await serve((_request, response) =>
    response.end(JSON.stringify({ keys: [{ ...own.publicKey.export({ format: 'jwk' }), kid: 'k' }] })),
  );
  const { post } = await receiving([
    { type: 'google', oidc: { audience: 'landfall', email: 'push@example.com', keysUrl: keys.url } },
  ]);
  const send = ({ head = {}, key = own.privateKey, ...changed }) => {
    const claims = {
      iss: 'https://accounts.google.com',
      aud: 'landfall',
      email: 'push@example.com',
      email_verified: true,
      exp: Date.now() / 1000 + 600,
    };
    const signed = [
      { alg: 'RS256', kid: 'k', ...head },
      { ...claims, ...changed },
    ]
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
    return post('/webhooks/google', {
      headers: { authorization: `Bearer ${signed}.${sign('sha256', Buffer.from(signed), key).toString('base64url')}` },
    });
  };
  const wrong = [
    { aud: 'x' },
    { email: 'x' },
    { email_verified: false },
    { iss: 'x' },
    { exp: 1 },
    { exp: undefined },
    { key: other.privateKey },
    { head: { alg: 'none' } },
    { head: { kid: 'x' } },
  ];
  expect(await Promise.all([{}, ...wrong].map(send))).toEqual([200, ...wrong.map(() => 401)]);
});

test('serves TLS with a given certificate, or one of its own, and refuses settings that cannot work', async () => {
  const { cert, key } = selfSigned();
  const receivers = [{ type: 'quay', unauthenticated: true }];
  const ciphers = ['TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384'];
  const given = await receiving(receivers, {
    certFile: scratch().write('tls.pem', cert + key),
    maxVersion: '1.2',
    ciphers,
  });
  expect(await given.post('/webhooks/quay', {}, { ca: cert })).toBe(200);
  const own = await receiving(receivers, { certFile: '/nonexistent/tls.crt', selfSigned: true });
  expect(await own.post('/webhooks/quay', {}, { insecure: true })).toBe(200);
  for (const settings of [{ certFile: '/nonexistent/tls.crt' }, { selfSigned: true, ciphers: ['NONSENSE'] }]) {
    await expect(receiving(receivers, settings)).rejects.toThrow('cannot be served over TLS');
  }
});

test('a burst causes one look at once and one after it, and the parts of an index do not delay its tag', () => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const looks = [];
  const pacer = new Pacer(({ repository }) => looks.push(`${repository} at ${Date.now()}`));
  const push = (repository: string, isTagged: boolean) =>
    pacer.request({ registry: 'example.com', repository }, { isTagged });
  for (let at = 0; at < 50; at++) push('busy', true);
  for (const repository of ['index', 'index', 'signed']) push(repository, false);
  vi.advanceTimersByTime(300);
  push('index', true);
  vi.advanceTimersByTime(60_000);
  expect(looks).toEqual(['busy at 0', 'index at 300', 'busy at 1000', 'signed at 1000', 'index at 1300']);
});
