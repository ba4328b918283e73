import { second } from '../../../base/duration.ts';
import { ifAvailable, orRefusal, type Problem, Refusal } from '../../../base/problem.ts';
import { pullRequestsOf } from '../../../clients/git/forges/pull-requests.ts';
import { optOutWarning } from '../../../model/diagnose/flux-left-alone.ts';
import type { GitWriterOptions } from '../../../ports/git.ts';
import type { Move } from '../../../ports/target.ts';
import type { Plan, Receipt, WriteContext, Writer } from '../../../ports/writer.ts';
import { movesOf } from '../../moves.ts';
import { branchOf, type RepositoryBranch } from './branch.ts';
import { queueOf } from './branch-queue.ts';
import { follow, tellDeployer } from './follow.ts';
import { awaitingMerge } from './merge.ts';
import { markOf } from './messages.ts';
import { type PlanAtTip, type ProvedPlan, planAt } from './planning.ts';
import { propose, pullRequestsFor } from './propose.ts';
import { checkReview, submitForReview } from './review.ts';

async function planAtTip(branch: RepositoryBranch, maxAgeMs: number): Promise<PlanAtTip> {
  const { repository, destination, head, base, change } = branch;
  const pushed = destination.pullRequest || branch.review ? undefined : await repository.tipIfAny(head, maxAgeMs);
  const tip = pushed ?? (await repository.tip(base, maxAgeMs));
  return { tip, plan: await planAt(repository, tip, change) };
}

/** A write is planned again on the newest tip. Nothing checks "nothing to write" again, so that takes a new look. */
async function currentPlan(branch: RepositoryBranch): Promise<PlanAtTip> {
  const recent = await orRefusal(planAtTip(branch, branch.pollMs));
  if (recent instanceof Refusal) return planAtTip(branch, second);
  return recent.plan.files.length > 0 ? recent : planAtTip(branch, 0);
}

/** Checks the forge and its token before anything is pushed. */
async function checkRequests(branch: RepositoryBranch, plan: ProvedPlan): Promise<Pick<Plan, 'warnings' | 'proposed'>> {
  const { files, warnings } = plan;
  if (branch.review) return checkReview(branch, branch.review, plan);
  if (!branch.destination.pullRequest) return { warnings };
  const requests = await pullRequestsOf(branch.repository, branch.destination.pullRequest);
  const open =
    files.length > 0
      ? (await pullRequestsFor(branch, requests, branch.pollMs)).open
      : await ifAvailable(requests.openFor(branch, branch.pollMs));
  if (open?.body.includes(markOf(branch)))
    return { warnings, proposed: { immediate: false, commit: open.headCommit, pullRequest: open.url } };
  if (!open || files.length > 0) return { warnings };
  const cause = `${open.url} is for an image that is no longer wanted: ${branch.base} has the wanted one.`;
  return { warnings: [...warnings, { reason: 'Superseded', cause, fix: 'Close it.' }] };
}

async function apply(branch: RepositoryBranch, context: WriteContext): Promise<Receipt> {
  const { repository, destination, options, head, base } = branch;
  if (destination.pullRequest) return propose(branch, destination.pullRequest, context);
  if (branch.review) return submitForReview(branch, branch.review, context);
  const { commit, reviewUrl } = await queueOf(repository, head).write(branch, context);
  if (head !== base) return { immediate: false, commit, pullRequest: reviewUrl };
  await tellDeployer(options, commit);
  return { immediate: false, commit };
}

/** Shows that the commit can be signed and that the login may push. A server runs no hook for it. */
async function rehearse(branch: RepositoryBranch, { tip, plan }: PlanAtTip): Promise<void> {
  const { repository, review, head } = branch;
  const { author, signing, pushOptions: options } = branch.destination;
  const [commit = ''] = await repository.commits.make(tip, [
    { files: plan.files, message: 'Dry run', author, signing },
  ]);
  if (review) await repository.pushRef({ commit, ref: review.ref, options, dryRun: true });
  else await repository.push({ commit, branch: head, options, dryRun: true });
}

async function planOf(branch: RepositoryBranch): Promise<Plan> {
  const { arrivals } = queueOf(branch.repository, branch.head);
  const look = await arrivals.whilePlanning(() => currentPlan(branch));
  const { edits, files, moves, unasked } = look.plan;
  if (edits.length > 0) arrivals.expect(branch.name, markOf(branch));
  return {
    edits,
    files,
    moves,
    unasked,
    ...(await checkRequests(branch, look.plan)),
    rehearse: () => rehearse(branch, look),
    apply: (context) => apply(branch, context),
  };
}

function optOutWarnings(moves: readonly Move[]): Problem[] {
  return moves.flatMap(({ source: { id, fluxOptOut }, from, to }) =>
    fluxOptOut && from !== to ? optOutWarning(id, fluxOptOut) : [],
  );
}

const notYetSynced = {
  weight: 'slow',
  problem: { reason: 'NotSynced', cause: 'The target does not hold the write yet.' },
} as const;

/** Writes by a commit or a pull request, and follows it until the target holds it. */
export function gitWriter(options: GitWriterOptions): Writer {
  return {
    async plan(moves) {
      const branch = await branchOf(options, moves);
      const plan = await planOf(branch);
      if (plan.edits.length === 0) return plan;
      return {
        ...plan,
        warnings: [...plan.warnings, ...(branch.destination.warnings ?? []), ...optOutWarnings(moves)],
      };
    },

    async follow(attempt, observation, confirm, advice) {
      const branch = await orRefusal(branchOf(options, movesOf(options.images, attempt, observation)));
      const wakeAt = Date.now() + (branch instanceof Refusal ? 15 * second : branch.pollMs);
      const delivery =
        branch instanceof Refusal ? branch : await orRefusal(follow(branch, attempt, observation, confirm, advice));
      if (!(delivery instanceof Refusal)) return { ...delivery, wakeAt };
      // The write has been made, so a fault in following it is no verdict on it.
      const { reason, cause, fix } = delivery.problem;
      const unknown = `Where the write is now cannot be told (${reason}): ${cause}`;
      const review = attempt.pullRequest ?? (branch instanceof Refusal ? undefined : branch.review?.ref);
      const { weight, problem } = review ? awaitingMerge(review) : notYetSynced;
      const obstacle = { weight, problem: { reason: problem.reason, cause: `${problem.cause} ${unknown}`, fix } };
      return { wakeAt, isUnknown: true, obstacle };
    },
  };
}
