import type { Problem } from '../base/problem.ts';
import type { GitSpecSettings } from '../clients/git/spec.ts';
import type { FileChange } from '../clients/git/types.ts';
import type { Services } from '../clients/services.ts';
import type { GitSpec } from '../model/api/git.ts';
import type { ImageSpec } from '../model/api/rollout-spec.ts';
import type { Attempt, EditSummary } from '../model/api/rollout-status.ts';
import type { Obstacle } from '../model/diagnose/workload.ts';
import type { Tree } from '../model/edit/tree.ts';
import type { Move, Observation, Reach, Target } from './target.ts';

export interface FilePlan extends Reach {
  /** Whole new contents. Empty when the checkout yields the wanted images already. */
  files: FileChange[];
  edits: EditSummary[];
  warnings: Problem[];
  /** Sentences for a pull request, on how the edit was proved. */
  evidence?: string[];
}

export interface FilePlanner {
  /** As JSON, all that a plan depends on apart from the checkout and the moves. Plans are cached by it. */
  key: unknown;
  /**
   * Called again when the branch has moved, when changes that go in one push share a file, and to follow the write.
   * `tree` is its own fork, with the changes that come before this one in the same push, which the disk lacks.
   */
  plan(tree: Tree, moves: readonly Move[], branch: string): Promise<FilePlan>;
}

export interface GitDestination extends GitSpecSettings {
  url: string;
  /** The credentials are not the tenant's own, so `pullRequest.apiUrl` cannot send them to another host. */
  borrowedCredentials?: boolean;
  planner: FilePlanner;
  /** What would keep a commit from the target. */
  warnings?: Problem[];
}

/** What a deployer says that it has finished applying. */
export interface AppliedRevision {
  /** Such as `Flux Kustomization flux-system/apps`. */
  by: string;
  /** The commit. The writer finds out whether it holds the write. */
  revision?: string;
  /** Set where the deployer's own record shows the wanted images, whatever the commit. */
  holdsWrite?: boolean;
  /** For a deployer that can miss a request to look at Git. Called while `revision` lacks the write. */
  askAgain?(): Promise<void>;
  /** For a deployer that fetches a commit first and applies it later. `revision` is then the one that it has fetched. */
  delivery?: {
    /** What holds the write up, if that commit lacks it. */
    beforeFetch: Obstacle;
    /** The same, if it has it. Absent once all is applied. */
    afterFetch?: Obstacle;
    /** Asks whoever is next to apply it now. */
    requestApply(): Promise<void>;
  };
}

/** What a target may know beyond its own object. */
export interface GitAwareTarget extends Target {
  /** For a target that knows the repository that it is deployed from. */
  gitOptions?(git: GitSpec): GitWriterOptions;
  /** For a target that is written to in Git even where the spec does not say so. */
  isWrittenInGit?(): Promise<boolean>;
  /** What to warn of before any write, be it live or to Git. */
  warnings?(moves: readonly Move[], observation: Observation): Promise<Problem[]>;
}

/** Names the rollout in messages, branches and templates. */
export interface GitSubject {
  namespace: string;
  kind: string;
  name: string;
  /** For a group, whose name is only a word made from its selector: `group app=shop`. */
  title?: string;
}

/** One target's part of a write that is on its way from Git. */
export interface AwaitedWrite {
  options: GitWriterOptions;
  moves: readonly Move[];
  attempt: Attempt;
  observation: Observation;
}

export interface GitWriterOptions {
  services: Services;
  subject: GitSubject;
  /** `spec.images`, to make the moves again from a saved attempt. */
  images: readonly ImageSpec[];
  /** `spec.interval`. Git is asked that often while the write is on its way, and at least every 15 s. */
  interval?: string;
  /** Asked on each `plan` and `follow`. */
  destination(moves: readonly Move[]): Promise<GitDestination>;
  /** Called once the deployed branch has the commit, pushed or merged. A refusal from it is only logged. */
  afterPush?(commit: string): Promise<void>;
  /** Tells `NotPropagated` from `NotSynced`. Without it, `observation.lag` or `NotSynced` is reported. */
  applied?(attempt: Attempt, observation: Observation): Promise<AppliedRevision | undefined>;
  /** For a group: the members that lack the write, each of which has a deployer of its own to ask. */
  membersBehind?(attempt: Attempt): AwaitedWrite[];
}
