import type { IncomingMessage } from 'node:http';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { mebibyte } from '../../base/memory.ts';
import { asTenant, takeTurn } from '../../base/tenant.ts';
import { BodyTooLarge, codeOf } from '../http/client.ts';
import { JsonSieve, type SieveOptions } from './json-sieve.ts';
import type { Claim } from './memory.ts';

export interface BodyLimits extends SieveOptions {
  /** Once it is decompressed. */
  maxBytes: number;
  /** What the sieve may leave of it. */
  maxKeptBytes?: number;
  /** Storage may call a blob encoded that is an archive, and whose digest is that of the archive. */
  keepsEncoding?: boolean;
}

/** For a manifest, a config or a signature. containerd stops at half of this. */
export const documentLimits: BodyLimits = { maxBytes: 8 * mebibyte, mostValues: 100_000 };
const longestErrorBody = 64 * 1024;
const bytesInOneTurn = mebibyte / 4;

export const isGzipped = ({ headers }: Pick<IncomingMessage, 'headers'>): boolean =>
  /^(x-)?gzip$/i.test(headers['content-encoding'] ?? '');

/** A request may be started by another tenant's, which has just ended. */
const turnOf = ({ tenant }: Claim): Promise<void> => (tenant === undefined ? takeTurn() : asTenant(tenant, takeTurn));

async function readChunks(source: AsyncIterable<Buffer>, limits: BodyLimits, claim: Claim): Promise<Buffer> {
  const { maxBytes, maxKeptBytes = maxBytes } = limits;
  const sieve = new JsonSieve(limits);
  const chunks: Buffer[] = [];
  let [received, kept, restedAt] = [0, 0, 0];
  for await (const chunk of source) {
    received += chunk.length;
    if (received > maxBytes) throw new BodyTooLarge(maxBytes);
    const sifted = sieve.sift(chunk);
    kept += sifted.length;
    if (kept > maxKeptBytes) throw new BodyTooLarge(maxKeptBytes);
    // A buffer takes more than its bytes, and a server may send them one at a time.
    if (sifted.length > 0) claim.grow(sifted.length + 200);
    if (sifted.length > 0) chunks.push(sifted);
    if (received - restedAt < bytesInOneTurn) continue;
    restedAt = received;
    await turnOf(claim);
  }
  // It is parsed in the turn in which it is handed over.
  if (kept >= bytesInOneTurn) await turnOf(claim);
  return Buffer.concat(chunks, kept);
}

/** Reads an answer within its limits. The status of an error stands, whatever is wrong with its body. */
export async function readAnswer(
  message: IncomingMessage,
  method: string,
  limits: BodyLimits,
  claim: Claim,
): Promise<Buffer> {
  const isError = message.statusCode !== 200;
  const inflates = method !== 'HEAD' && isGzipped(message) && (isError || !limits.keepsEncoding);
  const source = inflates ? pipeline(message, createGunzip(), () => undefined) : message;
  try {
    return await readChunks(source, isError ? { ...documentLimits, maxBytes: longestErrorBody } : limits, claim);
  } catch (error) {
    if (isError) return Buffer.alloc(0);
    throw codeOf(error)?.startsWith('Z_') ? new Error('the answer is said to be gzip, and is not') : error;
  } finally {
    claim.release();
  }
}
