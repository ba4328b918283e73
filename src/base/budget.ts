import { AsyncLocalStorage } from 'node:async_hooks';
import { heapBytes, inMebibytes, mebibyte, moreMemory } from './memory.ts';
import { Refusal } from './problem.ts';
import { FairSlots } from './slots.ts';
import { currentPass, currentTenant, takeTurn } from './tenant.ts';
import { oneLine } from './text.ts';

/**
 * What one plan or render may cost. Costs are estimates of memory, in bytes, that follow from the input alone, so a
 * busy processor refuses nothing. A byte also stands for a few nanoseconds of work.
 */

/** What one piece of work may hold at once. */
export const mostHeld = Math.floor(heapBytes / 4);
/** What it may spend without letting the event loop turn. */
const mostAtOneGo = 2 * mostHeld;
/** What it may spend in all. A loop that pauses in each round meets no other limit. */
const mostInAll = 16 * mostAtOneGo;
/** What all the small pieces of work of one tenant may hold together, and those of all tenants. */
const smallWork = { each: heapBytes / 32, total: heapBytes / 8 };
/** What each may hold even so. */
const leastAllowed = mebibyte / 4;
/** About 10 ms of work. */
const oneTurn = 4 * mebibyte;

const largeWork = new FairSlots({ total: 2, each: 1 });

/** It is no `Refusal`, so that no fallback takes it for a file that is broken and may be passed over. */
export class OverBudget extends Error {}

export function inputTooLarge(
  what: string,
  limit = `${inMebibytes(mostHeld)} of memory`,
  fix = `Split it, or name a narrower path. ${moreMemory}`,
): Refusal {
  const cause = `${oneLine(what, 200)} is too large to work with: it passes the limit of ${limit}.`;
  return new Refusal({ reason: 'InputTooLarge', cause, fix });
}

const smallHeld = { total: 0, byTenant: new Map<string | undefined, number>() };

class Account {
  readonly kept = new Map<unknown, unknown>();
  readonly pass = currentPass();
  held = 0;
  /** Since the event loop last turned. */
  spent = 0;
  spentInAll = 0;
  isOpen = true;
  /** Once set, the work's result does not count, whoever caught the error. */
  excess: Refusal | 'needs a slot' | undefined;

  constructor(
    readonly tenant: string | undefined,
    readonly hasSlot: boolean,
  ) {}

  stop(excess: Refusal | 'needs a slot'): never {
    this.excess ??= excess;
    throw new OverBudget('The work is over its budget.');
  }

  add(bytes: number): void {
    this.held += bytes;
    if (this.hasSlot) return;
    const own = (smallHeld.byTenant.get(this.tenant) ?? 0) + bytes;
    smallHeld.total += bytes;
    if (own > 0) smallHeld.byTenant.set(this.tenant, own);
    else smallHeld.byTenant.delete(this.tenant);
  }

  get needsSlot(): boolean {
    if (this.hasSlot || this.tenant === undefined) return false;
    const own = smallHeld.byTenant.get(this.tenant) ?? 0;
    if (own > smallWork.each) return this.held > leastAllowed || own > 2 * smallWork.each;
    return smallHeld.total > smallWork.total && this.held > leastAllowed;
  }

  close(): void {
    this.isOpen = false;
    this.add(-this.held);
    this.kept.clear();
  }
}

const accounts = new AsyncLocalStorage<Account>();

/** What stopped work left running is stopped too. A later pass that it woke is not its own. */
function openAccount(): Account | undefined {
  const account = accounts.getStore();
  return account?.pass === currentPass() && (account?.isOpen || account?.excess) ? account : undefined;
}

/** Ends the work at hand with this refusal, whatever fallbacks it has. */
export function refuse(refusal: Refusal): never {
  openAccount()?.stop(refusal);
  throw refusal;
}

/** Comes before work on `what` that takes this much for a moment. `inAll` is for work that is counted as it goes. */
export function spend(bytes: number, what: string, inAll = bytes): void {
  const account = openAccount();
  if (!account) {
    if (inAll > mostHeld) throw inputTooLarge(what);
    return;
  }
  if (account.excess) account.stop(account.excess);
  if (account.spent === 0)
    setImmediate(() => {
      account.spent = 0;
    });
  account.spent += Math.max(1, bytes);
  account.spentInAll += bytes;
  if (account.held + inAll > mostHeld) account.stop(inputTooLarge(what));
  if (account.spent > mostAtOneGo) account.stop(inputTooLarge(what, 'work for one step'));
  if (account.spentInAll > mostInAll) account.stop(inputTooLarge(what, 'work for one plan'));
}

/** Comes before each of some things is compared with each of some others. */
export function spendOnPairs(some: { length: number }, others: { length: number }, what: string): void {
  spend(40 * some.length * others.length, what, 0);
}

/** Counts memory that stays in use until the work ends. */
export function hold(bytes: number, what: string): void {
  const account = openAccount();
  if (!account) return;
  if (account.excess) account.stop(account.excess);
  if (account.held + bytes > mostHeld) account.stop(inputTooLarge(what));
  account.add(Math.ceil(bytes));
  if (account.needsSlot) account.stop('needs a slot');
}

/** Makes a value once for the work at hand, and holds its size once, however often it is asked for. */
export function holdOnce<T>(key: unknown, what: string, make: () => T, sizeOf: (made: T) => number): T {
  const kept = openAccount()?.kept;
  if (kept?.has(key)) return kept.get(key) as T;
  const made = make();
  hold(sizeOf(made), what);
  kept?.set(key, made);
  return made;
}

/** For each round of a long loop. It waits only once a turn's worth has been spent. */
export async function pause(): Promise<void> {
  if ((openAccount()?.spent ?? 0) > oneTurn) await takeTurn();
}

async function attempt<T>(work: () => Promise<T>, hasSlot: boolean): Promise<{ result: T } | 'needs a slot'> {
  const account = new Account(currentTenant(), hasSlot);
  await takeTurn();
  const [outcome] = await Promise.allSettled([accounts.run(account, async () => work())]);
  account.close();
  if (account.excess instanceof Refusal) throw account.excess;
  if (account.excess) return account.excess;
  if (outcome.status === 'fulfilled') return { result: outcome.value };
  // It waited for a result that it shares with other work, which was stopped.
  if (outcome.reason instanceof OverBudget) return 'needs a slot';
  if (outcome.reason instanceof RangeError && /call stack/.test(outcome.reason.message))
    throw inputTooLarge(
      'A chain of files that name each other',
      'the stack',
      'Name a narrower path, or shorten the chain.',
    );
  throw outcome.reason;
}

/**
 * Runs work that changes nothing, within the budget. Small work runs side by side. Work that turns out to be large is
 * begun again in a slot, of which a tenant gets one.
 */
export async function withinBudget<T>(work: () => Promise<T>): Promise<T> {
  if (openAccount()?.isOpen) return work();
  let outcome = await attempt(work, false);
  while (outcome === 'needs a slot') outcome = await largeWork.run(currentTenant(), () => attempt(work, true));
  return outcome.result;
}
