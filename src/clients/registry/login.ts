import { fingerprint } from '../../base/json.ts';
import type { ServerTls } from '../http/tls.ts';

export interface Credential {
  username: string;
  password: string;
  /** For OAuth2: Docker's `identitytoken`. */
  refreshToken?: string;
  /** Sent to the registry as it is: Docker's `registrytoken`. */
  accessToken?: string;
}

/** How a chart repository is reached. Certificates and keys are PEM text. */
export interface ChartLogin {
  username?: string;
  password?: string;
  /** Trusted besides the system's roots. */
  ca?: string;
  tlsClientCert?: string;
  tlsClientKey?: string;
  /** Accept any certificate, and from a registry that speaks no TLS, plain HTTP. */
  insecure?: boolean;
  proxy?: string;
  noProxy?: string;
}

/** The registry that a credential is wanted for, for logins that it issues itself. */
export interface RegistryAccess {
  post(path: string, form: Record<string, string>): Promise<{ status: number; reply: unknown }>;
}

export interface LoginConnection extends ServerTls {
  plainHttp?: boolean;
}

export interface Login {
  /** Equal for the same identity and for no other. Part of every cache key. */
  id: string;
  /** Names it for people. Holds no secret. */
  label: string;
  /** How its owner reaches the registry, above the administrator's settings. It must be part of `id`. */
  connection?: LoginConnection;
  /** Called only once a registry asks for a login. Gives the same object for as long as that is good. */
  credential(registry?: RegistryAccess): Promise<Credential | undefined>;
  /** Told that a registry turned the credential down. True when asking again may give another. */
  refused?(credential: Credential, facts: { workedBefore: boolean }): boolean;
}

/** A login could not be had. The message says why, and holds no secret. */
export class LoginUnavailable extends Error {}

export const anonymous: Login = { id: 'anonymous', label: 'no login', credential: async () => undefined };

export function fixedLogin(label: string, credential: Credential): Login {
  return { id: fingerprint(credential, 32), label, credential: async () => credential };
}

/** Stands in for a login that could not be read, so that a refusal can say why. */
export function unavailableLogin(label: string, why: string): Login {
  const id = `unavailable ${fingerprint([label, why])}`;
  return { id, label, credential: () => Promise.reject(new LoginUnavailable(why)) };
}

/** Reads `user:password`. Other text is described, never quoted: it may be a secret. */
export function parseUserAndPassword(content: string): Credential {
  const text = content.trim();
  const lines = text.split('\n');
  const colon = text.indexOf(':');
  const [username, password] = [text.slice(0, colon), text.slice(colon + 1)];
  const fault = (what: string): Error => new LoginUnavailable(`expected user:password, and got ${what}`);
  if (text === '') throw fault('nothing');
  if (/^[{[]/.test(text)) throw fault('JSON');
  // Google's key is a JSON document.
  if (lines.length > 1 && username !== '_json_key') throw fault(`${lines.length} lines`);
  if (colon < 0) throw fault('a line with no colon');
  if (!username || !password) throw fault(`an empty ${username ? 'password' : 'user'}`);
  return { username, password };
}
