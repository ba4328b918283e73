import type { HttpResponse } from '../http/client.ts';

export const mostRedirects = 20;
const redirects = new Set([301, 302, 303, 307, 308]);

/** A registry behind a proxy that ends TLS writes `http` into its own links. */
export function securedIfOwn(url: URL, base: URL): URL {
  if (base.protocol !== 'https:' || url.protocol !== 'http:') return url;
  const secured = new URL(url.href.replace(/^http:/, 'https:'));
  return secured.host === base.host ? secured : url;
}

/** A blob is checked against its digest, so it may come by any road. Nothing else may leave TLS. */
export function refuseDowngrade(from: URL, to: URL): void {
  if (from.protocol !== 'https:' || to.protocol !== 'http:' || /\/blobs\/[^/]+:[^/]+$/.test(from.pathname)) return;
  throw new Error(`it leads to plain HTTP at ${to.host}`);
}

/** Where an answer sends its request on to, if anywhere. `asked` is where the request began. */
export function redirectOf(response: HttpResponse & { url: URL }, method: string, asked: URL): URL | undefined {
  const { status, headers } = response;
  if (!redirects.has(status) || !headers.location || (method === 'POST' && status < 307)) return undefined;
  if (!URL.canParse(headers.location, response.url.href)) throw new Error('it redirects to a malformed address');
  const url = securedIfOwn(new URL(headers.location, response.url), asked);
  refuseDowngrade(asked, url);
  // The body holds the login.
  if (method === 'POST' && url.origin !== asked.origin) {
    throw new Error(`its token server redirects to ${url.host}, where a login does not follow`);
  }
  return url;
}
