import { setTimeout as sleep } from 'node:timers/promises';
import { second } from '../../../base/duration.ts';
import { fingerprint } from '../../../base/json.ts';
import { Refusal } from '../../../base/problem.ts';
import { type PushAnswer, pushRejected, type Rejection } from '../../../clients/git/push.ts';
import { reviewsOf, trailersOf } from '../../../clients/git/reviews.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import type { ConfirmWrite, Receipt } from '../../../ports/writer.ts';
import type { RepositoryBranch, ReviewTarget } from './branch.ts';
import { commitOf } from './messages.ts';
import { hasEnded, hashesOf, type OwnReview } from './own-review.ts';
import type { PlanAtTip } from './planning.ts';

/** One commit on its way to a review ref. */
export interface Upload extends PlanAtTip {
  branch: RepositoryBranch;
  target: ReviewTarget;
  attempt: Attempt;
  confirm: ConfirmWrite;
  /** The rollout's newest review, which this one updates or follows. */
  earlier?: OwnReview;
}

/** What servers say where another push would be taken. Forgejo's words differ a little from Gitea's. */
const objections = {
  needsTopic: /topic.branch.* not set/i,
  needsForce: /`force-push`/,
  changeIsClosed: /^change \S+ closed/,
  hasCommit: /^no new changes|^commit(\(s\))? already exists|new commit is (the )?same/i,
};

const mostPushes = 6;

const changeIdOf = (...parts: string[]): string => `I${fingerprint(parts, 40)}`;

/** An open change keeps its id. The id after it follows from it, so two runs that start together make one change. */
function changeIdAfter(earlier: OwnReview | undefined, { owner }: ReviewTarget): string {
  if (!earlier) return changeIdOf(owner);
  return hasEnded(earlier) ? changeIdOf(earlier.changeId) : earlier.changeId;
}

/** AGit finds a request by its topic alone, so a forced push would drop whatever that one holds. */
async function mayReplace({ branch: { repository }, target, earlier }: Upload): Promise<boolean> {
  if (!earlier || hasEnded(earlier)) return false;
  const { topic } = hashesOf(target);
  for await (const review of reviewsOf(repository).marked(0))
    if (review.topic === topic) return repository.commits.isSealedBy(review.commit, target.owner);
  return false;
}

function notOursToReplace({ branch: { repository, base }, target }: Upload): Refusal {
  const cause = `The open pull request of ${repository.url.shown} with the topic ${target.topic} holds a commit that this rollout did not make, and Landfall does not replace it.`;
  const fix = `Merge or close that request. If rollouts share the topic, push to refs/for/${base} with none, and each gets its own.`;
  return new Refusal({ reason: 'WriteRejected', cause, fix });
}

function rejected({ branch: { repository, base }, target }: Upload, rejection: Rejection): Refusal {
  if (rejection.isByServer) {
    const fix = /^invalid (author|committer)/.test(rejection.why)
      ? "Set git.author to the name and address of the login's account."
      : `Mend what the server reported. Gerrit takes refs/for/${base}%OPTIONS, and Gitea and Forgejo refs/for/${base}/TOPIC. For any other server, use --pull-request, or git.pullRequest: {}.`;
    return pushRejected(repository.url, target.ref, rejection, fix);
  }
  const cause = `${repository.url.shown} makes no review of a push to ${target.ref}: it keeps that ref, which holds someone else's commit.`;
  const fix = 'Name a branch with --git-push-branch, or git.pushBranch; or use --pull-request, or git.pullRequest: {}.';
  return new Refusal({ reason: 'WriteRejected', cause, fix });
}

async function commitFor({ branch, target, attempt, tip, plan }: Upload, changeId: string): Promise<string> {
  const trailers = trailersOf({ ...hashesOf(target), changeId });
  const commit = { ...commitOf(branch, attempt, plan), trailers, sealFor: target.owner };
  const [id = ''] = await branch.repository.commits.make(tip, [commit]);
  return id;
}

async function push(upload: Upload, commit: string, added: readonly string[]): Promise<PushAnswer> {
  const { branch, target, earlier } = upload;
  const { repository, destination } = branch;
  const options = [...(destination.pushOptions ?? []), ...added];
  const isKeptRef = earlier?.server === 'plain' && (await repository.commits.isSealedBy(earlier.commit, target.owner));
  await upload.confirm();
  return repository
    .pushRef({ commit, ref: target.ref, options, replaces: isKeptRef ? earlier.commit : undefined })
    .finally(() => reviewsOf(repository).expire());
}

/** Nothing tells the kind of server before a push, so each option is added once the server has asked for it. */
export async function pushForReview(upload: Upload): Promise<Receipt> {
  const { target, earlier, tip } = upload;
  const added: string[] = [];
  let changeId = changeIdAfter(earlier, target);
  let commit = await commitFor(upload, changeId);
  for (let pushes = 1; ; pushes++) {
    const { rejection, reviewUrl } = await push(upload, commit, added);
    if (!rejection) return { immediate: false, commit, pullRequest: reviewUrl };
    const { why } = rejection;
    if (pushes === mostPushes) throw rejected(upload, rejection);
    if (objections.needsTopic.test(why)) {
      added.push(`topic=${target.topic}`);
    } else if (objections.needsForce.test(why)) {
      if (!(await mayReplace(upload))) throw notOursToReplace(upload);
      added.push('force-push=true');
    } else if (objections.changeIsClosed.test(why)) {
      // The change's history is hidden, or it ended just now. With the tip, the id is new however many have ended.
      changeId = changeIdOf(changeId, tip);
      commit = await commitFor(upload, changeId);
    } else if (objections.hasCommit.test(why)) {
      if (!earlier?.commits.includes(commit)) return { immediate: false, commit };
      // An older patch set is this very commit, made in the same second, and Gerrit does not go back to one.
      await sleep(second);
      commit = await commitFor(upload, changeId);
    } else {
      throw rejected(upload, rejection);
    }
  }
}
