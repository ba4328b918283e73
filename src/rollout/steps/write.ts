import { unique } from '../../base/collections.ts';
import { isoTime, minute, second } from '../../base/duration.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import type { Attempt, ImageVersion } from '../../model/api/rollout-status.ts';
import { isReady, statusOf } from '../../model/diagnose/workload.ts';
import { parseImageId } from '../../model/image/content.ts';
import { joinReference, splitReference } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import type { Plan } from '../../ports/writer.ts';
import { attemptFor, report } from '../history.ts';
import type { Pass } from '../ports.ts';
import { inheritWrite } from '../rules/earlier-versions.ts';
import type { Goal } from '../rules/proposals.ts';
import { changeOf, slotsFedBy } from '../sources.ts';
import { isPassingFault, type Prepared } from './prepare.ts';

const mostRejected = 20;

/** What all the pods run and are Ready on, before the first write: something to go back to. */
function runningVersion({ observation }: Pass, moves: Move[]): ImageVersion | undefined {
  const [from, other] = unique(moves.map((move) => move.from));
  const running = moves
    .flatMap(({ source }) => slotsFedBy(source, observation))
    .flatMap(({ workload, slot }) =>
      workload.pods.map((pod) => ({ pod, id: parseImageId(statusOf(pod, slot)?.imageID) })),
    );
  if (!from || other || running.length === 0 || !running.every(({ pod }) => isReady(pod))) return undefined;
  const { name, tag, digest: pinned } = splitReference(from);
  const [reported, ...others] = unique(running.map(({ id }) => id?.repository && id.digest));
  const digest = pinned ?? (others.length === 0 ? reported : undefined);
  return digest ? { image: joinReference({ name, tag, digest }), tag, digest } : undefined;
}

/** Notes in the attempt what it is for. One that was saved before a crash keeps the values that it found then. */
export function describeAttempt(pass: Pass, goal: Goal, { moves, warnings }: Prepared): Attempt {
  const attempt = attemptFor(pass.state, pass.now, goal);
  attempt.images = goal.wants.map(({ spec, version }) => ({ name: spec.name, ...version }));
  attempt.restores = goal.restores;
  attempt.rejects = goal.rejects;
  if (!attempt.writing) {
    attempt.changes = moves.map(changeOf);
    attempt.warnings = warnings.length > 0 ? warnings : undefined;
  }
  return attempt;
}

function noteWritten(pass: Pass, goal: Goal, attempt: Attempt): void {
  for (const { spec, version } of goal.wants) {
    const status = pass.imageStatus(spec.name);
    const leaving = status.written?.digest;
    if (leaving && leaving !== version.digest && goal.rejects?.includes(leaving)) {
      status.rejected = unique([...(status.rejected ?? []), leaving]).slice(-mostRejected);
    }
    status.written = version;
  }
  Object.assign(attempt, { stage: 'verify', writing: undefined, retryAt: undefined });
  report(pass.state, 'Progressing');
}

export function noteLanded({ state, now }: Pass, attempt: Attempt): void {
  attempt.landedAt = isoTime(now);
  state.applied = { key: attempt.key, changes: attempt.changes ?? [] };
}

/** Saves the attempt, then writes. Resolves with whether the target was changed just now. */
export async function write(pass: Pass, goal: Goal, prepared: Prepared & { plan: Plan }): Promise<boolean> {
  const { state, ports } = pass;
  const { plan, moves, warnings } = prepared;
  const attempt = describeAttempt(pass, goal, prepared);
  if (goal.undo) state.handled = { ...state.handled, undo: goal.undo };
  if (!goal.restores && !attempt.writing) inheritWrite(state, attempt, plan.edits.length > 0);
  if (plan.edits.length === 0) {
    if (attempt.writing) attempt.writtenAt = isoTime(pass.now);
    state.applied = undefined;
    noteWritten(pass, goal, attempt);
    return false;
  }
  for (const { spec } of goal.wants) {
    const status = pass.imageStatus(spec.name);
    if (!status.written)
      status.previous ??= runningVersion(
        pass,
        moves.filter((move) => move.spec === spec),
      );
  }
  const { applied } = state;
  Object.assign(attempt, { stage: 'write', writing: true, edits: plan.edits });
  state.applied = undefined;
  report(state, 'Progressing');
  await ports.save(state);
  const receipt = await orRefusal(
    plan.apply({
      attempt,
      warnings,
      images: state.images ?? [],
      confirm: async () => ports.cluster.api.beforeWrite(undefined),
    }),
  );
  if (receipt instanceof Refusal) {
    if (isPassingFault(receipt)) throw receipt;
    const uncertain = receipt.retryAt !== undefined;
    const retryAt = Math.max(receipt.retryAt ?? 0, ports.now() + (uncertain ? 5 * second : minute));
    Object.assign(attempt, { writing: uncertain || undefined, retryAt: isoTime(retryAt) });
    if (!uncertain) state.applied = applied;
    report(state, uncertain ? 'Progressing' : 'Blocked', receipt.problem);
    pass.wakeAt(retryAt);
    return false;
  }
  Object.assign(attempt, { writtenAt: isoTime(ports.now()), commit: receipt.commit, pullRequest: receipt.pullRequest });
  noteWritten(pass, goal, attempt);
  if (receipt.immediate) noteLanded(pass, attempt);
  return true;
}
