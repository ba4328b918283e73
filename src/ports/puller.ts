import type { Problem } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { PullSandbox } from '../model/api/image-pull.ts';
import type { OwnerReference, PodSpec } from '../model/api/objects.ts';

export interface PullTask {
  namespace: string;
  node: string;
  image: string;
  /** The content that is expected. A node may know it under several digests, and reports this one if it can. */
  digest?: string;
  /** `IfNotPresent` asks only whether the node has the image or can get it. */
  policy: 'Always' | 'IfNotPresent';
  /** Pulls as a pod with these settings would. */
  as: Pick<PodSpec, 'serviceAccountName' | 'imagePullSecrets' | 'tolerations'>;
  timeoutMs: number;
  /** Tasks that differ only in this do not share an outcome. */
  round?: string;
  /** A node runs the tasks of one batch one at a time. */
  batch?: string;
  sandbox?: PullSandbox;
  owner?: OwnerReference;
}

/** A pod that was made for a pull, and that Landfall may not delete. */
export interface LeftPod {
  namespace: string;
  name: string;
  /** Grants the right. */
  fix: string;
}

export type Ended =
  /** `imageId` is empty where the runtime reports none. */
  (
    | { state: 'pulled'; imageId: string }
    /** The node tried, and could not. */
    | { state: 'failed'; problem: Problem }
    /** The node could not try, or could not finish, which says nothing of the image. */
    | { state: 'untried'; problem: Problem }
  ) & { leftPod?: LeftPod };

export type PullOutcome = { state: 'pulling' } | Ended;

/** Puts content on nodes. Needs no CRD. */
export interface Puller {
  /** Starts the task or reports on it, and never waits. The cluster's listener is woken when it ends. */
  pull(cluster: Cluster, task: PullTask): PullOutcome;
  /** Ends the task if it is under way, and drops its outcome. */
  forget(cluster: Cluster, task: PullTask): void;
  /** Ends what is under way, and removes what it made. */
  close(): Promise<void>;
}
