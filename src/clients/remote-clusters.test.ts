import { expect, onTestFinished, test, vi } from 'vitest';
import { hour } from '../base/duration.ts';
import { fixedLogin } from './kube/login.ts';
import { WatchCache } from './kube/watch-cache.ts';
import { remoteCluster } from './remote-clusters.ts';
import { createServices } from './services.ts';

test('the watches of a cluster end after an hour without a reader, and wake whoever relied on them', () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  vi.spyOn(performance, 'now').mockImplementation(() => Date.now());
  const stop = vi.spyOn(WatchCache.prototype, 'stop');
  onTestFinished(() => void vi.useRealTimers().restoreAllMocks());
  const [services, wake] = [createServices({ actor: 'controller' }), vi.fn()];
  const request = { services, home: { listener: services.signals.listener(wake) }, fresh: false };
  const read = () =>
    remoteCluster(request, 'far', '1', { server: 'http://127.0.0.1:1', tls: {}, login: fixedLogin({}) });

  read();
  vi.advanceTimersByTime(0.9 * hour);
  read();
  vi.advanceTimersByTime(0.9 * hour);
  expect(stop).not.toHaveBeenCalled();
  vi.advanceTimersByTime(0.2 * hour);
  expect([stop.mock.calls.length, wake.mock.calls.length]).toEqual([1, 1]);
});
