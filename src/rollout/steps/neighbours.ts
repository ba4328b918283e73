import { orLastingRefusal, orRefusal, type Problem, Refusal, refusedWith } from '../../base/problem.ts';
import { uncached } from '../../clients/kube/cluster.ts';
import { placeOfMove } from '../../model/api/moves.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import type { Change, MoveSummary, Neighbour } from '../../model/api/rollout-status.ts';
import { carries } from '../../model/diagnose/rollout.ts';
import { type Slot, slotsOf, type Workload } from '../../model/diagnose/workload.ts';
import { parseReference, sameImage, sameName, shortDigests, splitReference } from '../../model/image/reference.ts';
import type { Move, Observation, Source } from '../../ports/target.ts';
import { isFailedRead } from '../facts.ts';
import type { PassInProgress } from '../pass.ts';
import type { DesiredImage, Pass, View } from '../ports.ts';
import { isOnItsRegistry } from '../sources.ts';

/** Neighbours are the containers that a write moves unasked, because they share a value with a wanted image. */

function fits({ container, to }: MoveSummary, slot: Slot): boolean {
  return container === undefined ? sameName(slot.image, to) : slot.name === container;
}

const slotsIn = (workloads: Workload[] | Refusal): Slot[] =>
  workloads instanceof Refusal ? [] : workloads.flatMap(({ template }) => slotsOf(template.spec));

/** The workloads that a neighbour is or makes. A rollout reaches no further than its target's view, or its namespace. */
async function workloadsOf(
  pass: View,
  neighbour: MoveSummary & Pick<Neighbour, 'unverified'>,
): Promise<Workload[] | Refusal> {
  const { observation, ports, request } = pass;
  const { kind, name, namespace, container } = neighbour;
  const seen = observation.workloads.filter((workload) =>
    container === undefined
      ? slotsOf(workload.template.spec).some((slot) => fits(neighbour, slot))
      : workload.kind === kind && workload.name === name && (namespace ?? workload.namespace) === workload.namespace,
  );
  if (seen.length > 0) return seen;
  if (neighbour.unverified || !ports.openNeighbour || (namespace ?? request.namespace) !== request.namespace) {
    const cause = `it is not among the workloads that this rollout can see`;
    return new Refusal({ reason: 'TargetNotFound', cause, fix: 'Check it with landfall check.' });
  }
  const cluster = observation.isFresh ? uncached(ports.cluster) : ports.cluster;
  const found = await orLastingRefusal(ports.openNeighbour({ kind, name }).then((target) => target.observe(cluster)));
  return found instanceof Refusal ? found : found.workloads;
}

interface Found<T extends MoveSummary> {
  neighbour: T;
  source: Source;
  workloads: Workload[] | Refusal;
}

async function find<T extends MoveSummary>(
  pass: View,
  neighbours: readonly T[],
): Promise<{ all: Found<T>[]; observation: Observation }> {
  const { observation } = pass;
  const known = new Map(observation.workloads.map((workload) => [keyOf(workload), workload]));
  const all: Found<T>[] = [];
  for (const neighbour of neighbours) {
    const found = await workloadsOf(pass, neighbour);
    const keys = found instanceof Refusal ? [] : found.map(keyOf);
    for (const workload of found instanceof Refusal ? [] : found)
      if (!known.has(keyOf(workload))) known.set(keyOf(workload), workload);
    const feeds = (workload: Workload, slot: Slot): boolean => keys.includes(keyOf(workload)) && fits(neighbour, slot);
    all.push({
      neighbour,
      workloads: found,
      source: {
        id: placeOfMove(neighbour),
        namespace: neighbour.namespace,
        image: neighbour.from,
        isAt: () => false,
        feeds,
      },
    });
  }
  // A target's source may take any container of its name for its own, as it expects no other's workload.
  const own = observation.sources.map(
    (source): Source => ({
      ...source,
      feeds: (workload, slot) => observation.workloads.includes(workload) && source.feeds(workload, slot),
    }),
  );
  const sources = [...own, ...all.map(({ source }) => source)];
  return { all, observation: { ...observation, sources, workloads: [...known.values()] } };
}

/** The sources of these neighbours, and an observation that has their workloads too. */
export async function withNeighbours(
  view: View,
  neighbours: readonly Neighbour[],
): Promise<{ sources: Source[]; observation: Observation }> {
  const { all, observation } = await find(view, neighbours);
  return { sources: all.map(({ source }) => source), observation };
}

const keyOf = ({ namespace, kind, name }: Workload): string => `${namespace} ${kind} ${name}`;

/** The wanted image that a neighbour most likely shares its value with. */
function causeOf({ to }: MoveSummary, moves: readonly [Move, ...Move[]]): Move {
  const [{ tag = '' }, [first]] = [splitReference(to), moves];
  const sharesTag = (move: Move): boolean => {
    const own = splitReference(move.to).tag ?? '';
    return tag.includes(own) || own.includes(tag);
  };
  return moves.find((move) => sameImage(move.to, to)) ?? moves.find(sharesTag) ?? first;
}

/** An image that is not there refuses the write. One that only nodes may see is left to a node. */
async function resolve(
  pass: Pass,
  neighbour: MoveSummary,
  spec: ImageSpec,
  cause: Move,
): Promise<{ digest?: string; unresolved?: Problem }> {
  if (sameImage(neighbour.to, cause.to) && cause.version.digest) return { digest: cause.version.digest };
  const reference = parseReference(neighbour.to);
  const { tag = 'latest', digest } = reference;
  const lookup = pass.lookup(spec);
  const found = await orRefusal(
    digest ? lookup.confirm(reference, digest).then(() => digest) : lookup.digestOf(reference, tag),
  );
  if (!(found instanceof Refusal)) return { digest: found };
  if (refusedWith(found, 'RegistryDenied') || sameImage(neighbour.to, cause.to))
    return { digest, unresolved: found.problem };
  const { problem, retryAt } = found as Refusal;
  const moved = `The value that sets ${shortDigests(cause.to)} would also move ${placeOfMove(neighbour)} to ${shortDigests(neighbour.to)}.`;
  const isMissing = problem.reason === 'TagNotFound' || problem.reason === 'DigestNotFound';
  const fix = isMissing ? `Push ${shortDigests(neighbour.to)}, or give each image a value of its own.` : problem.fix;
  throw new Refusal({ ...problem, cause: `${moved} ${problem.cause}`, fix }, { retryAt });
}

export interface PreparedNeighbours {
  /** Its observation has their workloads too. */
  pass: Pass;
  images: DesiredImage[];
  moves: Move[];
  neighbours: Neighbour[];
  warnings: Problem[];
}

/** Makes moves of what a plan changes unasked, so that they go through all that the wanted ones do. */
export async function prepareNeighbours(
  pass: PassInProgress,
  unasked: readonly MoveSummary[],
  wanted: readonly Move[],
): Promise<PreparedNeighbours> {
  const [first, ...rest] = wanted.toSorted((a, b) => Number(a.from === a.to) - Number(b.from === b.to));
  if (!first || unasked.length === 0) return { pass, images: [], moves: [], neighbours: [], warnings: [] };
  const { all, observation } = await find(pass, unasked);
  const prepared: PreparedNeighbours = {
    pass: pass.seeing(observation),
    images: [],
    moves: [],
    neighbours: [],
    warnings: [],
  };
  for (const { neighbour, source, workloads } of all) {
    const { from, to } = neighbour;
    const cause = causeOf(neighbour, [first, ...rest]);
    const spec = {
      name: cause.spec.name,
      image: to,
      credentials: isOnItsRegistry(cause.spec, to) ? cause.spec.credentials : undefined,
    };
    const { digest, unresolved } = await resolve(prepared.pass, neighbour, spec, cause);
    const version = { image: to, tag: splitReference(to).tag, digest };
    prepared.images.push({ spec, version, sources: [source], unresolved });
    prepared.moves.push({ spec, version, source, from, to });
    // Its deployer may be a commit behind the files.
    const live = slotsIn(workloads).find((slot) => fits(neighbour, slot))?.image ?? from;
    prepared.neighbours.push({
      ...neighbour,
      from: live,
      entry: spec.name,
      digest,
      unverified: workloads instanceof Refusal || undefined,
    });
    if (!(workloads instanceof Refusal)) continue;
    const unseen = `${placeOfMove(neighbour)} moves too, and its pods are not verified: ${workloads.problem.cause}`;
    prepared.warnings.push({
      reason: 'AlsoChanges',
      cause: unseen,
      fix: 'Check them with landfall check, or give it a value of its own.',
    });
  }
  return prepared;
}

/** The neighbours as changes to verify. One that is gone, or that another writer has moved on, is no longer this write's. */
export async function observeNeighbours(
  pass: PassInProgress,
  neighbours: readonly Neighbour[],
): Promise<{ changes: Change[]; observation: Observation }> {
  const { all, observation } = await find(
    pass,
    neighbours.filter(({ unverified }) => !unverified),
  );
  const changes = all.flatMap(({ neighbour, source, workloads }) => {
    const { entry: name, from, to, digest } = neighbour;
    // A read that fails must not pass for a workload that is gone.
    if (workloads instanceof Refusal && isFailedRead(workloads.problem)) throw workloads;
    const isOurs = slotsIn(workloads).some(
      (slot) => fits(neighbour, slot) && [from, to].some((image) => carries(slot.image, { to: image })),
    );
    return isOurs ? { name, source: source.id, from, to, digest } : [];
  });
  return { changes, observation };
}
