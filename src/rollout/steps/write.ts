import { movesOf } from '../../adapters/moves.ts';
import { allInOrder } from '../../base/collections.ts';
import { orLastingRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import type { Change } from '../../model/api/rollout-status.ts';
import type { Plan } from '../../ports/writer.ts';
import type { WriteResult } from '../facts.ts';
import { waiting } from '../gates/hold.ts';
import { suspendedHold } from '../gates/suspension.ts';
import type { PassInProgress } from '../pass.ts';
import type { Pass } from '../ports.ts';
import { type Candidate, type Hold, isRollbackOrUndo, type Write } from '../state.ts';
import { storedAttempt } from '../stored-state.ts';

export class WriteWithheld extends Refusal {
  constructor(readonly hold: Hold) {
    super({ ...hold.problem, reason: 'Suspended' });
  }
}

const changedMeanwhile = waiting({
  reason: 'Superseded',
  cause: 'The rollout was changed or deleted while its write waited.',
  fix: 'See the next attempt.',
});

async function confirmGates(pass: Pass, attempt: Candidate | Write): Promise<void> {
  if (isRollbackOrUndo(attempt)) return;
  // Side by side, since in a fleet each read waits behind all the requests of other rollouts.
  await allInOrder(
    pass.ports.gates.map(async (gate) => {
      const hold = await gate.recheck?.(pass, attempt);
      if (hold) throw new WriteWithheld(hold);
    }),
  );
  if (!pass.request.spec.from) return;
  const hold = await (await import('./promotion.ts')).holdForProof(pass, attempt, 'fresh');
  if (hold) throw new WriteWithheld(hold);
}

/** For a write that comes some time after its status was saved. The Lease is asked last, as it needs no request. */
export async function confirmWrite(pass: Pass, attempt: Candidate | Write): Promise<void> {
  const { ports, request } = pass;
  const [latest] = await Promise.all([
    ports.latestRequest ? orLastingRefusal(ports.latestRequest()) : request,
    confirmGates(pass, attempt),
  ]);
  // A read that is refused is no refusal of the write, which would end a rollback for good.
  if (latest instanceof Refusal) throw new WriteWithheld({ state: 'refused', stage: 'gates', problem: latest.problem });
  const isCurrent = latest !== undefined && latest.generation === request.generation && !request.spec.dryRun;
  const hold = isCurrent ? suspendedHold({ ...request, controls: latest.controls }) : changedMeanwhile;
  if (hold) throw new WriteWithheld(hold);
  ports.cluster.api.beforeWrite(undefined);
}

/** The save holds only for the version of the resource that was read, so it shows that the controls still stand. */
export async function saveAndWrite(pass: PassInProgress, candidate: Candidate, plan: Plan): Promise<WriteResult> {
  const { ports, state } = pass;
  const confirm = (): Promise<void> => confirmWrite(pass, candidate);
  const unsaved = await pass.save();
  if (unsaved) return { outcome: 'unanswered', problem: unsaved, notBefore: 0, at: ports.now() };
  try {
    await confirmGates(pass, candidate);
    const { warnings = [] } = candidate;
    const context = { attempt: storedAttempt(candidate), warnings, images: state.images, confirm };
    return { outcome: 'accepted', receipt: await plan.apply(context), at: ports.now() };
  } catch (error) {
    if (error instanceof WriteWithheld) return { outcome: 'withheld', hold: error.hold };
    // The target has changed, which the next pass sees at once, or another replica goes on from here.
    if (hasStatus(error, 409) || refusedWith(error, 'LeaseLost')) throw error;
    const { problem, retryAt } = pass.refusalFor(error);
    const outcome = retryAt === undefined ? 'refused' : 'unanswered';
    return { outcome, problem, notBefore: retryAt ?? 0, at: ports.now() };
  }
}

/** Gives the places that took a part of a group's write their old values. Like a rollback, it passes no gate. */
export async function putBack(pass: PassInProgress, saved: Candidate, changes: Change[]): Promise<'done' | Hold> {
  const { ports, request, observation, state } = pass;
  const backwards = changes.map(({ name, source, from, to }) => ({ name, source, from: to, to: from }));
  const reversal = { ...saved, images: undefined, changes: backwards, rejects: [] };
  const attempt = storedAttempt(reversal);
  const confirm = (): Promise<void> => confirmWrite(pass, reversal);
  const send = async (): Promise<unknown> => {
    const plan = await ports.writer.plan(movesOf(request.spec.images, attempt, observation), observation);
    await confirm();
    return plan.apply({ attempt, warnings: [], images: state.images, confirm });
  };
  const result = await pass.orRefusal(send());
  if (result instanceof WriteWithheld) return result.hold;
  return result instanceof Refusal ? { state: 'refused', stage: 'write', problem: result.problem } : 'done';
}
