import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { getOrCreate } from './collections.ts';

/** Whose work is running, and how tenants take turns at the event loop. */

interface Tenant {
  name: string;
  /** Its passes that are under way, and when the latest began. */
  passes: number;
  beganAt: number;
  /** Until then it has had more than its share of the loop. */
  overdrawnUntil: number;
  lastTurn: Promise<unknown>;
}

/** While another is at work, a tenant gets a tenth of the time, after the first 100 ms. */
const shares = 10;
const creditMs = 100 * shares;
/** A pass that is older waits for a server, and not for the loop. */
const recentMs = 5000;

/** Work that arrives during a long turn has not begun, so it is not given way to. A tenant that is past its share rests to let it in. */
const longTurn = { ms: 100, rest: 2 };

const named = (name: string): Tenant => ({
  name,
  passes: 0,
  beganAt: 0,
  overdrawnUntil: 0,
  lastTurn: Promise.resolve(),
});

const current = new AsyncLocalStorage<{ tenant: Tenant }>();
const tenants = new LRUCache<string, Tenant>({ max: 10_000 });
const working = new Set<Tenant>();
const person = named('');

/** Runs one pass of a tenant's. All that it starts counts as that tenant's work. */
export async function asTenant<T>(name: string, pass: () => Promise<T>): Promise<T> {
  const tenant = getOrCreate(tenants, name, () => named(name));
  tenant.passes++;
  tenant.beganAt = performance.now();
  working.add(tenant);
  try {
    return await current.run({ tenant }, pass);
  } finally {
    if (--tenant.passes === 0) working.delete(tenant);
  }
}

/** Nothing in a command, which works for one person. */
export const currentTenant = (): string | undefined => current.getStore()?.tenant.name;

/** The same for as long as one pass lasts. */
export const currentPass = (): object | undefined => current.getStore();

function processorMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function mustGiveWay(tenant: Tenant): boolean {
  const now = performance.now();
  if (tenant.overdrawnUntil <= now) return false;
  return [...working].some((other) => other.overdrawnUntil < tenant.overdrawnUntil && now - other.beganAt < recentMs);
}

/**
 * Comes before work that computes for long. It lets all I/O in first, and makes a tenant that has had more than its
 * share wait while one that has had less is at work. The clock only delays: it never refuses.
 */
export function takeTurn(): Promise<void> {
  const tenant = current.getStore()?.tenant ?? person;
  return new Promise((begin) => {
    tenant.lastTurn = tenant.lastTurn.then(async () => {
      while (mustGiveWay(tenant)) await sleep(10);
      let [start, used] = [0, 0];
      setImmediate(() => {
        [start, used] = [performance.now(), processorMs()];
        begin();
      });
      // Node runs all that one callback sets off before it calls the next, so this one sees the end of the turn.
      await new Promise(setImmediate);
      // Neither the time that other processes took, nor that of other threads, is its doing.
      const tookMs = Math.min(performance.now() - start, processorMs() - used);
      const owed = shares * tookMs;
      const wasOverdrawn = tenant.overdrawnUntil > start;
      // Time that nobody else wanted does not pile up.
      tenant.overdrawnUntil = Math.min(Math.max(tenant.overdrawnUntil, start - creditMs), start + creditMs) + owed;
      if (wasOverdrawn && tookMs > longTurn.ms && tenants.size > 1) await sleep(longTurn.rest * tookMs);
    });
  });
}
