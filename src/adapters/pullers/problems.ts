import { formatDuration } from '../../base/duration.ts';
import type { Problem, Reason } from '../../base/problem.ts';
import { sentence } from '../../base/text.ts';
import { deniedUser } from '../../clients/kube/errors.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { diagnosePull, isDiskFull } from '../../model/diagnose/pull-error.ts';
import type { Ended, PullTask } from '../../ports/puller.ts';

export function nodeProblem(reason: Reason, node: string, cause: string): Problem {
  return { reason, cause, fix: kubectl.describe(undefined, 'node', node) };
}

export function untried(reason: Reason, node: string, cause: string): Ended {
  return { state: 'untried', problem: nodeProblem(reason, node, cause) };
}

export function timedOut({ node, image, timeoutMs }: PullTask): Ended {
  const cause = `Node ${node} was still pulling ${image} after ${formatDuration(timeoutMs)}.`;
  const fix = "Raise the timeout, or check the node's route to the registry.";
  return { state: 'untried', problem: { reason: 'PullTimedOut', cause, fix } };
}

export function runtimeDown({ node, image }: PullTask, message: string): Ended {
  const cause = sentence(`The runtime of ${node} went away with ${image} to pull: ${message}`);
  return untried('RuntimeUnavailable', node, cause);
}

function admissionFix(namespace: string, cause: string): string {
  if (/namespaces "[^"]*" not found/.test(cause)) return `Name a namespace that exists: ${kubectl.listNamespaces()}`;
  if (/serviceaccount "[^"]*" not found/.test(cause)) return `Name one that exists: ${kubectl.listAccounts(namespace)}`;
  if (cause.includes('exceeded quota')) return `Make room for one more pod: ${kubectl.describeQuotas(namespace)}`;
  return `Let pods with the label landfall.dev/puller into ${namespace}.`;
}

/** All of them at once, as the right to create alone would leave each pod behind. */
export function grantPodRights(namespace: string, { cause }: Problem): string {
  const rights = { name: 'landfall-pull-pods', verb: 'create,delete,list,watch', resource: 'pods' };
  return `Grant the rights: ${kubectl.grant(namespace, { ...rights, user: deniedUser(cause) })}`;
}

function refusalFix(namespace: string, refusal: Problem): string {
  if (refusal.reason === 'Forbidden') return grantPodRights(namespace, refusal);
  return refusal.reason === 'WriteRejected' ? admissionFix(namespace, refusal.cause) : refusal.fix;
}

/** The pod's name is left out, as it differs on each try and would make each look like news. */
export function refusedPod(
  { namespace, node, image }: PullTask,
  name: string,
  refusal: Problem,
  isMade = false,
): Ended {
  const cause = `The pod that pulls ${image} on ${node} could not be ${isMade ? 'watched' : 'made'}. ${refusal.cause.replace(`pods "${name}"`, 'it')}`;
  const fix = refusalFix(namespace, refusal);
  return { state: 'untried', problem: { reason: 'PullerRefused', cause, fix } };
}

/** Reads a runtime's words, and tells a fault of the node from a fault of the image. */
export function failedPull(task: PullTask, message: string, secrets: readonly string[]): Ended {
  const { node, image, namespace } = task;
  const { problem } = diagnosePull({ image, namespace, message, secrets });
  if (problem.reason === 'RuntimeUnavailable') return runtimeDown(task, message);
  const cause = sentence(`Node ${node} cannot pull ${image}: ${problem.cause}`);
  if (isDiskFull(message)) return { state: 'untried', problem: { ...problem, reason: 'NodeFull', cause } };
  const reason = problem.reason === 'ImagePullFailing' ? 'PrePullFailed' : problem.reason;
  return { state: 'failed', problem: { ...problem, reason, cause } };
}
