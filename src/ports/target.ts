import type { Problem } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { Resource } from '../clients/kube/resource.ts';
import type { Services } from '../clients/services.ts';
import type { KubeObject } from '../model/api/objects.ts';
import type { ImageSpec, ObjectSpec } from '../model/api/rollout-spec.ts';
import type { Attempt, EditSummary, ImageVersion, MoveSummary } from '../model/api/rollout-status.ts';
import type { Obstacle, Slot, Workload } from '../model/diagnose/workload.ts';

/** A place where the target states an image: a container, a field of a custom resource, a chart's value. */
export interface Source {
  /** Stable, unique in the target, and fit to show. */
  id: string;
  /** In a group, the member that it belongs to. */
  member?: string;
  /** Where its workload is or will be, for one that may not be among the observation's. */
  namespace?: string;
  /** What it states now. */
  image: string;
  /** Who wrote that, if it is known. */
  writtenBy?: string;
  /** Each field manager of it, where it is a live field. Several have each applied the same value. */
  managers?: string[];
  /** The label or annotation that keeps Flux from bringing a commit here. */
  fluxOptOut?: string;
  /** `image` is only what the workloads have, as the source cannot be read just now. It is no evidence of drift. */
  guessed?: boolean;
  /** Whether `at` names this source. `undefined` when `at` names nothing by which this kind tells sources apart. */
  isAt(at: NonNullable<ImageSpec['at']>): boolean | undefined;
  /** Whether that slot gets its image from here. */
  feeds(workload: Workload, slot: Slot): boolean;
}

export interface Observation {
  /** Changes when the target is deleted and made again. */
  uid: string;
  /** Names what else the write would change, where it is the whole object. */
  revision?: string;
  sources: Source[];
  /** Many, or none yet. */
  workloads: Workload[];
  /** Where the workloads run. */
  cluster: Cluster;
  /** Landfall may make no pod there, for a trial or to pre-pull. */
  readOnly?: boolean;
  /** Why the workloads cannot be seen. The outcome is then at best `Unconfirmed`. */
  unobservable?: Problem;
  /** Why the workloads may lag behind the sources, where the target knows: a manual sync, say. */
  lag?: Obstacle;
}

/** One source, and what it should state. `from` equals `to` where it already does. */
export interface Move {
  spec: ImageSpec;
  version: ImageVersion;
  source: Source;
  from: string;
  to: string;
}

/** One request that changes all that an attempt changes in a live object. */
export interface ObjectPatch {
  resource: Resource;
  /** As it was when the patch was worked out. The write fails if it has changed since. */
  object: KubeObject;
  /** A merge patch, or a strategic one for a built-in kind. */
  type: 'merge' | 'strategic';
  body: Record<string, unknown>;
}

/** What a write moves, where files or a chart stand between it and the containers. */
export interface Reach {
  moves?: MoveSummary[];
  /** Those in the target's environment that were not asked for. */
  unasked?: MoveSummary[];
}

export interface LivePlan extends Reach {
  /** Absent when there is nothing to change. */
  patch?: ObjectPatch;
  /** In its place for a group: one for each member that changes. */
  patches?: ObjectPatch[];
  edits: EditSummary[];
  warnings: Problem[];
}

export interface Delivery {
  /** Why the target does not hold the write yet. */
  obstacle: Obstacle;
  /** Git or the forge could not be asked, so the obstacle is a guess. */
  isUnknown?: boolean;
  /** When to ask again. */
  wakeAt?: number;
  /** The commit, once a pull request has been merged. */
  commit?: string;
}

/** One target, for one pass. It throws a `Refusal` for whatever it cannot do. */
export interface Target {
  /** Its kind, as this cluster serves it. */
  resource?: Resource;
  /** The object of that kind that holds the images, where the rollout may name one that only refers to it. */
  name?: string;
  observe(cluster: Cluster): Promise<Observation>;
  /** How to make the moves on the live object. Refuses a write that would be undone, unless the check `Owner` is waived. */
  planLive(moves: readonly Move[], observation: Observation): Promise<LivePlan>;
  /** For a target whose sources show a live write only once its controller has passed it on. */
  followLive?(attempt: Attempt, observation: Observation): Promise<Delivery>;
}

export interface TargetContext {
  cluster: Cluster;
  namespace: string;
  spec: ObjectSpec;
  services: Services;
  /** Nothing will be written, so the target need not know what its sources would yield. */
  observeOnly?: boolean;
  /** A write to a workload will be stored in its Helm release too. */
  keepsHelmRelease?: boolean;
}

export interface TargetKind {
  resource: Resource;
  /** Further names that a command takes for it, such as `deploy`. */
  shortNames: string[];
  open(context: TargetContext): Target | Promise<Target>;
}
