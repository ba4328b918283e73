import { parseDuration, second } from '../../../base/duration.ts';
import { fingerprint } from '../../../base/json.ts';
import { invalidArgument } from '../../../base/problem.ts';
import { checkBranch, checkPath } from '../../../clients/git/names.ts';
import { checkPushOptions } from '../../../clients/git/push.ts';
import { openRepository } from '../../../clients/git/repositories.ts';
import type { GitRepository } from '../../../clients/git/repository.ts';
import { type ReviewRef, topicIn } from '../../../clients/git/review-ref.ts';
import { webOrigin } from '../../../clients/git/url.ts';
import type { GitDestination, GitWriterOptions } from '../../../ports/git.ts';
import type { Move } from '../../../ports/target.ts';
import type { FileChangeRequest } from './planning.ts';
import { checkLentOptions } from './push-options.ts';
import { branchFrom, messageFrom, type TemplateFacts } from './templates.ts';

/** Where one rollout's reviews are pushed. */
export interface ReviewTarget {
  /** Such as `refs/for/main%r=someone`. */
  ref: string;
  /** The same for each of the rollout's reviews, and for no other's. */
  owner: string;
  /** What Gitea and Forgejo know the open request by. */
  topic: string;
}

/** One rollout's way into a repository, for one pass. */
export interface RepositoryBranch {
  options: GitWriterOptions;
  destination: GitDestination;
  repository: GitRepository;
  /** Such as `shop/deployment/api`. */
  name: string;
  /** The branch that is deployed. */
  base: string;
  /** The branch that is pushed to, or the review ref. */
  head: string;
  review?: ReviewTarget;
  change: FileChangeRequest;
  facts: TemplateFacts;
  /** From the template, if there is one. */
  message?: string;
  /** How old a look at the server may be. */
  pollMs: number;
}

function checkApiHost({ pullRequest, borrowedCredentials }: GitDestination, { url }: GitRepository): void {
  const api = pullRequest?.apiUrl;
  if (!api || !borrowedCredentials) return;
  const origin = webOrigin(url);
  if ([origin, origin.replace('//', '//api.')].some((allowed) => `${api}/`.startsWith(`${allowed}/`))) return;
  const cause = `git.pullRequest.apiUrl is not at ${origin}, and the repository's login is sent nowhere else.`;
  throw invalidArgument(cause, 'Drop apiUrl, or give the rollout a login of its own with git.secretRef.');
}

/** The same for each image, so that one request is updated in place. The hash tells clusters that share a repository apart. */
function ownBranch({ subject }: GitWriterOptions, base: string, { path = '.', files = [] }: GitDestination): string {
  const name = `${subject.namespace}-${subject.name}`.replace(/[^\w-]/g, '-').slice(0, 120);
  return `landfall/${name}-${fingerprint([subject.kind.toLowerCase(), subject.namespace, subject.title ?? subject.name, base, checkPath(path), ...files], 8)}`;
}

function reviewTarget(named: ReviewRef, base: string, owner: string, { pushOptions }: GitDestination): ReviewTarget {
  const inOptions = pushOptions?.findLast((option) => option.startsWith('topic='))?.slice('topic='.length);
  return { ref: named.ref, owner, topic: topicIn(named, base) ?? inOptions ?? owner };
}

function checkPush({ services }: GitWriterOptions, destination: GitDestination, review: ReviewRef | undefined): void {
  const { pullRequest, pushOptions = [], borrowedCredentials, credentialsFrom } = destination;
  checkPushOptions(pushOptions);
  if (review && pullRequest) {
    const cause = `A push to ${review.ref} opens a review itself, so there is no branch for a pull request.`;
    throw invalidArgument(cause, 'Drop --pull-request, or git.pullRequest.');
  }
  if (borrowedCredentials && credentialsFrom && services.actor === 'controller')
    checkLentOptions([...pushOptions, ...(review?.options ?? [])], credentialsFrom);
}

/** All that is malformed is refused before the server is asked anything. */
export async function branchOf(options: GitWriterOptions, moves: readonly Move[]): Promise<RepositoryBranch> {
  const { services, subject, interval = '1m' } = options;
  const destination = await options.destination(moves);
  const { branch, pushBranch, pullRequest, planner, path, remoteFor } = destination;
  const facts = { subject, changes: moves.map(({ spec, from, to }) => ({ name: spec.name, from, to })) };
  const message = destination.message ? messageFrom(destination.message, facts) : undefined;
  const named = pushBranch ? branchFrom(pushBranch, facts) : undefined;
  const [namedBranch, reviewRef] = typeof named === 'string' ? [named] : [undefined, named];
  checkPush(options, destination, reviewRef);
  if (branch && branch !== 'HEAD') checkBranch(branch);
  checkPath(path ?? '.');
  const repository = openRepository(services, destination);
  checkApiHost(destination, repository);
  const base = await repository.branchNamed(branch);
  const review = reviewRef && reviewTarget(reviewRef, base, ownBranch(options, base, destination), destination);
  const head = review?.ref ?? namedBranch ?? (pullRequest ? ownBranch(options, base, destination) : base);
  if (pullRequest && head === base)
    throw invalidArgument(`A pull request cannot go from ${base} to itself.`, 'Drop git.pushBranch.');
  return {
    ...{ options, destination, repository, base, head, review, facts, message },
    name: `${subject.namespace}/${subject.title ?? `${subject.kind.toLowerCase()}/${subject.name}`}`,
    change: { planner, path, moves, branch: base, submodules: { services, superproject: repository, remoteFor } },
    pollMs: Math.max(second, Math.min(15 * second, parseDuration(interval))),
  };
}
