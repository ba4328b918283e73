// No false Verified, no lost update and no doubled write, whatever fails. It restarts the API server and the
// registry, so it has a cluster of its own. LANDFALL_SEED gives another order and timing of the faults.

import fc from 'fast-check';
import { afterAll, test as base, beforeAll, expect } from 'vitest';
import { until } from '../../sandbox/exec.ts';
import { Sandbox } from '../../sandbox/sandbox.ts';
import { sandbox as shared } from '../support/cluster.ts';
import { installCrds } from '../support/crds.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { isWrite, leaderOf, startReplica } from '../support/replicas.ts';
import { reached } from '../support/rollouts.ts';
import { Site } from '../support/site.ts';
import { witnessFor } from '../support/witness.ts';

const seed = Number(process.env.LANDFALL_SEED ?? 1);
let sandbox: Sandbox;

beforeAll(async () => {
  sandbox = await Sandbox.start({ nodes: 1 });
  await installCrds(sandbox);
});
afterAll(() => sandbox?.stop());

const test = base
  .extend({
    site: async ({ task }, use) => {
      const site = await Site.open(sandbox);
      await use(site);
      if (task.result?.state === 'fail') console.log(site.transcript());
      await site.close();
    },
  })
  .skipIf(!shared.layout.realNodes);

/** Each strikes while a write of the leader's is on its way. `send` lets that write through. */
const faults = {
  async 'restart the API server'({ send }) {
    await send();
    await sandbox.ask({ do: 'start', part: 'apiserver' });
  },
  async 'cut the registry'({ site, send }) {
    await sandbox.ask({ do: 'kill', part: 'registry-open' });
    await send();
    return async () => {
      await site.statusOf('api', (status) => JSON.stringify(status).includes('RegistryUnreachable'));
      await sandbox.ask({ do: 'start', part: 'registry-open' });
      await until('the registry', () => fetch(`http://127.0.0.1:${sandbox.layout.ports.open}/v2/`));
    };
  },
  async 'kill the leader'({ replica, send }) {
    await Promise.all([send(), replica.process.stop('SIGKILL')]);
  },
  /** Its write arrives after the other replica has finished the job, and it wakes up believing that it leads. */
  async 'freeze the leader'({ replica, send, finished }) {
    const { pid } = replica.process;
    process.kill(pid, 'SIGSTOP');
    await finished();
    await send();
    process.kill(pid, 'SIGCONT');
  },
};

test(`two replicas take each push to the pods exactly once, through faults of seed ${seed}`, async ({ site }) => {
  const kinds = Object.keys(faults);
  const [order] = fc.sample(fc.shuffledSubarray(kinds, { minLength: kinds.length }), { seed, numRuns: 1 });
  const delays = fc.sample(fc.integer({ min: 0, max: 4 }), { seed, numRuns: kinds.length, unbiased: true });
  const [image, names, witness] = [site.image('api:dev'), ['api', 'web'], witnessFor(site)];
  const first = await site.push(image, 'zero');
  for (const name of names) await site.create(deployment(name, first.pinned), imageRollout(name, image));
  const finished = ({ digest }) => Promise.all(names.map((name) => site.statusOf(name, reached('Verified', digest))));

  // It never polls, and is never restarted, so only its watches can tell it of a change.
  const aside = await Site.open(sandbox);
  site.onClose(() => aside.close());
  await aside.create(deployment('api', first.pinned), imageRollout('api', first.pinned, { interval: '1h' }));
  await aside.controller();

  let trap = null;
  const around = async (call, send, replica) => {
    const pass = () => witness.pass(call, send);
    if (!trap || !isWrite(call) || trap.delay-- > 0) return pass();
    const { fault, sprung } = trap;
    trap = null;
    const strike = fault({ replica, send: pass });
    sprung(strike);
    await strike;
  };
  const options = { args: ['--lease-duration', '3s'], restart: true, around };
  const replicas = await Promise.all([startReplica(site, options), startReplica(site, options)]);
  await Promise.all([finished(first), aside.statusOf('api', 'Verified')]);

  const pushes = [];
  for (const [round, kind] of order.entries()) {
    const next = await site.push(image, kind);
    pushes.push(next);
    const fault = (strike) => faults[kind]({ ...strike, site, finished: () => finished(next) });
    const mend = await new Promise((sprung) => {
      trap = { delay: delays[round], fault, sprung };
    });
    await site.kubectl('label', 'deploy', ...names, `round-${round}=done`);
    await mend?.();
    await finished(next);
    expect(witness.falseVerdicts, kind).toEqual([]);
    for (const name of names) expect(await until('exec', () => site.versions(name)), kind).toEqual([kind]);
  }

  // The API server may die with one answer for each rollout unsent, so the generations have the last word.
  expect(witness.verdicts.length).toBeGreaterThanOrEqual(names.length * kinds.length);
  for (const name of names) expect(witness.writes[name]).toEqual([...new Set(witness.writes[name])]);
  for (const { metadata } of await site.list('Deployment'))
    expect([metadata.generation, Object.keys(metadata.labels).length]).toEqual([1 + kinds.length, 1 + kinds.length]);
  await until('a leader', () => leaderOf(site, replicas));

  await aside.patch('ImageRollout', 'api', { spec: { images: [{ name: 'app', image: pushes[0].pinned }] } });
  await aside.statusOf('api', reached('Verified', pushes[0].digest));
  expect(await aside.versions('api')).toEqual([order[0]]);
});
