import { type ExecFileOptions, execFile } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../src/base/problem.ts';

/** Resolves with stdout. A failure's message holds stderr. */
export function exec(
  command: string,
  args: readonly string[],
  options: ExecFileOptions & { input?: string } = {},
): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(command, args, { maxBuffer: 2 ** 29, ...options, encoding: 'utf8' }, (error, stdout) =>
      error ? reject(error) : resolve(stdout),
    );
    child.stdin?.on('error', () => undefined).end(options.input);
  });
}

/** Tries until the attempt gives something truthy without throwing. A long wait asks less often, unless it is timed. */
export async function until<T>(
  what: string,
  attempt: () => Promise<T> | T,
  timeoutMs = 120_000,
  everyMs = 150,
): Promise<NonNullable<T>> {
  const [start, deadline] = [Date.now(), Date.now() + timeoutMs];
  const pauseMs = (): number => (everyMs >= 100 && Date.now() - start > 2000 ? Math.max(everyMs, 500) : everyMs);
  for (let last = ''; ; await sleep(pauseMs())) {
    try {
      const result = await attempt();
      if (result) return result;
    } catch (error) {
      last = `: ${messageOf(error)}`;
    }
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}${last}`);
  }
}

export function listenOnLoopback(server: Server, port = 0): Promise<number> {
  return new Promise((resolve, reject) => {
    server.once('error', reject).listen(port, '127.0.0.1', () => resolve((server.address() as AddressInfo).port));
  });
}

const portsGiven = new Set<number>();

/** Below the range that outgoing connections take theirs from, or one of them could have it before its server does. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(11_000, 30_000);
    if (portsGiven.has(port)) continue;
    portsGiven.add(port);
    const server = createServer();
    try {
      await listenOnLoopback(server, port);
      await new Promise((resolve) => server.close(resolve));
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    }
  }
}
