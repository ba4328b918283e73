import { fingerprint, sameJson } from '../base/json.ts';
import type { StoredProblem } from '../model/api/fields.ts';
import type {
  IrreversibleJob,
  LastJobs,
  Promotion,
  Proof,
  SourceChange,
  StepReport,
  UpstreamStatus,
} from '../model/api/release-status.ts';
import type {
  Change,
  EditSummary,
  ImageStatus,
  ImageVersion,
  MoveSummary,
  Neighbour,
  PastAttempt,
  Stage,
} from '../model/api/rollout-status.ts';

/** One try at making a set of images run. It is a candidate until the target or Git accepts it, and a write after. */
interface AttemptFields {
  /** Names the key and the images. Other images need another attempt. */
  id: string;
  /** Names the spec, the target and the last resume. Under another key, a write is judged again. */
  key: string;
  /** The part of the key that says which images go where. Absent in a status of the first release. */
  scope?: string;
  startedAt: string;
  images?: (ImageVersion & { name: string })[];
  changes?: Change[];
  edits?: EditSummary[];
  moves?: MoveSummary[];
  neighbours?: Neighbour[];
  warnings?: StoredProblem[];
  /** The preflight checks that could not refuse it. */
  waived?: string[];
  /** Why it is for an earlier image than the wanted one. */
  restores?: StoredProblem;
  /** Set for a rollback or an undo: the digests that it keeps out from now on. */
  rejects?: string[];
  /** The request to undo that it answers. */
  undo?: string;
  /** Jobs that had ended before it, and are no evidence. */
  earlierJobs?: string[];
  /** The Jobs of `spec.before` that have been made for its images. */
  before?: StepReport[];
  promotion?: Promotion;
  sourceChanges?: SourceChange[];
}

/** Why a candidate is not written yet. */
export type Hold =
  | { state: 'preflight' | 'gated' | 'prePulling' | 'runningBefore' | 'awaitingDeployer'; problem: StoredProblem }
  | { state: 'refused'; stage: Stage; problem: StoredProblem; retryAt?: string };

export type CandidateProgress =
  | Hold
  /** There are no images to name it after. `awaited` ones are on their way, from an upstream or to the registry. */
  | { state: 'unresolved' | 'awaited'; problem: StoredProblem }
  /** A dry run that found nothing in the way. */
  | { state: 'planned' }
  /** Stored just before the write. A pass that finds it so cannot tell whether the write was made. */
  | { state: 'saved'; tries: number }
  /** The write was sent, or may have been. It is asked for again, and sent again unless it was made or a gate holds it. */
  | { state: 'unanswered' | 'unansweredAndGated'; tries: number; problem: StoredProblem; retryAt?: string };

/** What should be written next. */
export interface Candidate extends AttemptFields {
  progress: CandidateProgress;
}

export interface SteadyPods {
  steadySince: string;
  steadyPods: string;
}

export type WriteProgress =
  /** `delivering` until the target holds it. No `verifyingSince`: the obstacle has no deadline. */
  | { state: 'delivering' | 'verifying'; problem: StoredProblem; verifyingSince?: string; failingSince?: string }
  | ({ state: 'soaking'; problem: StoredProblem; verifyingSince?: string; steadyUntil: string } & SteadyPods)
  /** Its pods are verified, and its checks are running or have nothing to judge. */
  | ({ state: 'checking' | 'inconclusive'; problem: StoredProblem } & SteadyPods)
  /** `held` waits for a person. `unconfirmed` lacks the evidence. No clock runs in either. */
  | { state: 'held' | 'unconfirmed'; problem: StoredProblem }
  /** The one verdict that stays open. `problem` is what a rollback or an undo says. */
  | { state: 'noPods'; problem?: StoredProblem }
  /** It has failed, and a rollback is owed. */
  | { state: 'restoring'; problem: StoredProblem; culprit?: string }
  | { state: 'verified'; finishedAt: string; problem?: StoredProblem }
  /** After `overridden` or `reverted`, another writer's value stands in its place. */
  | { state: 'failed' | 'overridden' | 'reverted'; finishedAt: string; problem: StoredProblem };

/** What was last written, or found in place, and what became of it. */
export interface Write extends AttemptFields {
  /** Absent where nothing had to be written. */
  writtenAt?: string;
  landedAt?: string;
  commit?: string;
  pullRequest?: string;
  /** The latest scope under which the target and Git still held it. Another writer's value is kept within that scope. */
  guardedScope?: string;
  /** The changes that left it at a resume, as another writer had replaced them. They still go back with the rest. */
  replacedChanges?: Change[];
  /** Its pods were seen to fail, so a moment of readiness proves nothing. */
  hasFailed?: boolean;
  soakRestarts?: number;
  checks?: StepReport[];
  progress: WriteProgress;
}

export interface RolloutState {
  write?: Write;
  /** Absent while the write is for what is wanted. */
  candidate?: Candidate;
  images: ImageStatus[];
  /** Why images of an independent rollout are in neither. */
  setAside: SetAside[];
  /** The requests that have been acted on. */
  handled?: { undo?: string; retry?: string };
  history: PastAttempt[];
  proofs?: Proof[];
  upstreams?: UpstreamStatus[];
  /** The position of the last promotion. Earlier proofs are not taken. */
  promotedUpTo?: string;
  /** They outlast their candidate, which a refusal, another writer or a member that leaves may end at any time. */
  lastJobs?: LastJobs;
  /** Until a later release is verified as a whole, nothing rolls back by itself. */
  irreversibleJob?: IrreversibleJob;
}

export type SetAside = StoredProblem & { name?: string };

const savedStates = ['saved', 'unanswered', 'unansweredAndGated'] as const;
const finalStates = ['verified', 'failed', 'overridden', 'reverted'];

export type SavedCandidate = Candidate & { progress: { state: (typeof savedStates)[number] } };

export const isSavedState = (state: string): boolean => savedStates.some((saved) => saved === state);
export const isFinalState = (state: string): boolean => finalStates.includes(state);

export function savedCandidate({ candidate }: RolloutState): SavedCandidate | undefined {
  return candidate && isSavedState(candidate.progress.state) ? (candidate as SavedCandidate) : undefined;
}

/** Its pods are still being judged. */
export function isOpen({ progress }: Write): boolean {
  return !isFinalState(progress.state) && progress.state !== 'restoring';
}

/** It is on its way to a verdict, and waits for nobody. */
export function isUnderVerification({ progress: { state } }: Write): boolean {
  return state === 'delivering' || state === 'verifying' || state === 'soaking' || state === 'checking';
}

export function isDisplaced(write: Write | undefined): boolean {
  return write?.progress.state === 'overridden' || write?.progress.state === 'reverted';
}

export function isRollbackOrUndo({ rejects }: Pick<AttemptFields, 'rejects'>): boolean {
  return rejects !== undefined;
}

/** A rollback, an undo, or what is kept in place of a rejected image. */
export function isPutBack(write: Write): boolean {
  return isRollbackOrUndo(write) || (write.restores !== undefined && !write.writtenAt);
}

export function problemOfAttempt({ progress }: Candidate | Write): StoredProblem | undefined {
  return 'problem' in progress ? progress.problem : undefined;
}

export function versionFor(attempt: Candidate | Write | undefined, entry: string): ImageVersion | undefined {
  const found = attempt?.images?.find(({ name }) => name === entry);
  return found && { image: found.image, tag: found.tag, digest: found.digest };
}

/** The content that an attempt is for, whatever its tags, places and settings. */
export function digestsOf({ images = [] }: Pick<AttemptFields, 'images'>): Record<string, string> {
  return Object.fromEntries(images.map(({ name, image, digest }) => [name, digest ?? image]));
}

export const releaseIdOf = (attempt: Pick<AttemptFields, 'images'>): string => fingerprint(digestsOf(attempt), 16);

export function hasSameDigests(
  a: Pick<AttemptFields, 'images'> | undefined,
  b: Pick<AttemptFields, 'images'>,
): boolean {
  return a !== undefined && sameJson(digestsOf(a), digestsOf(b));
}

/** What was written of the images that the write no longer has, as after a resume over another writer's value. */
export function imagesOutside(write: Write, { images }: RolloutState): NonNullable<Write['images']> {
  return images.flatMap(({ name, written }) => (written && !versionFor(write, name) ? { ...written, name } : []));
}
