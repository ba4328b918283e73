import { fingerprint } from '../../../base/json.ts';
import { type Problem, Refusal, refusedWith } from '../../../base/problem.ts';
import { providerByName } from '../../../clients/git/forges/connect.ts';
import { pullRequestsOf } from '../../../clients/git/forges/pull-requests.ts';
import type { GitRepository } from '../../../clients/git/repository.ts';
import { type MarkedReview, type ReviewStatus, reviewsOf } from '../../../clients/git/reviews.ts';
import { type GitUrl, isHttp, webOrigin } from '../../../clients/git/url.ts';
import type { RepositoryBranch, ReviewTarget } from './branch.ts';
import { planAt } from './planning.ts';

/** The newest review that a rollout has pushed. */
export interface OwnReview extends MarkedReview {
  /** Absent where the server does not tell. */
  state?: ReviewStatus['state'];
  url?: string;
  mergeCommit?: string;
}

export const hasEnded = ({ state }: OwnReview): boolean => state === 'merged' || state === 'closed';

/** As they stand in a commit's trailer. */
export function hashesOf({ owner, topic }: ReviewTarget): Pick<MarkedReview, 'owner' | 'topic'> {
  return { owner: fingerprint(owner, 20), topic: fingerprint(topic, 12) };
}

/** Only where the repository's URL settles it. Gerrit's `/a/`, for logins, shows where the project's name begins. */
function pageOf(url: GitUrl, { server, number }: MarkedReview): string | undefined {
  if (!isHttp(url) || server === 'plain') return undefined;
  if (server === 'gitea') return `${webOrigin(url)}/${url.project}/pulls/${number}`;
  const [, site, project] = /^((?:[^/]+\/)*?)a\/(.+)$/.exec(url.project) ?? [];
  return project && `${webOrigin(url)}/${site}c/${project}/+/${number}`;
}

/** A login that may push need not be one for the API, so its answer is good to have. One that may yet come is waited for. */
async function askGitea(
  repository: GitRepository,
  { number }: MarkedReview,
  maxAgeMs: number,
): Promise<(ReviewStatus & Pick<OwnReview, 'url' | 'mergeCommit'>) | undefined> {
  // GitHub has such refs too, and must not be sent a token that is for Gitea.
  if (providerByName(repository.url) === 'github') return undefined;
  try {
    const requests = await pullRequestsOf(repository, { provider: 'gitea' });
    const { state, base, url, mergeCommit } = await requests.at(String(number), maxAgeMs);
    return { state, base, url, mergeCommit };
  } catch (error) {
    // Over SSH, the API's address is only a guess.
    const mayPass = refusedWith(error, 'GitUnreachable') && error.retryAt !== undefined && isHttp(repository.url);
    if (!(error instanceof Refusal) || mayPass) throw error;
    return undefined;
  }
}

/** Read from the server each time, so that a restart, or a command that is run again, finds it too. */
export async function ownReview(
  { repository, base }: RepositoryBranch,
  target: ReviewTarget,
  maxAgeMs: number,
): Promise<OwnReview | undefined> {
  const reviews = reviewsOf(repository);
  const { owner } = hashesOf(target);
  for await (const review of reviews.marked(maxAgeMs)) {
    if (review.owner !== owner || (review.server === 'plain' && review.ref !== target.ref)) continue;
    const status =
      review.server === 'gitea' ? await askGitea(repository, review, maxAgeMs) : await reviews.statusOf(review);
    // A cherry-pick for another branch keeps the trailers.
    if ((status?.base ?? base) === base) return { ...review, url: pageOf(repository.url, review), ...status };
  }
  return undefined;
}

export function titleOf({ repository }: RepositoryBranch, { server, ref, number, url }: OwnReview): string {
  const names = { gerrit: `change ${number}`, gitea: `pull request ${number}`, plain: ref };
  return url ?? `${names[server]} of ${repository.url.shown}`;
}

/** By what its files yield, so that a rebase or a reviewer's edit does not matter. */
export async function holdsImages({ repository, change }: RepositoryBranch, { commit }: OwnReview): Promise<boolean> {
  try {
    return (await planAt(repository, commit, change)).files.length === 0;
  } catch (error) {
    // An old review may lack the path, or the image.
    if (error instanceof Refusal && error.retryAt === undefined) return false;
    throw error;
  }
}

export function closedReviewProblem(branch: RepositoryBranch, review: OwnReview): Problem {
  const [ended, again] = review.server === 'gerrit' ? ['abandoned', 'Restore'] : ['closed without a merge', 'Reopen'];
  const cause = `The review ${titleOf(branch, review)} was ${ended}, so Landfall opens no other for the same image.`;
  return { reason: 'PullRequestClosed', cause, fix: `${again} it, or push a newer image.` };
}

/** Whether the review stands for the wanted images already. Refuses if a person has turned them down. */
export async function isProposedIn(branch: RepositoryBranch, review: OwnReview): Promise<boolean> {
  if (review.state === 'merged' || !(await holdsImages(branch, review))) return false;
  if (review.state === 'closed') throw new Refusal(closedReviewProblem(branch, review));
  return true;
}
