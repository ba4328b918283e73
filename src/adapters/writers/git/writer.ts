import { second } from '../../../base/duration.ts';
import { orRefusal, type Problem, Refusal } from '../../../base/problem.ts';
import { pullRequestsOf } from '../../../clients/git/forges/pull-requests.ts';
import type { Plan, Receipt, WriteContext, Writer } from '../../../ports/writer.ts';
import { awaitingMerge, follow, movesOf, tellDeployer } from './follow.ts';
import { laneOf } from './lane.ts';
import { type ProvedPlan, planAt } from './planning.ts';
import { propose, standingOf } from './propose.ts';
import { type Route, routeOf } from './route.ts';
import type { GitWriterOptions } from './types.ts';
import { commitOf, markOf } from './wording.ts';

interface Look {
  tip: string;
  plan: ProvedPlan;
}

async function lookAt({ repository, destination, head, base, wish }: Route, maxAgeMs: number): Promise<Look> {
  const pushed = destination.pullRequest ? undefined : await repository.tipIfAny(head, maxAgeMs);
  const tip = pushed ?? (await repository.tip(base, maxAgeMs));
  return { tip, plan: await planAt(repository, tip, wish) };
}

/** A write is planned again on the newest tip. Nothing checks "nothing to write" again, so that takes a new look. */
async function currentPlan(route: Route): Promise<Look> {
  const recent = await orRefusal(lookAt(route, route.pollMs));
  if (recent instanceof Refusal) return lookAt(route, second);
  return recent.plan.files.length > 0 ? recent : lookAt(route, 0);
}

/** Checks the forge and its token before anything is pushed. */
async function requestWarnings(route: Route, { files }: ProvedPlan): Promise<Problem[]> {
  if (!route.destination.pullRequest) return [];
  const requests = await pullRequestsOf(route.repository, route.destination.pullRequest);
  if (files.length > 0) return standingOf(route, requests, route.pollMs).then(() => []);
  const open = await orRefusal(requests.openFor(route, route.pollMs));
  if (!open || open instanceof Refusal || open.body.includes(markOf(route))) return [];
  const cause = `${open.url} is for an image that is no longer wanted: ${route.base} has the wanted one.`;
  return [{ reason: 'Superseded', cause, fix: 'Close it.' }];
}

async function apply(route: Route, context: WriteContext): Promise<Receipt> {
  const { repository, destination, options, name, wish, head, base } = route;
  if (destination.pullRequest) return propose(route, destination.pullRequest, context);
  const commit = await laneOf(repository, head).write({
    ...{ name, wish, base, confirm: context.confirm },
    commitFor: (plan) => commitOf(route, context.attempt, plan),
  });
  const receipt = { immediate: false, commit };
  if (head === base) await tellDeployer(options, receipt);
  return receipt;
}

/** Shows that the commit can be signed and that the login may push. A server runs no hook for it. */
async function rehearse(route: Route, { tip, plan }: Look): Promise<void> {
  const { author, signing } = route.destination;
  const [commit = ''] = await route.repository.commits.make(tip, [
    { files: plan.files, message: 'Dry run', author, signing },
  ]);
  await route.repository.push({ commit, branch: route.head, dryRun: true });
}

async function planOf(route: Route): Promise<Plan> {
  const { gathering } = laneOf(route.repository, route.head);
  const look = await gathering.whilePlanning(() => currentPlan(route));
  const { edits, warnings } = look.plan;
  if (edits.length > 0) gathering.expect(route.name, markOf(route));
  return {
    edits,
    warnings: [...warnings, ...(await requestWarnings(route, look.plan))],
    rehearse: () => rehearse(route, look),
    apply: (context) => apply(route, context),
  };
}

/** Writes by a commit or a pull request, and follows it until the target holds it. */
export function gitWriter(options: GitWriterOptions): Writer {
  return {
    plan: async (moves, observation) => planOf(await routeOf(options, moves, observation)),

    async follow(attempt, observation, confirm) {
      const route = await orRefusal(routeOf(options, movesOf(options, attempt, observation), observation));
      const wakeAt = Date.now() + (route instanceof Refusal ? 15 * second : route.pollMs);
      const delivery = route instanceof Refusal ? route : await orRefusal(follow(route, attempt, observation, confirm));
      if (!(delivery instanceof Refusal)) return { ...delivery, wakeAt };
      // The write has been made, so a fault in following it is no verdict on it.
      const { reason, cause, fix } = delivery.problem;
      const unknown = `Where the write is now cannot be told (${reason}): ${cause}`;
      const { weight, problem } = attempt.pullRequest
        ? awaitingMerge(attempt.pullRequest)
        : {
            weight: 'slow' as const,
            problem: { reason: 'NotSynced' as const, cause: 'The target does not hold the write yet.' },
          };
      return {
        wakeAt,
        obstacle: { weight, problem: { reason: problem.reason, cause: `${problem.cause} ${unknown}`, fix } },
      };
    },
  };
}
