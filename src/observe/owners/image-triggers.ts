import { parseJson, valueAt } from '../../base/json.ts';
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
  const triggers = parseJson(annotations?.[annotation] ?? '');
  const trigger: unknown = (Array.isArray(triggers) ? triggers : []).find(
    (entry) =>
      String(valueAt(entry, ['paused'])) !== 'true' &&
      write.fields.some((field) => covers(String(valueAt(entry, ['fieldPath'])), field)),
  );
  if (!trigger) return undefined;
  const tag = String(valueAt(trigger, ['from', 'name']));
  const cause = `An OpenShift image trigger keeps ${titleOf(write)} on ImageStreamTag ${tag}, and would undo the write.`;
  const pause = `oc -n ${namespace} set triggers ${write.resource.kind.toLowerCase()}/${name} --manual`;
  const fix = `Move the tag with oc tag IMAGE ${tag} and follow it with landfall wait, or pause the trigger: ${pause}`;
  return { refuses: true, problem: { reason: 'WriteWouldBeReverted', cause, fix } };
}
