import type { Problem } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { SendToAlerts } from './alerts.ts';
import type { ImageKinds, ImageObject } from './kinds.ts';

export interface FluxFlags {
  fluxEventsAddress?: string;
}

export interface ReadingContext {
  runtime: Runtime;
  cluster: Cluster;
  kinds: ImageKinds;
}

/** What one pass over one of Flux's objects works with. */
export interface ImageContext extends ReadingContext {
  /** With `--flux-events-address`. */
  sendToAlerts?: SendToAlerts;
  /** Asks past every cache whether Flux's own controllers serve the object. */
  checkStandby(object: ImageObject): Promise<Problem | undefined>;
}
