import { groupBy, unique } from '../../base/collections.ts';
import { second } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import { conditionOf, type Pod } from '../api/objects.ts';
import type { Change } from '../api/rollout-status.ts';
import { sameImage, sameName, shortDigests, splitReference } from '../image/reference.ts';
import type { Surroundings } from './pod.ts';
import { describeCommand, hasRelapsed, placementObstacle, podObstacle, readinessChangedAt } from './pod.ts';
import { type ContainerFacts, isEditedPod, type Sighting, staleProblem, unknownProblem } from './verdict.ts';
import type { Obstacle, Slot, Workload } from './workload.ts';
import {
  editCountOf,
  hasImageOf,
  hasOnlyReadyPods,
  heaviest,
  isFinished,
  isOutdated,
  isReady,
  nameOf,
  slotInPod,
  statusesOf,
  statusOf,
} from './workload.ts';

export type ChangedContainer = ContainerFacts & { change: Change };

/** What the pods run, in each slot that an attempt's changes feed. */
export interface RunningImages {
  containers: ChangedContainer[];
  /** Changes that feed no slot of any workload. */
  unfed: Change[];
  surroundings: Map<Pod, Surroundings>;
}

interface Blame {
  /** A container that the attempt changed is at fault, so going back would help. `culprit` names its image. */
  isOwnFault: boolean;
  culprit?: string;
  namespace?: string;
  hasRelapsed?: boolean;
}

/** Every pod is Ready and runs the wanted content. `pods` changes when one is replaced, restarts or was not Ready for a while. */
export interface Steady {
  state: 'steady';
  pods: string;
  soakMs: number;
  readySince: number;
}

export type Assessment =
  /** `awaitingPromotion` is about the new pods alone, where they are well and a person is to promote them. */
  | ({ state: 'obstructed'; obstacle: Obstacle; awaitingPromotion?: Steady } & Blame)
  | { state: 'unconfirmed'; problem: Problem }
  | { state: 'noPods' }
  | Steady;

type SeenContainer = Sighting & { facts: ChangedContainer };

const defaultSoakMs = 10 * second;

type Written = Pick<Change, 'to' | 'formerRepositories'>;

function hasDigest(image: string, digest: string | undefined, { formerRepositories = [] }: Written): boolean {
  if (digest === undefined || splitReference(image).digest !== digest) return false;
  return !formerRepositories.some((former) => sameName(former, image));
}

/** Admission, a chart or an operator may spell the repository its own way. The digest, or else the tag, must be ours. */
export function carries(image: string, written: Written): boolean {
  return sameImage(image, written.to) || hasDigest(image, splitReference(written.to).digest, written);
}

/** A deployer that has tried the revision and taken it back leaves no pod to show the fault. */
function isRejection(obstacle: Obstacle | undefined): boolean {
  return obstacle?.abort !== undefined && !obstacle.abort.isBlameless && !obstacle.abort.isUnattributed;
}

/** Helm may have waited for something else, or not long enough. */
function isClearedByItsPods(workload: Workload): boolean {
  const { isOfRelease, abort } = workload.unfinished ?? {};
  if (!isOfRelease || !abort?.isByDeadline) return false;
  if (abort.isUnattributed) return workload.pods.every((pod) => isReady(pod) || isOutdated(pod, workload));
  return hasOnlyReadyPods(workload);
}

function notPropagated({ containers, unfed }: RunningImages, lag: Obstacle | undefined): Obstacle | undefined {
  // An operator may pin a tag that it is given.
  const lacking = containers.filter(
    ({ slot, change }) => !carries(slot.image, change) && !hasDigest(slot.image, change.digest, change),
  );
  const behind = lacking.find(({ workload }) => isRejection(workload.unfinished)) ?? lacking[0];
  const change = behind?.change ?? unfed[0];
  if (!change) return undefined;
  if (behind?.workload.unfinished?.isOfRelease) return behind.workload.unfinished;
  const has = behind
    ? `${nameOf(behind.workload)} still has ${shortDigests(behind.slot.image)}`
    : 'no workload has taken it';
  const cause = `${change.source} holds ${shortDigests(change.to)}, but ${has}.`;
  const fix = 'Check the chart or operator that should pass it on.';
  return lag ?? { weight: 'stuck', problem: { reason: 'NotPropagated', cause, fix } };
}

function isManualStep(obstacle: Obstacle | undefined): boolean {
  return obstacle?.weight === 'held' && obstacle.isPlanned === true;
}

function workloadObstacle(workload: Workload, { surroundings }: RunningImages): Obstacle | undefined {
  const { unfinished } = workload;
  const aroundOf = (pod: Pod): Surroundings => ({ now: 0, ...surroundings.get(pod), workload });
  // What is wrong inside a pod of an older revision is not the new one's fault.
  const ofPods = workload.pods.map((pod) =>
    (unfinished && isOutdated(pod, workload) ? placementObstacle : podObstacle)(pod, aroundOf(pod)),
  );
  const ofLeaving = unfinished ? workload.terminating.map((pod) => placementObstacle(pod, aroundOf(pod))) : [];
  const worst = heaviest([...ofPods, ...ofLeaving]);
  // A pod says more than a count does, and one that is not Ready is not fit to be promoted.
  const awaitsNewPod =
    isManualStep(unfinished) && workload.pods.some((pod) => !isOutdated(pod, workload) && !isReady(pod));
  return unfinished?.weight === 'slow' || awaitsNewPod ? (worst ?? unfinished) : heaviest([worst, unfinished]);
}

/** After an edit of a pod's image, its container goes on running the old one until it has stopped. */
function awaitsRestart(pod: Pod, slot: Slot): boolean {
  const { image, restartCount = 0 } = statusOf(pod, slot) ?? {};
  return restartCount < editCountOf(pod) && image !== undefined && !sameImage(image, slot.image);
}

/** A pod can be Ready while the container that it is about to replace still runs. */
function contentObstacle(facts: ChangedContainer): Obstacle | undefined {
  const { slot, sightings, workload } = facts;
  if (sightings.some((one) => isEditedPod(facts, one))) return { weight: 'stuck', problem: staleProblem(facts) };
  const lagging = ({ pod, match, rewritten }: Sighting): boolean =>
    match === 'notStarted' ||
    (match !== 'same' &&
      !rewritten &&
      (!hasImageOf(pod, slot) || awaitsRestart(pod, slot) || (match === 'different' && slot.image.includes('@'))));
  const behind = sightings.find(lagging)?.pod;
  if (behind) {
    const cause = `Pod ${behind.metadata.name} does not run ${shortDigests(slot.image)} yet.`;
    return { weight: 'slow', problem: { reason: 'RollingOut', cause, fix: describeCommand(behind, workload) } };
  }
  return sightings.some(({ match }) => match === 'different')
    ? { weight: 'failing', problem: staleProblem(facts) }
    : undefined;
}

function lacksProbe(pod: Pod, slot: Slot): boolean {
  if (isFinished(pod)) return false;
  if (slot.role === 'container' || slot.role === 'sidecar') return !slotInPod(pod, slot)?.container?.readinessProbe;
  return !pod.spec.containers.some(({ readinessProbe }) => readinessProbe);
}

function steadiness(all: readonly SeenContainer[]): Steady {
  const pods = unique(all.map(({ pod }) => pod)).filter((pod) => !isFinished(pod));
  const starts = all.flatMap(({ pod, facts }) =>
    statusOf(pod, facts.slot)?.state?.running ? [statusOf(pod, facts.slot)] : statusesOf(pod),
  );
  // The cache and the API server list workloads in different orders.
  const lives = pods
    .toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name))
    .map((pod) => [
      pod.metadata.uid,
      conditionOf(pod.status.conditions, 'Ready')?.lastTransitionTime,
      statusesOf(pod).map(({ restartCount }) => restartCount),
    ]);
  const startTimes = starts.map((status) => Date.parse(status?.state?.running?.startedAt ?? '') || 0);
  const lastStart = startTimes.reduce((latest, time) => Math.max(latest, time), 0);
  return {
    state: 'steady',
    pods: fingerprint(lives),
    soakMs: all.some(({ pod, facts }) => lacksProbe(pod, facts.slot)) ? defaultSoakMs : 0,
    // 0 where nothing runs any more, as after a Job.
    readySince: lastStart && pods.reduce((latest, pod) => Math.max(latest, readinessChangedAt(pod)), lastStart),
  };
}

function seenIn(containers: readonly ChangedContainer[]): SeenContainer[] {
  return containers.flatMap((facts) => facts.sightings.map((sighting) => ({ facts, ...sighting })));
}

function steadinessOfNewPods(containers: readonly ChangedContainer[]): Steady | undefined {
  const current = seenIn(containers).filter(({ pod, facts }) => !isOutdated(pod, facts.workload));
  return current.length > 0 ? steadiness(current) : undefined;
}

/** Decides from one look whether the changes run. Time is left to the caller. */
export function assess(running: RunningImages, lag?: Obstacle): Assessment {
  const { containers } = running;
  const behind = notPropagated(running, lag);
  if (behind) return { state: 'obstructed', obstacle: behind, isOwnFault: isRejection(behind) };
  const found = [...groupBy(containers, ({ workload }) => workload)].map(([workload, changed]) => {
    const obstacle = workloadObstacle(workload, running) ?? heaviest(changed.map(contentObstacle));
    // A custom controller that gives up names no container. A Job that failed names one, if one is at fault.
    const hasGivenUp =
      obstacle?.weight === 'fatal' &&
      obstacle === workload.unfinished &&
      !workload.jobs &&
      !obstacle.abort?.isBlameless &&
      !isClearedByItsPods(workload);
    return {
      obstacle,
      namespace: workload.namespace,
      hasRelapsed: workload.pods.some(hasRelapsed),
      culprit: changed.find(({ slot }) => slot.name === obstacle?.container)?.change.name,
      isOwnFault: changed.some(
        ({ slot, change }) => change.from !== change.to && (slot.name === obstacle?.container || hasGivenUp),
      ),
    };
  });
  // Of obstacles that weigh the same, the first counts.
  found.sort((a, b) => Number(b.isOwnFault) - Number(a.isOwnFault));
  const obstacle = heaviest(found.map((entry) => entry.obstacle));
  if (obstacle) {
    const blame = { isOwnFault: false, ...found.find((entry) => entry.obstacle === obstacle) };
    const awaitingPromotion = isManualStep(obstacle) ? steadinessOfNewPods(containers) : undefined;
    return { ...blame, state: 'obstructed', obstacle, awaitingPromotion };
  }
  const all = seenIn(containers);
  const unknown = all.find(({ match }) => match !== 'same');
  if (unknown) return { state: 'unconfirmed', problem: unknownProblem(unknown.facts, unknown) };
  if (all.length === 0) return { state: 'noPods' };
  return steadiness(all);
}
