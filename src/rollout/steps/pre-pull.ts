import { LRUCache } from 'lru-cache';
import { nodeProblem } from '../../adapters/pullers/problems.ts';
import { getOrCreate, groupBy, unique } from '../../base/collections.ts';
import { minute, parseDuration, second } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { ifAvailable, ifEverAvailable, type Problem } from '../../base/problem.ts';
import { count, listed } from '../../base/text.ts';
import { nodes as nodeKind } from '../../clients/kube/builtin.ts';
import type { Node } from '../../model/api/objects.ts';
import type { PrePullSpec } from '../../model/api/rollout-spec.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import { isWaived } from '../../model/api/waivers.ts';
import { isEligible } from '../../model/diagnose/placement.ts';
import type { Workload } from '../../model/diagnose/workload.ts';
import { joinReference, parseReference, splitReference } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import { leftPodWarnings } from '../../prepull/left-pods.ts';
import { type ImageToPull, type NodePull, obstacleOf } from '../../prepull/node-pull.ts';
import { holds, type NodePullState, PullScheduler, type PullSettings } from '../../prepull/scheduler.ts';
import type { Pass, PrePull, RolloutRequest } from '../ports.ts';
import { slotsFedBy } from '../sources.ts';
import type { Hold } from '../state.ts';

/** Past this many spare nodes, warming them all for a few pods costs more than it saves. */
const mostSpareNodes = 50;

/** The nodes to warm for one workload. `all` is empty where nodes may not be listed. */
export function nodesToWarm(mode: PrePullSpec['nodes'] = 'Auto', workload: Workload, all: readonly Node[]): string[] {
  const running = unique(workload.pods.flatMap(({ spec }) => spec.nodeName ?? []));
  if (mode === 'None' || (mode === 'Auto' && (!workload.pullIsDowntime || running.length === 0))) return [];
  if (mode === 'Running' || all.length === 0) return running;
  const eligible = all.filter((node) => isEligible(node, workload.template.spec)).map(({ metadata }) => metadata.name);
  return mode === 'Auto' && eligible.length > running.length + mostSpareNodes ? running : eligible;
}

function draining(node: Node, image: string): Problem | undefined {
  const { name } = node.metadata;
  if (!node.spec.unschedulable) return undefined;
  return nodeProblem('NodeDraining', name, `Node ${name} is cordoned, so ${image} was not pulled there.`);
}

async function wantedImage(pass: Pass, move: Move, { namespace, template }: Workload): Promise<ImageToPull> {
  const { digest } = move.version;
  const { serviceAccountName, imagePullSecrets, tolerations } = template.spec;
  // By digest, since moving a node's tag changes running pods at their next restart. Where there is none,
  // IfNotPresent leaves a tag that the node has.
  const reference = digest ? joinReference({ name: splitReference(move.to).name, digest }) : move.to;
  const content = digest
    ? await ifAvailable(pass.lookup(move.spec).contentOf(parseReference(move.to), digest))
    : undefined;
  const as = { serviceAccountName, imagePullSecrets, tolerations };
  return { name: reference, reference, namespace, digest, content, as, logins: fingerprint(as) };
}

async function demandsOf(pass: Pass, moves: readonly Move[]): Promise<NodePull[]> {
  const { observation, request } = pass;
  const mode = request.spec.prePull?.nodes;
  const affected = moves
    .flatMap((move) => slotsFedBy(move.source, observation).map(({ workload }) => ({ move, workload })))
    .filter(({ workload }) => mode === 'Eligible' || nodesToWarm(mode, workload, []).length > 0);
  if (affected.length === 0) return [];
  const all = (await ifEverAvailable(observation.cluster.read.list(nodeKind))) ?? [];
  const byName = new Map(all.map((node) => [node.metadata.name, node]));
  const demands = affected.map(async ({ move, workload }) => {
    const image = await wantedImage(pass, move, workload);
    const inUse = new Set(workload.pods.map(({ spec }) => spec.nodeName));
    return nodesToWarm(mode, workload, all).map((node): NodePull => {
      const object = byName.get(node);
      // Preflight has accepted the platform of each node that has a pod.
      const isAccepted = inUse.has(node) || isWaived(request.spec, 'Platform');
      const judged = isAccepted ? { ...image, content: undefined } : image;
      return { image, node, object, obstacle: object && (obstacleOf(judged, object) ?? draining(object, image.name)) };
    });
  });
  return (await Promise.all(demands)).flat();
}

function speakFor([first, ...rest]: readonly NodePullState[]): Problem[] {
  if (!first?.problem) return [];
  const others = unique(rest.map(({ pull }) => pull.node)).filter((node) => node !== first.pull.node);
  const also = others.length > 0 ? ` The same on ${listed(others)}.` : '';
  return [{ ...first.problem, cause: first.problem.cause + also }];
}

/** An image that cannot be pulled blocks the write. A node that cannot pull only warns. */
export function judgePrePull(entries: readonly NodePullState[]): { hold?: Hold; warnings: Problem[] } {
  const failed = entries.filter(({ state }) => state === 'failed');
  const arrived = new Set(entries.filter(holds).map(({ pull }) => pull.image.name));
  const awaited = new Set(entries.filter(({ state }) => state === 'pending').map(({ pull }) => pull.image.name));
  // One slow node is that node's fault. An image that no node got in time is not.
  const blocks = ({ isNodesFault, problem, pull: { image } }: NodePullState): boolean =>
    !isNodesFault || (problem?.reason === 'PullTimedOut' && !arrived.has(image.name) && !awaited.has(image.name));
  const byReason = (some: NodePullState[]): Problem[] =>
    [...groupBy(some, ({ problem }) => problem?.reason).values()].flatMap(speakFor);
  const warnings = [...byReason(failed.filter((entry) => !blocks(entry))), ...leftPodWarnings(entries)];
  const [problem] = byReason(failed.filter(blocks));
  if (problem) return { warnings, hold: { state: 'refused', stage: 'pre-pull', problem } };
  if (awaited.size === 0) return { warnings };
  const nodes = [...groupBy(entries, ({ pull }) => pull.node).values()];
  const cause = `${nodes.filter((held) => held.every(holds)).length} of ${count(nodes.length, 'node')} have the new image.`;
  const waiting: Problem = { reason: 'PrePulling', cause, fix: 'Wait, or skip this stage with --pre-pull none.' };
  return { warnings, hold: { state: 'prePulling', problem: waiting } };
}

const keyOf = ({ namespace, owner, spec }: RolloutRequest): string =>
  `${owner?.uid} ${namespace} ${titleOfTarget(spec.target)}`;

/** One for each set of images, as the images of an independent rollout are also tried one by one. */
interface Schedulers {
  byImages: Map<string, PullScheduler>;
  /** In the pass that is under way. */
  used: Set<string>;
}

/** Kept in memory only: after a restart the nodes are asked again, and answer at once for what they hold. */
export class PrePuller implements PrePull {
  /** A rollout that is deleted has no last pass, so its pulls expire. */
  readonly #rollouts = new LRUCache<string, Schedulers>({
    ttl: 2 * minute,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: ({ byImages }) => {
      for (const scheduler of byImages.values()) scheduler.stop();
    },
  });

  async run(pass: Pass, moves: readonly Move[], warnings: Problem[]): Promise<Hold | undefined> {
    const { request, ports, observation, now } = pass;
    const { nodes: mode = 'Auto', parallelism = 20, timeout = '10m' } = request.spec.prePull ?? {};
    if (observation.readOnly && (mode === 'Running' || mode === 'Eligible')) {
      const cause = 'Landfall may make no pod where these workloads run, so nothing was pre-pulled.';
      warnings.push({ reason: 'PullerRefused', cause, fix: 'Set prePull.nodes to None, or use an ImagePull there.' });
    }
    const demands = observation.readOnly ? [] : await demandsOf(pass, moves);
    if (demands.length === 0) return undefined;
    const schedulers = this.#rollouts.get(keyOf(request)) ?? { byImages: new Map(), used: new Set() };
    this.#rollouts.set(keyOf(request), schedulers);
    const images = moves.map(({ to }) => to).join(' ');
    const newScheduler = (): PullScheduler => new PullScheduler(ports.puller, observation.cluster);
    const scheduler = getOrCreate(schedulers.byImages, images, newScheduler);
    schedulers.used.add(images);
    scheduler.want(demands, now);
    const isAtHome =
      observation.cluster.api === ports.cluster.api &&
      demands.every(({ image }) => image.namespace === request.namespace);
    const settings: PullSettings = {
      policy: 'IfNotPresent',
      parallelism,
      retries: 1,
      reviveMs: 30 * second,
      recheckMs: 30 * minute,
      timeoutMs: Math.max(second, parseDuration(timeout)),
      owner: isAtHome ? request.owner : undefined,
    };
    const dueAt = await scheduler.advance(observation.cluster, settings, now);
    const { hold, warnings: noticed } = judgePrePull(scheduler.entries);
    warnings.push(...noticed);
    if (hold) pass.wakeAt(Math.min(dueAt, now + minute));
    else scheduler.stop();
    return hold;
  }

  endPass(request: RolloutRequest): void {
    const schedulers = this.#rollouts.peek(keyOf(request));
    for (const [images, scheduler] of schedulers?.byImages ?? []) {
      if (schedulers?.used.delete(images)) continue;
      scheduler.stop();
      schedulers?.byImages.delete(images);
    }
  }
}
