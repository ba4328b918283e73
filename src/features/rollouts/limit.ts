import { invalidArgument } from '../../base/problem.ts';
import { count } from '../../base/text.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { keyOf } from '../../model/api/objects.ts';
import { waiting } from '../../rollout/gates/hold.ts';
import type { Gate } from '../../rollout/ports.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { Slots } from './slots.ts';

export function parseLimit(given: unknown): number | undefined {
  if (given === undefined) return undefined;
  if (/^[0-9]+$/.test(String(given))) return Number(given) || undefined;
  throw invalidArgument(`--max-concurrent-rollouts does not take "${given}".`, 'Give a whole number; 0 is no limit.');
}

/** `onAdmit` must release the admission once the pass has stored its status. */
export function limitGate(slots: Slots, onAdmit: (key: string) => void): Gate {
  return {
    async check({ request: { namespace, owner, spec } }) {
      if (spec.dryRun || owner?.kind !== imageRollouts.kind) return undefined;
      const key = keyOf({ namespace, name: owner.name });
      if (!slots.admit(key)) {
        // It names no other rollout, as those may be other tenants'.
        const cause = `The controller runs ${count(slots.limit, 'rollout')} at a time, and this one is in line.`;
        return waiting({ reason: 'Queued', cause, fix: 'Wait, or raise --max-concurrent-rollouts.' });
      }
      onAdmit(key);
      return undefined;
    },
  };
}

/** The limit on rollouts at once. Its gate comes last, so that a slot goes only to one that is ready to write. */
export async function addLimitGate(runtime: Runtime, maxConcurrentRollouts: string | undefined): Promise<void> {
  const limit = parseLimit(maxConcurrentRollouts);
  if (!limit) return;
  const slots = new Slots(limit);
  const wakeNext = (): void => {
    for (const key of slots.next()) runtime.queues.get(imageRollouts.plural)?.add(key);
  };
  const informer = await runtime.cache.informer(imageRollouts, runtime.namespace);
  informer.follow((before, after) => {
    if (slots.update(before, after)) wakeNext();
  });
  const releaseAfterPass = async (key: string): Promise<void> => {
    await runtime.queues.get(imageRollouts.plural)?.settled(key);
    slots.release(key);
    wakeNext();
  };
  runtime.gates.push(limitGate(slots, (key) => void releaseAfterPass(key)));
}
