import { expect, test } from 'vitest';
import { serve } from '../../../test/support/servers.ts';
import { orRefusal } from '../../base/problem.ts';
import { tenantGuard } from '../../clients/http/address.ts';
import { HttpClient } from '../../clients/http/client.ts';
import { openReceiver, send } from './send.ts';

const notice = { namespace: 'shop', name: 'api', phase: 'Verified', reason: 'Verified', message: 'It runs.' };

async function refusalOf(url, guard?) {
  const receiver = await openReceiver({ type: 'Slack', read: async () => url });
  return orRefusal(send(new HttpClient({ guard }), receiver, notice, 'msg_1'));
}

test.each([
  { fault: 'is busy', answer: (response) => response.writeHead(429, { 'retry-after': '120' }).end(), wait: 2 },
  { fault: 'is down', answer: (response) => response.writeHead(503).end('hush'), wait: 0 },
  { fault: 'hangs up', answer: (response) => response.destroy(), wait: 0 },
  { fault: 'is gone', answer: (response) => response.writeHead(410).end('hush'), wait: Number.NaN },
])('a receiver that $fault is tried again in $wait minutes, and is not named', async ({ answer, wait }) => {
  using server = await serve((_request, response) => answer(response));
  const { retryAt, problem } = await refusalOf(`${server.url}/hush`);
  expect(Math.round(Math.max(0, retryAt - Date.now()) / 60_000)).toBe(wait);
  expect(JSON.stringify(problem)).not.toMatch(/hush|127\.0/);
});

test("a tenant's URL reaches loopback in no spelling, unless the administrator allows it", async () => {
  using server = await serve((_request, response) => response.end());
  for (const host of ['127.0.0.1', 'localhost', '2130706433', '[::ffff:127.0.0.1]'])
    expect((await refusalOf(`http://${host}:${server.port}/`, tenantGuard())).message).toContain('loopback');
  expect(server.requests).toEqual([]);
  expect(await refusalOf(server.url, tenantGuard(['127.0.0.0/8']))).toBeUndefined();
});
