import type { Problem } from '../base/problem.ts';
import type { FileChange } from '../clients/git/types.ts';
import type { StoredProblem } from '../model/api/fields.ts';
import type { Attempt, EditSummary, ImageStatus } from '../model/api/rollout-status.ts';
import type { Delivery, Move, Observation, Reach } from './target.ts';

export type { Delivery };

export interface Receipt {
  /** The target holds the write already, so any other value from now on is another writer's. */
  immediate: boolean;
  commit?: string;
  pullRequest?: string;
}

/** Rejects with a `Refusal` when the write is no longer permitted. */
export type ConfirmWrite = () => Promise<void>;

/** What the pipeline knows when it writes. */
export interface WriteContext {
  attempt: Attempt;
  warnings: readonly StoredProblem[];
  images: readonly ImageStatus[];
  /** Was asked just now. A writer that waits, or takes several steps, asks again before each change that it makes. */
  confirm: ConfirmWrite;
}

/** Edits that have been worked out and proved, and not yet made. */
export interface Plan extends Reach {
  /** Empty when there is nothing to write. */
  edits: EditSummary[];
  /** Where the write is a commit: the files that it changes, as they would be. */
  files?: readonly FileChange[];
  warnings: Problem[];
  /** Set where an open pull request holds these edits already. */
  proposed?: Receipt;
  /** For a dry run: has the server check the write without making it. */
  rehearse?(): Promise<void>;
  /**
   * Makes all of the edits or none. A `Refusal` with `retryAt` means that the write may or may not have been made,
   * and the attempt is planned again; one without means that nothing changed.
   */
  apply(context: WriteContext): Promise<Receipt>;
}

export type PlannedEdits = Pick<Plan, 'edits' | 'files'>;

/** What whoever would merge a write must know, and that has come up since it was proposed. */
export interface ReviewAdvice {
  /** Why it must not be merged. Absent where nothing speaks against it, or no longer does. */
  objection?: string;
  confirm: ConfirmWrite;
}

export interface Writer {
  /** Changes nothing. It gets every move, even those that the live target already shows. */
  plan(moves: readonly Move[], observation: Observation): Promise<Plan>;
  /** For a writer whose effect comes late: asked on each pass until the write is merged and the target's sources hold it. */
  follow?(attempt: Attempt, observation: Observation, confirm: ConfirmWrite, advice?: ReviewAdvice): Promise<Delivery>;
}
