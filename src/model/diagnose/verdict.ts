import { groupBy, unique } from '../../base/collections.ts';
import { minute } from '../../base/duration.ts';
import type { Problem } from '../../base/problem.ts';
import { count, listed } from '../../base/text.ts';
import { conditionOf, type Pod } from '../api/objects.ts';
import * as kubectl from '../commands/kubectl.ts';
import type { ImageId, Match } from '../image/content.ts';
import { joinReference, shortDigests, splitReference } from '../image/reference.ts';
import { isDown, platformKey } from './placement.ts';
import { containerObstacle, mirrorFix, podObstacle, type Surroundings } from './pod.ts';
import type { Slot, Workload } from './workload.ts';
import { hasImageOf, isOutdated, isReady, nameOf, slotInPod, statusesOf, statusOf } from './workload.ts';

/** Worst first. */
export const verdicts = ['Failing', 'Stale', 'Unconfirmed', 'Progressing', 'Current', 'NoPods'] as const;
export type Verdict = (typeof verdicts)[number];

/** One container of one pod, and what it was seen to run. */
export interface Sighting {
  pod: Pod;
  around: Surroundings;
  match: Match | 'notStarted';
  id?: ImageId;
  /** The image that admission gave it, where that is not known to be the wanted content. */
  rewritten?: string;
}

export interface Judgement {
  verdict: Verdict;
  problem?: Problem;
}

/** One slot of one workload, across its pods. */
export interface ContainerFacts {
  workload: Workload;
  slot: Slot;
  sightings: Sighting[];
  /** What its reference means now. */
  digest?: string;
  /** Why the registry could not say. */
  lookupProblem?: Problem;
  /** The command or advice that would replace its pods. */
  remedy: string;
}

const podNames = (sightings: Sighting[]): string => listed(sightings.map(({ pod }) => pod.metadata.name));

/** These kinds never change a pod's image, and replace no pod that someone else has changed. */
const replacesPods = ({ kind }: Workload): boolean => /^(Deployment|StatefulSet|DaemonSet)$/.test(kind);

export function isEditedPod({ workload, slot }: ContainerFacts, { pod, match, rewritten }: Sighting): boolean {
  return (
    match === 'different' && !rewritten && replacesPods(workload) && !workload.unfinished && !hasImageOf(pod, slot)
  );
}

/** Every pod that runs other content gets the same problem, so that a report says it once. */
export function staleProblem(facts: ContainerFacts): Problem {
  const { workload, slot, sightings, digest, remedy } = facts;
  const stale = sightings.filter(({ match }) => match === 'different');
  const old = listed(unique(stale.map(({ id }) => shortDigests(id?.digest ?? 'other content'))));
  const means = `${shortDigests(slot.image)}${slot.image.includes('@') ? ' is wanted' : ` is now ${shortDigests(digest ?? '')}`}`;
  const mixed = sightings.some(({ match }) => match === 'same') || unique(stale.map(({ id }) => id?.digest)).length > 1;
  const runs = stale.length === 1 ? 'runs' : 'run';
  const cause = `${means}, but ${podNames(stale)} of ${nameOf(workload)} ${runs} ${old}.`;
  if (stale.length > 0 && stale.every((sighting) => isEditedPod(facts, sighting))) {
    const fix = kubectl.remove(
      workload.namespace,
      'pod',
      stale.map(({ pod }) => pod.metadata.name),
    );
    return { reason: 'MixedDigests', cause: `${cause} The image was changed on the pod itself.`, fix };
  }
  const rewritten = stale.find((sighting) => sighting.rewritten)?.rewritten;
  if (!rewritten) return { reason: mixed ? 'MixedDigests' : 'TagMoved', cause, fix: remedy };
  const wanted = joinReference({ name: splitReference(slot.image).name, digest });
  const restart = replacesPods(workload)
    ? kubectl.rollout(workload.namespace, 'restart', nameOf(workload))
    : 'replace the pods.';
  return {
    reason: 'ImageRewritten',
    cause: `${cause} Admission rewrote the image to ${shortDigests(rewritten)}, which holds other content.`,
    fix: `${mirrorFix(wanted, rewritten)} Then: ${slot.image.includes('@') ? restart : remedy}`,
  };
}

export function unknownProblem(facts: ContainerFacts, { pod, id, rewritten }: Sighting): Problem {
  const { slot, lookupProblem, remedy } = facts;
  const reports = id ? `reports ${shortDigests(id.digest)}, which cannot be compared with` : 'reports no digest for';
  const rewrite = rewritten ? ` Admission rewrote the image to ${shortDigests(rewritten)}.` : '';
  const cause = `Pod ${pod.metadata.name} ${reports} ${shortDigests(slot.image)}.${rewrite}`;
  return lookupProblem ?? { reason: 'DigestUnknown', cause, fix: remedy };
}

/** With no registry to ask, replicas on one platform can still be compared with each other. */
function disagreement({ workload, slot, sightings, remedy }: ContainerFacts): Problem | undefined {
  const comparable = sightings.filter(
    ({ pod, id, match }) => id?.repository && match === 'unknown' && hasImageOf(pod, slot),
  );
  const byPlatform = groupBy(comparable, ({ around }) => platformKey(around.node));
  for (const group of byPlatform.values()) {
    const digests = unique(group.map(({ id }) => shortDigests(id?.digest ?? '')));
    if (digests.length < 2) continue;
    const cause = `The ${count(group.length, 'pod')} of ${nameOf(workload)} disagree on ${slot.image}: they run ${listed(digests)}.`;
    return { reason: 'MixedDigests', cause, fix: remedy };
  }
  return undefined;
}

/** Kubernetes' default for a Deployment. Other kinds have none. */
const progressDeadlineMs = 10 * minute;

/** A container that runs the right content is not `Current` while it keeps its pod from being Ready. */
function judgeReadiness({ workload, slot }: ContainerFacts, pod: Pod, around: Surroundings): Judgement {
  const serves = !workload.jobs && (slot.role === 'container' || slot.role === 'sidecar');
  const isAnotherAtFault = statusOf(pod, slot)?.ready && statusesOf(pod).some(({ ready }) => !ready);
  if (!serves || isReady(pod) || isAnotherAtFault) return { verdict: 'Current' };
  const problem = podObstacle(pod, around)?.problem;
  const unreadyMs = around.now - Date.parse(conditionOf(pod.status.conditions, 'Ready')?.lastTransitionTime ?? '');
  let overdue = unreadyMs > progressDeadlineMs ? 'It has not been Ready for over 10m.' : undefined;
  if (workload.unfinished?.weight === 'stuck') overdue = workload.unfinished.problem.cause;
  if (!problem || !overdue) return { verdict: 'Progressing', problem };
  const cause = `${problem.cause} ${overdue}`;
  return { verdict: 'Failing', problem: { reason: 'RolloutStuck', cause, fix: problem.fix } };
}

/** A crash of the pod's container, or a failure to pull its image. */
function judgeFault(pod: Pod, slot: Slot, around: Surroundings): Judgement | undefined {
  const obstacle = slot.role === 'volume' ? podObstacle(pod, around) : containerObstacle(pod, slot, around);
  if (obstacle?.container !== slot.name || obstacle.problem.reason === 'RolloutStuck') return undefined;
  // A first exit may be a race at start-up.
  const firstExit = obstacle.problem.reason === 'CrashLooping' && !statusOf(pod, slot)?.restartCount;
  return { verdict: firstExit ? 'Progressing' : 'Failing', problem: obstacle.problem };
}

function judgePod(facts: ContainerFacts, sighting: Sighting): Judgement {
  const { workload, slot } = facts;
  const { pod, match, rewritten } = sighting;
  const around = { ...sighting.around, workload };
  const own = slotInPod(pod, slot);
  const { name } = pod.metadata;
  if (isDown(around.node)) {
    const cause = `Pod ${name} is on node ${pod.spec.nodeName}, which is not Ready, so its status cannot be believed.`;
    const fix = kubectl.describe(undefined, 'node', pod.spec.nodeName);
    return { verdict: 'Unconfirmed', problem: { reason: 'NodeNotReady', cause, fix } };
  }
  const { unfinished } = workload;
  if (!own || (!hasImageOf(pod, slot) && match !== 'same' && !rewritten && unfinished)) {
    const stays = unfinished?.weight === 'held' || unfinished?.abort;
    // No promotion is on its way to replace it.
    const broken = stays && own && workload.stable?.includes(pod) ? judgeFault(pod, own, around) : undefined;
    if (broken?.verdict === 'Failing') return broken;
    return { verdict: stays ? 'Stale' : 'Progressing', problem: unfinished?.problem };
  }
  if (unfinished?.weight === 'slow' && !isReady(pod) && isOutdated(pod, workload))
    return { verdict: 'Progressing', problem: unfinished.problem };
  const fault = judgeFault(pod, own, around);
  if (fault) return fault;
  if (match === 'same') return judgeReadiness(facts, pod, around);
  if (match === 'unknown') return { verdict: 'Unconfirmed', problem: unknownProblem(facts, sighting) };
  if (match !== 'notStarted') return { verdict: 'Stale' };
  return { verdict: 'Progressing', problem: (podObstacle(pod, around) ?? unfinished)?.problem };
}

/** Why the workload's controller will not bring the slot's image to every pod. */
function givenUpProblem({ workload, slot, sightings }: ContainerFacts): Problem | undefined {
  const { unfinished, isProgressive } = workload;
  if (unfinished?.weight !== 'fatal' && !(isProgressive && unfinished?.weight === 'failing')) return undefined;
  const { problem, container = slot.name, abort } = unfinished;
  // The stable pods have the containers that the revision did not change.
  const isUnchanged =
    isProgressive &&
    sightings.some(({ pod }) => isOutdated(pod, workload)) &&
    sightings.every(({ pod }) => hasImageOf(pod, slot));
  if (container !== slot.name || isUnchanged) return undefined;
  if (!abort) return problem;
  const fix = `Put the earlier image back, or try this one again: ${abort.retry}`;
  return { ...problem, cause: `${problem.cause} To see why: ${problem.fix}`, fix };
}

/** Does each pod run what the slot's reference means now? Gives a verdict for each, and the worst for all. */
export function judgeContainer(facts: ContainerFacts): Judgement & { pods: Verdict[] } {
  const { workload, slot, sightings, lookupProblem } = facts;
  const judged = sightings.map((sighting) => judgePod(facts, sighting));
  const pods = judged.map(({ verdict }) => verdict);
  const [worst] = judged.toSorted((a, b) => verdicts.indexOf(a.verdict) - verdicts.indexOf(b.verdict));
  // Pods may live on in their nodes' caches, but the next one will not start.
  const brokenPin =
    slot.image.includes('@') && ['DigestNotFound', 'NotAManifest'].includes(lookupProblem?.reason ?? '');
  if (brokenPin) return { verdict: 'Failing', problem: lookupProblem, pods };
  if (worst?.verdict === 'Failing') return { ...worst, pods };
  const { unfinished } = workload;
  const hasFailed = unfinished?.weight === 'fatal';
  const givenUp = givenUpProblem(facts);
  if (givenUp) return { verdict: 'Failing', problem: givenUp, pods };
  if (workload.unseen && worst?.verdict !== 'Stale') return { verdict: 'Unconfirmed', problem: workload.unseen, pods };
  if (worst?.verdict === 'Stale') return { verdict: 'Stale', problem: worst.problem ?? staleProblem(facts), pods };
  const mixed = lookupProblem && disagreement(facts);
  if (mixed) return { verdict: 'Stale', problem: mixed, pods };
  if (worst) return { ...worst, pods };
  if (!unfinished || hasFailed) return { verdict: 'NoPods', pods };
  return { verdict: 'Progressing', problem: unfinished.problem, pods };
}
