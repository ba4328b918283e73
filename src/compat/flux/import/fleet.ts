import { uniqueBy } from '../../../base/collections.ts';
import { stableJson } from '../../../base/json.ts';
import { count, listed } from '../../../base/text.ts';
import { nameOf } from '../../../model/edit/manifests.ts';
import type { Values } from '../../../render/contract.ts';
import type { ImportedTogether } from '../../../runtime/feature.ts';
import type { Built } from './build.ts';
import { droppedMarker, rolloutsFor } from './rollouts.ts';
import type { Dropped } from './selection.ts';
import { settingsOf } from './settings.ts';
import { markedPlaces } from './targets.ts';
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
function leftOver({ traces, settings }: Fleet, places: ReturnType<typeof markedPlaces>): Dropped[] {
  const arrived = new Set(places.map(({ marker }) => marker));
  const elsewhere = traces.markers.filter((marker) => !arrived.has(marker)).map(({ file, line }) => `${file}:${line}`);
  const named = new Set(traces.markers.map(({ policy }) => policy));
  const unused = [
    ...new Set(settings.filter(({ kind }) => kind === 'ImagePolicy').map((one) => nameOf(one).name)),
  ].filter((name) => !named.has(name));
  return [
    ...(elsewhere.length > 0
      ? [
          {
            from: listed(elsewhere),
            field: count(elsewhere.length, 'marker'),
            why: 'overridden, or not applied to this cluster',
          },
        ]
      : []),
    ...(unused.length > 0
      ? [
          {
            from: `ImagePolicy ${listed(unused)}`,
            field: 'all',
            why: 'no marker in these files says where the image goes',
          },
        ]
      : []),
  ];
}

export function importFleet(fleet: Fleet): ImportedTogether {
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
    ...leftOver(fleet, places),
  ];
  return { objects: made.objects, dropped: uniqueBy(dropped, stableJson) };
}
