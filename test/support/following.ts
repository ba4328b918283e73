import { until } from '../../sandbox/exec.ts';

export const follow = 'landfall.dev/follow';

export const rolloutPolicy = (name: string, spec) => ({
  apiVersion: 'landfall.dev/v1alpha1',
  kind: 'RolloutPolicy',
  metadata: { name },
  spec,
});

/** Waits for a Warning with that reason on the object, and gives its message. */
export function warningOn(site, name: string, reason: string) {
  const isIt = (event) => event.involvedObject.name === name && event.type === 'Warning' && event.reason === reason;
  return until(`${reason} on ${name}`, async () => (await site.list('Event')).find(isIt)?.message);
}

/** Waits until the namespace has just that many rollouts, each with an outcome for its present spec. */
export function settledRollouts(site, count: number, phases = ['Verified', 'NoPods']) {
  const look = async () => {
    const all = await site.list('ImageRollout');
    const open = all.filter(
      ({ metadata, status }) => status?.observedGeneration !== metadata.generation || !phases.includes(status.phase),
    );
    if (all.length === count && open.length === 0) return all;
    throw new Error(JSON.stringify([all.length, open.map(({ metadata, status }) => [metadata.name, status?.cause])]));
  };
  return until(`${count} settled rollouts`, look, 180_000, 300);
}
