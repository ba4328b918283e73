import { unique, uniqueBy } from '../../../base/collections.ts';
import { stableJson } from '../../../base/json.ts';
import { count, listed } from '../../../base/text.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import type { ObjectName } from '../../../model/edit/wanted.ts';
import type { Values } from '../../../render/contract.ts';
import type { ImportedTogether } from '../../../runtime/feature.ts';
import type { Built } from './build.ts';
import { droppedMarker, rolloutsFor } from './rollouts.ts';
import type { Dropped } from './selection.ts';
import { settingsOf } from './settings.ts';
import { type MarkedPlace, markedPlaces } from './targets.ts';
import type { Traces } from './traces.ts';

/** What one repository deploys to one cluster, with the markers' traces in it. */
export interface Fleet extends Built {
  traces: Traces;
  /** Flux's policies, repositories, automations and sources. The first of a name counts. */
  settings: Values[];
  /** Whether its files are named from the repository's root. */
  knowsPaths: boolean;
  dropped?: Dropped[];
}

/** A repository may serve many clusters, so these are counted and not listed. */
function markersLeft({ traces, failures }: Fleet, places: readonly MarkedPlace[]): Dropped[] {
  const arrived = new Set(places.map(({ marker }) => marker));
  const left = traces.markers.filter((marker) => !arrived.has(marker)).map(({ file, line }) => `${file}:${line}`);
  const unbuilt = failures.length > 0 ? ' in a Kustomization that could not be built,' : '';
  const why = `overridden,${unbuilt} or not applied to this cluster`;
  return left.length > 0 ? [{ from: listed(left), field: count(left.length, 'marker'), why }] : [];
}

/** Of the namespaces whose automations were read, where any were. */
function policiesLeft({ traces, settings }: Fleet): Dropped[] {
  const namesOf = (kind: string): ObjectName[] => settings.filter((one) => one.kind === kind).map(nameOf);
  const automated = namesOf('ImageUpdateAutomation').map(({ namespace }) => namespace);
  const marked = new Set(traces.markers.map(({ policy }) => policy));
  const left = namesOf('ImagePolicy').filter(
    ({ name, namespace }) =>
      !marked.has(name) && (automated.length === 0 || automated.some((one) => !one || !namespace || one === namespace)),
  );
  const from = `ImagePolicy ${listed(unique(left.map(({ name }) => name)))}`;
  return left.length > 0 ? [{ from, field: 'all', why: 'no marker in these files says where the image goes' }] : [];
}

/** `read` are the objects that it has made use of. */
export function importFleet(fleet: Fleet): ImportedTogether & { read: Values[] } {
  const { objects, failures, traces, settings, knowsPaths } = fleet;
  const places = markedPlaces(objects, traces);
  const made = rolloutsFor(places, (marker) => settingsOf(settings, marker, knowsPaths));
  const dropped = [
    ...(fleet.dropped ?? []),
    ...failures.map(({ kustomization, refusal: { problem } }) => ({
      from: kustomization,
      field: 'all',
      why: `${problem.cause} ${problem.fix}`,
    })),
    ...traces.skipped.map((marker) => droppedMarker(marker, `Flux passes over it too, as ${marker.why}`)),
    ...made.dropped,
    ...markersLeft(fleet, places),
    ...policiesLeft(fleet),
  ];
  const read = [...settings, ...places.map(({ object }) => object)];
  return { objects: made.objects, dropped: uniqueBy(dropped, stableJson), read };
}
