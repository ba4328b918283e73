import type { ReleaseEvent } from '../releases/history.ts';

/** A history is plain JSON: how the world starts, and what then happens to it. Times are in seconds. */

export type Kind = 'Deployment' | 'StatefulSet' | 'DaemonSet' | 'CronJob';

/** Each app has up to two images, in repositories of their own. */
export type ImageName = 'a' | 'b';

/** What an entry of `spec.images` asks for. `digest` is the first build's, and `absent` is a tag that nobody pushes. */
export type Follow = 'stable' | 'semver' | 'digest' | 'absent';

/** How a build's containers behave. In a Job, `neverReady` hangs until the deadline. */
export type Behaviour = 'good' | 'slow' | 'crash' | 'crashLater' | 'neverReady';

/** What a rollout's spec is made from. `false` and 0 leave a field out. */
export interface Settings {
  a: Follow;
  b: Follow | false;
  independent: boolean;
  interval: number;
  timeout: number;
  soak: number;
  rollBack: boolean;
  minAge: number;
  approval: boolean;
  window: boolean;
  signature: boolean;
  prePull: boolean;
  suspend: boolean;
  dryRun?: boolean;
}

/** How an Argo Rollout promotes a Deployment's template: after a pause, and an analysis of so many seconds. */
export interface Plan {
  blueGreen: boolean;
  pause: number | 'manual';
  analysis: number;
  /** The `ImageRollout` names the Rollout, and not the Deployment. */
  isNamed: boolean;
}

/** A workload and its rollout. */
export interface AppSetup {
  name: string;
  kind: Kind;
  replicas: number;
  probe: boolean;
  /** The workload starts with digests, and not with tags alone. */
  pinned: boolean;
  /** A second container uses image `a`. */
  twin: boolean;
  writer: 'live' | 'commit' | 'pullRequest';
  /** The workload is in another cluster, as an Argo CD destination. */
  remote: boolean;
  /** Its plan needs a chart from the Git server, so that it is the render which fails while that is down. */
  fetchesChart?: boolean;
  plan?: Plan;
  settings: Settings;
}

export interface BaseSetup {
  /** Seeds Landfall's own jitter. */
  seed: number;
  driver: 'controller' | 'command';
  /** `--max-concurrent-rollouts`; 0 is no limit. */
  limit: number;
  /** Watches deliver what has changed this often, in milliseconds. Larger batches make fewer passes. */
  watchEveryMs: number;
}

export interface Setup extends BaseSetup {
  apps: AppSetup[];
}

/** What people do to any rollout. */
export type Steering<Settings> =
  | { type: 'suspend' | 'unsuspend' | 'resume' | 'retry' | 'undo' | 'recreate' }
  | { type: 'delete'; lingers: boolean }
  | { type: 'edit'; settings: Partial<Settings> };

/** `back` counts builds from the newest, so an event keeps a meaning when the shrinker drops a push. */
export type AppEvent = { app: string } & (
  | { type: 'push'; image: ImageName; behaviour: Behaviour; flaw?: 'unsigned' | 'wrongPlatform' }
  | { type: 'moveTag' | 'deleteImage' | 'sign' | 'hotfix'; image: ImageName; back: number }
  | { type: 'revert' | 'dropHotfix' | 'evict' | 'runJob' | 'merge' | 'close' }
  | Steering<Settings>
  | { type: 'approve' }
  | { type: 'promote' | 'abort' | 'retryAbort' }
  | { type: 'scale'; replicas: number }
  | { type: 'setting'; missing: boolean }
  | { type: 'command'; observeOnly: boolean }
  | { type: AppTrouble; seconds: number }
);

/** What goes wrong around one app for a while. */
export type AppTrouble =
  | 'outage'
  | 'badMetrics'
  | 'unschedulable'
  | 'pullFails'
  | 'admissionRefuses'
  | 'admissionRefusesLate'
  | 'admissionRewrites'
  | 'deployerLate'
  | 'deployerIgnores'
  | 'pushQueued'
  | 'gitDown'
  | 'branchProtected';

export type Port = 'observe' | 'plan' | 'apply' | 'prePull';

/** The kinds that a fault can be aimed at. `workloads` are the kinds of targets. */
export type Kinds =
  'pods' | 'workloads' | 'imagerollouts' | 'configmaps' | 'replicasets' | 'jobs' | 'nodes' | 'rollouts';

export type GlobalEvent =
  | { type: 'pause' | 'unpause' }
  /** These three are for the effect that they are tied to. */
  | { type: 'loseAnswer' | 'failRequest' | 'delayAnswer' }
  | { type: 'crash' | 'loseLease' | 'cutOffUpstreams'; seconds: number }
  | { type: 'registryDown'; status: 429 | 503; seconds: number }
  | { type: 'refuseReads'; kinds: Kinds; status: 403 | 500; seconds: number }
  | { type: 'staleCache'; kinds: Kinds; seconds: number }
  | { type: 'portThrows'; port: Port; seconds: number };

export type Event = AppEvent | GlobalEvent;
export type AnyEvent = Event | ReleaseEvent;

/** Something that Landfall does to the world. `write` is a patch of a workload, or a push. */
export type Effect = 'read' | 'lookup' | 'status' | 'write' | 'pull' | 'makeJob' | 'patchJob' | 'ask';

/** Ties an event to a coming effect, so that it falls inside a pass. */
export interface Trigger {
  side: 'before' | 'after';
  effect: Effect;
  /** How many such effects go by first. */
  skip: number;
}

export interface Step<E = Event> {
  /** Since the step before. */
  wait: number;
  event: E;
  trigger?: Trigger;
}

export interface History<S = Setup, E = Event> {
  setup: S;
  steps: Step<E>[];
}

export type AnyHistory = History<BaseSetup, AnyEvent>;
