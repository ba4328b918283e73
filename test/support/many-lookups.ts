// A program, so that it can be given a heap of its own. It looks up in many repositories at once, as the controller does.
import { readFileSync } from 'node:fs';
import { asTenant } from '../../src/base/tenant.ts';
import { anonymous } from '../../src/clients/registry/login.ts';
import { Lookup } from '../../src/clients/registry/lookup.ts';
import { createServices } from '../../src/clients/services.ts';

const { host, digest, tenants, repositories } = JSON.parse(process.argv[2]);
const { catalog } = createServices({ actor: 'controller' });
/** A pass keeps what it has read for as long as the registry makes it wait for the rest. */
const inUse = [];

async function outcomeOf(at: number): Promise<string> {
  const lookup = new Lookup(catalog, { logins: async () => [anonymous], maxAgeMs: 60_000 });
  const repository = { registry: host, repository: `shop/api-${at}` };
  return (digest ? lookup.contentOf(repository, digest) : lookup.tagsOf(repository)).then(
    (answer) => inUse.push(answer) && 'read',
    ({ problem }) => `${problem.reason}: ${problem.cause.replace(/^\S+ /, '')}`,
  );
}

/** The main thread's own time, which other programs do not add to. */
const busyMs = (): number => Number(readFileSync('/proc/thread-self/schedstat', 'utf8').split(' ')[0]) / 1e6;
let [lastBusyMs, longestStallMs] = [busyMs(), 0];
setInterval(() => {
  const now = busyMs();
  [lastBusyMs, longestStallMs] = [now, Math.max(longestStallMs, Math.round(now - lastBusyMs))];
}, 5);
const startedAt = performance.now();
const outcomes = await Promise.all(
  Array.from({ length: repositories }, (_, at) => asTenant(`tenant-${at % tenants}`, () => outcomeOf(at))),
);
const ms = Math.round(performance.now() - startedAt);
await new Promise((resolve) => setTimeout(resolve, 20));
const peakMiB = Math.round(Number(/VmHWM:\s+([0-9]+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]) / 1024);
process.stdout.write(JSON.stringify({ outcomes: [...new Set(outcomes)], peakMiB, longestStallMs, ms }), () =>
  process.exit(),
);
