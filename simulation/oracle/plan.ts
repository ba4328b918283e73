import type { Snapshot } from '../world/workload.ts';
import type { Write } from './dossier.ts';

/** What the world says of a deployer that promotes in steps. */

/** It has given up the revision that the spec holds. */
export const isAborted = ({ plan, revision }: Snapshot): boolean =>
  plan?.state === 'aborted' && plan.current === revision;

const digestIn = (image = ''): string | undefined => image.split('@').at(-1);

/** An abort from before the write counts only where the target had the written digests by then. */
export const isWriteAborted = (states: readonly Snapshot[], { at = 0, images }: Partial<Write> = {}): boolean =>
  states.some((state) => {
    const hadImages =
      images &&
      Object.entries(images).every(([name, image]) => digestIn(state.revision.images[name]) === digestIn(image));
    return isAborted(state) && (state.at >= at || hadImages);
  });

/** It pauses or analyses, and no pod is in trouble. */
export const keepsToPlan = ({ plan, pods }: Snapshot): boolean =>
  (plan?.state === 'waits' || plan?.state === 'awaitsPerson') &&
  pods.every(({ readySince }) => readySince !== undefined);

/** An abort would bring back no pods but such as serve now. */
export const hasStablePods = ({ plan, pods }: Snapshot): boolean =>
  !plan || pods.some(({ revision }) => revision === plan.stable);
