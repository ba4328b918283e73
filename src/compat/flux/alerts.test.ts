import { expect, test, vi } from 'vitest';
import { serve } from '../../../test/support/servers.ts';
import { openAlerts } from './alerts.ts';
import { imageKinds } from './kinds.ts';
import { saveReport } from './status.ts';

const { automations } = imageKinds('v1');

test('a receiver that fails is logged at once, and once for all the alerts that wait', async () => {
  using server = await serve((_request, response) => response.writeHead(503).end());
  const [warn, stops] = [vi.fn(), []];
  const send = openAlerts({ services: { log: { warn } }, onStop: (stop) => stops.push(stop) }, server.url);
  for (const name of ['images', 'others'])
    send(automations, { metadata: { namespace: 'shop', name } }, { type: 'Normal', reason: 'Succeeded', message: '' });
  await Promise.all(stops.map((stop) => stop()));
  expect(server.requests.length).toBeGreaterThanOrEqual(2);
  expect(warn.mock.calls).toEqual([
    [expect.objectContaining({ cause: "Flux's notification-controller answered 503." }), 'flux alerts are delayed'],
  ]);
});

test('a second failure of the same reason is an alert, and a new revision is none', async () => {
  const sendToAlerts = vi.fn();
  const stored = { metadata: { namespace: 'shop', name: 'images' } };
  const api = { patch: async (_resource, _name, steps) => Object.assign(stored, { status: steps.at(-1).value }) };
  const runtime = { api, recordEvent: vi.fn(), services: { log: { info: vi.fn(), warn: vi.fn() } } };
  const alertsAfter = async (revision: string, ...failures: string[]) => {
    const message = `At ${revision}. ${failures.join('. ')}`;
    const conditions = [{ type: 'Verified', holds: false, reason: 'CrashLooping', message, failures }];
    sendToAlerts.mockClear();
    await saveReport({ runtime, sendToAlerts }, automations, { ...stored }, { outcome: 'up to date', conditions });
    return sendToAlerts.mock.calls.filter(([, , { type }]) => type === 'Warning').length;
  };
  expect([
    await alertsAfter('a', 'api is Failed'),
    await alertsAfter('b', 'api is Failed'),
    await alertsAfter('b', 'api is Failed', 'web is Failed'),
    await alertsAfter('c', 'web is Failed'),
  ]).toEqual([1, 0, 1, 0]);
});
