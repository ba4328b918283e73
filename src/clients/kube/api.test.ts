import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../../../test/support/servers.ts';
import { tenantGuard } from '../http/address.ts';
import { KubeApi } from './api.ts';
import { configMaps } from './builtin.ts';
import { fixedLogin } from './login.ts';

/** A server that gives these answers in turn, and then the last for good. */
async function answering(answers, connection = {}) {
  const server = await serve((_request, response) => {
    const [status, headers, metadata = {}] = answers[server.requests.length - 1] ?? answers.at(-1);
    response.writeHead(status, headers).end(JSON.stringify({ metadata }));
  });
  onTestFinished(server.close);
  const api = new KubeApi({ server: server.url, tls: {}, login: fixedLogin({}), ...connection });
  const write = () => api.patch(configMaps, { namespace: 'shop', name: 'a' }, {}, { type: 'merge' });
  return { api, write, methods: () => server.requests.map(({ method }) => method) };
}

test('a read outlasts two passing faults', async () => {
  const { api, methods } = await answering([[502], [429], [200]]);
  expect([(await api.list(configMaps)).items, methods().length]).toEqual([[], 3]);
});

test.each([
  [504, { 'retry-after': '0' }, /answered 504/],
  [302, { location: '/login' }, /redirects a write with 302/],
])('a write that gets %i is not sent again', async (status, headers, cause) => {
  const { write, methods } = await answering([[status, headers], [200]]);
  await expect(write()).rejects.toThrow(cause);
  expect(methods()).toEqual(['PATCH']);
});

test.each([429, 307])('a write that gets %i is sent again, if it is still permitted', async (status) => {
  const { api, write, methods } = await answering([[status, { location: '/moved' }]]);
  api.beforeWrite = () => {
    if (methods().length === 2) throw new Error('the Lease is lost');
  };
  await expect(write()).rejects.toThrow('the Lease is lost');
  expect(methods()).toEqual(['PATCH', 'PATCH']);
});

test("a tenant's server cannot give pages for ever", async () => {
  const { api } = await answering([[200, {}, { continue: 'more' }]], { guard: tenantGuard(['127.0.0.1']) });
  await expect(api.list(configMaps)).rejects.toThrow('more than 100 pages');
});
