import { isRecord, parseJson } from '../../base/json.ts';
import type { KubeObject } from './objects.ts';

/** For the whole object. With `.CONTAINER` after it, for one container. */
export const followAnnotation = 'landfall.dev/follow';

/** The value of `landfall.dev/generated-by` on the rollouts of annotations and policies. */
export const followGenerator = 'follow';

/** On a generated rollout, as JSON: where each of its settings came from. */
export const originsAnnotation = 'landfall.dev/origins';

/** By the path of a field, such as `verify.onFailure` or `images[api]`. */
export type Origins = Record<string, string>;

export function originsOf({ metadata }: KubeObject): Origins {
  const parsed = parseJson(metadata.annotations?.[originsAnnotation] ?? '{}');
  return Object.fromEntries(Object.entries(isRecord(parsed) ? parsed : {}).map(([path, from]) => [path, String(from)]));
}

export const isFollowKey = (key: string): boolean => key === followAnnotation || key.startsWith(`${followAnnotation}.`);
