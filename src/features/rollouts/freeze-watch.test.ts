import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../../test/support/servers.ts';
import { silentLog } from '../../base/log.ts';
import { KubeApi } from '../../clients/kube/api.ts';
import { fixedLogin } from '../../clients/kube/login.ts';
import { FreezeWatch } from './freeze-watch.ts';

const freeze = { metadata: { namespace: 'shop', name: 'sale' }, spec: { reason: 'Sale' } };

/** The tests' real API server is shared, and so cannot be without the CRD. */
async function watchOf(cluster) {
  const server = await serve(({ url }, response) => {
    if (url.includes('watch=true')) return;
    const resources = cluster.isServed ? [{ name: 'rolloutfreezes' }] : [];
    if (!url.includes('rolloutfreezes')) return response.end(JSON.stringify({ resources }));
    response.writeHead(cluster.status).end(JSON.stringify({ items: [freeze], metadata: { resourceVersion: '1' } }));
  });
  const api = new KubeApi({ server: server.url, namespace: 'shop', tls: {}, login: fixedLogin({}) });
  const watch = new FreezeWatch({ api, services: { log: silentLog } }, 'shop', { onChange() {}, onStart() {} });
  onTestFinished(() => {
    watch.stop();
    api.close();
    server.close();
  });
  return watch;
}

test.each([
  { lacks: 'the CRD', status: 404, isServed: false, denial: undefined },
  { lacks: 'the CRD and the right', status: 403, isServed: false, denial: undefined },
  { lacks: 'the right', status: 403, isServed: true, denial: 'Forbidden' },
])('without $lacks there is no freeze, until a read works', async ({ denial, ...cluster }) => {
  const watch = await watchOf(cluster);
  await watch.start();
  expect([await watch.fresh('shop'), watch.isWatching, watch.denial?.reason]).toEqual([[], false, denial]);

  cluster.status = 200;
  expect(await watch.fresh('shop')).toMatchObject([freeze]);
  expect([watch.watched('shop').length, watch.denial]).toEqual([1, undefined]);

  cluster.status = 403;
  await expect(watch.fresh('shop')).rejects.toMatchObject({ status: 403 });
});

test('a CRD that comes later is found with no write to ask for it', async () => {
  const cluster = { status: 404 };
  const watch = await watchOf(cluster);
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  await watch.start();
  cluster.status = 200;
  vi.advanceTimersByTime(30_000);
  vi.useRealTimers();
  await vi.waitFor(() => expect(watch.watched()).toHaveLength(1));
});

test('any other fault is no answer', async () => {
  const watch = await watchOf({ status: 400 });
  await expect(watch.start()).rejects.toMatchObject({ status: 400 });
  await expect(watch.fresh('shop')).rejects.toMatchObject({ status: 400 });
});
