import { groupBy } from '../../../base/collections.ts';
import { valueAt } from '../../../base/json.ts';
import { formatPath } from '../../../base/path.ts';
import { oneLine, sentence } from '../../../base/text.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import * as landfall from '../../../model/commands/landfall.ts';
import { containerObstacle } from '../../../model/diagnose/pod.ts';
import { heaviest, nameOf, type Obstacle, slotsOf, type Workload, weights } from '../../../model/diagnose/workload.ts';
import { shortDigests } from '../../../model/image/reference.ts';
import { workloadKinds } from '../../../observe/workloads.ts';
import { type ImageField, textAt } from './fields.ts';
import { type Inspection, laggingSlots } from './inspect.ts';

export const readAtCreation = 'The operator reads that field only when it creates the workload.';

/** The commands that give the workloads the fields' images, past their operator. */
export function setOnWorkloads(inspection: Inspection, fields: readonly ImageField[]): string {
  const lagging = fields.flatMap((field) =>
    laggingSlots(inspection, field).map((place) => ({ ...place, image: field.image })),
  );
  const commands = [...groupBy(lagging, ({ workload }) => workload)].flatMap(([workload, places]) => {
    const command = (images: string[], path?: string): string =>
      landfall.rollout(workload.namespace, nameOf(workload), { images, path, forceLive: true });
    if (workloadKinds.some(({ resource }) => resource.kind === workload.kind))
      return command(places.map(({ slot, image }) => `${slot.name}=${image}`));
    return places.map(({ slot, image }) => {
      const path = formatPath(['spec', 'template', 'spec', ...slot.path]);
      return command([image], path);
    });
  });
  return commands.join('; ');
}

function complaintOf({ preset, object }: Inspection): string | undefined {
  const conditions = valueAt(object, ['status', 'conditions']);
  const failed: unknown = (Array.isArray(conditions) ? conditions : []).find(
    (one) => preset.condition && textAt(one, 'type') === preset.condition && textAt(one, 'status') === 'False',
  );
  const message = textAt(failed, 'message');
  return message && sentence(`Its operator reports: ${oneLine(message)}`);
}

/** The operator has not done its part. It may have said why, in a condition or else in an Event. */
function awaitingOperator(inspection: Inspection, cause: string): Obstacle {
  const { name, namespace } = inspection.object.metadata;
  const subject = { kind: inspection.preset.kind, name };
  const describe = kubectl.describe(namespace, nameOf(subject));
  const complaint = complaintOf(inspection);
  const problem = complaint
    ? { cause: `${cause} ${complaint}`, fix: `Mend that, and the operator goes on: ${describe}` }
    : { cause, fix: `Check that its operator runs, and what it reports: ${describe}` };
  return { weight: 'stuck', problem: { reason: 'NotPropagated', ...problem }, ...(!complaint && { subject }) };
}

const isBroken = ({ pods }: Workload): boolean =>
  pods.some((pod) => slotsOf(pod.spec).some((slot) => containerObstacle(pod, slot, { now: 0 })));

/** Why a workload lacks what the field asks for. */
export function lagOfField(inspection: Inspection, field: ImageField): Obstacle | undefined {
  const [first] = laggingSlots(inspection, field);
  if (!first) return undefined;
  if (field.withheld) return field.withheld;
  const { preset, object } = inspection;
  const cause = shortDigests(
    `${field.id} of ${preset.kind} ${object.metadata.name} holds ${field.image}, but ${nameOf(first.workload)} still has ${first.slot.image}.`,
  );
  const ignoredAs = (why: string, weight: Obstacle['weight']): Obstacle => {
    const fix = `Make the ${preset.kind} again, or set the image on the workload too: ${setOnWorkloads(inspection, [field])}`;
    return { weight, problem: { reason: 'NotPropagated', cause: `${cause} ${why}`, fix } };
  };
  if (field.creationOnly) return ignoredAs(readAtCreation, 'failing');
  if (!preset.setUpPath || textAt(object, preset.setUpPath)) return awaitingOperator(inspection, cause);
  // Where the first image does not start, the set-up never ends.
  const why = `The operator passes on no edit until the ${preset.kind} has been ready once.`;
  return ignoredAs(why, inspection.workloads.some(isBroken) ? 'failing' : 'stuck');
}

/** The observation has one lag for all sources. It is the lightest, as a heavier one may be of a field that is not written. */
export function lagOf(inspection: Inspection, asked: readonly ImageField[]): Obstacle | undefined {
  const { preset, object, workloads } = inspection;
  if (workloads.length === 0) {
    const cause = `${preset.kind} ${object.metadata.name} has no workload or pod that can be found.`;
    const withheld = heaviest(asked.map((field) => field.withheld));
    if (preset.workloads) return withheld ?? awaitingOperator(inspection, cause);
    const fix =
      'Check that its operator runs. If it sets no owner references, give its kind podLabels under targetKinds.';
    return { weight: 'stuck', problem: { reason: 'NotPropagated', cause, fix } };
  }
  const lags = asked.flatMap((field) => lagOfField(inspection, field) ?? []);
  return lags.sort((a, b) => weights.indexOf(a.weight) - weights.indexOf(b.weight))[0];
}
