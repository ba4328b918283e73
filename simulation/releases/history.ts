import type { BaseSetup, Behaviour, GlobalEvent, ImageName, Steering } from '../history/history.ts';

/** A history of releases: stages that follow the registry or each other. Times are in seconds. */

/** `api` and `worker` use image `a`, and `web` uses `b`. A stage that is no group has one workload with both. */
export type MemberName = 'api' | 'web' | 'worker';

/** What is wrong with a build, though its pods may be Ready. */
export type Defect = 'migrationFails' | 'migrationHangs' | 'migrationIsSlow' | 'errors' | 'smokeHangs' | 'noMetrics';

export interface Migration {
  name: 'schema' | 'data';
  reversible: boolean;
  timeout: number;
}

export interface Check {
  kind: 'job' | 'http' | 'prometheus';
  noData?: 'Pass' | 'Fail';
  /** A query's `for`, or a Job's `timeout`. */
  seconds: number;
}

export interface StageSettings {
  interval: number;
  timeout: number;
  soak: number;
  rollBack: boolean;
  approval: boolean;
  minAge: number;
  prePull: boolean;
  suspend: boolean;
  before: Migration[];
  checks: Check[];
  verifiedFor: number;
  promotes: boolean;
}

export interface StageSetup {
  name: string;
  isGroup: boolean;
  /** Whether the worker starts with the group's label. With `none`, there is none. */
  worker: 'inside' | 'outside' | 'none';
  /** `web` is a DaemonSet, which stops a pod before it starts the next. */
  hasDaemonSet: boolean;
  probe: boolean;
  /** Its spec leaves image `b` out. */
  takesOnlyA: boolean;
  /** With none, it follows the registry. One that is `afar` is reached as another cluster is. */
  from: { name: string; afar: boolean }[];
  settings: StageSettings;
}

export interface ReleaseSetup extends BaseSetup {
  follow: 'stable' | 'semver' | 'sameTag';
  stages: StageSetup[];
}

export type MemberTrouble = 'admissionRefuses' | 'admissionRefusesLate' | 'outage' | 'unschedulable';

/** The first three are for the Jobs of a stage, and the others for the servers that its checks ask. */
export type StageTrouble = 'jobsFail' | 'jobsCannotPull' | 'jobsLackRoom' | 'serverDown' | 'noData' | 'badAnswers';

export type RegistryEvent =
  /** The first of the images has the behaviour and the defect. */
  | { type: 'release'; images: ImageName[]; behaviour: Behaviour; defect?: Defect }
  | { type: 'moveTagsBack' | 'deleteNewest'; images: ImageName[] };

export type MemberEvent = { stage: string; member: MemberName } & (
  | { type: 'join' | 'leave' | 'dropHotfix' | 'evict' | 'crashOnce' }
  | { type: 'hotfix'; back: number }
  | { type: 'scale'; replicas: number }
  | { type: MemberTrouble; seconds: number }
);

export type StageEvent = { stage: string } & (
  | Steering<StageSettings>
  | { type: 'approve' }
  | { type: 'promoteRelease'; force: boolean }
  | { type: 'deleteJob' | 'evictJob'; role: 'before' | 'check' }
  | { type: StageTrouble | 'freeze'; seconds: number }
);

export type ReleaseEvent = RegistryEvent | MemberEvent | StageEvent | GlobalEvent;
