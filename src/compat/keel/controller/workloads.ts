import { sameJson } from '../../../base/json.ts';
import type { Informer } from '../../../clients/kube/informer.ts';
import { keyOf, type WorkloadObject } from '../../../model/api/objects.ts';
import { type Slot, slotId, slotsOf } from '../../../model/diagnose/workload.ts';
import { sameRepository } from '../../../model/image/reference.ts';
import { templateOf, type WorkloadKind, workloadKinds } from '../../../observe/workloads.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import type { KeelRelease, ReleaseImage } from '../helm/release.ts';

export interface LiveWorkload {
  kind: WorkloadKind;
  object: WorkloadObject;
}

export interface LiveContainer extends LiveWorkload {
  slot: Slot;
}

export const releaseNameOf = ({ metadata }: WorkloadObject): string | undefined =>
  metadata.annotations?.['meta.helm.sh/release-name'];

/** All but its status, which changes with each pod. A Keel that has lost its last pod has stopped. */
function whatCounts(object: WorkloadObject | undefined): unknown {
  const { metadata, imageManagers, status } = object ?? {};
  return object && [{ ...metadata, resourceVersion: undefined }, imageManagers, Boolean(status?.replicas)];
}

/** The four kinds that Keel updates, from the controller's caches. */
export class Workloads {
  static async open({ cache, namespace }: Runtime): Promise<Workloads> {
    const opening = workloadKinds.map(async (kind) => ({
      kind,
      informer: await cache.informer(kind.resource, namespace),
    }));
    return new Workloads(await Promise.all(opening));
  }

  private constructor(private readonly watched: { kind: WorkloadKind; informer: Informer<WorkloadObject> }[]) {}

  get(kindName: string, named: { namespace?: string; name: string }): LiveWorkload | undefined {
    const found = this.watched.find(({ kind }) => kind.resource.kind === kindName);
    const object = found?.informer.store.get(keyOf(named));
    return found && object && { kind: found.kind, object };
  }

  /** Tells of each that there is, and then of each change or deletion. */
  follow(listener: (workload: LiveWorkload, isGone: boolean) => void): void {
    for (const { kind, informer } of this.watched) {
      informer.follow((before, after, object) => {
        if (!sameJson(whatCounts(before), whatCounts(after))) listener({ kind, object }, !after);
      });
    }
  }

  /** Those that the release has given this image, and that are still the release's and on its repository. */
  containersOf({ name, namespace }: KeelRelease, { containers, image }: ReleaseImage): LiveContainer[] {
    return containers.flatMap((container) => {
      const workload = this.get(container.kind, { namespace, name: container.workload });
      if (!workload || releaseNameOf(workload.object) !== name) return [];
      const slot = slotsOf(templateOf(workload.object).spec).find((one) => slotId(one) === container.slot);
      return slot && sameRepository(slot.image, image) ? { ...workload, slot } : [];
    });
  }
}
