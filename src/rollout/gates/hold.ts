import type { Problem } from '../../base/problem.ts';
import type { Move } from '../../ports/target.ts';
import type { Pass } from '../ports.ts';
import { versionToKeep } from '../rules/earlier-versions.ts';
import type { Hold } from '../state.ts';

export const needsController = 'Apply the file as an ImageRollout: a single command keeps no record for this gate.';

export const waiting = (problem: Problem): Hold => ({ state: 'gated', problem });

/** A digest that is written already, or that an undo goes back to, has passed and is only being put back. */
export function newContent(pass: Pass, moves: readonly Move[]): Move[] {
  return moves.filter(
    ({ spec, version: { digest } }) => !digest || digest !== versionToKeep(pass.imageStatus(spec.name))?.digest,
  );
}

/** For an image that only the nodes have: its content cannot be named. */
export function noDigest({ version }: Move, gate: string): Problem {
  const cause = `No registry gives a digest for ${version.image}, and gates.${gate} needs one.`;
  const fix = 'Push the image to a registry that Landfall can read, or remove the gate.';
  return { reason: 'DigestUnknown', cause, fix };
}
