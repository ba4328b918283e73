import { ifAvailable } from '../../base/problem.ts';
import { listed, sentence } from '../../base/text.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { type Resource, whole } from '../../clients/kube/resource.ts';
import type { ControlStatus, RecordedRequest } from '../../model/api/control-status.ts';
import { type KubeObject, keyOf } from '../../model/api/objects.ts';
import { describeRequester } from '../../model/api/requesters.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import { shortDigests } from '../../model/image/reference.ts';
import { controlStatusOf, unattributedChanges } from '../../rollout/controls/record.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { isRestricting, type Whereabouts } from './restricting-gate.ts';

/** The part of a rollout's status that says what people have asked of it. */
export async function gatherControlStatus(
  { api, gates }: Runtime,
  rollout: ImageRollout,
  cluster: Cluster,
  where: Whereabouts,
): Promise<ControlStatus> {
  const restricting = gates.filter(isRestricting);
  const { added, removed } = unattributedChanges(rollout);
  const [untrimmed, restrictions] = await Promise.all([
    // The cache keeps no field managers, and a bare annotation is rare.
    added.length + removed.length > 0 ? ifAvailable(api.get(whole(imageRollouts), rollout.metadata)) : undefined,
    Promise.all(restricting.map((gate) => gate.restrictions(rollout, cluster, where))),
  ]);
  return controlStatusOf(rollout, {
    restrictions: restrictions.flat(),
    removedBy: (uid) => restricting.map(({ removals }) => removals.of(uid)).find(Boolean),
    stands: (restriction) => restricting.some((gate) => gate.stands?.(restriction)),
    untrimmed: untrimmed?.metadata,
    now: Date.now(),
  });
}

/** Tells of a request in the log and in an Event, such as `UndoRequested`. */
export function reportRequest(
  runtime: Runtime,
  kind: Resource,
  about: KubeObject,
  request: Omit<RecordedRequest, 'time'>,
): void {
  const { id, event, by, manager, reason, changes } = request;
  const fields = { kind: kind.kind, key: keyOf(about.metadata), event, by, manager, reason, changes };
  runtime.services.log.info(fields, 'request recorded');
  const title = `${event.charAt(0).toUpperCase()}${event.slice(1)}`;
  const what = changes ? ` (${shortDigests(listed(changes))})` : '';
  const message = `${title}${what}, asked by ${describeRequester(request)}${reason ? `: ${sentence(reason)}` : '.'}`;
  runtime.recordEvent(kind, about, { type: 'Normal', reason: `${title}Requested`, message, change: id });
}

/** A freeze or the pause is told of once, on its own object, and not for each rollout that it covers. */
export function reportNewRequests(runtime: Runtime, before: ImageRollout | undefined, after: ImageRollout): void {
  const known = before?.status?.requests ?? [];
  for (const request of after.status?.requests?.toReversed() ?? []) {
    if (request.source === undefined && !known.some(({ id }) => id === request.id))
      reportRequest(runtime, imageRollouts, after, request);
  }
}
