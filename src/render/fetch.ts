import type { IncomingMessage } from 'node:http';
import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../base/collections.ts';
import { minute, second } from '../base/duration.ts';
import { fingerprint } from '../base/json.ts';
import { readWithRoom } from '../base/large-reads.ts';
import { cacheBytes, mebibyte } from '../base/memory.ts';
import { messageOf, Refusal } from '../base/problem.ts';
import { FairSlots } from '../base/slots.ts';
import { currentTenant, takeTurn } from '../base/tenant.ts';
import { oneLine } from '../base/text.ts';
import { UnderWay } from '../base/under-way.ts';
import { AddressRefused } from '../clients/http/address.ts';
import { BodyTooLarge, codeOf, HttpClient, readBody } from '../clients/http/client.ts';
import { type ServerTls, tlsSettings } from '../clients/http/tls.ts';
import type { Services } from '../clients/services.ts';
import type { ChartLogin, RenderContext } from './contract.ts';
import { noteIfMissing } from './missing-programs.ts';
import { unavailable } from './run.ts';

function downloads({ guard }: Services) {
  const clients = new LRUCache<string, HttpClient>({ max: 200 });
  return {
    clientFor: (tls: ServerTls): HttpClient =>
      getOrCreate(
        clients,
        fingerprint(tls, 64),
        () => new HttpClient({ guard, connections: 8, tls: tlsSettings(tls), proxy: tls.proxy, noProxy: tls.noProxy }),
      ),
    underWay: new UnderWay<Buffer>(),
    bodies: new LRUCache<string, Promise<Buffer>>({ maxSize: cacheBytes(72) }),
  };
}

/** Without its login and query, either of which may be a secret. */
export const shownUrl = (url: string): string => oneLine(url.replace(/\/\/[^/]*@/, '//').replace(/\?.*/s, ''), 200);

export function sourceRefused(url: string, why: string): Refusal {
  const cause = `${shownUrl(url)} is not fetched: ${why}.`;
  const fix =
    'Use another address, or keep a copy in the repository. The administrator allows addresses with allowAddresses.';
  return new Refusal({ reason: 'SourceRefused', cause, fix });
}

/** For a fault of certificates, which waiting does not mend. */
function tlsFix(error: unknown): string | undefined {
  const code = (error instanceof Error && codeOf(error)) || '';
  if (/CERTIFICATE_REQUIRED|BAD_CERTIFICATE|UNKNOWN_CA|^ERR_OSSL_/.test(code))
    return "Give it a client certificate that it trusts, and the key, in PEM: tlsClientCertData and tlsClientCertKey in Argo CD's repository Secret, or a HelmRepository's certSecretRef.";
  if (!/SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code)) return undefined;
  return "For a private CA, give its certificate: under the host's name in argocd-tls-certs-cm, in a HelmRepository's certSecretRef, or in the file that NODE_EXTRA_CA_CERTS names.";
}

/** What is left of a login at another server. A client certificate says who asks, as a password does. */
export const trustOf = ({ ca, insecure, proxy, noProxy }: ChartLogin): ChartLogin => ({ ca, insecure, proxy, noProxy });

/** What a registry's or a Git server's refusal means for a render that needs the chart or base there. */
export function notFetched(what: 'chart' | 'base', url: string, refusal: Refusal): Refusal {
  noteIfMissing(refusal);
  const { cause, fix } = refusal.problem;
  if (refusal.cause instanceof AddressRefused)
    return sourceRefused(url, 'it leads to a loopback or link-local address');
  const lasting = what === 'chart' ? tlsFix(refusal.cause) : undefined;
  const mayPass = !lasting && refusal.retryAt !== undefined;
  return unavailable(`The ${what} ${shownUrl(url)} cannot be fetched: ${cause}`, lasting ?? fix, mayPass);
}

export function servicesOf({ services }: RenderContext, url: string): Services {
  if (services) return services;
  throw unavailable(`It needs ${shownUrl(url)}, and nothing is fetched here`, 'Keep a copy in the repository.');
}

/** One of a stated length goes straight into its place, as pieces that are joined take twice the memory. */
async function bodyOf(response: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const length = Number(response.headers['content-length']);
  if (Number.isNaN(length)) return readBody(response, maxBytes);
  if (length > maxBytes) {
    response.destroy();
    throw new BodyTooLarge(maxBytes);
  }
  const body = Buffer.alloc(length);
  let filled = 0;
  let restedAt = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    filled += chunk.copy(body, filled);
    if (filled - restedAt < mebibyte) continue;
    restedAt = filled;
    await takeTurn();
  }
  return body;
}

async function follow(
  clientFor: (tls: ServerTls) => HttpClient,
  first: URL,
  login: ChartLogin,
  maxBytes: number,
): Promise<Buffer> {
  let url = first;
  for (let hops = 0; hops < 10; hops++) {
    if (!/^https?:$/.test(url.protocol)) throw sourceRefused(url.href, 'it is not HTTP');
    const { username = '', password = '', ...tls } = url.origin === first.origin ? login : trustOf(login);
    const basic = `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
    const headers: Record<string, string> = username || password ? { authorization: basic } : {};
    const signal = AbortSignal.timeout(2 * minute);
    const response = await clientFor(tls).open({ url, headers, signal });
    const { statusCode: status = 0, headers: answer } = response;
    if (status === 200) return bodyOf(response, maxBytes);
    response.destroy();
    if (status < 300 || status > 308 || !answer.location) {
      const fix =
        status === 401 || status === 403 ? 'Give it a login, or keep a copy in the repository.' : 'Check the address.';
      throw unavailable(`${shownUrl(first.href)} answered ${status}`, fix, status >= 500 || status === 429);
    }
    url = new URL(answer.location, url);
  }
  throw new Error('it redirects without end');
}

export const keepDownloadsMs = 3 * minute;
const slots = new FairSlots({ total: 24, each: 8 });

function inSlot(read: (maxBytes: number) => Promise<Buffer>): Promise<Buffer> {
  const tenant = currentTenant();
  const isTooLarge = (error: unknown): boolean => error instanceof BodyTooLarge;
  return slots.run(tenant, () => readWithRoom({ tenant, mostBytes: 64 * mebibyte, read, isTooLarge }));
}

/** Fetches under the rule for tenants' URLs. The login does not follow a redirect to another host. */
export function download(
  context: RenderContext,
  url: string,
  login: ChartLogin = {},
  maxAgeMs = keepDownloadsMs,
): Promise<Buffer> {
  const own = servicesOf(context, url).shared(downloads);
  const key = fingerprint([url, login], 64);
  const known = own.bodies.get(key);
  if (known && keepDownloadsMs - own.bodies.getRemainingTTL(key) <= maxAgeMs) return known;
  if (!URL.canParse(url)) throw unavailable(`${shownUrl(url)} is not a URL`, 'Correct it.');
  return own.underWay.join(key, () => {
    const body = fetchBody(own.clientFor, url, login);
    body.then(
      (bytes) => own.bodies.set(key, body, { size: bytes.length + 200, ttl: keepDownloadsMs }),
      () => own.bodies.set(key, body, { size: 1000, ttl: 5 * second }),
    );
    return body;
  });
}

function fetchBody(clientFor: (tls: ServerTls) => HttpClient, url: string, login: ChartLogin): Promise<Buffer> {
  return inSlot((maxBytes) => follow(clientFor, new URL(url), login, maxBytes)).catch((error: unknown) => {
    if (error instanceof Refusal) throw error;
    if (error instanceof AddressRefused) throw sourceRefused(url, error.message);
    const fix = error instanceof BodyTooLarge ? 'Keep a copy of what is needed in the repository.' : tlsFix(error);
    throw unavailable(
      `${shownUrl(url)} cannot be fetched: ${oneLine(messageOf(error))}`,
      fix ?? 'Check the address.',
      !fix,
    );
  });
}
