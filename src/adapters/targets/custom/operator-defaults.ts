import type { KubeObject } from '../../../model/api/objects.ts';
import type { PresetImage } from '../../../model/api/target-preset.ts';
import { slotsOf, type Workload } from '../../../model/diagnose/workload.ts';
import { completeVersion } from '../../../model/image/partial-version.ts';
import { splitReference } from '../../../model/image/reference.ts';
import { blankField, feeds, type ImageField, textAt } from './fields.ts';

/**
 * A field whose operator has defaults of its own for what is left out. Only the workloads show what those are.
 * `undefined` for a component that the operator did not make.
 */
export function defaultedField(
  entry: PresetImage,
  object: KubeObject,
  workloads: readonly Workload[],
): ImageField | undefined {
  const field = blankField(entry, object);
  const [has] = workloads.flatMap((workload) =>
    slotsOf(workload.template.spec).flatMap((slot) => (feeds(field, [], workload, slot) ? slot.image : [])),
  );
  if (!has && workloads.length > 0) return undefined;
  const [image, imageTag] = [textAt(object, field.path), textAt(object, field.tagPath)];
  if (!image && !imageTag && has) return { ...field, image: has };
  const { name, tag = 'latest' } = splitReference(has ?? '');
  const completion = completeVersion({ image, imageTag }, has && `${name}:${tag}`);
  if ('image' in completion) return { ...field, ...completion, states: 'all' };
  if (completion.problem.reason !== 'IncompleteVersion') return { ...field, ...completion, states: 'all' };
  const cause = "It leaves the image, or half of it, to the operator's default, and no workload shows that yet.";
  return { ...field, image: image ?? '', states: 'half', problem: { ...completion.problem, cause } };
}
