import { randomBytes } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { fingerprint } from '../base/json.ts';
import { hasEnded } from '../base/processes.ts';

/** A process that may hold a Lease. */
export interface Holder {
  identity: string;
  /** True only where it is certain that the process with that identity has ended. */
  knowsEnded(identity: string): boolean;
}

/** Names the space in which process IDs mean the same: a pod across its restarts, else a PID namespace of one boot. */
function pidSpace(): string | undefined {
  try {
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8');
    return fingerprint([boot, hostname(), process.env.POD_UID || readlinkSync('/proc/self/ns/pid')]);
  } catch {
    return undefined;
  }
}

/** Its identity lets a successor see that it was killed, and spares that one the wait for the Lease to run out. */
export function thisProcess(): Holder {
  const space = pidSpace();
  return {
    identity: [hostname(), space ?? 'unknown', process.pid, randomBytes(4).toString('hex')].join('_'),
    knowsEnded(identity) {
      const [, theirSpace, pid] = /_([0-9a-f]+)_([1-9][0-9]*)_[0-9a-f]+$/.exec(identity) ?? [];
      return space !== undefined && theirSpace === space && hasEnded(Number(pid));
    },
  };
}
