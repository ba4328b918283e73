import { createHash } from 'node:crypto';
import { isoTime } from '../base/duration.ts';
import type { PulledImageStatus } from '../model/api/image-pull.ts';
import type { Entry } from './ledger.ts';

type Checkpoint = PulledImageStatus['checkpoint'];

function hashOf(entries: readonly Entry[]): string {
  const names = entries.map(({ demand }) => `${demand.object?.metadata.uid} ${demand.image.digest}`);
  return createHash('sha256').update(names.join('\n')).digest('hex').slice(0, 16);
}

const able = (entries: readonly Entry[]): Entry[] => entries.filter(({ demand }) => !demand.obstacle);

/** Says in a few bytes which nodes hold one image. Nodes are served oldest first, so they are a run from the start. */
export function checkpointOf(entries: readonly Entry[]): Checkpoint {
  const candidates = able(entries);
  const end = candidates.findIndex(({ state }) => state !== 'pulled');
  const run = end < 0 ? candidates : candidates.slice(0, end);
  if (run.length === 0 || !run[0]?.demand.image.digest) return undefined;
  const at = run.reduce((least, { settledAt = 0 }) => Math.min(least, settledAt), Number.POSITIVE_INFINITY);
  return { nodes: run.length, hash: hashOf(run), at: isoTime(at) };
}

/** Marks as pulled the nodes that a checkpoint speaks for. If they or the digest have changed, it says nothing. */
export function restore(entries: readonly Entry[], checkpoint: Checkpoint, recheckMs = Number.POSITIVE_INFINITY): void {
  const run = able(entries).slice(0, checkpoint?.nodes);
  if (!checkpoint || hashOf(run) !== checkpoint.hash) return;
  const settledAt = Date.parse(checkpoint.at);
  for (const entry of run) Object.assign(entry, { state: 'pulled', settledAt, dueAt: settledAt + recheckMs });
}
