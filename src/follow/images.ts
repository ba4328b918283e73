import { openTarget } from '../adapters/targets/kinds.ts';
import { unique } from '../base/collections.ts';
import { Refusal } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import { followAnnotation } from '../model/api/follow.ts';
import type { WorkloadObject } from '../model/api/objects.ts';
import * as kubectl from '../model/commands/kubectl.ts';
import { slotsOf, type WorkloadSlot } from '../model/diagnose/workload.ts';
import { invalidSetting, titleOf } from '../model/follow/annotations.ts';
import type { ImageUse } from '../model/follow/entries.ts';
import { templateOf } from '../observe/workloads.ts';
import { slotsFedBy } from '../rollout/sources.ts';
import type { FollowContext } from './context.ts';
import { builtInKinds, type Subject } from './kinds.ts';

/** Finds the images that an object states. */

export interface FoundUse extends ImageUse {
  /** For a kind that makes workloads: the containers that get the image, and the cluster that they are in. */
  fed?: { slots: WorkloadSlot[]; cluster: Cluster };
}

function ownUses(object: WorkloadObject): FoundUse[] {
  return slotsOf(templateOf(object).spec).map(({ name, image }) => ({
    image,
    containers: [name],
    isAt: (containers) => containers.includes(name),
  }));
}

function heldElsewhere(subject: Subject, kind: string, name: string): Refusal {
  const { namespace, annotations } = subject.object.metadata;
  const command = kubectl.annotate(namespace, kind.toLowerCase(), name, [
    [followAnnotation, annotations?.[followAnnotation] ?? 'minor'],
  ]);
  const cause = `${titleOf(subject)} takes its images from ${kind} ${name}.`;
  return new Refusal(invalidSetting(cause, `Have that follow in its place: ${command}`));
}

/** A workload is read from its own template, so a change of its pods costs nothing here. */
export async function usesOf({ cluster, services }: FollowContext, subject: Subject): Promise<FoundUse[]> {
  const { resource, object } = subject;
  if (builtInKinds.includes(resource)) return ownUses(object as WorkloadObject);
  const { namespace = '', name } = object.metadata;
  const spec = { target: { apiVersion: resource.apiVersion, kind: resource.kind, name }, images: [] };
  const target = await openTarget({ cluster, namespace, services, spec, observeOnly: true });
  if (target.resource && target.resource.kind !== resource.kind)
    throw heldElsewhere(subject, target.resource.kind, target.name ?? name);
  const observation = await target.observe(cluster);
  // What is only guessed could pass for other images, or hide a workload's own annotation.
  if (observation.unobservable) throw new Refusal(observation.unobservable);
  return observation.sources.flatMap((source) => {
    const slots = slotsFedBy(source, observation);
    // A hook comes and goes. It moves with the workloads that share its repository.
    if (!source.image || (slots.length > 0 && slots.every(({ workload }) => workload.kind === 'Job'))) return [];
    return {
      image: source.image,
      containers: unique(slots.map(({ slot }) => slot.name)),
      isAt: (containers) => source.isAt({ containers }),
      fed: { slots, cluster: observation.cluster },
    } satisfies FoundUse;
  });
}
