import { expect, test, vi } from 'vitest';
import { Refusal } from '../base/problem.ts';
import { Outbox } from './outbox.ts';

/** Each message fails that many times, in a way that may pass unless it is `final`. */
function post(outbox, log, line, name, { failures = 0, final = false } = {}) {
  let tries = 0;
  outbox.add(line, {
    async send() {
      const problem = { reason: 'NotificationFailed', cause: 'No.', fix: 'Wait.' };
      if (++tries <= failures) throw new Refusal(problem, { retryAt: final ? undefined : 0 });
    },
    done: (failure) => void log.push(`${name} ${failure ? 'given up' : 'sent'} after ${tries}`),
  });
}

test('a line keeps its order through retries, and holds up no other', async () => {
  const [outbox, log] = [new Outbox(0), []];
  post(outbox, log, 'slow', 'flaky', { failures: 2 });
  post(outbox, log, 'slow', 'dead', { failures: 99 });
  post(outbox, log, 'slow', 'refused', { failures: 99, final: true });
  post(outbox, log, 'quick', 'other');
  await vi.waitUntil(() => log.length === 4, 30_000);
  expect(log).toEqual([
    'other sent after 1',
    'flaky sent after 3',
    'dead given up after 10',
    'refused given up after 1',
  ]);
});

test('a long line drops its oldest, and a stop ends the pause with one more try', async () => {
  const [outbox, log] = [new Outbox(60_000), []];
  post(outbox, log, 'line', 'first', { failures: 1 });
  for (let at = 0; at < 21; at++) post(outbox, log, 'line', at);
  await new Promise(setImmediate);
  await outbox.stop();
  expect([log.length, ...log.slice(0, 3)]).toEqual([22, '0 given up after 0', 'first sent after 2', '1 sent after 1']);
});
