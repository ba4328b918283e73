import { LRUCache } from 'lru-cache';
import { second } from '../../base/duration.ts';
import { pods } from '../../clients/kube/builtin.ts';
import { keyOf } from '../../model/api/objects.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { failsToPull } from './decide.ts';
import { Healer } from './healer.ts';

const longestPauseMs = 30 * second;

export async function startHealing(runtime: Runtime): Promise<void> {
  const { services } = runtime;
  const healer = new Healer({ byDefault: false });
  const outcomes = new LRUCache<string, { said: string; since: number }>({ max: 5000 });
  const { informer, queue } = await runtime.reconcile(pods, async (pod, cluster) => {
    if (!failsToPull(pod)) return undefined;
    const item = await healer.heal({ cluster, services, puller: runtime.puller }, pod);
    const [uid = '', said, now] = [pod.metadata.uid, `${item?.outcome} ${item?.reason}`, Date.now()];
    if (item && item.outcome !== 'Trying' && outcomes.get(uid)?.said !== said) {
      outcomes.set(uid, { said, since: now });
      if (item.outcome === 'Left') services.log.warn({ ...item }, 'pod not healed');
      else services.log.info({ ...item }, 'pod healed');
    }
    // Neither Secrets nor the pod's owners are watched. A secret that is on its way comes soon, so the looks thin out.
    const awaitsSecret = item?.outcome === 'Left' && item.reason !== 'NotHealed';
    const waited = now - (outcomes.get(uid)?.since ?? now);
    return now + (awaitsSecret ? Math.min(longestPauseMs, second + waited / 20) : longestPauseMs);
  });
  // A failed pull shows in the status alone, which asks for no work by itself.
  informer.onChange((_before, after) => {
    if (after && failsToPull(after)) queue.add(keyOf(after.metadata));
  });
}
