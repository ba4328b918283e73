import { ifAvailable } from '../../../base/problem.ts';
import type { PullRequest } from '../../../clients/git/forges/forge.ts';
import { type PullRequests, pullRequestsOf } from '../../../clients/git/forges/pull-requests.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import type { Obstacle } from '../../../model/diagnose/workload.ts';
import type { ConfirmWrite, Delivery, ReviewAdvice } from '../../../ports/writer.ts';
import type { RepositoryBranch, ReviewTarget } from './branch.ts';
import { closedReviewProblem, holdsImages, type OwnReview, ownReview, titleOf } from './own-review.ts';
import type { PlanAtTip } from './planning.ts';
import { objectionIn } from './promotion-text.ts';
import { closedProblem, mendConflict, showAdvice } from './propose.ts';
import { mendReview } from './review.ts';

/** One look at a write that may wait for a merge. */
interface Following extends PlanAtTip {
  branch: RepositoryBranch;
  attempt: Attempt;
  confirm: ConfirmWrite;
  advice?: ReviewAdvice;
  maxAgeMs: number;
}

/** With an obstacle, the write has not reached the base. Without one, `commit` is what merged it, if that is known. */
type Merge = Partial<Pick<Delivery, 'obstacle' | 'commit'>>;

export function awaitingMerge(what: string, objection?: string): Obstacle {
  const cause = `The write waits for the merge of ${what}`;
  const fix = objection ? `${objection} Close it, and do not merge it.` : 'Review and merge it.';
  return { weight: 'held', problem: { reason: 'AwaitingMerge', cause, fix } };
}

function awaitingReview(title: string, { server, state }: OwnReview): Obstacle {
  const obstacle = awaitingMerge(title);
  if (state || server === 'plain') return obstacle;
  const remedy =
    server === 'gitea'
      ? 'give it a token for the API: the key token of git.secretRef, or LANDFALL_GIT_TOKEN'
      : 'let its login read refs/changes/*/*/meta';
  const fix = `${obstacle.problem.fix} If it has ended, Landfall cannot see that until you ${remedy}.`;
  return { ...obstacle, problem: { ...obstacle.problem, fix } };
}

async function mergeOfRequest(
  { branch, attempt, confirm, advice, maxAgeMs, tip, plan }: Following,
  url: string,
): Promise<Merge> {
  const ask = async (): Promise<{ requests: PullRequests; request: PullRequest }> => {
    const requests = await pullRequestsOf(branch.repository, branch.destination.pullRequest ?? {});
    return { requests, request: await requests.at(url, maxAgeMs) };
  };
  if (plan.files.length === 0) {
    const { state, mergeCommit } = (await ifAvailable(ask()))?.request ?? {};
    // Git may show a merge before the forge does, and a squash keeps the request's own commit off the base.
    return { commit: state === 'open' ? tip : mergeCommit };
  }
  const found = await ask();
  const { request } = found;
  if (request.state === 'merged') return { commit: request.mergeCommit };
  if (request.state === 'closed') return { obstacle: { weight: 'held', problem: closedProblem(request) } };
  if (advice) await showAdvice(branch, found, advice);
  // With no word from the upstream, the request keeps what it says.
  const objection = advice ? advice.objection : objectionIn(request);
  if (objection) return { obstacle: awaitingMerge(request.url, objection) };
  const commit = await mendConflict(branch, attempt, found, { tip, plan }, confirm);
  return { obstacle: awaitingMerge(request.url), commit };
}

async function mergeOfReview(following: Following, target: ReviewTarget): Promise<Merge> {
  const { branch, attempt, advice, maxAgeMs, tip, plan } = following;
  const isOnBase = plan.files.length === 0;
  const looking = ownReview(branch, target, maxAgeMs);
  const review = await (isOnBase ? ifAvailable(looking) : looking);
  // A replica may still show only the review before this one.
  const isOfAttempt = review && (review.commits.includes(attempt.commit ?? '') || (await holdsImages(branch, review)));
  if (!isOfAttempt)
    return isOnBase ? {} : { obstacle: awaitingMerge(attempt.pullRequest ?? `the push to ${target.ref}`) };
  // Where Gerrit rebases a change to merge it, that commit is the last patch set.
  if (review.state === 'merged') return { commit: review.mergeCommit ?? review.commit };
  if (isOnBase) return review.state === 'open' ? { commit: tip } : {};
  if (review.state === 'closed') return { obstacle: { weight: 'held', problem: closedReviewProblem(branch, review) } };
  const commit = advice?.objection ? undefined : await mendReview({ ...following, target, earlier: review });
  return { obstacle: awaitingReview(attempt.pullRequest ?? titleOf(branch, review), review), commit };
}

export async function mergeOf(following: Following): Promise<Merge> {
  const { branch, attempt, plan } = following;
  const { review, destination, head, base } = branch;
  if (review) return mergeOfReview(following, review);
  // A request that the server opened for a push option is named, but there may be no token to ask about it.
  if (!destination.pullRequest && head !== base)
    return plan.files.length > 0
      ? { obstacle: awaitingMerge(attempt.pullRequest ?? `branch ${head} into ${base}`) }
      : {};
  return attempt.pullRequest ? mergeOfRequest(following, attempt.pullRequest) : {};
}
