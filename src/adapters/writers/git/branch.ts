import { parseDuration, second } from '../../../base/duration.ts';
import { fingerprint } from '../../../base/json.ts';
import { invalidArgument } from '../../../base/problem.ts';
import { checkBranch, checkPath } from '../../../clients/git/names.ts';
import { openRepository } from '../../../clients/git/repositories.ts';
import type { GitRepository } from '../../../clients/git/repository.ts';
import { webOrigin } from '../../../clients/git/url.ts';
import type { GitDestination, GitWriterOptions } from '../../../ports/git.ts';
import type { Move } from '../../../ports/target.ts';
import type { FileChangeRequest } from './planning.ts';
import { branchFrom, messageFrom, type TemplateFacts } from './templates.ts';

/** One rollout's way into a repository, for one pass. */
export interface RepositoryBranch {
  options: GitWriterOptions;
  destination: GitDestination;
  repository: GitRepository;
  /** Such as `shop/deployment/api`. */
  name: string;
  /** The branch that is deployed. */
  base: string;
  /** The branch that is pushed to. */
  head: string;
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
  return `landfall/${name}-${fingerprint([subject.kind.toLowerCase(), subject.namespace, subject.name, base, checkPath(path), ...files], 8)}`;
}

/** All that is malformed is refused before the server is asked anything. */
export async function branchOf(options: GitWriterOptions, moves: readonly Move[]): Promise<RepositoryBranch> {
  const { services, subject, interval = '1m' } = options;
  const destination = await options.destination(moves);
  const { branch, pushBranch, pullRequest, planner, path } = destination;
  const facts = { subject, changes: moves.map(({ spec, from, to }) => ({ name: spec.name, from, to })) };
  const message = destination.message ? messageFrom(destination.message, facts) : undefined;
  const named = pushBranch ? branchFrom(pushBranch, facts) : undefined;
  if (branch && branch !== 'HEAD') checkBranch(branch);
  checkPath(path ?? '.');
  const repository = openRepository(services, destination);
  checkApiHost(destination, repository);
  const base = await repository.branchNamed(branch);
  const head = named ?? (pullRequest ? ownBranch(options, base, destination) : base);
  if (pullRequest && head === base)
    throw invalidArgument(`A pull request cannot go from ${base} to itself.`, 'Drop git.pushBranch.');
  return {
    ...{ options, destination, repository, base, head, facts, message },
    name: `${subject.namespace}/${subject.kind.toLowerCase()}/${subject.name}`,
    change: { planner, path, moves },
    pollMs: Math.max(second, Math.min(15 * second, parseDuration(interval))),
  };
}
