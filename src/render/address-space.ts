import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import { minute, second } from '../base/duration.ts';

/**
 * Go reserves addresses first and maps them later, so Linux lets one allocation of any size past a limit on data. A
 * limit on addresses stops it, but must leave room for the gigabyte or so that a Go program reserves at its start.
 *
 * That amount is read from a running program. Trying limits until one works would find too low a figure, since Go
 * goes without one of its reservations when there is no room for it.
 */

/** Go has made its reservations when it starts its second thread, a millisecond or two into its run. */
function reservedBy(pid: number): number | undefined {
  // This waits without yielding, or the program might end while other work has the event loop.
  for (const deadline = performance.now() + second; performance.now() < deadline; ) {
    const status = readFileSync(`/proc/${pid}/status`, 'utf8');
    const [, kibibytes, threads] = /^VmSize:\s*(\d+).*^Threads:\s*(\d+)/ms.exec(status) ?? [];
    if (kibibytes === undefined) return undefined;
    if (Number(threads) > 1) return 1024 * Number(kibibytes);
  }
  return undefined;
}

function measure(path: string, env: NodeJS.ProcessEnv): number | undefined {
  const child = spawn(path, ['version'], { env, stdio: 'ignore' }).on('error', () => undefined);
  try {
    return child.pid === undefined ? undefined : reservedBy(child.pid);
  } finally {
    child.kill('SIGKILL');
  }
}

const measured = new LRUCache<string, { bytes?: number }>({ max: 10 });

/** What a renderer needs to start, which depends on its build and the processor. Nothing if that cannot be found. */
export function addressesAtStart(path: string, env: NodeJS.ProcessEnv): number | undefined {
  if (process.platform !== 'linux') return undefined;
  if (!measured.has(path)) {
    // On a busy machine the program can end before it is looked at.
    const bytes = measure(path, env) ?? measure(path, env);
    measured.set(path, { bytes }, { ttl: bytes === undefined ? minute : 0 });
  }
  return measured.get(path)?.bytes;
}
