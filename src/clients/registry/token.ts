import { second } from '../../base/duration.ts';
import { parseJson, valueAt } from '../../base/json.ts';
import { isLoopbackHost } from '../http/address.ts';
import type { HttpResponse } from '../http/client.ts';
import type { Challenge } from './challenge.ts';
import type { Endpoint } from './endpoint.ts';
import type { Credential } from './login.ts';

/** What to put in `Authorization`, and for how long. */
export interface Grant {
  header: string | undefined;
  expiresAt: number;
}

/** A token server's answer that is no success. */
export class TokenRefused extends Error {
  constructor(readonly response: HttpResponse) {
    super(`its token server answered ${response.status}`);
  }
}

const largestReply = 2 ** 20;
const lacksMethod = [400, 401, 404, 405];
/** A server may retire a refresh token as it hands out the next. */
const latestRefreshTokens = new WeakMap<Credential, string>();

function basicHeader(credential: Credential | undefined): string | undefined {
  return credential && `Basic ${Buffer.from(`${credential.username}:${credential.password}`).toString('base64')}`;
}

export function postForm(endpoint: Endpoint, url: URL, form: Record<string, string>): Promise<HttpResponse> {
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const body = new URLSearchParams(form).toString();
  return endpoint.fetch({ url, method: 'POST', headers, body, maxBytes: largestReply });
}

function realmOf(endpoint: Endpoint, { parameters }: Challenge): URL {
  const realm = parameters.get('realm') ?? '';
  if (!URL.canParse(realm)) throw new Error('its token server has no address');
  const url = new URL(realm);
  if (url.protocol !== 'https:' && !endpoint.isPlain && !isLoopbackHost(url.hostname)) {
    throw new Error(`its token server, ${url.host}, is not HTTPS`);
  }
  return url;
}

async function askForToken(
  endpoint: Endpoint,
  challenge: Challenge,
  path: string,
  credential: Credential | undefined,
): Promise<HttpResponse> {
  const realm = realmOf(endpoint, challenge);
  const service = challenge.parameters.get('service') ?? '';
  // The challenge's own scope comes first, as some servers read only one, and ACR wants another for listing.
  const named = challenge.parameters.get('scope')?.split(' ') ?? [];
  const scopes = [...new Set([...named.filter(Boolean), `repository:${path}:pull`])];
  const post = (grant: Record<string, string>): Promise<HttpResponse> =>
    postForm(endpoint, realm, { ...grant, service, scope: scopes.join(' '), client_id: 'landfall' });
  if (credential?.refreshToken) {
    const refresh = latestRefreshTokens.get(credential) ?? credential.refreshToken;
    const response = await post({ grant_type: 'refresh_token', refresh_token: refresh });
    if (!lacksMethod.includes(response.status)) return response;
  }
  const url = new URL(realm);
  if (service) url.searchParams.set('service', service);
  for (const scope of scopes) url.searchParams.append('scope', scope);
  const authorization = basicHeader(credential);
  const headers = authorization ? { authorization } : undefined;
  const response = await endpoint.fetch({ url, headers, maxBytes: largestReply });
  if (!credential || (response.status !== 404 && response.status !== 405)) return response;
  return post({ grant_type: 'password', username: credential.username, password: credential.password });
}

/** Answers a registry's challenges for one repository. A token proves nothing: it may grant no access. */
export async function answerChallenges(
  endpoint: Endpoint,
  challenges: readonly Challenge[],
  path: string,
  credential: Credential | undefined,
): Promise<Grant> {
  const expiresAt = Number.POSITIVE_INFINITY;
  if (credential?.accessToken) return { header: `Bearer ${credential.accessToken}`, expiresAt };
  const bearer = challenges.find(({ scheme, parameters }) => scheme === 'bearer' && parameters.has('realm'));
  if (!bearer) return { header: basicHeader(credential), expiresAt };
  const askedAt = Date.now();
  const response = await askForToken(endpoint, bearer, path, credential);
  if (response.status !== 200) throw new TokenRefused(response);
  const reply = parseJson(response.body.toString());
  const token = valueAt(reply, ['token']) || valueAt(reply, ['access_token']);
  if (typeof token !== 'string' || !/^[!-~]+$/.test(token)) throw new Error('its token server sent no token');
  const refreshToken = valueAt(reply, ['refresh_token']);
  if (credential && refreshToken && typeof refreshToken === 'string') latestRefreshTokens.set(credential, refreshToken);
  const lifetime = Number(valueAt(reply, ['expires_in'])) || 60;
  return { header: `Bearer ${token}`, expiresAt: askedAt + lifetime * 0.9 * second };
}
