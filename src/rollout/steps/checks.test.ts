import { expect, test } from 'vitest';
import { runChecks } from './checks.ts';

test('a pass that comes for another reason does not ask a check again before it is due', async () => {
  const prometheus = { address: 'http://prometheus.test', query: 'errors', max: 1, for: '5m' };
  const request = { spec: { verify: { checks: [{ name: 'errors', prometheus }] } } };
  const [asked, write] = [[], {}];
  for (const now of [0, 100, 4999, 5000, 5001]) {
    const askServer = async () => {
      asked.push(now);
      return { kind: 'good', text: 'It gave 0.' };
    };
    const ports = { now: () => now, askServer, services: { config: {} } };
    write.checks = await runChecks({ request, ports, now, orRefusal: (work) => work, wakeAt() {} }, write);
  }
  expect(asked).toEqual([0, 5000]);
});
