import type { Selected } from '../../adapters/targets/group/members.ts';
import { uniqueBy } from '../../base/collections.ts';
import type { Labels } from '../../model/api/objects.ts';
import type { Change, Neighbour } from '../../model/api/rollout-status.ts';
import { nameOf, type Workload } from '../../model/diagnose/workload.ts';
import type { Source } from '../../ports/target.ts';
import type { Ports, RolloutRequest, View } from '../ports.ts';
import { slotsFedBy } from '../sources.ts';
import { withNeighbours } from '../steps/neighbours.ts';

/** Where a freeze can meet a rollout: in the rollout's own namespace, and at each workload that its write moves. */

export interface FreezePlace {
  namespace: string;
  /** Only rendered files say that something goes there, and anyone can write those. */
  isOnlyRendered?: boolean;
  /** A selector needs to choose one of these. Asked only where a freeze has a selector. */
  labels(): Promise<Labels[]>;
}

/** The sources that a write moves, and an observation that has their workloads. */
export interface Footprint extends View {
  sources: readonly Source[];
}

export async function footprintOf(
  view: View,
  sourceIds: readonly Change['source'][],
  neighbours: readonly Neighbour[] = [],
): Promise<Footprint> {
  const { request, ports } = view;
  const ids = new Set(sourceIds);
  const own = view.observation.sources.filter(({ id }) => ids.has(id));
  if (neighbours.length === 0) return { request, ports, observation: view.observation, sources: own };
  const { observation, sources } = await withNeighbours(view, neighbours);
  return { request, ports, observation, sources: [...observation.sources.filter(({ id }) => ids.has(id)), ...sources] };
}

/** The objects that a rollout writes to. They were read for the pass already, so this costs no request. */
export async function targetObjects(
  { namespace, spec }: RolloutRequest,
  { cluster, services, target }: Ports,
): Promise<Selected[]> {
  const { name } = spec.target;
  if (name === undefined) {
    const { kindsOf, selectObjects } = await import('../../adapters/targets/group/members.ts');
    return selectObjects(cluster, await kindsOf({ cluster, services, spec }), namespace, spec);
  }
  const { resource } = target;
  const object = resource && (await cluster.read.get(resource, { namespace, name: target.name ?? name }));
  return resource && object ? [{ resource, object }] : [];
}

/** All of them together. Where they differ on a label, each one's value counts. */
function together(...layers: (Labels | undefined)[]): Labels[] {
  const all: Labels = Object.assign({}, ...layers);
  return layers.map((layer) => ({ ...all, ...layer }));
}

/** `own` are the labels of the rollout itself. */
export function rolloutPlace(request: RolloutRequest, ports: Ports | Promise<Ports>, own: Labels = {}): FreezePlace {
  return {
    namespace: request.namespace,
    async labels() {
      const objects = await targetObjects(request, await ports);
      return objects.length === 0 ? [own] : objects.flatMap(({ object }) => together(object.metadata.labels, own));
    },
  };
}

const titleOf = ({ resource, object }: Selected): string => nameOf({ kind: resource.kind, name: object.metadata.name });

/** A target's labels go for what it deploys. A workload deploys no other, so its neighbours do not get its labels. */
function deployerOf(source: Source, objects: readonly Selected[], footprint: Footprint): Selected | undefined {
  const { request, observation } = footprint;
  const found = objects.find((one) => request.spec.target.name !== undefined || titleOf(one) === source.member);
  const isWorkload = (workload: Workload): boolean => found !== undefined && nameOf(workload) === titleOf(found);
  return observation.workloads.some(isWorkload) ? undefined : found;
}

/** A namespace of another cluster is not the one of that name here, so its workloads count as in the rollout's. */
function workloadPlaces(footprint: Footprint, own: Labels): FreezePlace[] {
  const { request, ports, observation, sources } = footprint;
  const isHere = observation.cluster.api === ports.cluster.api;
  let objects: Promise<Selected[]> | undefined;
  const place = (source: Source, namespace: string | undefined, labels?: Labels): FreezePlace => ({
    namespace: namespace || request.namespace,
    async labels() {
      objects ??= targetObjects(request, ports);
      return together(labels, deployerOf(source, await objects, footprint)?.object.metadata.labels, own);
    },
  });
  return sources.flatMap((source) => {
    const fed = uniqueBy(
      slotsFedBy(source, observation),
      ({ workload }) => `${workload.namespace} ${nameOf(workload)}`,
    );
    if (fed.length > 0)
      return fed.map(({ workload }) => place(source, isHere ? workload.namespace : undefined, workload.labels));
    // A destination that cannot be opened is observed as this cluster, read-only.
    if (!isHere || observation.readOnly || !source.namespace) return [];
    return [{ ...place(source, source.namespace), isOnlyRendered: true }];
  });
}

export function placesOf(footprint: Footprint, own: Labels = {}): FreezePlace[] {
  return [rolloutPlace(footprint.request, footprint.ports, own), ...workloadPlaces(footprint, own)];
}
