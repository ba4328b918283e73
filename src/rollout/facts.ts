import { sameJson } from '../base/json.ts';
import type { Problem, Reason, Refusal } from '../base/problem.ts';
import type { StoredProblem } from '../model/api/fields.ts';
import type { Promotion, SourceChange, StepReport } from '../model/api/release-status.ts';
import type { Change, EditSummary, ImageVersion, Neighbour } from '../model/api/rollout-status.ts';
import type { Assessment, RunningImages } from '../model/diagnose/rollout.ts';
import type { Move, Observation } from '../ports/target.ts';
import type { Delivery, Plan, Receipt } from '../ports/writer.ts';
import type { DesiredImage, RolloutRequest, TrackedImage } from './ports.ts';
import type { Candidate, Hold, RolloutState, SetAside, Write } from './state.ts';

/** The images that the next attempt would be for, with the places that they go to now. */
export interface Proposal
  extends Pick<Candidate, 'id' | 'key' | 'scope' | 'restores' | 'rejects' | 'undo' | 'promotion'> {
  images: DesiredImage[];
}

export type Prepared = {
  /** Narrower than the one that was asked for, where images were set aside. */
  proposal: Proposal;
  setAside: SetAside[];
  moves: Move[];
  neighbours?: Neighbour[];
  warnings: Problem[];
  waived?: string[];
  sourceChanges?: SourceChange[];
  /** By image, the version that a rollback would go to, as the files would spell it. */
  waysBack?: ReadonlyMap<string, ImageVersion>;
  /** What refused it may work on another try, as a chart that could not be fetched. */
  mayPass?: boolean;
} & ({ plan: Plan } | { hold: Hold });

export interface ObservedTarget extends Observation {
  /** Read past every cache. */
  isFresh: boolean;
  /** What an attempt that began now would have. */
  key: string;
  scope: string;
  /** Its writer's effect comes late, as a commit's does. */
  isWrittenIndirectly: boolean;
}

export interface PodFacts {
  running: RunningImages;
  assessment: Assessment;
  /** When the answer came, which may be well after the pass began. */
  seenAt: number;
  /** The obstacle's problem with what Events add, where a verdict may follow. */
  explained?: Problem;
}

export type WriteResult =
  | { outcome: 'accepted'; receipt: Receipt; at: number }
  /** It was no longer permitted when its moment came. */
  | { outcome: 'withheld'; hold: Hold }
  | { outcome: 'refused' | 'unanswered'; problem: Problem; notBefore: number; at: number };

/** With no hold, every Job has completed. */
export interface BeforeResult {
  reports: StepReport[];
  hold?: Hold;
}

/** `sources` is set where only the version tells which places the entry is for. */
export type Resolved = Pick<DesiredImage, 'version' | 'unresolved'> & Partial<Pick<DesiredImage, 'sources'>>;

/** Versions that are chosen together, from an upstream's proof or by one tag. */
export type Release = Pick<Facts, 'promotion' | 'awaited'> & { versions: Map<string, ImageVersion> };

/** What a pass has found out so far. Each is absent until `nextMove` has asked for it. */
export interface Facts {
  request: RolloutRequest;
  /** No status has been stored for this generation of the spec. */
  isSpecNew: boolean;
  now: number;
  target?: ObservedTarget | Refusal;
  tracked?: { images: TrackedImage[]; setAside: SetAside[] } | Refusal;
  /** By the name of the spec's entry. */
  resolved?: Map<string, Resolved | Refusal>;
  /** The evidence for those versions, where an upstream gives them. */
  promotion?: Promotion;
  /** Why a newer release than those versions cannot be taken yet. */
  awaited?: Problem;
  /** The receipt that the saved candidate's write would have given, if it was made. */
  wasMade?: Receipt | false | Refusal;
  /** What sending it again would change. */
  editsLeft?: EditSummary[];
  /** These three are about the state's write. */
  delivery?: Delivery;
  pods?: PodFacts | Refusal;
  checks?: StepReport[];
  before?: { askedFor: string; result: BeforeResult };
  /** What came of taking back a group's write that was made in part. */
  putBack?: 'done' | Hold;
  prepared?: { askedFor: string; result: Prepared };
  written?: WriteResult;
}

export type ObservedFacts = Facts & { target: ObservedTarget };

/** A request for facts, a change of state, the one effect, or the end of the pass. */
export type Action =
  | { kind: 'observe'; fresh: boolean }
  | { kind: 'track' }
  | { kind: 'resolve'; images: TrackedImage[] }
  | { kind: 'checkSaved'; proposal: Proposal }
  | { kind: 'follow'; write: Write }
  | { kind: 'inspectPods'; write: Write }
  | { kind: 'runChecks'; write: Write }
  | { kind: 'prepare'; proposal: Proposal }
  | { kind: 'runBefore'; candidate: Candidate; plan: Plan }
  | { kind: 'putBack'; candidate: Candidate; changes: Change[] }
  | { kind: 'update'; state: RolloutState }
  | { kind: 'saveAndWrite'; state: RolloutState; candidate: Candidate; plan: Plan }
  | { kind: 'wait'; until: number | undefined };

/** Gives what to do next, or nothing once its part of the state agrees with the facts. */
export type Rule = (state: RolloutState, facts: ObservedFacts) => Action | undefined;

/** A watch may have fallen behind, so whatever ends or reopens an attempt follows this. */
export const lookAfresh: Action = { kind: 'observe', fresh: true };

export function changeTo(state: RolloutState, next: RolloutState): Action | undefined {
  return sameJson(state, next) ? undefined : { kind: 'update', state: next };
}

const failedReads: Reason[] = [
  'Forbidden',
  'ClusterUnreachable',
  'RegistryUnreachable',
  'RegistryDenied',
  'RateLimited',
  'GitUnreachable',
  'GitDenied',
  'InternalError',
];

/** The images are on their way, from an upstream or to the registry, and nothing is wrong. */
export function isAwaited({ reason }: StoredProblem): boolean {
  return reason === 'AwaitingUpstream' || reason === 'IncompleteRelease';
}

/** It says that something could not be asked, where any other refusal is an answer. */
export function isFailedRead({ reason }: StoredProblem): boolean {
  return failedReads.some((failed) => failed === reason);
}
