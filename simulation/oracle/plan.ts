import type { Snapshot } from '../world/workload.ts';

/** What the world says of a deployer that promotes in steps. */

/** It has given up the revision that the spec holds. */
export const isAborted = ({ plan, revision }: Snapshot): boolean =>
  plan?.state === 'aborted' && plan.current === revision;

export const isAbortedSince = (states: readonly Snapshot[], time: number): boolean =>
  states.some((state) => state.at >= time && isAborted(state));

/** It pauses or analyses, and no pod is in trouble. */
export const keepsToPlan = ({ plan, pods }: Snapshot): boolean =>
  (plan?.state === 'waits' || plan?.state === 'awaitsPerson') &&
  pods.every(({ readySince }) => readySince !== undefined);

/** An abort would bring back no pods but such as serve now. */
export const hasStablePods = ({ plan, pods }: Snapshot): boolean =>
  !plan || pods.some(({ revision }) => revision === plan.stable);
