import { takeTurn } from '../../../base/tenant.ts';
import type { Repository } from '../../../model/image/reference.ts';

/** A tenant's pattern runs on each tag, so other work gets its turns between them. */
export async function forEachTag(tags: readonly string[], visit: (tag: string) => void): Promise<void> {
  let since = performance.now();
  for (const tag of tags) {
    visit(tag);
    if (performance.now() - since < 10) continue;
    await takeTurn();
    since = performance.now();
  }
}

/** Flux's `revision`: the Adler-32 of the tags as JSON. */
export function checksumOf(tags: readonly string[]): string {
  let [low, high] = [1, 0];
  for (const byte of Buffer.from(JSON.stringify(tags))) {
    low = (low + byte) % 65_521;
    high = (high + low) % 65_521;
  }
  return String(high * 65_536 + low);
}

/** As Flux spells a registry. */
export const canonicalRegistry = ({ registry }: Repository): string =>
  registry === 'docker.io' ? 'index.docker.io' : registry;

export const canonicalName = (repository: Repository): string =>
  `${canonicalRegistry(repository)}/${repository.repository}`;
