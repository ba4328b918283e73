import { groupBy, unique } from '../../base/collections.ts';
import type { Problem } from '../../base/problem.ts';
import { count, listed } from '../../base/text.ts';
import type { Pod } from '../api/objects.ts';
import type { ImageId, Match } from '../image/content.ts';
import { formatPlatform } from '../image/platform.ts';
import { shortDigests } from '../image/reference.ts';
import { isDown, platformOfNode } from './placement.ts';
import { containerObstacle, podObstacle, type Surroundings } from './pod.ts';
import { hasImageOf, nameOf, type Slot, slotInPod, statusOf, type Workload } from './workload.ts';

/** Worst first. */
export const verdicts = ['Failing', 'Stale', 'Unconfirmed', 'Progressing', 'Current', 'NoPods'] as const;
export type Verdict = (typeof verdicts)[number];

/** One container of one pod, and what it was seen to run. */
export interface Sighting {
  pod: Pod;
  around: Surroundings;
  match: Match | 'notStarted';
  id?: ImageId;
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

/** Every pod that runs other content gets the same problem, so that a report says it once. */
export function staleProblem({ workload, slot, sightings, digest, remedy }: ContainerFacts): Problem {
  const stale = sightings.filter(({ match }) => match === 'different');
  const old = listed(unique(stale.map(({ id }) => shortDigests(id?.digest ?? 'other content'))));
  const means = `${shortDigests(slot.image)}${slot.image.includes('@') ? ' is wanted' : ` is now ${shortDigests(digest ?? '')}`}`;
  const mixed = sightings.some(({ match }) => match === 'same') || unique(stale.map(({ id }) => id?.digest)).length > 1;
  const runs = stale.length === 1 ? 'runs' : 'run';
  return {
    reason: mixed ? 'MixedDigests' : 'TagMoved',
    cause: `${means}, but ${podNames(stale)} of ${nameOf(workload)} ${runs} ${old}.`,
    fix: remedy,
  };
}

export function unknownProblem({ slot, lookupProblem, remedy }: ContainerFacts, { pod, id }: Sighting): Problem {
  const reports = id ? `reports ${shortDigests(id.digest)}, which cannot be compared with` : 'reports no digest for';
  const cause = `Pod ${pod.metadata.name} ${reports} ${shortDigests(slot.image)}.`;
  return lookupProblem ?? { reason: 'DigestUnknown', cause, fix: remedy };
}

/** With no registry to ask, replicas on one platform can still be compared with each other. */
function disagreement({ workload, slot, sightings, remedy }: ContainerFacts): Problem | undefined {
  const comparable = sightings.filter(
    ({ pod, id, match }) => id?.repository && match === 'unknown' && hasImageOf(pod, slot),
  );
  const byPlatform = groupBy(comparable, ({ around }) => {
    const platform = platformOfNode(around.node);
    return platform && formatPlatform(platform);
  });
  for (const group of byPlatform.values()) {
    const digests = unique(group.map(({ id }) => shortDigests(id?.digest ?? '')));
    if (digests.length < 2) continue;
    const cause = `The ${count(group.length, 'pod')} of ${nameOf(workload)} disagree on ${slot.image}: they run ${listed(digests)}.`;
    return { reason: 'MixedDigests', cause, fix: remedy };
  }
  return undefined;
}

function judgePod(facts: ContainerFacts, sighting: Sighting): Judgement {
  const { workload, slot } = facts;
  const { pod, around, match } = sighting;
  const own = slotInPod(pod, slot);
  const { name } = pod.metadata;
  if (isDown(around.node)) {
    const cause = `Pod ${name} is on node ${pod.spec.nodeName}, which is not Ready, so its status cannot be believed.`;
    return {
      verdict: 'Unconfirmed',
      problem: { reason: 'NodeNotReady', cause, fix: `kubectl describe node ${pod.spec.nodeName}` },
    };
  }
  const { unfinished } = workload;
  if (!own || (!hasImageOf(pod, slot) && match !== 'same' && unfinished)) {
    return { verdict: unfinished?.weight === 'held' ? 'Stale' : 'Progressing', problem: unfinished?.problem };
  }
  const obstacle = own.role === 'volume' ? podObstacle(pod, around, () => false) : containerObstacle(pod, own, around);
  const isOwn = obstacle?.container === slot.name && obstacle.problem.reason !== 'RolloutStuck';
  // A first exit may be a race at start-up.
  const firstExit = obstacle?.problem.reason === 'CrashLooping' && !statusOf(pod, own)?.restartCount;
  if (isOwn) return { verdict: firstExit ? 'Progressing' : 'Failing', problem: obstacle.problem };
  if (match === 'same') return { verdict: 'Current' };
  if (match === 'unknown') return { verdict: 'Unconfirmed', problem: unknownProblem(facts, sighting) };
  if (match !== 'notStarted') return { verdict: 'Stale' };
  return { verdict: 'Progressing', problem: podObstacle(pod, around, () => false)?.problem };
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
  if (worst?.verdict === 'Stale') return { verdict: 'Stale', problem: worst.problem ?? staleProblem(facts), pods };
  const mixed = lookupProblem && disagreement(facts);
  if (mixed) return { verdict: 'Stale', problem: mixed, pods };
  if (worst) return { ...worst, pods };
  const { unfinished } = workload;
  if (!unfinished) return { verdict: 'NoPods', pods };
  return { verdict: unfinished.weight === 'fatal' ? 'Failing' : 'Progressing', problem: unfinished.problem, pods };
}
