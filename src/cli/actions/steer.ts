import { ifAny } from '../../base/collections.ts';
import { isoTime } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { pauseName } from '../../base/names.ts';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { configMaps } from '../../clients/kube/builtin.ts';
import { whoAmI } from '../../clients/kube/who-am-i.ts';
import { askedByAnnotation, attribution } from '../../model/api/requesters.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { applySteering, type Steered } from '../../rollout/controls/apply-steering.ts';
import { hotfixing } from '../../rollout/controls/hotfix.ts';
import type { Decision, Steering } from '../../rollout/controls/steer.ts';
import { approval, resumption, suspension, undoing } from '../../rollout/controls/steer.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { openSession } from '../session.ts';
import { plain, printResult } from '../views/print.ts';
import { controllerNamespaces, hasController, removeInOwnName, requireReason } from './switches.ts';

interface SteerOptions extends ClusterOptions, OutputOptions {
  all?: boolean;
  reason?: string;
  hotfix?: boolean;
  retry?: boolean;
  resume?: boolean;
}

/** A switch in the wrong namespace would stop nothing, and nobody would notice. */
async function requireController(api: KubeApi, namespace: string, verb: 'suspend' | 'resume'): Promise<void> {
  if (await hasController(api, namespace)) return;
  const homes = await controllerNamespaces(api);
  const cause = `No controller keeps its Lease in namespace ${namespace}.${homes.length > 0 ? ` Look in ${listed(homes)}.` : ''}`;
  const fix = landfall.steerAll((homes.length === 1 && homes[0]) || 'NAMESPACE_OF_THE_CONTROLLER', verb);
  throw new Refusal({ reason: 'ControllerNotFound', cause, fix });
}

async function pauseAll(api: KubeApi, namespace: string, reason: string | undefined): Promise<Steered> {
  await requireController(api, namespace, 'suspend');
  const named = { namespace, name: pauseName };
  const present = await api.get(configMaps, named);
  if (present && (reason === undefined || reason === present.data?.reason))
    return { changed: false, message: 'All rollouts are paused already. Nothing was changed.' };
  const data = { reason };
  const annotations = { [askedByAnnotation]: attribution(await whoAmI(api), data) };
  const pause = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { ...named, annotations }, data };
  await api.patch(configMaps, named, pause, { type: 'apply', force: true });
  const message = `Paused all rollouts of the controller in ${namespace}. What is written goes on, and rollbacks and undos still pass.`;
  return { changed: true, message };
}

async function resumeAll(api: KubeApi, namespace: string): Promise<Steered> {
  const pause = await api.get(configMaps, { namespace, name: pauseName });
  if (!pause) {
    await requireController(api, namespace, 'resume');
    return { changed: false, message: 'Rollouts are not paused. Nothing was changed.' };
  }
  await removeInOwnName(api, configMaps, pause);
  const message = `Ended the pause in ${namespace}. Rollouts that were suspended one by one stay so.`;
  return { changed: true, message };
}

function print(flags: SteerOptions, done: Steered & { namespace: string; name?: string }): number {
  printResult(flags, done, () => [plain(done.message)]);
  return 0;
}

export async function steer(argument: string, flags: SteerOptions, decide: Decision): Promise<number> {
  const { api, namespace } = await openSession(flags);
  const name = argument.replace(/^(ir|imagerollouts?)(\.landfall\.dev)?\//, '');
  if (!name) throw invalidArgument("The rollout's name is empty.", `See which there are: ${landfall.listRollouts()}`);
  return print(flags, { namespace, name, ...(await applySteering(api, { namespace, name }, decide, flags.reason)) });
}

function requireOne(name: string | undefined, { all }: SteerOptions): void {
  if ((name === undefined) === Boolean(all)) return;
  const cause = all ? '--all is for every rollout, and a name is for one.' : 'No rollout is named.';
  throw invalidArgument(cause, 'Name one rollout, or pass --all.');
}

export function approve([name, digests]: [string, string[]], flags: SteerOptions): Promise<number> {
  const reason = flags.hotfix ? requireReason(flags.reason, '--hotfix') : undefined;
  // Fixed at the first look, so that a push in between is not approved in its place.
  let first: Steering | undefined;
  return steer(name, flags, (rollout) => {
    const steering = reason ? hotfixing(rollout, digests, reason) : approval(rollout, digests);
    first ??= steering;
    if (digests.length > 0 || sameJson(first.set, steering.set) || !ifAny(steering.set)) return steering;
    const cause = `What ${rollout.metadata.name} waits for has just changed.`;
    throw new Refusal({ reason: 'NothingToApprove', cause, fix: 'Look at its status, and approve again.' });
  });
}

export async function suspend([name]: [string?], flags: SteerOptions): Promise<number> {
  requireOne(name, flags);
  if (name !== undefined) return steer(name, flags, suspension);
  const { api, namespace } = await openSession(flags);
  return print(flags, { namespace, ...(await pauseAll(api, namespace, flags.reason)) });
}

export async function resume([name]: [string?], flags: SteerOptions): Promise<number> {
  requireOne(name, flags);
  if (flags.all && flags.retry)
    throw invalidArgument('--retry is for one rollout.', 'Name the rollout in place of --all.');
  if (flags.all && flags.reason !== undefined) throw invalidArgument('--reason is for one rollout.', 'Drop it.');
  if (name !== undefined)
    return steer(name, flags, (rollout) => resumption(rollout, flags.retry === true, isoTime(Date.now())));
  const { api, namespace } = await openSession(flags);
  return print(flags, { namespace, ...(await resumeAll(api, namespace)) });
}

export function undo([name]: [string], flags: SteerOptions): Promise<number> {
  return steer(name, flags, (rollout) => undoing(rollout, flags.resume === true, isoTime(Date.now())));
}
