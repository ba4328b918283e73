import { isRecord } from '../../base/json.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import type { ObjectPatch, Target } from '../../ports/target.ts';
import type { Writer } from '../../ports/writer.ts';

async function send(api: KubeApi, { resource, object, type, body }: ObjectPatch, dryRun: boolean): Promise<void> {
  // Every refusal was judged on this version of the object, so the write holds for no other.
  const metadata = { ...(isRecord(body.metadata) && body.metadata), resourceVersion: object.metadata.resourceVersion };
  await api.patch(resource, object.metadata, { ...body, metadata }, { type, dryRun });
}

/** Writes to the target's own object, in one request. */
export function liveWriter(api: KubeApi, target: Target): Writer {
  return {
    follow: target.followLive,
    async plan(moves, observation) {
      const { patch, ...plan } = await target.planLive(moves, observation);
      return {
        ...plan,
        rehearse: async () => patch && send(api, patch, true),
        async apply() {
          if (patch) await send(api, patch, false);
          return { immediate: !target.followLive };
        },
      };
    },
  };
}
