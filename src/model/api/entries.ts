import type { ImageSpec } from './rollout-spec.ts';

/** An entry that follows several tags at once has a name in the status for each further one. */
export const nameForLine = (entry: string, source: string): string => `${entry}/${source}`;

/** The entry that a name in the status comes from. Those for the target's own images share the one with no image. */
export function entryNamed(images: readonly ImageSpec[], name: string): ImageSpec | undefined {
  return (
    images.find((entry) => entry.name === name) ??
    images.find((entry) => name.startsWith(nameForLine(entry.name, ''))) ??
    images.find(({ image }) => !image)
  );
}
