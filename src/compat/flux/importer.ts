import type { ImportedTogether, ImportInput } from '../../runtime/feature.ts';
import { titleOf } from './import/build.ts';
import { importFleet } from './import/fleet.ts';
import { fleetsInCluster } from './import/from-cluster.ts';
import { fleetsInFiles } from './import/from-files.ts';

/** A policy says which tag, and only a marker says where. So the files are read too, even for the cluster's objects. */
export async function importFluxImages(input: ImportInput): Promise<ImportedTogether | undefined> {
  const { live, services } = input;
  const fleets = await (live ? fleetsInCluster(live.cluster, services, live.namespace) : fleetsInFiles(input));
  if (fleets.length === 0) return undefined;
  const results = fleets.map(importFleet);
  const titles = new Set(results.flatMap(({ read }) => read.map(titleOf)));
  return {
    objects: results.flatMap(({ objects }) => objects),
    dropped: results.flatMap(({ dropped }) => dropped),
    hasRead: (object) => titles.has(titleOf({ ...object })),
  };
}
