import { isWithin } from '../../base/path.ts';
import { type Problem, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { sameImage, sameName, shortDigests } from '../../model/image/reference.ts';
import type { FilesPlan } from '../contract.ts';
import { pathOf, titleOf } from '../environments/readers.ts';
import { placeOf } from '../proof.ts';
import type { Effect } from './effects.ts';

/** The warnings and refusals that tell of an edit's effects on other environments. */

function describe({ reader, moves: [move, ...more] }: Effect): string {
  const title = titleOf(reader.environment);
  if (!move) return `${title} (perhaps: it cannot be rendered)`;
  return `${title} (${placeOf(move)} to ${shortDigests(move.to)}${more.length > 0 ? `, and ${more.length} more` : ''})`;
}

export function otherEnvironmentMoves(effects: readonly Effect[], { files }: FilesPlan, fix: string): Refusal {
  const why = effects.find(({ unknown }) => unknown)?.unknown;
  const cause = `An edit of ${listed(files.map(({ path }) => path))} would move ${listed(effects.map(describe))}.${why ? ` ${why}` : ''}`;
  return new Refusal({ reason: 'OtherEnvironmentMoves', cause, fix });
}

export function withListed(plan: FilesPlan, effects: readonly Effect[]): FilesPlan {
  if (effects.length === 0) return plan;
  const moves = effects.flatMap(({ reader, moves: own }) =>
    own.map((move) => ({ ...move, isUnasked: undefined, environment: titleOf(reader.environment) })),
  );
  const warning: Problem = {
    reason: 'AlsoChanges',
    cause: `The edit also moves ${listed(effects.map(describe))}.`,
    fix: "Nothing, if they should move together. Else name one environment's own overlay or values file.",
  };
  return { ...plan, moves: [...plan.moves, ...moves], warnings: [...plan.warnings, warning] };
}

/** An environment above the edit that has a version of its own for the image. */
export function keepsItsOwn({ reader, before, moves }: Effect, { moves: made, files }: FilesPlan): Problem | undefined {
  const kept = before?.images.find(({ image }) => made.some(({ to }) => sameName(to, image) && !sameImage(to, image)));
  if (!kept || moves.length > 0) return undefined;
  const { environment, takesIn = [] } = reader;
  const overlay = takesIn.find((folder) => !files.some(({ path }) => isWithin(path, folder)));
  const own = environment.deployer ? (overlay ?? environment.deployer.file) : pathOf(environment);
  const edited = listed(files.map(({ path }) => path));
  return {
    reason: 'WriteHasNoEffect',
    cause: `${titleOf(environment)} overrides the image of ${edited}, so ${placeOf(kept)} would still have ${shortDigests(kept.image)}.`,
    fix: `Name ${own} as the path, or the values file that sets the image.`,
  };
}
