import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { until } from '../../../sandbox/exec.ts';
import { execLogin } from './exec-plugin.ts';

const loginBy = (script: string, options = {}) =>
  execLogin({ command: 'sh', args: ['-c', script] }, {}, { quiet: true, ...options }).credential();

function isRunning(pid: string): boolean {
  try {
    return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch {
    return false;
  }
}

test.runIf(process.platform === 'linux')(
  'a hung plugin is ended with what it started, and its words are kept',
  async () => {
    const { message } = await loginBy('trap "" TERM; sleep 600 & echo waiting for $! >&2; wait', {
      patienceMs: 3000,
    }).catch((error) => error);
    expect(message).toMatch(/^The login plugin sh gave no login in 3s\. waiting for \d+$/);
    await until('its child to end', () => !isRunning(message.split(' ').at(-1)), 30_000);
  },
);

test('a plugin that prints without end is ended', async () => {
  await expect(loginBy('exec yes')).rejects.toThrow('larger than 1 MiB');
});

test('a browser that the plugin leaves open does not hold the login', async () => {
  const { authorization } = await loginBy(`sleep 600 > /dev/null & echo '{"status": {"token": "'$!'"}}'`);
  expect(process.kill(Number(authorization.replace('Bearer ', '')))).toBe(true);
});
