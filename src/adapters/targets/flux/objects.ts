import type { Cluster } from '../../../clients/kube/cluster.ts';
import type { Resource } from '../../../clients/kube/resource.ts';
import type { InventoryEntry } from '../../../model/api/flux.ts';
import type { TargetPreset } from '../../../model/api/target-preset.ts';
import { jobKind, workloadKinds } from '../../../observe/workloads.ts';
import type { Observation, Target, TargetContext } from '../../../ports/target.ts';
import { servedResource } from '../custom/served.ts';
import { workloadTarget } from '../workload-target.ts';

/** Each object that Flux deploys is looked at as its own kind's target would. */
export interface ObjectReader {
  /** Those whose images can be followed to pods, the built-in ones first. */
  kindsIn(cluster: Cluster, inventory: readonly InventoryEntry[] | undefined): Promise<Resource[]>;
  observe(cluster: Cluster, object: InventoryEntry): Promise<Observation>;
}

export function objectReader(
  context: TargetContext,
  presets: readonly TargetPreset[],
  openTarget: (context: TargetContext) => Promise<Target>,
): ObjectReader {
  return {
    async kindsIn({ api }, inventory) {
      const used = presets.filter(({ kind }) => inventory?.some((entry) => entry.kind === kind) ?? true);
      const custom = await Promise.all(used.map((preset) => servedResource(api, preset)));
      return [
        ...[...workloadKinds, jobKind].map(({ resource }) => resource),
        ...custom.filter((one) => one !== undefined),
      ];
    },
    async observe(cluster, { apiVersion, kind, name, namespace }) {
      const own = {
        ...context,
        namespace,
        spec: { target: { apiVersion, kind, name }, images: [] },
        observeOnly: true,
      };
      const target = kind === jobKind.resource.kind ? workloadTarget(jobKind, own) : await openTarget(own);
      return target.observe(cluster);
    },
  };
}
