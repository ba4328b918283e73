import type { ImageRollout } from '../../../model/api/rollout.ts';
import type { Link } from './links.ts';
import { entryName } from './observers.ts';

function hasVerdict({ metadata, status }: ImageRollout): boolean {
  if (!status?.phase || status.observedGeneration !== metadata.generation) return false;
  return status.phase !== 'Progressing' && status.phase !== 'Waiting';
}

/** The image of a commit that has yet to reach the workload, or to be judged there. A held choice must not take its place. */
export function unverifiedImage(
  { image, source, committed, hasValue }: Link,
  observer: ImageRollout | undefined,
): string | undefined {
  if (!hasValue) return committed;
  const entry = observer?.spec.images.find(({ name }) => name === entryName(image.policy, source));
  return observer && entry?.image === committed && !hasVerdict(observer) ? committed : undefined;
}
