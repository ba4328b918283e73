import { second } from '../../base/duration.ts';
import { parseJson, valueAt } from '../../base/json.ts';
import { messageOf } from '../../base/problem.ts';
import { oneLine, sentence } from '../../base/text.ts';
import { HttpClient } from '../http/client.ts';
import type { UserEntry } from './kubeconfig-file.ts';
import { entryFault } from './kubeconfig-rules.ts';
import { type ProviderConfig, savedConfig, updateConfig } from './kubeconfig-update.ts';
import { basicLogin, type KubeCredential, loginFailed } from './login.ts';
import { pemOf } from './login-files.ts';

const maxBytes = 2 ** 20;

function textAt(value: unknown, field: string): string | undefined {
  const found = valueAt(value, [field]);
  return typeof found === 'string' && found !== '' ? found : undefined;
}

/** The API server checks the signature. Only the expiry matters here. */
function credentialOf(token: string | null | undefined): KubeCredential & { expiresAt: number } {
  const claims = parseJson(Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString());
  return {
    authorization: `Bearer ${token}`,
    expiresAt: (Number(valueAt(claims, ['exp'])) || 0) * second - 10 * second,
  };
}

async function tokenEndpoint(client: HttpClient, issuer: string): Promise<URL> {
  let url = new URL(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  for (let hops = 0; hops < 10; hops++) {
    const { status, headers, body } = await client.send({ url, maxBytes });
    const endpoint = textAt(parseJson(body.toString()), 'token_endpoint');
    if (status === 200 && endpoint) return new URL(endpoint);
    if (!headers.location) throw new Error(`its discovery answered ${status}, with no token_endpoint`);
    url = new URL(headers.location, url);
  }
  throw new Error('its discovery redirects without end');
}

async function newTokens(client: HttpClient, config: ProviderConfig): Promise<ProviderConfig> {
  const url = await tokenEndpoint(client, config['idp-issuer-url'] ?? '');
  const [id, secret, spent] = [config['client-id'] ?? '', config['client-secret'] ?? '', config['refresh-token'] ?? ''];
  const ask = (login: Record<string, string>, form: Record<string, string>) => {
    const body = new URLSearchParams({ grant_type: 'refresh_token', refresh_token: spent, ...form }).toString();
    const headers = { 'content-type': 'application/x-www-form-urlencoded', ...login };
    return client.send({ url, method: 'POST', headers, body, maxBytes });
  };
  // Issuers differ in where they want the client's login, and do not say.
  const first = await ask({ authorization: basicLogin(encodeURIComponent(id), encodeURIComponent(secret)) }, {});
  const { status, body } =
    first.status < 300 ? first : await ask({}, { client_id: id, ...(secret && { client_secret: secret }) });
  const reply = parseJson(body.toString());
  const token = textAt(reply, 'id_token');
  if (status < 300 && token) return { 'id-token': token, 'refresh-token': textAt(reply, 'refresh_token') ?? spent };
  // Its description is left out, as some issuers quote the token there.
  throw new Error(`it answered ${status}, with ${oneLine(textAt(reply, 'error') ?? 'no id_token', 80)}`);
}

async function refresh(config: ProviderConfig): Promise<ProviderConfig> {
  const ca = pemOf(config['idp-certificate-authority-data'] ?? '', config['idp-certificate-authority'] ?? '');
  const client = new HttpClient({ tls: { ca } });
  try {
    return await newTokens(client, config);
  } catch (error) {
    const issuer = oneLine(config['idp-issuer-url'] ?? '');
    throw loginFailed(`The token from ${issuer} cannot be refreshed: ${sentence(messageOf(error))}`);
  } finally {
    client.close();
  }
}

/** Gives the user's ID token, refreshed if it has expired. A refresh token may serve only once, so the next is saved. */
export function oidcTokens(user: UserEntry): () => Promise<KubeCredential> {
  let config: ProviderConfig = user['auth-provider']?.config ?? {};
  const lasts = (): boolean => credentialOf(config['id-token']).expiresAt > Date.now();
  return async () => {
    // kubectl may have refreshed it since.
    if (!lasts()) config = (await savedConfig(user)) ?? config;
    if (lasts()) return credentialOf(config['id-token']);
    const missing = ['refresh-token', 'idp-issuer-url', 'client-id'].find((field) => !config[field]);
    if (missing) throw entryFault('User', user, [`no id-token that lasts, and no ${missing}`, 'Log in again.']);
    // A file that cannot be written must show before the refresh token is spent.
    await updateConfig(user, undefined);
    config = { ...config, ...(await refresh(config)) };
    await updateConfig(user, config);
    return credentialOf(config['id-token']);
  };
}
