import { messageOf, type Problem, Refusal } from '../../../base/problem.ts';
import type { PullRequest } from '../../../clients/git/forges/forge.ts';
import { type PullRequests, pullRequestsOf } from '../../../clients/git/forges/pull-requests.ts';
import type { PullRequestSpec } from '../../../model/api/git.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import type { ConfirmWrite, Receipt, ReviewAdvice, WriteContext } from '../../../ports/writer.ts';
import type { RepositoryBranch } from './branch.ts';
import { lostEveryRace, mostTries } from './branch-queue.ts';
import { commitOf, markOf, pullRequestTextOf } from './messages.ts';
import { checkAsPlanned, type PlanAtTip, planAt } from './planning.ts';
import { withObjection } from './promotion-text.ts';

interface BranchPullRequests {
  open?: PullRequest;
  /** Newest first. Asked for only when none is open. */
  ended: PullRequest[];
}

export function closedProblem({ url }: PullRequest): Problem {
  const cause = `${url} was closed without a merge, so Landfall opens no other request for the same image.`;
  return { reason: 'PullRequestClosed', cause, fix: 'Reopen it, or push a newer image.' };
}

/** The rollout's requests. Refuses if a person has turned these images down. */
export async function pullRequestsFor(
  branch: RepositoryBranch,
  requests: PullRequests,
  maxAgeMs: number,
): Promise<BranchPullRequests> {
  const branches = { head: branch.head, base: branch.base };
  const open = await requests.openFor(branches, maxAgeMs);
  if (open) return { open, ended: [] };
  // Each rollout has its own list of these, so it is asked for less often.
  const ended = await requests.endedFor(branches, 20 * maxAgeMs);
  const last = ended.find(({ body }) => body.includes(markOf(branch)));
  if (last?.state === 'closed') throw new Refusal(closedProblem(last));
  return { ended };
}

const ownerOf = ({ name, head, base }: RepositoryBranch): string => `${name} ${head} ${base}`;

/** Brings the request's branch up to date, and gives its tip. `undefined`: someone else pushed to it first. */
async function pushBranch(
  branch: RepositoryBranch,
  { attempt, confirm }: WriteContext,
  baseTip: string,
  { open, ended }: BranchPullRequests,
): Promise<string | undefined> {
  const { repository, head, change, destination } = branch;
  const owner = ownerOf(branch);
  const tip = await repository.tipIfAny(head, 0);
  const isOnlyOurs = tip !== undefined && (await repository.commits.isSealedBy(tip, owner));
  // The forge keeps the commits of a request that has ended. A branch that the user named may have other uses.
  const isSpent = !destination.pushBranch && ended.some(({ headCommit }) => headCommit === tip);
  const startsOver = tip === undefined || isOnlyOurs || isSpent;
  if (tip && (open || !isSpent)) {
    const there = await planAt(repository, tip, change).catch((error: unknown) => {
      if (!startsOver) throw error;
    });
    if (there?.files.length === 0 && (open || !startsOver || ended.length === 0)) return tip;
  }
  // A person's commits on the branch stay, and the new one goes on top.
  const parent = startsOver ? baseTip : tip;
  const commit = {
    ...commitOf(branch, attempt, await planAt(repository, parent, change)),
    sealFor: startsOver ? owner : undefined,
  };
  const [id = ''] = await repository.commits.make(parent, [commit]);
  await confirm();
  const replaces = startsOver && tip !== undefined;
  const push = { commit: id, branch: head, expected: tip, replaces, options: destination.pushOptions };
  return (await repository.push(push)) === 'lost' ? undefined : id;
}

/**
 * Makes Landfall's commit again on the base's tip, if the request can no longer be merged: two rollouts often edit
 * neighbouring lines. Any other request is left as it is, as a push would void its reviews. Gives the new commit.
 */
export async function mendConflict(
  branch: RepositoryBranch,
  attempt: Attempt,
  { requests, request }: { requests: PullRequests; request: PullRequest },
  { tip, plan }: PlanAtTip,
  confirm: ConfirmWrite,
): Promise<string | undefined> {
  const { repository, head, pollMs } = branch;
  const expected = await repository.tipIfAny(head, pollMs);
  if (!expected || !request.body.includes(markOf(branch))) return undefined;
  const isAsPlanned = await repository.commits.holds(expected, plan.files);
  if (isAsPlanned || !(await requests.conflicts(request, 4 * pollMs))) return undefined;
  if (!(await repository.commits.isSealedBy(expected, ownerOf(branch)))) return undefined;
  const [commit = ''] = await repository.commits.make(tip, [
    { ...commitOf(branch, attempt, plan), sealFor: ownerOf(branch) },
  ]);
  await confirm();
  const push = { commit, branch: head, expected, replaces: true, options: branch.destination.pushOptions };
  return (await repository.push(push)) === 'lost' ? undefined : commit;
}

/** The reviewer reads the request, and not the rollout's status. */
export async function showAdvice(
  branch: RepositoryBranch,
  { requests, request }: { requests: PullRequests; request: PullRequest },
  { objection, confirm }: ReviewAdvice,
): Promise<void> {
  const text = withObjection(request, objection);
  if (text.body === request.body || !request.body.includes(markOf(branch))) return;
  await requests.turn();
  await confirm();
  await requests.put(branch, text, request);
}

/** Safe to run again from any point: it makes no second commit and no second request. */
export async function propose(
  branch: RepositoryBranch,
  spec: PullRequestSpec,
  context: WriteContext,
): Promise<Receipt> {
  const { repository, head, base, options } = branch;
  const requests = await pullRequestsOf(repository, spec);
  for (let tries = 1; tries <= mostTries; tries++) {
    const [existing, baseTip] = await Promise.all([pullRequestsFor(branch, requests, 0), repository.tip(base, 0)]);
    const plan = await planAt(repository, baseTip, branch.change);
    if (plan.files.length === 0) return { immediate: false, commit: baseTip };
    checkAsPlanned(context.attempt, plan);
    const commit = await pushBranch(branch, context, baseTip, existing);
    if (!commit) continue;
    await requests.turn();
    await context.confirm();
    const request = await requests.put({ head, base }, pullRequestTextOf(branch, context, plan), existing.open);
    // It was merged or closed while its branch moved, so the new commit needs another.
    if (request.state !== 'open') continue;
    if (!existing.open && spec.labels?.length) {
      const { labels } = spec;
      await requests
        .turn()
        .then(() => context.confirm())
        .then(() => requests.forge.label(request.number, labels))
        .catch((error: unknown) =>
          options.services.log.warn({ url: request.url, error: messageOf(error) }, 'labels not set'),
        );
    }
    return { immediate: false, commit, pullRequest: request.url };
  }
  throw lostEveryRace(repository, head);
}
