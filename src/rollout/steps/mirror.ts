import { uniqueBy } from '../../base/collections.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import * as tools from '../../model/commands/tools.ts';
import {
  joinReference,
  parseReference,
  shortDigests,
  splitReference,
  withoutDigest,
} from '../../model/image/reference.ts';
import { originOf } from '../../model/release/upstreams.ts';
import type { Move } from '../../ports/target.ts';
import type { Pass } from '../ports.ts';
import { readUpstreams } from './upstreams.ts';

/** A downstream's registry must serve the very bytes that were proved, and under the tag too where only that is written. */

interface Gap {
  isMissing: boolean;
  cause: string;
  copy: string;
}

async function originalOf(pass: Pass, { version: { digest } }: Move): Promise<string | undefined> {
  const name = originOf(await readUpstreams(pass, 'cached'), digest);
  return name && joinReference({ name, digest });
}

async function gapOf(pass: Pass, move: Move): Promise<Gap | undefined> {
  const { digest = '', tag } = move.version;
  const reference = parseReference(move.to);
  const lookup = pass.lookup({ ...move.spec, isFresh: true });
  const asking = reference.digest ? lookup.confirm(reference, digest).then(() => digest) : lookup.resolve(reference);
  const served = await orRefusal(asking);
  if (served === digest) return undefined;
  const isMissing = refusedWith(served, 'DigestNotFound', 'TagNotFound');
  // Where only the nodes have a login, preflight asks one of them for a digest. It could not for a tag.
  if (served instanceof Refusal && !isMissing) {
    if (reference.digest) return undefined;
    throw served;
  }
  const { name } = splitReference(move.to);
  const has = isMissing ? `${name} does not have it` : `${withoutDigest(move.to)} is other content`;
  const own = joinReference({ name, tag, digest: tag ? undefined : digest });
  return {
    isMissing,
    cause: `${shortDigests(digest)} for ${move.spec.name}, and ${has}`,
    copy: tools.copyImage((await originalOf(pass, move)) ?? 'SOURCE', own),
  };
}

const mostShown = 5;

export async function requireInOwnRegistry(pass: Pass, moves: readonly Move[]): Promise<void> {
  const found = await Promise.all(uniqueBy(moves, ({ to }) => to).map((move) => gapOf(pass, move)));
  const gaps = found.filter((gap) => gap !== undefined).slice(0, mostShown);
  if (gaps.length === 0) return;
  throw new Refusal({
    reason: gaps.some(({ isMissing }) => isMissing) ? 'DigestNotFound' : 'TagMoved',
    cause: gaps.map(({ cause }) => `The upstream has proved ${cause}.`).join(' '),
    fix: `Wait for the mirror, or copy it: ${gaps.map(({ copy }) => copy).join(' && ')}`,
  });
}
