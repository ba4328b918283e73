import { fingerprint, parseJson, valueAt } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';
import type { Requester } from './control-status.ts';
import type { KubeObject, ManagedFields } from './objects.ts';

/** Kubernetes does not store who changed an object, so a command leaves its user's name in an annotation. */

export const askedByAnnotation = 'landfall.dev/asked-by';
/** Set on a freeze or the pause switch just before it is deleted. */
export const endedByAnnotation = 'landfall.dev/ended-by';

export const unknownUser = 'unknown';
const ownManager = 'landfall';

/** Anyone who may patch the object may have written it. */
export function boundedText(value: unknown, most: number): string | undefined {
  return (typeof value === 'string' && oneLine(value, most)) || undefined;
}

export const userName = (value: unknown): string => boundedText(value, 250) ?? unknownUser;

/** `alice`, or `unknown (through kubectl-annotate)`. */
export function describeRequester({ by, manager }: Requester): string {
  return manager ? `${by} (through ${manager})` : by;
}

/** Times are to the second. Of two managers within one, the other is named, so that a doubt never blames a person. */
export function lastManager(entries: readonly ManagedFields[]): string | undefined {
  const rank = ({ time = '', manager }: ManagedFields): string => `${time} ${manager === ownManager ? 0 : 1}`;
  return boundedText(entries.toSorted((a, b) => rank(a).localeCompare(rank(b))).at(-1)?.manager, 128);
}

/** The annotation's value for a freeze or the pause switch. It holds for this content only. */
export function attribution(by: string, content: object): string {
  return JSON.stringify({ by, of: fingerprint(content) });
}

/** Who gave an untrimmed object the content that it has in `field`. */
export function requesterOf(object: KubeObject, field: 'spec' | 'data'): Requester {
  const { annotations, managedFields = [] } = object.metadata;
  const note = parseJson(annotations?.[askedByAnnotation] ?? '');
  const writers = managedFields.filter(
    ({ fieldsV1 }) =>
      valueAt(fieldsV1, [`f:${field}`]) ?? valueAt(fieldsV1, ['f:metadata', 'f:annotations', `f:${askedByAnnotation}`]),
  );
  const manager = lastManager(writers);
  const isCurrent = manager === ownManager && valueAt(note, ['of']) === fingerprint(valueAt(object, [field]) ?? {});
  if (isCurrent) return { by: userName(valueAt(note, ['by'])) };
  return { by: unknownUser, manager: manager === ownManager ? undefined : manager };
}

/** Who removed it, from its last state. */
export function removedBy({ metadata }: KubeObject): string {
  return userName(metadata.annotations?.[endedByAnnotation]);
}
