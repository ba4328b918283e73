import { type Problem, Refusal } from '../../../base/problem.ts';
import { shell } from '../../../base/shell.ts';
import type { ImageSpec } from '../../../model/api/rollout-spec.ts';
import { sameRepository, shortDigests } from '../../../model/image/reference.ts';
import type { Move } from '../../../ports/target.ts';
import type { ImageField } from './fields.ts';
import { type Inspection, laggingSlots } from './inspect.ts';
import { readAtCreation, setOnWorkloads } from './lag.ts';
import { isAt } from './select-fields.ts';

const isPlaced = (field: ImageField, { at }: ImageSpec): boolean => at !== undefined && isAt(field, at) !== undefined;

const uses = (field: ImageField, { image, replaces }: ImageSpec): boolean =>
  !image || [image, replaces].some((name) => sameRepository(name, field.image));

export const isFor = (field: ImageField, spec: ImageSpec): boolean =>
  (spec.at && isAt(field, spec.at)) ?? uses(field, spec);

/** Fields that are read only at creation, where an image can mean no other. They can be waited for, and explained. */
export function soleUsers({ fields }: Inspection, images: readonly ImageSpec[]): ImageField[] {
  const hasNoOtherPlace = (spec: ImageSpec): boolean => fields.every((one) => one.creationOnly || !uses(one, spec));
  return fields.filter((field) =>
    images.some((spec) => !isPlaced(field, spec) && uses(field, spec) && hasNoOtherPlace(spec)),
  );
}

/** Refuses a write that is known to reach no workload, unless its field was named or states half a version. */
export function refuseIfIgnored(inspection: Inspection, moves: readonly Move[]): void {
  const { preset, object, fields } = inspection;
  const ignored = moves.flatMap(({ source, spec, from, to }) => {
    const field = fields.find(({ id }) => id === source.id);
    if (!field?.creationOnly || from === to || field.states === 'half' || isPlaced(field, spec)) return [];
    const written = { ...field, image: to };
    return laggingSlots(inspection, written).length > 0 ? written : [];
  });
  const [first] = ignored;
  if (!first) return;
  const cause = `${first.id} of ${preset.kind} ${object.metadata.name} would hold ${shortDigests(first.image)}, and no pod would change. ${readAtCreation}`;
  const commands = setOnWorkloads(inspection, ignored);
  const fix = `Make the ${preset.kind} again with that image. Or set it on the workloads, and then repeat this: ${commands}`;
  throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
}

/** An image that is named with no place is meant for every component that uses it. */
export function leftBehind({ preset, object, fields }: Inspection, moves: readonly Move[]): Problem[] {
  const isMoved = ({ image }: ImageField): boolean =>
    moves.some(({ spec, to }) => !spec.at && sameRepository(to, image));
  return fields
    .filter((field) => field.creationOnly && isMoved(field) && !moves.some(({ source }) => source.id === field.id))
    .map(({ id, image }) => ({
      reason: 'NotPropagated',
      cause: `${id} of ${preset.kind} ${object.metadata.name} keeps ${shortDigests(image)}, as the operator reads that field only at creation.`,
      fix: `To write it all the same, pass ${shell`--component ${id}`}.`,
    }));
}
