import { isRecord, parseJson } from '../../base/json.ts';
import type { Secret } from '../../model/api/objects.ts';
import type { Repository } from '../../model/image/reference.ts';
import { fieldOf } from './go-json.ts';
import { type Credential, fixedLogin, type Login } from './login.ts';
import { hostMatches } from './scope.ts';

/** One entry of a Docker config, under its key as the kubelet cleans it: `host[:port][/path]`. */
export interface KeyringEntry {
  key: string;
  login: Login;
}

export function cleanKey(key: string): string {
  const [host = '', ...segments] = key.replace(/^https?:\/\//, '').split('/');
  const path = segments.length > 0 ? `/${segments.join('/')}`.replace(/^\/v[12]\//, '/') : '';
  return path === '/' ? host : host + path;
}

export function credentialOf(entry: unknown): Credential | undefined {
  if (!isRecord(entry) && entry !== null) return undefined;
  const [auth, username, password] = ['auth', 'username', 'password'].map((name) => fieldOf(entry, name) ?? '');
  if (typeof auth === 'string' && auth !== '') {
    // A password may hold colons too.
    const [name = '', ...rest] = Buffer.from(auth, 'base64').toString().split(':');
    return rest.length > 0 ? { username: name, password: rest.join(':') } : undefined;
  }
  return typeof username === 'string' && typeof password === 'string' ? { username, password } : undefined;
}

/** `undefined` when an entry is malformed. */
function entriesOf(auths: unknown, label: string): KeyringEntry[] | undefined {
  if (auths === undefined || auths === null) return [];
  if (!isRecord(auths)) return undefined;
  const entries: KeyringEntry[] = [];
  for (const [key, entry] of Object.entries(auths)) {
    const credential = credentialOf(entry);
    if (!credential) return undefined;
    if (credential.username || credential.password) {
      entries.push({ key: cleanKey(key), login: fixedLogin(label, credential) });
    }
  }
  return entries;
}

const parsed = new WeakMap<Secret, KeyringEntry[] | undefined>();

/** The map of entries: `null` for a Secret of another type, and `false` for one that is no JSON object. */
function authsOf({ type, data }: Secret): unknown {
  const legacy = type === 'kubernetes.io/dockercfg';
  const encoded = data?.[legacy ? '.dockercfg' : '.dockerconfigjson'];
  if (!encoded || (!legacy && type !== 'kubernetes.io/dockerconfigjson')) return null;
  const document = parseJson(Buffer.from(encoded, 'base64').toString());
  return isRecord(document) && (legacy ? document : fieldOf(document, 'auths'));
}

/** Go's decoder skips line breaks and nothing else, and takes whole padding or none. */
function isStrictBase64(text: string): boolean {
  const [, digits, padding = ''] = /^([A-Za-z0-9+/]*)(={0,2})$/.exec(text.replace(/[\r\n]/g, '')) ?? [];
  return digits !== undefined && (padding ? (digits.length + padding.length) % 4 === 0 : digits.length % 4 !== 1);
}

/** The kubelet is stricter than Landfall's own look-ups need to be. */
export function isMalformedForKubelet(secret: Secret): boolean {
  const auths = authsOf(secret);
  const isStrict = (entry: unknown): boolean => {
    const fields = ['auth', 'username', 'password', 'email'].map((name) => fieldOf(entry, name) ?? '');
    return fields.every((field) => typeof field === 'string') && isStrictBase64(fields[0] ?? '');
  };
  return !secretEntries(secret) || (isRecord(auths) && !Object.values(auths).every(isStrict));
}

/** What the kubelet reads from a Secret: nothing from another type, and `undefined` from a malformed one. */
export function secretEntries(secret: Secret): KeyringEntry[] | undefined {
  if (!parsed.has(secret)) parsed.set(secret, entriesOf(authsOf(secret), `Secret ${secret.metadata.name}`));
  return parsed.get(secret);
}

function keyMatches(key: string, { registry, repository }: Repository): boolean {
  const slash = key.includes('/') ? key.indexOf('/') : key.length;
  return hostMatches(key.slice(0, slash), registry) && `/${repository}`.startsWith(key.slice(slash));
}

/** The logins that the kubelet would try, in its order: keys in reverse alphabetical order, then Secret order. */
export function loginsFor(entries: readonly KeyringEntry[], repository: Repository): Login[] {
  const matching = entries
    .filter(({ key }) => keyMatches(key, repository))
    .sort((a, b) => (a.key === b.key ? 0 : a.key < b.key ? 1 : -1));
  const useOldHubKey = matching.length === 0 && repository.registry === 'docker.io';
  return (useOldHubKey ? entries.filter(({ key }) => key === 'index.docker.io') : matching).map(({ login }) => login);
}
