import { homedir } from 'node:os';
import { join } from 'node:path';
import { getOrCreate, unique } from '../../../base/collections.ts';
import { isRecord, parseJson } from '../../../base/json.ts';
import { type Repository, repositoryName } from '../../../model/image/reference.ts';
import { fieldOf, textField } from '../go-json.ts';
import { cleanKey, credentialOf, type KeyringEntry, loginsFor } from '../keyring.ts';
import { fixedLogin, type Login, unavailableLogin } from '../login.ts';
import { inScope } from '../scope.ts';
import type { Issuers } from './issuers.ts';

export type ConfigText = { text: string };
export type PersonalConfig = { label: string } & ({ path: string } | ConfigText);
type Config = Record<string, unknown>;

export const configHome = (): string => process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
export const dockerConfigPath = (): string =>
  join(process.env.DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json');

/** Where CI puts logins, and where `docker login` and `podman login` save them. */
export function personalConfigs(): PersonalConfig[] {
  const { DOCKER_AUTH_CONFIG, REGISTRY_AUTH_FILE, XDG_RUNTIME_DIR } = process.env;
  const folders = [XDG_RUNTIME_DIR, configHome()].flatMap((folder) => folder || []);
  const podman = [REGISTRY_AUTH_FILE || [], folders.map((folder) => join(folder, 'containers', 'auth.json'))].flat();
  return [
    ...(DOCKER_AUTH_CONFIG ? [{ text: DOCKER_AUTH_CONFIG, label: 'DOCKER_AUTH_CONFIG' }] : []),
    { path: dockerConfigPath(), label: "Docker's config" },
    ...unique(podman).map((path) => ({ path, label: "Podman's config" })),
  ];
}

/** Docker reads no further than the first document, so a file that was appended to still works. */
function firstDocument(text: string): string {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\]|\\.)*"?|[{}]/g)) {
    if (token === '{') depth++;
    else if (token === '}' && --depth === 0) return text.slice(0, index + 1);
  }
  return text;
}

/** `undefined` for text that is no JSON object. */
export function parseDockerConfig(text: string): Config | undefined {
  const config = text.trim() === '' ? {} : parseJson(firstDocument(text));
  return isRecord(config) ? config : undefined;
}

/** Docker takes any scheme before the host, and the version of the API after it. */
const keyOf = (key: string): string => cleanKey(key.replace(/^[a-z]+:\/\//i, '').replace(/^([^/]*)\/v[12]$/, '$1'));

const entriesIn = (config: Config, name: string): [string, unknown][] => {
  const map = fieldOf(config, name);
  return Object.entries(isRecord(map) ? map : {});
};

/** Unlike the kubelet, Docker takes tokens too, and one bad entry does not spoil the others. */
function entryOf(key: string, entry: unknown, label: string): KeyringEntry[] {
  const fields = ['auth', 'username', 'password', 'identitytoken', 'registrytoken'];
  const [auth, username, password, refreshToken, accessToken] = fields.map((name) => textField(entry, name));
  const basic = isRecord(entry) || entry === null ? credentialOf({ auth, username, password }) : undefined;
  // A key may hold a login of its own.
  const malformed = `its entry for ${keyOf(key).replace(/^.*@/s, '')} is malformed`;
  if (!basic) return [{ key: keyOf(key), login: unavailableLogin(label, malformed) }];
  if (!basic.password && !refreshToken && !accessToken) return [];
  return [{ key: keyOf(key), login: fixedLogin(label, { ...basic, refreshToken, accessToken }) }];
}

const hostsOf = ({ registry }: Repository): string[] =>
  registry === 'docker.io' ? [registry, 'index.docker.io', 'registry-1.docker.io'] : [registry];

/**
 * The keys that cover the repository, longest first. Failing those, Docker takes any key of the host, whatever its
 * path. An administrator may have written that path to keep the login from other tenants' repositories.
 */
function savedLogins(entries: KeyringEntry[], repository: Repository, isPersonal: boolean): Login[] {
  // The kubelet would let `team-a` cover `team-ab`.
  const scoped = entries.filter(({ key }) => inScope(key, repository));
  const covering = loginsFor(scoped, repository);
  if (covering.length > 0) return covering;
  const hostOf = (key: string): string => (isPersonal ? key.replace(/\/.*/s, '') : key);
  const ofHost = entries.find(({ key }) => hostsOf(repository).includes(hostOf(key)));
  return ofHost ? [ofHost.login] : [];
}

/** The helper's name, and the server that it is asked about. */
function helperFor(config: Config, repository: Repository): { name: string; server: string } | undefined {
  const helpers = entriesIn(config, 'credHelpers');
  const [server = repository.registry, own] = helpers.find(([key]) => key === repositoryName(repository)) ?? [];
  const name =
    own ?? helpers.find(([key]) => hostsOf(repository).includes(keyOf(key)))?.[1] ?? fieldOf(config, 'credsStore');
  return typeof name === 'string' && name ? { name, server } : undefined;
}

type ParsedConfig = { config: Config; entries: KeyringEntry[] } | undefined;

/** By the read that gave the text, as a check asks once for each container. */
const parsed = new WeakMap<ConfigText, Map<string, ParsedConfig>>();

function parse({ text }: ConfigText, label: string): ParsedConfig {
  const config = parseDockerConfig(text);
  if (!config) return undefined;
  // Of two spellings of one key, the bare one wins.
  const auths = entriesIn(config, 'auths').sort(([a], [b]) => Number(a !== keyOf(a)) - Number(b !== keyOf(b)));
  return { config, entries: auths.flatMap(([key, entry]) => entryOf(key, entry, label)) };
}

/** The logins that a Docker config has for a repository: its helper's, then its own. */
export async function dockerConfigLogins(
  issuers: Issuers,
  content: ConfigText,
  label: string,
  repository: Repository,
  { isPersonal = false } = {},
): Promise<Login[]> {
  const byLabel = getOrCreate(parsed, content, () => new Map<string, ParsedConfig>());
  const { config, entries = [] } = getOrCreate(byLabel, label, () => parse(content, label)) ?? {};
  if (!config) return [unavailableLogin(label, 'it is not valid JSON')];
  const saved = savedLogins(entries, repository, isPersonal);
  const helper = helperFor(config, repository);
  if (!helper) return saved;
  const login = issuers.helper(helper.name, helper.server);
  const hasNone = await login.credential().then(
    (credential) => !credential,
    () => false,
  );
  return hasNone ? saved : [login, ...saved];
}
