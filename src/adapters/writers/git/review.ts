import { ifAvailable, messageOf, Refusal } from '../../../base/problem.ts';
import { pullRequestsOf } from '../../../clients/git/forges/pull-requests.ts';
import { reviewsOf } from '../../../clients/git/reviews.ts';
import * as tools from '../../../model/commands/tools.ts';
import type { Plan, Receipt, WriteContext } from '../../../ports/writer.ts';
import type { RepositoryBranch, ReviewTarget } from './branch.ts';
import { pullRequestTextOf } from './messages.ts';
import { isProposedIn, type OwnReview, ownReview, titleOf } from './own-review.ts';
import { checkAsPlanned, type ProvedPlan, planAt } from './planning.ts';
import { pushForReview, type Upload } from './review-push.ts';

const receiptOf = ({ commit, url }: OwnReview): Receipt => ({ immediate: false, commit, pullRequest: url });

/** Gitea takes a request's title from its first commit only, so it would go on naming the older image. */
async function reword(
  branch: RepositoryBranch,
  review: OwnReview,
  context: WriteContext,
  plan: ProvedPlan,
): Promise<void> {
  const { repository, destination, options } = branch;
  const isWordedByUser = destination.pushOptions?.some((option) => /^(title|description)=/.test(option));
  if (review.server !== 'gitea' || review.state !== 'open' || isWordedByUser) return;
  try {
    const { forge } = await pullRequestsOf(repository, { provider: 'gitea' });
    await context.confirm();
    await forge.update(review.number, pullRequestTextOf(branch, context, plan));
  } catch (error) {
    options.services.log.warn({ url: review.url, error: messageOf(error) }, 'request not reworded');
  }
}

/** Git takes a ref's name for a branch's short name where it can, and would push there. */
async function checkNoBranchNamedLike({ repository, pollMs }: RepositoryBranch, { ref }: ReviewTarget): Promise<void> {
  if (!(await repository.tipIfAny(ref, pollMs))) return;
  const { shown } = repository.url;
  const cause = `${shown} has a branch named ${ref}, and git would push to it in place of the review ref.`;
  const fix = `Delete that branch: ${tools.deleteBranch(shown, ref)}`;
  throw new Refusal({ reason: 'WriteRejected', cause, fix });
}

/** What a plan should know of the rollout's review, before anything is pushed. */
export async function checkReview(
  branch: RepositoryBranch,
  target: ReviewTarget,
  { files, warnings }: ProvedPlan,
): Promise<Pick<Plan, 'warnings' | 'proposed'>> {
  if (files.length > 0) {
    await checkNoBranchNamedLike(branch, target);
    const review = await ownReview(branch, target, branch.pollMs);
    return { warnings, proposed: review && (await isProposedIn(branch, review)) ? receiptOf(review) : undefined };
  }
  const review = await ifAvailable(ownReview(branch, target, branch.pollMs));
  if (review?.state !== 'open') return { warnings };
  const cause = `The review ${titleOf(branch, review)} is no longer needed: ${branch.base} has the wanted image.`;
  return { warnings: [...warnings, { reason: 'Superseded', cause, fix: 'Close or abandon it.' }] };
}

/** Safe to run again from any point: a review that holds the images gets no second push. */
export async function submitForReview(
  branch: RepositoryBranch,
  target: ReviewTarget,
  context: WriteContext,
): Promise<Receipt> {
  const { attempt, confirm } = context;
  const { repository, base, change } = branch;
  // In this order, a merge between the two looks shows on the tip.
  const earlier = await ownReview(branch, target, 0);
  const tip = await repository.tip(base, 0);
  const plan = await planAt(repository, tip, change);
  if (plan.files.length === 0) return { immediate: false, commit: tip };
  checkAsPlanned(attempt, plan);
  if (earlier && (await isProposedIn(branch, earlier))) return receiptOf(earlier);
  const receipt = await pushForReview({ branch, target, attempt, confirm, earlier, tip, plan });
  const made = await ifAvailable(ownReview(branch, target, 0));
  if (!made || made.commit !== receipt.commit) return receipt;
  if (made.number === earlier?.number) await reword(branch, made, context, plan);
  // Not every server prints where the review is.
  return { ...receipt, pullRequest: receipt.pullRequest ?? made.url };
}

/**
 * Makes Landfall's commit again on the base's tip, if its open review can no longer be merged. Any other review is
 * left as it is, as a push would void its votes. Gives the new commit.
 */
export async function mendReview(upload: Upload & { earlier: OwnReview }): Promise<string | undefined> {
  const { branch, target, earlier, tip } = upload;
  const { repository } = branch;
  if (earlier.state !== 'open' || !(await reviewsOf(repository).conflicts(earlier, tip))) return undefined;
  if (!(await repository.commits.isSealedBy(earlier.commit, target.owner))) return undefined;
  // A push after the review has ended would open another.
  const now = await ownReview(branch, target, 0);
  return now?.state === 'open' && now.commit === earlier.commit ? (await pushForReview(upload)).commit : undefined;
}
