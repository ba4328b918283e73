import { readFile } from 'node:fs/promises';
import { second } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { messageOf } from '../../base/problem.ts';
import { RecentReads } from '../../base/shared.ts';
import { decodeText, listed, sentence } from '../../base/text.ts';
import type { Services } from '../../clients/services.ts';
import type { TrustedRootSource } from '../../model/api/trusted-roots.ts';
import { parseTrustedRoots, skippedIn, type TrustMaterial } from '../../model/gates/trusted-roots.ts';

/** The administrator's trusted roots, as they are now. */
export interface Trust {
  roots: TrustMaterial[];
  /** Changes when they do. */
  id: string;
  /** Why some or all are missing, as a sentence. */
  fault?: string;
}

async function readSource({ file, content = '' }: TrustedRootSource, position: number): Promise<Trust> {
  const name = `trustedRoots[${position}]${file ? `, ${file},` : ''}`;
  try {
    const text = file ? decodeText(await readFile(file)) : content;
    const roots = parseTrustedRoots(text);
    const skipped = listed(skippedIn(roots));
    const fault = skipped ? `${name} is used without ${skipped}, which Landfall cannot read.` : undefined;
    return { roots, id: fingerprint(text, 64), fault };
  } catch (error) {
    return { roots: [], id: '', fault: sentence(`${name} cannot be used: ${messageOf(error)}`) };
  }
}

/** One source that is broken takes nothing from the others, and its last good content no longer counts. */
export async function readTrust(sources: readonly TrustedRootSource[] = []): Promise<Trust> {
  if (sources.length === 0) return { roots: [], id: '', fault: "Landfall's configuration has no trustedRoots." };
  const read = await Promise.all(sources.map(readSource));
  return {
    roots: read.flatMap(({ roots }) => roots),
    id: read.map(({ id }) => id).join(),
    fault: read.flatMap(({ fault }) => fault ?? []).join(' ') || undefined,
  };
}

const recentReads = (): RecentReads => new RecentReads();

export function currentTrust({ shared, config }: Services): Promise<Trust> {
  return shared(recentReads).get('trust', second, () => readTrust(config.trustedRoots));
}
