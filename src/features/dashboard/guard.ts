import { isIP } from 'node:net';

export interface GuardedRequest {
  method: string;
  path: string;
  header(name: string): string | undefined;
}

export const pageHeaders = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

/** Why a request is refused, if it is. Another site may link to the page, and do nothing else. */
export function objectionTo({ method, path, header }: GuardedRequest, hosts: readonly string[]): string | undefined {
  const host = header('host') ?? '';
  const name = URL.parse(`http://${host}`)?.hostname ?? '';
  // A site can point its own name at this address, but it cannot make its name an address or localhost.
  const isKnown = name === 'localhost' || isIP(name.replace(/^\[|\]$/g, '')) !== 0;
  if (!isKnown && !hosts.some((allowed) => allowed.toLowerCase() === name))
    return 'The dashboard is not served under this name. A controller takes its names from --ui-host.';
  if (method === 'GET' && path === '/') return undefined;
  const [origin, site] = [header('origin'), header('sec-fetch-site')];
  const isForeign = site ? site !== 'same-origin' && site !== 'none' : origin && URL.parse(origin)?.host !== host;
  if (isForeign) return 'Other sites may not use the dashboard.';
  // No form can send this type, and a script elsewhere would need a leave that is never given.
  if (method === 'POST' && header('content-type') !== 'application/json') return 'Send application/json.';
  return undefined;
}
