import { groupBy, ifAny, unique, uniqueBy } from '../base/collections.ts';
import type { Problem } from '../base/problem.ts';
import { count, listed } from '../base/text.ts';
import { conditionsFrom } from '../model/api/conditions.ts';
import type { ImagePullStatus, PulledImageStatus, PullFailureStatus, PullNodeStatus } from '../model/api/image-pull.ts';
import { platformKey } from '../model/diagnose/placement.ts';
import { parseImageId } from '../model/image/content.ts';
import { checkpointOf } from './checkpoint.ts';
import { leftPodWarnings } from './left-pods.ts';
import { holds, type NodePullState } from './scheduler.ts';

const most = { nodes: 100, failures: 20, warnings: 10 };
const nodeStates = ['Failed', 'Pulling', 'Waiting', 'Pulled'] as const;

const heldDigest = ({ imageId }: NodePullState): string | undefined => parseImageId(imageId)?.digest;
const nodesOf = (entries: readonly NodePullState[]): string => listed(entries.map(({ pull }) => pull.node));
const byImage = (entries: readonly NodePullState[]): NodePullState[][] => [
  ...groupBy(entries, ({ pull }) => pull.image.name).values(),
];

/** With no digest from the registry, nodes of one platform that disagree show that not all have the tag's content. */
export function withDisagreements(entries: readonly NodePullState[]): NodePullState[] {
  const unchecked = entries.filter((entry) => !entry.pull.image.digest && holds(entry) && heldDigest(entry));
  const peers = groupBy(unchecked, ({ pull }) => `${pull.image.name} ${platformKey(pull.object)}`);
  const failed = new Map<NodePullState, NodePullState>();
  for (const group of peers.values()) {
    const camps = [...groupBy(group, heldDigest)];
    if (camps.length < 2) continue;
    const holdings = listed(camps.map(([digest, members]) => `${digest} on ${nodesOf(members)}`));
    const problem: Problem = {
      reason: 'MixedDigests',
      cause: `Nodes hold different content for ${group[0].pull.image.name}: ${holdings}.`,
      fix: 'Give Landfall a login for that registry in imagePullSecrets, or pull by digest.',
    };
    for (const entry of group) failed.set(entry, { ...entry, state: 'failed', problem });
  }
  return entries.map((entry) => failed.get(entry) ?? entry);
}

function imageStatus(entries: NodePullState[]): PulledImageStatus {
  const { name = '', digest } = entries[0]?.pull.image ?? {};
  const amount = (state: NodePullState['state']): number => entries.filter((entry) => entry.state === state).length;
  const [agreed, other] = digest ? [] : unique(entries.filter(holds).map(heldDigest));
  return {
    image: name,
    ...(digest ? { digest, digestFrom: 'registry' } : agreed && !other && { digest: agreed, digestFrom: 'nodes' }),
    ...{ desired: entries.length, pulled: amount('pulled'), kept: amount('kept') || undefined },
    failed: amount('failed'),
    checkpoint: checkpointOf(entries),
  };
}

const isPulling = ({ state, task }: NodePullState): boolean => state === 'pending' && task !== undefined;

function nodeStatus([name, entries]: [string, NodePullState[]]): PullNodeStatus {
  const pulled = entries.filter(holds).length;
  const hasFailed = entries.some(({ state }) => state === 'failed');
  const unsettled = entries.some(isPulling) ? 'Pulling' : 'Waiting';
  const state = hasFailed ? 'Failed' : pulled === entries.length ? 'Pulled' : unsettled;
  return { name, state, desired: entries.length, pulled };
}

/** One of each image and reason comes first, so that a thousand dead nodes hide no other fault. */
function failuresOf(entries: readonly NodePullState[]): PullFailureStatus[] {
  const all = entries.flatMap(({ state, problem, pull }) =>
    state === 'failed' && problem ? [{ node: pull.node, image: pull.image.name, ...problem }] : [],
  );
  const samples = [...uniqueBy(all, ({ reason }) => reason), ...uniqueBy(all, (f) => `${f.reason} ${f.image}`)];
  return unique([...samples, ...all]).slice(0, most.failures);
}

function contentWarnings(entries: NodePullState[]): Problem[] {
  const { name, digest } = entries[0]?.pull.image ?? {};
  const kept = entries.filter(({ state }) => state === 'kept');
  const unread = entries.filter(({ imageId, state }) => state === 'pulled' && imageId === '' && !name?.includes('@'));
  const warnings: Problem[] = [];
  if (kept.length > 0) {
    const cause = `IfNotPresent left other content than ${digest} under ${name} on ${nodesOf(kept)}.`;
    warnings.push({ reason: 'TagMoved', cause, fix: 'Set imagePullPolicy: Always.' });
  }
  if (unread.length > 0) {
    const cause = `The runtime of ${nodesOf(unread)} does not tell a pod which content the tag ${name} names.`;
    warnings.push({ reason: 'DigestUnknown', cause, fix: 'Run the agent, which asks the runtime, or pull by digest.' });
  }
  return warnings;
}

export interface PullFacts {
  entries: readonly NodePullState[];
  /** Why there is nothing to pull. */
  problem?: Problem;
  warnings: readonly Problem[];
  paused: boolean;
  keepFresh: boolean;
}

function outcomeOf(facts: PullFacts, status: ImagePullStatus): Pick<ImagePullStatus, 'phase' | keyof Problem> {
  const { entries, problem, paused, keepFresh } = facts;
  const { desired = 0, succeeded = 0, failed = 0, failures: [first] = [] } = status;
  if (problem) return { phase: keepFresh ? 'Waiting' : 'Failed', ...problem };
  if (entries.some(({ state }) => state === 'pending')) {
    if (paused) return { phase: 'Waiting', reason: 'Suspended', cause: 'parallelism is 0.', fix: 'Raise it.' };
    const retried = entries.find((entry) => entry.state === 'pending' && entry.problem)?.problem;
    const cause = `${succeeded} of ${count(desired, 'node')} done.${retried ? ` Trying again: ${retried.cause}` : ''}`;
    return { phase: 'Pulling', reason: 'PrePulling', cause, fix: retried?.fix ?? 'Wait.' };
  }
  if (!first) return { phase: 'Succeeded' };
  const cause = `${failed} of ${count(desired, 'node')} failed. ${first.cause}`;
  return { phase: 'Failed', reason: first.reason, cause, fix: first.fix };
}

/** All of the status but its times and conditions. Its size does not grow with the number of nodes. */
export function reportOn(facts: PullFacts): ImagePullStatus {
  const { entries } = facts;
  const images = byImage(entries);
  const nodes = [...groupBy(entries, ({ pull }) => pull.node)].map(nodeStatus);
  const inState = groupBy(nodes, ({ state }) => state);
  const failures = failuresOf(entries);
  const warnings = uniqueBy(
    [...facts.warnings, ...leftPodWarnings(facts.entries), ...images.flatMap(contentWarnings)],
    ({ cause }) => cause,
  );
  const status: ImagePullStatus = {
    warnings: warnings.length > 0 ? warnings.slice(0, most.warnings) : undefined,
    desired: nodes.length,
    active: unique(entries.filter(isPulling).map(({ pull }) => pull.node)).length,
    succeeded: inState.get('Pulled')?.length ?? 0,
    failed: inState.get('Failed')?.length ?? 0,
    images: images.map(imageStatus),
    nodes: nodeStates.flatMap((state) => inState.get(state) ?? []).slice(0, most.nodes),
    failures: ifAny(failures),
  };
  return { ...outcomeOf(facts, status), ...status };
}

export function withConditions(
  status: ImagePullStatus,
  before: ImagePullStatus,
  generation: number | undefined,
  now: number,
): ImagePullStatus {
  const { phase = 'Pulling' } = status;
  const why = { reason: status.reason ?? phase, message: status.cause };
  const facts = [
    { type: 'Ready', holds: phase === 'Succeeded', ...why },
    { type: 'Reconciling', holds: phase === 'Pulling' || phase === 'Waiting', reason: phase },
    { type: 'Stalled', holds: phase === 'Failed', reason: phase },
  ];
  const conditions = conditionsFrom(facts, before.conditions, generation, now);
  return { ...status, observedGeneration: generation, conditions };
}
