import { isRecord, parseJson, valueAt } from '../../base/json.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { type FieldClaim, type LiveWrite, titleOf, type WrittenField } from './claim.ts';

const annotation = 'image.openshift.io/triggers';

/** OpenShift takes `containers[?(@.name=="app")].image` and `containers[0].image`, and the same of `initContainers`. */
function covers(fieldPath: string, { path, element }: WrittenField): boolean {
  const [, list, index, name] =
    /\.(containers|initContainers)\[(?:(\d+)|\?\(@\.name ?== ?\\?["']([^"'\\]+)\\?["']\))\]\.image$/.exec(fieldPath) ??
    [];
  return list !== undefined && path.at(-3) === list && (name ? name === element : Number(index) === path.at(-2));
}

/** An image trigger sets the field back to its stream's image as soon as it differs. */
export function imageTriggerClaim(write: LiveWrite): FieldClaim | undefined {
  const { annotations, name, namespace } = write.object.metadata;
  const parsed = parseJson(annotations?.[annotation] ?? '');
  const triggers = Array.isArray(parsed) ? parsed.filter(isRecord) : [];
  const active = triggers.filter(
    ({ paused, fieldPath }) =>
      String(paused) !== 'true' && write.fields.some((field) => covers(String(fieldPath), field)),
  );
  const [trigger] = active;
  if (!trigger) return undefined;
  const tag = String(valueAt(trigger, ['from', 'name']));
  const cause = `An OpenShift image trigger keeps ${titleOf(write)} on ImageStreamTag ${tag}, and would undo the write.`;
  // oc set triggers --manual would pause the Deployment too.
  const paused = triggers.map((one) => (active.includes(one) ? { ...one, paused: true } : one));
  const pause = kubectl.annotate(namespace, write.resource.kind.toLowerCase(), name, [
    [annotation, JSON.stringify(paused)],
  ]);
  const fix = `Move that tag with oc tag and follow it with landfall wait, or pause the trigger: ${pause}`;
  return { refuses: true, problem: { reason: 'WriteWouldBeReverted', cause, fix } };
}
