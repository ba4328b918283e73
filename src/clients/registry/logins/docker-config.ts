import { homedir } from 'node:os';
import { join } from 'node:path';
import { getOrCreate } from '../../../base/collections.ts';
import { isRecord, parseJson, valueAt } from '../../../base/json.ts';
import type { Repository } from '../../../model/image/reference.ts';
import { cleanKey, credentialOf, type KeyringEntry, loginsFor } from '../keyring.ts';
import { fixedLogin, type Login, unavailableLogin } from '../login.ts';
import type { Issuers } from './issuers.ts';

/** Where `docker login` and `podman login` save. */
export function personalConfigs(): { path: string; label: string }[] {
  const { DOCKER_CONFIG, REGISTRY_AUTH_FILE, XDG_RUNTIME_DIR } = process.env;
  const podman = REGISTRY_AUTH_FILE || join(XDG_RUNTIME_DIR || join(homedir(), '.config'), 'containers', 'auth.json');
  return [
    { path: join(DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json'), label: "Docker's config" },
    { path: podman, label: "Podman's config" },
  ];
}

/** Unlike the kubelet, Docker takes tokens too, and one bad entry does not spoil the others. */
function entryOf(key: string, entry: unknown, label: string): KeyringEntry[] {
  const token = (field: string): string | undefined => String(valueAt(entry, [field]) ?? '') || undefined;
  const [basic, refreshToken, accessToken] = [credentialOf(entry), token('identitytoken'), token('registrytoken')];
  if (!basic) return [{ key: cleanKey(key), login: unavailableLogin(label, `its entry for ${key} is malformed`) }];
  if (!basic.password && !refreshToken && !accessToken) return [];
  return [{ key: cleanKey(key), login: fixedLogin(label, { ...basic, refreshToken, accessToken }) }];
}

function helperFor(config: Record<string, unknown>, { registry }: Repository): string | undefined {
  const hosts = registry === 'docker.io' ? [registry, 'index.docker.io'] : [registry];
  const helpers = isRecord(config.credHelpers) ? config.credHelpers : {};
  const named = Object.entries(helpers).find(([key]) => hosts.includes(cleanKey(key)));
  const helper = named?.[1] ?? config.credsStore;
  return typeof helper === 'string' && helper ? helper : undefined;
}

type ConfigText = { text: string };
type ParsedConfig = { config: Record<string, unknown>; entries: KeyringEntry[] } | undefined;

/** By the read that gave the text, as a check asks once for each container. */
const parsed = new WeakMap<ConfigText, Map<string, ParsedConfig>>();

function parse({ text }: ConfigText, label: string): ParsedConfig {
  const config = text.trim() === '' ? {} : parseJson(text);
  if (!isRecord(config)) return undefined;
  const auths = Object.entries(isRecord(config.auths) ? config.auths : {});
  return { config, entries: auths.flatMap(([key, entry]) => entryOf(key, entry, label)) };
}

/** The logins that a Docker config has for a repository: its helper's, then its own. */
export async function dockerConfigLogins(
  issuers: Issuers,
  content: ConfigText,
  label: string,
  repository: Repository,
): Promise<Login[]> {
  const byLabel = getOrCreate(parsed, content, () => new Map<string, ParsedConfig>());
  const { config, entries = [] } = getOrCreate(byLabel, label, () => parse(content, label)) ?? {};
  if (!config) return [unavailableLogin(label, 'it is not valid JSON')];
  const saved = loginsFor(entries, repository);
  const helper = helperFor(config, repository);
  if (!helper) return saved;
  const login = issuers.helper(helper, repository.registry);
  const hasNone = await login.credential().then(
    (credential) => !credential,
    () => false,
  );
  return hasNone ? saved : [login, ...saved];
}
