import type { KubeApi } from '../../clients/kube/api.ts';
import type { Target } from '../../ports/target.ts';
import type { Writer } from '../../ports/writer.ts';
import { applyPatches, sendPatch, tryPatches } from './patches.ts';

/** Writes to the target's own object in one request, or to each member of a group. */
export function liveWriter(api: KubeApi, target: Target): Writer {
  return {
    follow: target.followLive,
    async plan(moves, observation) {
      const { patch, patches, ...plan } = await target.planLive(moves, observation);
      return {
        ...plan,
        async rehearse() {
          if (patch) await sendPatch(api, patch, patch.object, true);
          if (patches) await tryPatches(api, patches);
        },
        async apply(context) {
          // Every refusal was judged on this version of the object, so the write holds for no other.
          if (patch) await sendPatch(api, patch, patch.object, false);
          if (patches) await applyPatches(api, patches, context.confirm);
          return { immediate: !target.followLive };
        },
      };
    },
  };
}
