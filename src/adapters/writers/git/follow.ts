import { unique } from '../../../base/collections.ts';
import { second } from '../../../base/duration.ts';
import { ifAvailable, messageOf } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import { isCommitId } from '../../../clients/git/names.ts';
import type { Attempt } from '../../../model/api/rollout-status.ts';
import { carries } from '../../../model/diagnose/rollout.ts';
import { heaviest, nameOf, type Obstacle } from '../../../model/diagnose/workload.ts';
import { shortDigests } from '../../../model/image/reference.ts';
import type { AwaitedWrite, GitWriterOptions } from '../../../ports/git.ts';
import type { Move, Observation } from '../../../ports/target.ts';
import type { ConfirmWrite, Delivery, ReviewAdvice } from '../../../ports/writer.ts';
import { editsUndone } from '../../moves.ts';
import type { RepositoryBranch } from './branch.ts';
import { mergeOf } from './merge.ts';
import { type PlanAtTip, planAt } from './planning.ts';

const short = (commit: string): string => commit.slice(0, 12);

export async function tellDeployer({ afterPush, services }: GitWriterOptions, commit: string): Promise<void> {
  await afterPush?.(commit).catch((error: unknown) =>
    services.log.warn({ error: messageOf(error) }, 'deployer not told'),
  );
}

/** The branch does not yield the images, though it once did. */
function undone({ base, repository }: RepositoryBranch, attempt: Attempt, { tip, plan }: PlanAtTip): Obstacle {
  const describe = (verb: string, values: string[]): string =>
    shortDigests(
      `A later commit ${verb} the write: on ${base} of ${repository.url.shown}, at ${short(tip)}, ${listed(values, 2)}.`,
    );
  return editsUndone(attempt, plan.edits, describe, 'See git log.');
}

function movesBehind(moves: readonly Move[], { changes = [] }: Attempt): Move[] {
  return moves.filter(
    ({ source: { id, image }, to }) => !carries(image, { ...changes.find(({ source }) => source === id), to }),
  );
}

/** Git holds the write, and the target does not. */
async function unapplied(branch: RepositoryBranch, awaited: AwaitedWrite, tip: string): Promise<Obstacle> {
  const { repository, change, base } = branch;
  const { options, attempt, observation } = awaited;
  const behind = movesBehind(awaited.moves, attempt);
  const has = listed(unique(behind.map(({ source }) => source.image)));
  const wanted = listed(unique(behind.map(({ to }) => to)));
  const still = `${options.subject.title ?? nameOf(options.subject)} still has ${has}`;
  const applied = await ifAvailable(options.applied?.(attempt, observation) ?? Promise.resolve(undefined));
  const { revision = '' } = applied ?? {};
  // By content, not by id: other commits land too, and a merge may squash ours.
  const holds = async (): Promise<boolean> =>
    (await planAt(repository, await repository.resolve(revision, 0), change)).files.length === 0;
  const holdsWrite = applied?.holdsWrite || (isCommitId(revision) && (await ifAvailable(holds())));
  const { delivery } = applied ?? {};
  // Someone else may have merged the write, and told no deployer.
  if (delivery) await (holdsWrite ? delivery.requestApply() : tellDeployer(options, tip));
  if (!holdsWrite && applied?.askAgain) await ifAvailable(applied.askAgain());
  const onTheWay = holdsWrite ? delivery?.afterFetch : delivery?.beforeFetch;
  if (onTheWay) return onTheWay;
  if (applied && holdsWrite) {
    const what = applied.holdsWrite ? wanted : `commit ${short(revision)}, which yields ${wanted}`;
    const fix = `Check that it deploys ${change.path ?? 'those files'}, and that no patch, parameter, ignore rule or admission webhook sets the image.`;
    const cause = shortDigests(`${still}, though ${applied.by} has applied ${what}.`);
    return { weight: 'stuck', problem: { reason: 'NotPropagated', cause, fix } };
  }
  const who = applied
    ? `${applied.by} last applied ${revision ? short(revision) : 'something else'}`
    : 'nothing shows that it was applied';
  const cause = shortDigests(`${base} of ${repository.url.shown} yields ${wanted}, and ${who}: ${still}.`);
  const fix = applied
    ? `Wait for ${applied.by}, or run its sync.`
    : `Run or check whatever applies ${base} to the cluster.`;
  return observation.lag ?? { weight: 'slow', problem: { reason: 'NotSynced', cause, fix } };
}

/** Where the write is on its way from a branch, through a merge and a deployer, to the target. */
export async function follow(
  branch: RepositoryBranch,
  attempt: Attempt,
  observation: Observation,
  confirm: ConfirmWrite,
  advice?: ReviewAdvice,
): Promise<Omit<Delivery, 'wakeAt'>> {
  const { repository, base, change, pollMs, options } = branch;
  const look = async (maxAgeMs: number): Promise<PlanAtTip> => {
    const tip = await repository.tip(base, maxAgeMs);
    return { tip, plan: await planAt(repository, tip, change) };
  };
  // Once the target has the image, a merge is likely, and worth a newer look.
  const isTaken = movesBehind(change.moves, attempt).length === 0;
  const maxAgeMs = isTaken ? second : pollMs;
  let { tip, plan } = await look(maxAgeMs);
  const merge = await mergeOf({ branch, attempt, confirm, advice, maxAgeMs, tip, plan });
  if (merge.obstacle) return { ...merge, obstacle: merge.obstacle };
  if (plan.files.length > 0) {
    ({ tip, plan } = await look(0));
    if (plan.files.length > 0) return { obstacle: undone(branch, attempt, { tip, plan }) };
  }
  const commit = merge.commit ?? attempt.commit ?? tip;
  if (commit !== attempt.commit) await tellDeployer(options, commit);
  const members = options.membersBehind?.(attempt) ?? [];
  const ofMembers = heaviest(await Promise.all(members.map((member) => unapplied(branch, member, tip))));
  const whole = { options, moves: change.moves, attempt, observation };
  return { commit, obstacle: ofMembers ?? (await unapplied(branch, whole, tip)) };
}
