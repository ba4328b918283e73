import { isRecord, parseJson, valueAt } from '../../base/json.ts';
import type { Secret } from '../../model/api/objects.ts';
import type { Repository } from '../../model/image/reference.ts';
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
  if (!isRecord(entry)) return undefined;
  if (typeof entry.auth === 'string' && entry.auth !== '') {
    // A password may hold colons too.
    const [username = '', ...rest] = Buffer.from(entry.auth, 'base64').toString().split(':');
    return rest.length > 0 ? { username, password: rest.join(':') } : undefined;
  }
  const [username, password] = [entry.username ?? '', entry.password ?? ''];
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

function parseSecret(secret: Secret): KeyringEntry[] | undefined {
  const label = `Secret ${secret.metadata.name}`;
  const legacy = secret.type === 'kubernetes.io/dockercfg';
  const encoded = secret.data?.[legacy ? '.dockercfg' : '.dockerconfigjson'];
  if (!encoded || (!legacy && secret.type !== 'kubernetes.io/dockerconfigjson')) return [];
  const document = parseJson(Buffer.from(encoded, 'base64').toString());
  return isRecord(document) ? entriesOf(legacy ? document : valueAt(document, ['auths']), label) : undefined;
}

/** What the kubelet reads from a Secret: nothing from another type, and `undefined` from a malformed one. */
export function secretEntries(secret: Secret): KeyringEntry[] | undefined {
  if (!parsed.has(secret)) parsed.set(secret, parseSecret(secret));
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
