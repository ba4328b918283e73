import { placeOfMove } from '../../model/api/moves.ts';
import type { MoveSummary } from '../../model/api/rollout-status.ts';
import { shortDigests } from '../../model/image/reference.ts';
import { plain } from './print.ts';

export function moveLines(moves: readonly MoveSummary[]): string[] {
  return moves.map((move) => plain(shortDigests(`moves ${placeOfMove(move)}: ${move.from} -> ${move.to}`)));
}
