import { sameJson } from '../../base/json.ts';
import { ifAvailable, type Problem } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { ownerReference } from '../../clients/kube/events.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { unwatchedTopic } from '../../clients/kube/watch-cache.ts';
import { withGeneratorsFix } from '../../model/api/findings.ts';
import { controllerOf } from '../../model/api/objects.ts';
import { controlsOf, type ImageRollout, onlyObserves } from '../../model/api/rollout.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import * as landfall from '../../model/commands/landfall.ts';
import type { assemblePorts } from '../../rollout/assemble.ts';
import { footprintOf, placesOf, rolloutPlace } from '../../rollout/gates/freeze-places.ts';
import { intervalOf } from '../../rollout/interval.ts';
import type { Ports, Prospect, RolloutRequest } from '../../rollout/ports.ts';
import { step } from '../../rollout/step.ts';
import type { Requeue } from '../../runtime/queue.ts';
import { restOn } from '../../runtime/rest.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Claims } from './claims.ts';
import type { ReadMetadata } from './fresh-reads.ts';
import { gatherControlStatus } from './requests.ts';
import type { Whereabouts } from './restricting-gate.ts';

export interface RolloutDriver {
  runtime: Runtime;
  claims: Claims;
  readFresh: ReadMetadata;
  assemble: typeof assemblePorts;
}

const outdatedCrd: Problem = {
  reason: 'NotInstalled',
  cause: 'The CRD of ImageRollout is older than the controller, and drops a part of the status, so nothing is written.',
  fix: landfall.installCrds(),
};

/** A generated rollout is deleted a moment after the workload that owns it, and must raise no alarm meanwhile. */
async function goesWithTarget(rollout: ImageRollout, ports: Promise<Ports>, { read }: Cluster): Promise<boolean> {
  const owner = controllerOf(rollout);
  if (!owner || owner.name !== rollout.spec.target.name) return false;
  const { resource } = (await ifAvailable(ports))?.target ?? {};
  return (
    resource?.kind === owner.kind &&
    !(await read.get(resource, { namespace: rollout.metadata.namespace, name: owner.name }))
  );
}

/** The driver for `ImageRollout`s: the state is the resource's status. */
export async function reconcileRollout(
  { runtime, claims, readFresh, assemble }: RolloutDriver,
  rollout: ImageRollout,
  cluster: Cluster,
): Promise<Requeue> {
  const { api, services, puller, prePull, gates } = runtime;
  const { metadata, spec } = rollout;
  if (metadata.deletionTimestamp) return undefined;
  const request: RolloutRequest = {
    namespace: metadata.namespace ?? '',
    spec,
    controls: controlsOf(metadata.annotations),
    generation: metadata.generation,
    observeOnly: onlyObserves(rollout),
    owner: ownerReference(imageRollouts, rollout),
    conflictingRollout: await claims.conflictOf(rollout, cluster, services),
  };
  let stored = rollout;
  const whereabouts = async (prospect: Prospect | undefined): Promise<Whereabouts> => {
    const footprint =
      prospect && (await ifAvailable(footprintOf(prospect.view, prospect.sourceIds, prospect.neighbours)));
    const places = footprint ? placesOf(footprint, metadata.labels) : [rolloutPlace(request, ports, metadata.labels)];
    return { places, isComplete: footprint !== undefined };
  };
  // The resource version goes with each save, so a pass that worked from a stale copy stops before it writes.
  const save = async (state: RolloutStatus, prospect?: Prospect): Promise<Problem | undefined> => {
    const controls = await gatherControlStatus(runtime, stored, cluster, await whereabouts(prospect));
    const status = { ...withGeneratorsFix(state, request.controls?.findings), ...controls };
    if (sameJson(status, stored.status)) return undefined;
    stored = await api.replace(imageRollouts, { ...stored, status }, 'status');
    return status.attempt && !stored.status?.attempt?.state ? outdatedCrd : undefined;
  };
  const latestRequest: Ports['latestRequest'] = async () => {
    const latest = await readFresh(metadata);
    if (!latest || latest.uid !== metadata.uid || latest.deletionTimestamp) return undefined;
    return { controls: controlsOf(latest.annotations), generation: latest.generation };
  };
  const ports = assemble(request, { cluster, services, puller, prePull, gates, save, latestRequest });
  // A refusal to open them is for the step to report.
  ports.catch(() => undefined);
  const { state, wakeAt, settled, prospect } = await step(request, rollout.status ?? {}, ports);
  if (state.reason === 'TargetNotFound' && (await goesWithTarget(rollout, ports, cluster))) return wakeAt;
  await save(state, prospect);
  return settled && !cluster.listener?.follows(unwatchedTopic) ? restOn(settled, intervalOf(request)) : wakeAt;
}
