import { createHash } from 'node:crypto';
import { isoTime } from '../base/duration.ts';
import type { PulledImageStatus } from '../model/api/image-pull.ts';
import type { NodePullState } from './scheduler.ts';

type Checkpoint = PulledImageStatus['checkpoint'];

function hashOf(entries: readonly NodePullState[]): string {
  const names = entries.map(({ pull }) => `${pull.object?.metadata.uid} ${pull.image.digest}`);
  return createHash('sha256').update(names.join('\n')).digest('hex').slice(0, 16);
}

const able = (entries: readonly NodePullState[]): NodePullState[] => entries.filter(({ pull }) => !pull.obstacle);

/** Says in a few bytes which nodes hold one image. Nodes are served oldest first, so they are a run from the start. */
export function checkpointOf(entries: readonly NodePullState[]): Checkpoint {
  const candidates = able(entries);
  const end = candidates.findIndex(({ state }) => state !== 'pulled');
  const run = end < 0 ? candidates : candidates.slice(0, end);
  if (run.length === 0 || !run[0]?.pull.image.digest) return undefined;
  const at = run.reduce((least, { settledAt = 0 }) => Math.min(least, settledAt), Number.POSITIVE_INFINITY);
  return { nodes: run.length, hash: hashOf(run), at: isoTime(at) };
}

/** Marks as pulled the nodes that a checkpoint speaks for. If they or the digest have changed, it says nothing. */
export function restore(
  entries: readonly NodePullState[],
  checkpoint: Checkpoint,
  recheckMs = Number.POSITIVE_INFINITY,
): void {
  const run = able(entries).slice(0, checkpoint?.nodes);
  if (!checkpoint || hashOf(run) !== checkpoint.hash) return;
  const settledAt = Date.parse(checkpoint.at);
  for (const entry of run) Object.assign(entry, { state: 'pulled', settledAt, dueAt: settledAt + recheckMs });
}
