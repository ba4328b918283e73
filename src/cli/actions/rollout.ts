import { parseDuration } from '../../base/duration.ts';
import { invalidArgument, orRefusal, Refusal } from '../../base/problem.ts';
import type { RolloutSpec } from '../../model/api/rollout-spec.ts';
import type { Phase, RolloutStatus } from '../../model/api/rollout-status.ts';
import { runRollout } from '../../rollout/run.ts';
import { onInterrupt, openSession, type Session } from '../session.ts';
import { printResult } from '../views/print.ts';
import { openProgress } from '../views/progress.ts';
import { resultLines, whatWasWritten } from '../views/rollout.ts';
import { freezeGateFor, type HotfixOptions } from './hotfix-flags.ts';
import { type RolloutOptions, specOf } from './rollout-spec.ts';

type Arguments = [target: string | undefined, images: string[]];

const exitCodes: Record<Phase, number> = {
  ...{ Verified: 0, NoPods: 0, Planned: 0, Failed: 1, RolledBack: 1 },
  ...{ Unconfirmed: 3, Progressing: 3, Blocked: 4, Waiting: 5 },
};

/** A wait is for images that are named, and for a target that no file names. */
function requireImages([first, rest]: Arguments, { selector }: RolloutOptions): void {
  if (selector === undefined ? rest.length > 0 : first !== undefined) return;
  const missing = first === undefined && selector === undefined ? 'target' : 'image to wait for';
  throw invalidArgument(`There is no ${missing}.`, 'Pass KIND/NAME or -l SELECTOR, and then each IMAGE.');
}

async function withUpstreamImages(session: Session, spec: RolloutSpec, flags: RolloutOptions): Promise<RolloutSpec> {
  if (flags.from === undefined) return spec;
  const { imagesFrom } = await import('./rollout-from.ts');
  return { ...spec, images: await imagesFrom(session, spec, flags.from, flags) };
}

/** An upstream that gives no images ends the command as a preflight that refuses would. */
function reportBlocked(refusal: Refusal, flags: RolloutOptions): number {
  const state: RolloutStatus = { phase: 'Blocked', ...refusal.problem };
  if (['UnknownKind', 'InvalidArgument', 'ClusterUnreachable'].includes(refusal.problem.reason)) throw refusal;
  printResult(flags, state, () => resultLines(state));
  return exitCodes.Blocked;
}

async function drive(
  [target, images]: Arguments,
  flags: RolloutOptions & HotfixOptions,
  observeOnly: boolean,
): Promise<number> {
  const signal = onInterrupt(
    'Finishing the request that is under way. Ctrl-C again to leave without knowing its outcome.',
  );
  if (observeOnly) requireImages([target, images], flags);
  const given = await specOf(target, images, flags);
  const session = await openSession({ ...flags, namespace: given.namespace ?? flags.namespace });
  const { api, services, namespace } = session;
  const spec = await orRefusal(withUpstreamImages(session, given.spec, flags));
  if (spec instanceof Refusal) return reportBlocked(spec, flags);
  const deadline = Date.now() + parseDuration(spec.verify?.timeout ?? '10m');
  const goOn = ({ phase, attempt }: RolloutStatus): boolean => {
    if (observeOnly) return phase === 'Progressing' || phase === 'Waiting';
    return phase === 'Progressing' && (flags.wait !== false || !attempt?.writtenAt);
  };
  const gates = [freezeGateFor(api, namespace, flags)];
  const progress = await openProgress(observeOnly);
  const options = { api, services, signal, gates, goOn, onState: progress.show };
  const state = await runRollout({ namespace, spec, deadline, observeOnly }, options).finally(progress.end);
  if (state.reason === 'UnknownKind' || state.reason === 'InvalidArgument')
    throw new Refusal({ cause: '', fix: '', ...state, reason: state.reason });
  if (signal.aborted && (state.phase ?? 'Progressing') === 'Progressing') {
    const fix = 'Run the same command again: it carries on from what the cluster holds.';
    const cause = `Interrupted. ${whatWasWritten(state)}`;
    Object.assign(state, { phase: 'Progressing', reason: 'Interrupted', cause, fix });
  }
  printResult(flags, state, () => resultLines(state, observeOnly));
  return exitCodes[state.phase as Phase];
}

export const rollout = (args: Arguments, flags: RolloutOptions): Promise<number> => drive(args, flags, false);
export const wait = (args: Arguments, flags: RolloutOptions): Promise<number> => drive(args, flags, true);
