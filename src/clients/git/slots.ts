import { FairSlots } from '../../base/slots.ts';

const ofTenants = new FairSlots({ total: 32, each: 16 });
/** A server that hangs holds only a part of its tenant's slots. */
const ofServers = new FairSlots({ total: Number.POSITIVE_INFINITY, each: 6 });

/** Runs a git process when its tenant has room for one. `server` is absent for local work. */
export function inGitSlot<T>(
  tenant: string | undefined,
  server: string | undefined,
  run: () => Promise<T>,
): Promise<T> {
  if (tenant === undefined) return run();
  return ofServers.run(`${tenant} ${server}`, () => ofTenants.run(tenant, run));
}
