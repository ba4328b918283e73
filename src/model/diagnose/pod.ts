import { second } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import { count, listed, sentence } from '../../base/text.ts';
import { type ContainerStatus, conditionOf, controllerOf, type Node, type Pod, type Probe } from '../api/objects.ts';
import { isDown } from './placement.ts';
import { diagnosePull, isPullFailure } from './pull-error.ts';
import { heaviest, isReady, type Obstacle, pullSecretNames, type Slot, slotsOf, statusOf } from './workload.ts';

/** What is known around a pod. Each part may be missing for want of rights. */
export interface Surroundings {
  now: number;
  node?: Node;
  /** The pull secrets that its ServiceAccount lists now. */
  accountSecrets?: readonly string[];
  /** The last failed pull of each image, from Events: older kubelets leave it out of the pod's status. */
  pullErrors?: ReadonlyMap<string, string>;
}

const kubectl = ({ metadata }: Pod): string => `kubectl -n ${metadata.namespace}`;

function stuck(pod: Pod, cause: string, fix = `${kubectl(pod)} describe pod ${pod.metadata.name}`): Obstacle {
  const subject = { kind: 'Pod', name: pod.metadata.name };
  return { weight: 'stuck', problem: { reason: 'RolloutStuck', cause, fix }, subject };
}

/** Admission copies a ServiceAccount's pull secrets once, and only to a pod that lists none. */
export function missedSecrets(pod: Pod, accountSecrets: readonly string[] = []): string[] {
  const onPod = pullSecretNames(pod.spec);
  // A pod with a secret that the account lacks got its list from its template, and a new pod would be no different.
  return onPod.every((name) => accountSecrets.includes(name))
    ? accountSecrets.filter((name) => !onPod.includes(name))
    : [];
}

function missedSecretProblem(pod: Pod, image: string, missed: string[]): Problem {
  const { name } = pod.metadata;
  const account = pod.spec.serviceAccountName ?? 'default';
  const remove = `${kubectl(pod)} delete pod ${name}`;
  return {
    reason: 'PullSecretNotOnPod',
    cause: `Pod ${name} cannot pull ${image}: it was made before ServiceAccount ${account} had the pull secret ${listed(missed)}.`,
    fix: controllerOf(pod) ? remove : `Nothing will replace this pod, so create it again after: ${remove}`,
  };
}

function pullObstacle(pod: Pod, slot: Slot, stated: string, around: Surroundings): Obstacle {
  const { name, namespace = '' } = pod.metadata;
  // A volume that cannot be pulled is reported on the containers that mount it.
  const volume = slotsOf(pod.spec).find(({ role, image }) => role === 'volume' && stated.includes(`"${image}"`));
  const { image, name: container } = volume ?? slot;
  const message = `${stated} ${around.pullErrors?.get(image) ?? ''}`;
  const { problem, permanent } = diagnosePull({ image, message, namespace, secrets: pullSecretNames(pod.spec) });
  const mayBeLogin = ['PullDenied', 'PullSecretMissing', 'ImagePullFailing'].includes(problem.reason);
  const missed = mayBeLogin ? missedSecrets(pod, around.accountSecrets) : [];
  if (missed.length > 0) return { weight: 'failing', problem: missedSecretProblem(pod, image, missed), container };
  const cause = sentence(`Pod ${name} on ${pod.spec.nodeName} cannot pull ${image}: ${problem.cause}`);
  return { weight: permanent ? 'failing' : 'stuck', problem: { ...problem, cause }, container };
}

/** One crash may be a race with a database, so it takes three in a row to be sure. */
function crashObstacle(
  pod: Pod,
  slot: Slot,
  { state, lastState, restartCount = 0 }: ContainerStatus,
): Obstacle | undefined {
  const backingOff = state?.waiting?.reason === 'CrashLoopBackOff' || state?.waiting?.reason === 'RunContainerError';
  const exit = state?.terminated ?? (backingOff ? lastState?.terminated : undefined);
  const mayFinish = slot.role === 'init' || (pod.spec.restartPolicy ?? 'Always') !== 'Always';
  if ((!exit && !backingOff) || (exit?.exitCode === 0 && mayFinish)) return undefined;
  const ranLong = Date.parse(exit?.finishedAt ?? '') - Date.parse(exit?.startedAt ?? '') > 600 * second;
  const why = exit?.reason === 'StartError' ? exit.message : exit?.reason === 'OOMKilled' ? 'out of memory' : undefined;
  const how = exit ? `exited with code ${exit.exitCode}${why ? ` (${why})` : ''}` : 'keeps exiting';
  const times = restartCount > 0 ? `, after ${count(restartCount, 'restart')}` : '';
  return {
    weight: restartCount >= 2 && (backingOff || !ranLong) ? 'fatal' : 'stuck',
    container: slot.name,
    problem: {
      reason: 'CrashLooping',
      cause: sentence(`Container ${slot.name} of pod ${pod.metadata.name} ${how}${times}`),
      fix: `${kubectl(pod)} logs ${pod.metadata.name} -c ${slot.name}${restartCount > 0 ? ' --previous' : ''}`,
    },
  };
}

function probeBudgetMs(probe: Probe | undefined): number {
  if (!probe) return 0;
  const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = probe;
  return (initialDelaySeconds + periodSeconds * failureThreshold) * second;
}

export function containerObstacle(pod: Pod, slot: Slot, around: Surroundings): Obstacle | undefined {
  const status = statusOf(pod, slot);
  if (!status || pod.status.phase === 'Succeeded') return undefined;
  const { waiting, running } = status.state ?? {};
  if (isPullFailure(waiting?.reason)) return pullObstacle(pod, slot, waiting?.message ?? '', around);
  const crash = crashObstacle(pod, slot, status);
  if (crash) return crash;
  const who = `Container ${slot.name} of pod ${pod.metadata.name}`;
  if (waiting?.reason?.endsWith('Error')) {
    return stuck(pod, sentence(`${who} cannot start: ${waiting.message ?? waiting.reason}`));
  }
  const budget = probeBudgetMs(slot.container?.startupProbe) + probeBudgetMs(slot.container?.readinessProbe);
  if (running && !status.ready && budget > 0 && around.now - Date.parse(running.startedAt ?? '') > budget) {
    return { ...stuck(pod, `${who} runs, but its probe does not pass.`), container: slot.name };
  }
  return undefined;
}

/** What holds a pod back, apart from its containers. */
export function placementObstacle(pod: Pod, { node, now }: Surroundings): Obstacle | undefined {
  const { name, deletionTimestamp } = pod.metadata;
  const { nodeName } = pod.spec;
  const repair = `Repair the node, or remove it: kubectl describe node ${nodeName}`;
  if (pod.status.phase === 'Succeeded') return undefined;
  if (isDown(node)) return stuck(pod, `Pod ${name} is on node ${nodeName}, which is not Ready.`, repair);
  // The deletion time already includes the grace period.
  if (deletionTimestamp && now - Date.parse(deletionTimestamp) > 20 * second) {
    return stuck(pod, `Pod ${name} should have ended by now, so its node ${nodeName} may be dead.`, repair);
  }
  const scheduled = conditionOf(pod.status.conditions, 'PodScheduled');
  if (scheduled?.status !== 'False') return undefined;
  // The scheduler appends what preemption would do, which never helps here.
  const why = (scheduled.message ?? scheduled.reason ?? '').replace(
    / (no new claims to deallocate,|preemption:).*/,
    '',
  );
  return stuck(pod, sentence(`Pod ${name} is unschedulable: ${why}`));
}

/** Why a pod is not Ready, or cannot be believed. `injected` tells the containers that its template lacks. */
export function podObstacle(pod: Pod, around: Surroundings, injected: (slot: Slot) => boolean): Obstacle | undefined {
  const placement = placementObstacle(pod, around);
  if (placement) return placement;
  const slots = slotsOf(pod.spec);
  const ofContainers = slots.map((slot) => {
    const obstacle = containerObstacle(pod, slot, around);
    if (!obstacle || !injected(slot)) return obstacle;
    const cause = `${obstacle.problem.cause} Container ${slot.name} is injected; it is not in the template.`;
    return { ...obstacle, problem: { ...obstacle.problem, cause } };
  });
  const worst = heaviest(ofContainers);
  if (worst || isReady(pod)) return worst;
  const unready = slots.filter((slot) => statusOf(pod, slot)?.ready === false);
  const names = unready.map((slot) => (injected(slot) ? `the injected ${slot.name}` : slot.name));
  const cause = `Pod ${pod.metadata.name} is not Ready yet${names.length > 0 ? `: waiting for ${listed(names)}` : ''}.`;
  const { problem, subject } = stuck(pod, cause);
  return { weight: 'slow', problem: { ...problem, reason: 'RollingOut' }, subject };
}
