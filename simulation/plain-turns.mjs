export { asTenant, currentPass, currentTenant } from '../src/base/tenant.ts';

/** The real queue of turns would outlive a crash, and wait for ever on a timer that died with it. */
export const takeTurn = () => new Promise((begin) => setImmediate(begin));
