import { groupBy, unique } from '../base/collections.ts';
import { entryNamed } from '../model/api/entries.ts';
import type { ImageSpec } from '../model/api/rollout-spec.ts';
import type { Attempt, EditSummary } from '../model/api/rollout-status.ts';
import type { Obstacle } from '../model/diagnose/workload.ts';
import type { WantedImage } from '../model/edit/wanted.ts';
import { splitReference } from '../model/image/reference.ts';
import type { Move, Observation } from '../ports/target.ts';

/** The tags that the moves take over from, which tell their image from others of its repository. */
export const runningTags = (moves: readonly Move[]): string[] =>
  unique(moves.flatMap(({ from }) => splitReference(from).tag ?? []));

const howToUnpin = 'pin: false, or --no-pin';

/** One for each image and place. */
export function wantedImages(moves: readonly Move[]): WantedImage[] {
  const groups = groupBy(moves, ({ spec, to }) => JSON.stringify([to, spec.replaces, spec.at]));
  return [...groups.values()].map((own) => {
    const [{ to, spec }] = own;
    return { image: to, replaces: spec.replaces, at: spec.at, running: runningTags(own), howToUnpin };
  });
}

/** The moves that an attempt was written for. */
export function movesOf(images: readonly ImageSpec[], attempt: Attempt, { sources }: Observation): Move[] {
  return (attempt.changes ?? []).map(({ name, source: id, from, to, digest }) => ({
    spec: images.find((image) => image.name === name) ?? { ...entryNamed(images, name), name, image: to },
    version: { image: to, digest, ...attempt.images?.find((image) => image.name === name) },
    source: sources.find((source) => source.id === id) ?? {
      id,
      image: from,
      isAt: () => undefined,
      feeds: () => false,
    },
    from,
    to,
  }));
}

/** For a write that would have to be made again. `edits` are what that would change. */
export function editsUndone(
  attempt: Attempt,
  edits: readonly EditSummary[],
  describe: (verb: string, values: string[]) => string,
  fix: string,
): Obstacle {
  const wentBack = edits.every(({ where, from }) =>
    attempt.edits?.some((made) => made.where === where && made.from === from),
  );
  const values = edits.map(({ where, from, to }) => `${where} is ${from || 'unset'}, not ${to || 'unset'}`);
  const cause = describe(wentBack ? 'undid' : 'replaced', values);
  if (wentBack) return { weight: 'fatal', problem: { reason: 'WriteReverted', cause, fix } };
  return { weight: 'held', problem: { reason: 'Overridden', cause, fix } };
}
