import { invalidArgument } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { checkBranch } from './names.ts';

/** A ref that makes a review of what is pushed to it, on Gerrit, or on Gitea and Forgejo (AGit). */
export interface ReviewRef {
  /** Whole, as it is pushed to. */
  ref: string;
  /** The branch, and for AGit a topic after it. Only the branch's name tells where one ends. */
  target: string;
  /** Gerrit's, from after the `%`. */
  options: string[];
}

/** Gives a branch's short name, or a review ref. */
export function parsePushTarget(given: string): string | ReviewRef {
  const shown = oneLine(given, 200);
  const [, destination] = /^[^:]*:(refs\/.+)$/.exec(given) ?? [];
  if (destination)
    throw invalidArgument(`"${shown}" is a refspec.`, `Give only where the push goes: ${oneLine(destination, 200)}`);
  if (!given.startsWith('refs/') || given.startsWith('refs/heads/')) return checkBranch(given);
  const [, target, options] = /^refs\/for\/(?:refs\/heads\/)?([^%]+)(?:%(.*))?$/s.exec(given) ?? [];
  if (!target) {
    const cause = `"${shown}" is neither a branch nor a review ref, and Landfall pushes to no other ref.`;
    throw invalidArgument(cause, 'Name a branch, or a review ref such as refs/for/main.');
  }
  return { ref: checkBranch(given), target, options: options?.split(',') ?? [] };
}

/** The topic in the ref, if it has one. A review for another branch would never be deployed, and is refused. */
export function topicIn({ ref, target }: ReviewRef, base: string): string | undefined {
  if (target === base) return undefined;
  if (target.startsWith(`${base}/`)) return target.slice(base.length + 1);
  const cause = `${ref} asks for a review on another branch than ${base}, which is the one that is deployed.`;
  throw invalidArgument(
    cause,
    `Push to refs/for/${base}, or name the deployed branch with --git-branch, or git.branch.`,
  );
}
