import { createHash, timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type RequestListener, type Server } from 'node:http';
import { second } from '../base/duration.ts';
import { BodyTooLarge, readBody } from '../clients/http/client.ts';

/** For a port that faces the internet. These bound what strangers can make it hold to 256 bodies, for ten seconds each. */
export const timeLimits = {
  requestTimeout: 10 * second,
  headersTimeout: 5 * second,
  connectionsCheckingInterval: second,
};
export const maxConnections = 256;
/** Real notifications are a few kilobytes, and GitHub's, which quote a README, some tens. */
export const largestBody = 2 ** 20;

export function publicServer(handle: RequestListener): Server {
  return Object.assign(createServer(timeLimits, handle), { maxConnections });
}

/** Throws `BodyTooLarge`, and leaves the request open then, so that the answer can still be sent. */
export async function readRequestBody(request: IncomingMessage): Promise<Buffer> {
  if (Number(request.headers['content-length']) > largestBody) throw new BodyTooLarge(largestBody);
  return readBody(request.iterator({ destroyOnReturn: false }), largestBody);
}

const hashed = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Takes as long wherever the two differ, and whatever their lengths. */
export function isSameSecret(offered: unknown, wanted: string): boolean {
  return typeof offered === 'string' && timingSafeEqual(hashed(offered), hashed(wanted));
}
