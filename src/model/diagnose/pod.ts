import { second } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import { count, listed, sentence } from '../../base/text.ts';
import { type ContainerStatus, conditionOf, controllerOf, type Node, type Pod, type Probe } from '../api/objects.ts';
import { formatSelector } from '../api/selector.ts';
import * as kubectl from '../commands/kubectl.ts';
import * as tools from '../commands/tools.ts';
import { parseImageId } from '../image/content.ts';
import { isDigest, sameImage, shortDigests, splitReference } from '../image/reference.ts';
import { isDown } from './placement.ts';
import { diagnosePull, isLoginFault, isPullFailure } from './pull-error.ts';
import {
  editCountOf,
  hasImageOf,
  heaviest,
  isLive,
  isOutdated,
  isReady,
  type Obstacle,
  pullSecretNames,
  rewrittenImage,
  type Slot,
  slotId,
  slotsOf,
  statusesOf,
  statusOf,
  type Workload,
} from './workload.ts';

/** What is known around a pod. Each part may be missing for want of rights. */
export interface Surroundings {
  now: number;
  node?: Node;
  workload?: Workload;
  /** The pull secrets that its ServiceAccount lists now. */
  accountSecrets?: readonly string[];
  /** The last failed pull of each image, from Events: older kubelets leave it out of the pod's status. */
  pullErrors?: ReadonlyMap<string, string>;
}

const isOfJob = (pod: Pod): boolean => controllerOf(pod)?.kind === 'Job';

/** The pod for kubectl: by a selector, unless its successor will have its name, or the selector is a canary's. */
function podsFor(pod: Pod, workload: Workload | undefined): kubectl.Pods {
  const selector = formatSelector(workload?.selector);
  const isNamed = !selector || controllerOf(pod)?.kind === 'StatefulSet' || workload?.stable?.includes(pod);
  return isNamed ? { name: pod.metadata.name } : { selector };
}

export function describeCommand(pod: Pod, workload: Workload | undefined): string {
  return kubectl.describePods(pod.metadata.namespace, podsFor(pod, workload));
}

/** How to make a mirror serve the image that admission sends there. */
export function mirrorFix(image: string, rewritten: string): string {
  const { name, tag } = splitReference(rewritten);
  return `Exempt the pods from the rewrite, or have it keep digests and fill the mirror: ${tools.copyImage(image, tag ? `${name}:${tag}` : name)}`;
}

/** The template's own slot, for one of a pod's. An injected container has none. */
function templateSlot(slot: Slot, { workload }: Surroundings): Slot | undefined {
  return workload ? slotsOf(workload.template.spec).find((own) => slotId(own) === slotId(slot)) : slot;
}

function stuck(pod: Pod, cause: string, fix: string): Obstacle {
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
  const remove = kubectl.remove(pod.metadata.namespace, 'pod', [name]);
  const cause = `Pod ${name} cannot pull ${image}: it was made before ServiceAccount ${account} had the pull secret ${listed(missed)}.`;
  const fix = controllerOf(pod) ? remove : `Nothing will replace this pod, so create it again after: ${remove}`;
  return { reason: 'PullSecretNotOnPod', cause, fix };
}

function pullObstacle(pod: Pod, slot: Slot, stated: string, around: Surroundings): Obstacle {
  const { name, namespace = '' } = pod.metadata;
  // A volume that cannot be pulled is reported on the containers that mount it.
  const volume = slotsOf(pod.spec).find(({ role, image }) => role === 'volume' && stated.includes(`"${image}"`));
  const { image, name: container } = volume ?? slot;
  const message = `${stated} ${around.pullErrors?.get(image) ?? ''}`;
  const { problem, permanent, isUnknown } = diagnosePull({
    image,
    message,
    namespace,
    secrets: pullSecretNames(pod.spec),
  });
  const mayBeLogin = isLoginFault(problem) || isUnknown;
  const missed = mayBeLogin ? missedSecrets(pod, around.accountSecrets) : [];
  if (missed.length > 0) return { weight: 'failing', problem: missedSecretProblem(pod, image, missed), container };
  const cause = sentence(`Pod ${name} on ${pod.spec.nodeName} cannot pull ${image}: ${problem.cause}`);
  const weight = permanent ? 'failing' : 'stuck';
  const asked = templateSlot(volume ?? slot, around);
  if (!asked || !around.workload || !rewrittenImage(pod, asked, around.workload))
    return { weight, problem: { ...problem, cause }, container };
  const rewrite = `${cause} Admission put it in place of ${shortDigests(asked.image)}.`;
  const fix = problem.reason.endsWith('NotFound') ? mirrorFix(asked.image, image) : problem.fix;
  return { weight, problem: { reason: problem.reason, cause: rewrite, fix }, container };
}

/** After an update in place, a container's status speaks of the image before, until the new one has been started. */
function isOfEarlierImage(pod: Pod, slot: Slot, { image, imageID }: ContainerStatus): boolean {
  if (pod.metadata.generation === 1) return false;
  const [pinned, reported] = [splitReference(slot.image).digest, parseImageId(imageID)];
  if (pinned && reported?.repository) return reported.digest !== pinned;
  return image !== undefined && !isDigest(image) && !sameImage(image, slot.image);
}

/** One crash may be a race with a database, so it takes three in a row to be sure. */
function crashObstacle(pod: Pod, slot: Slot, status: ContainerStatus, around: Surroundings): Obstacle | undefined {
  const { workload } = around;
  const { state, lastState, restartCount = 0 } = status;
  const backingOff = state?.waiting?.reason === 'CrashLoopBackOff' || state?.waiting?.reason === 'RunContainerError';
  const exit = state?.terminated ?? (backingOff ? lastState?.terminated : undefined);
  const mayFinish = slot.role === 'init' || (pod.spec.restartPolicy ?? 'Always') !== 'Always';
  if ((!exit && !backingOff) || (exit?.exitCode === 0 && mayFinish)) return undefined;
  const ranLong = Date.parse(exit?.finishedAt ?? '') - Date.parse(exit?.startedAt ?? '') > 600 * second;
  const why = exit?.reason === 'StartError' ? exit.message : exit?.reason === 'OOMKilled' ? 'out of memory' : undefined;
  const how = exit ? `exited with code ${exit.exitCode}${why ? ` (${why})` : ''}` : 'keeps exiting';
  const times = restartCount > 0 ? `, after ${count(restartCount, 'restart')}` : '';
  const inPlace = workload?.updatesInPlace ? templateSlot(slot, around) : undefined;
  const awaitsUpdate = inPlace && workload && !hasImageOf(pod, inPlace) && isOutdated(pod, workload);
  // Each update in place counts as a restart.
  const crashes = restartCount - (inPlace ? editCountOf(pod) : 0);
  const isSure = crashes >= 2 && !awaitsUpdate && !(inPlace && isOfEarlierImage(pod, slot, status));
  return {
    weight: isSure && (backingOff || !ranLong) ? 'fatal' : 'stuck',
    container: awaitsUpdate ? undefined : slot.name,
    problem: {
      reason: 'CrashLooping',
      cause: sentence(`Container ${slot.name} of pod ${pod.metadata.name} ${how}${times}`),
      fix: kubectl.logs(pod.metadata.namespace, podsFor(pod, workload), slot.name, { previous: restartCount > 0 }),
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
  const { message = '' } = waiting ?? {};
  // containerd keeps an image that it could not unpack, so the next try fails as the container is created.
  if (isPullFailure(waiting?.reason) || message.includes('error unpacking image'))
    return pullObstacle(pod, slot, message, around);
  const crash = crashObstacle(pod, slot, status, around);
  // A Job tries again, and says itself when it gives up. It does not count its sidecars' exits.
  if (crash) return isOfJob(pod) && slot.role !== 'sidecar' ? undefined : crash;
  const who = `Container ${slot.name} of pod ${pod.metadata.name}`;
  // A reason with a space is an error that the kubelet has no name for.
  if (waiting && /Error$| /.test(waiting.reason ?? '')) {
    const cause = sentence(`${who} cannot start: ${waiting.message ?? waiting.reason}`);
    return stuck(pod, cause, describeCommand(pod, around.workload));
  }
  const budget = probeBudgetMs(slot.container?.startupProbe) + probeBudgetMs(slot.container?.readinessProbe);
  const isLate = budget > 0 && around.now - Date.parse(running?.startedAt ?? '') > budget;
  if (status.ready || !isLate || isOfJob(pod)) return undefined;
  const cause = `${who} runs, but its probe does not pass.`;
  return { ...stuck(pod, cause, describeCommand(pod, around.workload)), container: slot.name };
}

/** What holds a pod back, apart from its containers. */
export function placementObstacle(pod: Pod, { node, now, workload }: Surroundings): Obstacle | undefined {
  const { name, deletionTimestamp } = pod.metadata;
  const { nodeName } = pod.spec;
  const repair = `Repair the node, or remove it: ${kubectl.describe(undefined, 'node', nodeName)}`;
  if (pod.status.phase === 'Succeeded') return undefined;
  if (isDown(node)) return stuck(pod, `Pod ${name} is on node ${nodeName}, which is not Ready.`, repair);
  // The deletion time already includes the grace period.
  if (deletionTimestamp && now - Date.parse(deletionTimestamp) > 20 * second) {
    return stuck(pod, `Pod ${name} should have ended by now, so its node ${nodeName} may be dead.`, repair);
  }
  const scheduled = conditionOf(pod.status.conditions, 'PodScheduled');
  if (scheduled?.status !== 'False') return undefined;
  const stated = scheduled.message ?? scheduled.reason ?? '';
  // The scheduler appends what preemption would do, which never helps here.
  const why = stated.replace(/ (no new claims to deallocate,|preemption:).*/, '');
  return stuck(pod, sentence(`Pod ${name} is unschedulable: ${why}`), describeCommand(pod, workload));
}

/** Why a pod is not Ready, or cannot be believed. */
export function podObstacle(pod: Pod, around: Surroundings): Obstacle | undefined {
  const placement = placementObstacle(pod, around);
  if (placement) return placement;
  const slots = slotsOf(pod.spec);
  const injected = (slot: Slot): boolean => !templateSlot(slot, around);
  const ofContainers = slots.map((slot) => {
    const obstacle = containerObstacle(pod, slot, around);
    if (!obstacle || !injected(slot)) return obstacle;
    const cause = `${obstacle.problem.cause} Container ${slot.name} is injected; it is not in the template.`;
    return { ...obstacle, problem: { ...obstacle.problem, cause } };
  });
  const worst = heaviest(ofContainers);
  // A Job's pod need never be Ready.
  const hasStarted = statusesOf(pod).some(({ state, lastState }) => !state?.waiting || lastState?.terminated);
  if (worst || isReady(pod) || (isOfJob(pod) && hasStarted)) return worst;
  const unready = slots.filter((slot) => statusOf(pod, slot)?.ready === false);
  const names = unready.map((slot) => (injected(slot) ? `the injected ${slot.name}` : slot.name));
  const cause = `Pod ${pod.metadata.name} is not Ready yet${names.length > 0 ? `: waiting for ${listed(names)}` : ''}.`;
  const { problem, subject } = stuck(pod, cause, describeCommand(pod, around.workload));
  return { weight: 'slow', problem: { ...problem, reason: 'RollingOut' }, subject };
}

export function readinessChangedAt({ status }: Pod): number {
  return Date.parse(conditionOf(status.conditions, 'Ready')?.lastTransitionTime ?? '') || 0;
}

/** It is not Ready, and either had been or has crashed. */
export function hasRelapsed(pod: Pod): boolean {
  const hasRun = ({ restartCount = 0, state }: ContainerStatus): boolean =>
    restartCount > 0 || !!state?.terminated || Date.parse(state?.running?.startedAt ?? '') < readinessChangedAt(pod);
  return isLive(pod) && !isReady(pod) && (pod.status.containerStatuses ?? []).some(hasRun);
}
