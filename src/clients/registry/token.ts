import { second } from '../../base/duration.ts';
import { parseJson } from '../../base/json.ts';
import { mebibyte } from '../../base/memory.ts';
import { isLoopbackHost } from '../http/address.ts';
import type { HttpResponse } from '../http/client.ts';
import { documentLimits } from './body.ts';
import { bearerIn, type Challenge, scopesOf } from './challenge.ts';
import type { Endpoint } from './endpoint.ts';
import type { Party } from './fair-queue.ts';
import { fieldOf, textField } from './go-json.ts';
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

export const replyLimits = { ...documentLimits, maxBytes: mebibyte };
/** A token is kept for each repository, and no server takes a longer header. */
const tokenPattern = /^[!-~]{1,32768}$/;
const lacksMethod = [400, 401, 404, 405];
/** A server may retire a refresh token as it hands out the next. */
const latestRefreshTokens = new WeakMap<Credential, string>();

function basicHeader(credential: Credential | undefined): string | undefined {
  return credential && `Basic ${Buffer.from(`${credential.username}:${credential.password}`).toString('base64')}`;
}

export function postForm(
  endpoint: Endpoint,
  party: Party,
  url: URL,
  form: Record<string, string>,
): Promise<HttpResponse> {
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const body = new URLSearchParams(form).toString();
  return endpoint.fetch({ url, method: 'POST', headers, body, party, limits: replyLimits });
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
  party: Party,
  credential: Credential | undefined,
): Promise<HttpResponse> {
  const realm = realmOf(endpoint, challenge);
  const service = challenge.parameters.get('service') ?? '';
  // The challenge's own scope comes first, as some servers read only one, and ACR wants another for listing.
  const scopes = [...new Set([...scopesOf(challenge), `repository:${party.repository}:pull`])];
  const post = (grant: Record<string, string>): Promise<HttpResponse> =>
    postForm(endpoint, party, realm, { ...grant, service, scope: scopes.join(' '), client_id: 'landfall' });
  if (credential?.refreshToken) {
    const refresh = latestRefreshTokens.get(credential) ?? credential.refreshToken;
    const response = await post({ grant_type: 'refresh_token', refresh_token: refresh });
    if (!lacksMethod.includes(response.status)) return response;
  }
  const url = new URL(realm);
  if (service || !url.searchParams.has('service')) url.searchParams.set('service', service);
  for (const scope of scopes) url.searchParams.append('scope', scope);
  const authorization = basicHeader(credential);
  const headers = authorization ? { authorization } : undefined;
  const response = await endpoint.fetch({ url, headers, party, limits: replyLimits });
  if (!credential || (response.status !== 404 && response.status !== 405)) return response;
  return post({ grant_type: 'password', username: credential.username, password: credential.password });
}

/** Answers a registry's challenges for one repository. A token proves nothing: it may grant no access. */
export async function answerChallenges(
  endpoint: Endpoint,
  challenges: readonly Challenge[],
  party: Party,
  credential: Credential | undefined,
): Promise<Grant> {
  const expiresAt = Number.POSITIVE_INFINITY;
  if (credential?.accessToken) return { header: `Bearer ${credential.accessToken}`, expiresAt };
  const bearer = bearerIn(challenges);
  if (!bearer) return { header: basicHeader(credential), expiresAt };
  const askedAt = Date.now();
  const response = await askForToken(endpoint, bearer, party, credential);
  if (response.status !== 200) throw new TokenRefused(response);
  const reply = parseJson(response.body.toString());
  const token = textField(reply, 'access_token') ?? textField(reply, 'token');
  if (!token || !tokenPattern.test(token)) throw new Error('its token server sent no token');
  const refreshToken = textField(reply, 'refresh_token');
  if (credential && refreshToken && tokenPattern.test(refreshToken)) latestRefreshTokens.set(credential, refreshToken);
  const lifetime = Math.max(0, Number(fieldOf(reply, 'expires_in'))) || 60;
  return { header: `Bearer ${token}`, expiresAt: askedAt + lifetime * 0.9 * second };
}
