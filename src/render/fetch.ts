import { LRUCache } from 'lru-cache';
import { minute, second } from '../base/duration.ts';
import { fingerprint } from '../base/json.ts';
import { messageOf, Refusal } from '../base/problem.ts';
import { oneLine } from '../base/text.ts';
import { AddressRefused } from '../clients/http/address.ts';
import { HttpClient } from '../clients/http/client.ts';
import type { Credential } from '../clients/registry/login.ts';
import type { Services } from '../clients/services.ts';
import type { RenderContext } from './contract.ts';
import { unavailable } from './run.ts';

const downloads = ({ guard }: Services) => ({
  http: new HttpClient({ guard, connections: 8 }),
  bodies: new LRUCache<string, Promise<Buffer>>({ maxSize: 96 * 2 ** 20 }),
});

/** Without its login and query, either of which may be a secret. */
export const shownUrl = (url: string): string => oneLine(url.replace(/\/\/[^/]*@/, '//').replace(/\?.*/s, ''), 200);

export function sourceRefused(url: string, why: string): Refusal {
  const cause = `${shownUrl(url)} is not fetched: ${why}.`;
  const fix =
    'Use another address, or keep a copy in the repository. The administrator allows addresses with allowAddresses.';
  return new Refusal({ reason: 'SourceRefused', cause, fix });
}

/** What a registry's or a Git server's refusal means for a render that needs the chart or base there. */
export function notFetched(what: 'chart' | 'base', url: string, refusal: Refusal): Refusal {
  const { cause, fix } = refusal.problem;
  if (refusal.cause instanceof AddressRefused)
    return sourceRefused(url, 'it leads to a loopback or link-local address');
  return unavailable(`The ${what} ${shownUrl(url)} cannot be fetched: ${cause}`, fix, refusal.retryAt !== undefined);
}

export function servicesOf({ services }: RenderContext, url: string): Services {
  if (services) return services;
  throw unavailable(`It needs ${shownUrl(url)}, and nothing is fetched here`, 'Keep a copy in the repository.');
}

async function follow(http: HttpClient, first: URL, login: Credential | undefined): Promise<Buffer> {
  const basic = login && `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
  let url = first;
  for (let hops = 0; hops < 10; hops++) {
    if (!/^https?:$/.test(url.protocol)) throw sourceRefused(url.href, 'it is not HTTP');
    const headers: Record<string, string> = basic && url.origin === first.origin ? { authorization: basic } : {};
    const signal = AbortSignal.timeout(2 * minute);
    const { status, headers: answer, body } = await http.send({ url, headers, signal, maxBytes: 64 * 2 ** 20 });
    if (status === 200) return body;
    if (status < 300 || status > 308 || !answer.location) {
      const fix =
        status === 401 || status === 403 ? 'Give it a login, or keep a copy in the repository.' : 'Check the address.';
      throw unavailable(`${shownUrl(first.href)} answered ${status}`, fix, status >= 500 || status === 429);
    }
    url = new URL(answer.location, url);
  }
  throw new Error('it redirects without end');
}

/** Fetches under the rule for tenants' URLs. The login does not follow a redirect to another host. */
export function download(context: RenderContext, url: string, login?: Credential): Promise<Buffer> {
  const own = servicesOf(context, url).shared(downloads);
  const key = fingerprint([url, login], 64);
  const known = own.bodies.get(key);
  if (known) return known;
  if (!URL.canParse(url)) throw unavailable(`${shownUrl(url)} is not a URL`, 'Correct it.');
  const body = follow(own.http, new URL(url), login).catch((error: unknown) => {
    if (error instanceof Refusal) throw error;
    if (error instanceof AddressRefused) throw sourceRefused(url, error.message);
    throw unavailable(`${shownUrl(url)} cannot be fetched: ${messageOf(error)}`, 'Check the address.', true);
  });
  own.bodies.set(key, body, { size: 1, ttl: 3 * minute });
  body.then(
    (bytes) => own.bodies.set(key, Promise.resolve(bytes), { size: bytes.length + 200, ttl: 3 * minute }),
    () => own.bodies.set(key, body, { size: 1, ttl: 5 * second }),
  );
  return body;
}
