import { isoTime } from '../../base/duration.ts';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import { applySteering } from '../../rollout/controls/apply-steering.ts';
import { approval, resumption, type Steering, suspension, undoing } from '../../rollout/controls/steer.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { openSession } from '../session.ts';
import { plain, printResult } from '../views/print.ts';
import { type PauseResult, pauseAll, resumeAll } from './pause.ts';

interface SteerOptions extends ClusterOptions, OutputOptions {
  all?: boolean;
  reason?: string;
  retry?: boolean;
  resume?: boolean;
}

function print(flags: SteerOptions, done: PauseResult & { namespace: string; name?: string }): number {
  printResult(flags, done, () => [plain(done.message)]);
  return 0;
}

async function steer(
  argument: string,
  flags: SteerOptions,
  decide: (rollout: ImageRollout) => Steering,
): Promise<number> {
  const { api, namespace } = await openSession(flags);
  const name = argument.replace(/^(ir|imagerollouts?)(\.landfall\.dev)?\//, '');
  if (!name) throw invalidArgument("The rollout's name is empty.", 'See which there are: landfall status -A');
  return print(flags, { namespace, name, ...(await applySteering(api, { namespace, name }, decide)) });
}

function requireOne(name: string | undefined, { all }: SteerOptions, verb: string): void {
  if ((name === undefined) === Boolean(all)) return;
  const cause = all ? '--all is for every rollout, and a name is for one.' : 'No rollout is named.';
  throw invalidArgument(cause, `landfall ${verb} NAME, or landfall ${verb} --all`);
}

export function approve([name, digests]: [string, string[]], flags: SteerOptions): Promise<number> {
  // Fixed at the first look, so that a push in between is not approved in its place.
  let first: Steering | undefined;
  return steer(name, flags, (rollout) => {
    const steering = approval(rollout, digests);
    first ??= steering;
    if (digests.length > 0 || first.set.approve === steering.set.approve || !steering.set.approve) return steering;
    const cause = `What ${rollout.metadata.name} waits for has just changed.`;
    throw new Refusal({ reason: 'NothingToApprove', cause, fix: 'Look at its status, and approve again.' });
  });
}

export async function suspend([name]: [string?], flags: SteerOptions): Promise<number> {
  requireOne(name, flags, 'suspend');
  if (name !== undefined && flags.reason !== undefined) throw invalidArgument('--reason goes with --all.', 'Drop it.');
  if (name !== undefined) return steer(name, flags, suspension);
  const { api, namespace } = await openSession(flags);
  return print(flags, { namespace, ...(await pauseAll(api, namespace, flags.reason)) });
}

export async function resume([name]: [string?], flags: SteerOptions): Promise<number> {
  requireOne(name, flags, 'resume');
  if (flags.all && flags.retry) throw invalidArgument('--retry is for one rollout.', 'landfall resume --retry NAME');
  if (name !== undefined)
    return steer(name, flags, (rollout) => resumption(rollout, flags.retry === true, isoTime(Date.now())));
  const { api, namespace } = await openSession(flags);
  return print(flags, { namespace, ...(await resumeAll(api, namespace)) });
}

export function undo([name]: [string], flags: SteerOptions): Promise<number> {
  return steer(name, flags, (rollout) => undoing(rollout, flags.resume === true, isoTime(Date.now())));
}
