import { Refusal } from '../../../base/problem.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { expandStreamName } from '../../../clients/openshift/image-streams.ts';
import type { Services } from '../../../clients/services.ts';
import type { ManagedApp, ManagedAppClass } from '../../../model/api/managed-app.ts';
import type { KubeObject } from '../../../model/api/objects.ts';
import type { TargetPreset } from '../../../model/api/target-preset.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import { carries } from '../../../model/diagnose/rollout.ts';
import { hasImageOf, type Slot, slotsOf, type Workload, type WorkloadSlot } from '../../../model/diagnose/workload.ts';
import { resourceOf } from '../served.ts';
import { appFields } from './app-fields.ts';
import { feeds, type ImageField, presetFields, textAt } from './fields.ts';
import { defaultedField } from './operator-defaults.ts';
import { managedAppPreset } from './presets.ts';
import { stalledUpdate } from './stalled-update.ts';
import { workloadsOf } from './workloads.ts';

/** A custom resource, the images that it asks for, and the workloads that should have them. */
export interface Inspection {
  preset: TargetPreset;
  object: KubeObject;
  fields: ImageField[];
  workloads: Workload[];
}

async function classOf(cluster: Cluster, preset: TargetPreset, object: KubeObject): Promise<KubeObject | undefined> {
  const name = textAt(object, preset.class?.namePath);
  if (!preset.class || !name) return undefined;
  const found = await cluster.read.get(resourceOf(preset.class, false), { name });
  if (found) return found;
  const cause = `${preset.kind} ${object.metadata.name} names ${preset.class.kind} ${name}, which does not exist.`;
  const fix = `See which do: ${kubectl.get(undefined, `${preset.class.plural}.${preset.class.group}`)}`;
  throw new Refusal({ reason: 'ClassNotFound', cause, fix });
}

export async function inspect(
  cluster: Cluster,
  { actor }: Services,
  preset: TargetPreset,
  object: KubeObject,
): Promise<Inspection> {
  const itsClass = await classOf(cluster, preset, object);
  const fields =
    preset === managedAppPreset
      ? appFields(object as ManagedApp, itsClass as ManagedAppClass | undefined)
      : presetFields(preset, object, itsClass);
  const home = { cluster, namespace: object.metadata.namespace ?? '', actor };
  for (const field of preset.imageStreams ? fields : []) {
    const stream = await expandStreamName(home, field.image);
    if (stream) Object.assign(field, { image: stream.image, isStream: true });
  }
  return withWorkloads({ preset, object, fields }, await workloadsOf(cluster, preset, object));
}

/** Adds what only the operator's own habits explain. */
function explained(workload: Workload, fields: readonly ImageField[]): Workload {
  const stalled = workload.unfinished ? undefined : stalledUpdate(workload);
  if (stalled) return { ...workload, unfinished: stalled };
  const { unfinished, template } = workload;
  const caution = fields.find(
    (field) => field.caution && slotsOf(template.spec).some((slot) => feeds(field, fields, workload, slot)),
  )?.caution;
  if (!caution || unfinished?.problem.reason !== 'ManualRollout') return workload;
  const problem = { ...unfinished.problem, cause: `${unfinished.problem.cause} ${caution}` };
  return { ...workload, unfinished: { ...unfinished, problem } };
}

/** Adds the workloads, and the fields that only they can complete. */
export function withWorkloads(stated: Omit<Inspection, 'workloads'>, workloads: Workload[]): Inspection {
  const defaulted = (stated.preset.images ?? []).flatMap(
    (entry) => (entry.operatorDefault && defaultedField(entry, stated.object, workloads)) || [],
  );
  const fields = [...stated.fields, ...defaulted];
  return { ...stated, fields, workloads: workloads.map((workload) => explained(workload, fields)) };
}

/** The containers that should have the field's image and have another. An operator may add a digest to a tag. */
export function laggingSlots({ fields, workloads }: Inspection, field: ImageField): WorkloadSlot[] {
  const hasIt = (workload: Workload, slot: Slot): boolean =>
    carries(slot.image, { to: field.image }) ||
    (slot.image.includes('@') &&
      hasImageOf({ metadata: workload, spec: workload.template.spec, status: {} }, { ...slot, image: field.image }));
  return workloads.flatMap((workload) =>
    slotsOf(workload.template.spec)
      .filter((slot) => feeds(field, fields, workload, slot) && (field.problem || !hasIt(workload, slot)))
      .map((slot) => ({ workload, slot })),
  );
}
