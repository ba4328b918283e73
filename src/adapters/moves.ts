import { unique } from '../base/collections.ts';
import { splitReference } from '../model/image/reference.ts';
import type { Move } from '../ports/target.ts';

/** The tags that the moves take over from, which tell their image from others of its repository. */
export const runningTags = (moves: readonly Move[]): string[] =>
  unique(moves.flatMap(({ from }) => splitReference(from).tag ?? []));
