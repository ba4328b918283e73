import { expect, test, vi } from 'vitest';
import { silentLog } from '../base/log.ts';
import { apiError } from '../clients/kube/errors.ts';
import { Election } from './election.ts';
import { thisProcess } from './holder.ts';

/** An API server that holds one Lease, and refuses a write to a version that is no longer there. */
function leaseServer(spec?) {
  const server = {
    lease: spec && { metadata: { resourceVersion: '1' }, spec },
    async json(request) {
      const { method, body } = request;
      const version = server.lease?.metadata.resourceVersion;
      if (method !== 'POST' && !server.lease) throw apiError(404, 'not found', request);
      if (body && body.metadata.resourceVersion !== version) throw apiError(409, 'conflict', request);
      if (body) server.lease = { ...body, metadata: { resourceVersion: String(Number(version ?? 0) + 1) } };
      return server.lease;
    },
  };
  return server;
}

const candidate = (api, identity, knowsEnded = (_other) => false) =>
  new Election(api, {
    namespace: 'home',
    name: 'landfall',
    durationMs: 60_000,
    holder: { identity, knowsEnded },
    log: silentLog,
  });

/** Whether it leads after one try. */
function tryOnce(election) {
  const stop = new AbortController();
  return election.acquire(stop.signal, () => stop.abort());
}

test.each([undefined, { leaseTransitions: 3 }])('one of three that start together gets the Lease %j', async (spec) => {
  const api = leaseServer(spec);
  const all = ['a', 'b', 'c'].map((identity) => candidate(api, identity));
  expect(await Promise.all(all.map(tryOnce))).toEqual([true, false, false]);
  expect(all.map(({ mayWrite }) => mayWrite)).toEqual([true, false, false]);
});

test('a leader stops writing before a standby takes over, whatever time the Lease states', async ({
  onTestFinished,
}) => {
  vi.useFakeTimers({ toFake: ['Date', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const api = leaseServer();
  const [leader, standby] = [candidate(api, 'a'), candidate(api, 'b')];
  await tryOnce(leader);
  api.lease.spec.renewTime = '2001-01-01T00:00:00.000000Z';
  const after = async (seconds) => {
    vi.advanceTimersByTime(seconds * 1000);
    return [leader.mayWrite, await tryOnce(standby)].join(' ');
  };
  const states = [await after(0), await after(39), await after(1), await after(19), await after(1)];
  expect(states).toEqual(['true false', 'true false', 'false false', 'false false', 'false true']);

  await leader.release();
  expect(api.lease.spec).toMatchObject({ holderIdentity: 'b', leaseTransitions: 1 });
});

test('a deleted Lease is waited out, and that of a process known to have ended is not', async () => {
  const api = leaseServer({ holderIdentity: 'a' });
  const standby = candidate(api, 'b');
  await tryOnce(standby);
  expect(await tryOnce(candidate(api, 'c', (other) => other === 'a'))).toBe(true);
  api.lease = undefined;
  expect(await tryOnce(standby)).toBe(false);
});

test('a process is known to have ended only where its ID means the same', () => {
  const { identity, knowsEnded } = thisProcess();
  const [host, space] = identity.split('_');
  const others = [`${host}_${space}_${process.ppid}_00`, `${host}_0123abcd_${process.pid}_00`, 'other-controller'];
  expect(others.map(knowsEnded)).toEqual([false, false, false]);
  expect(knowsEnded(`${host}_${space}_${2 ** 30}_00`)).toBe(process.platform === 'linux');
});
