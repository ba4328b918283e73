import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { durationPattern } from '../../../base/duration.ts';
import { invalidArgument, Refusal, tried } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import type { Config } from '../../../model/api/config.ts';
import { parseYaml } from '../../../model/api/documents.ts';
import { validate } from '../../../model/api/fields.ts';
import type { AdminCredential, RegistrySettings } from '../../../model/api/registry-config.ts';
import { type CredentialSource, parseCredentialSource } from './source.ts';

const words = z.union([z.string(), z.number().transform(String)]);
const optionalWords = words.nullish().transform((value) => value || undefined);
/** The file is YAML 1.1, and real ones say yes and no. */
const yesOrNo = z
  .union(
    [z.boolean(), z.stringbool({ truthy: ['y', 'yes', 'on', 'true'], falsy: ['n', 'no', 'off', 'false'] })],
    'expected yes or no',
  )
  .nullish();

const entrySchema = z.object({
  name: words,
  api_url: z
    .string()
    .regex(/^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$/, 'expected http:// or https://, a host and no login')
    .refine((url) => URL.canParse(url), 'expected a URL'),
  prefix: optionalWords,
  default: yesOrNo,
  credentials: optionalWords,
  credsexpire: optionalWords.refine(
    (value) => !value || durationPattern.test(value),
    'expected a duration such as 11h',
  ),
  defaultns: optionalWords,
  insecure: yesOrNo,
  ca_file: optionalWords,
  ca_data: optionalWords,
  limit: z.number().nullish(),
  tagsortmode: optionalWords.refine(
    (value) => /^(none|latest-first|latest-last)$/i.test(value ?? 'none'),
    'expected none, latest-first or latest-last',
  ),
  ping: yesOrNo,
});

type RegistryEntry = z.infer<typeof entrySchema>;

const fileSchema = z.object({ registries: z.array(entrySchema).nullish() });
const listOrders = { 'latest-first': 'newest-first', 'latest-last': 'newest-last' } as const;
const hub = 'docker.io';

const isHub = ({ api_url }: RegistryEntry): boolean => /^https:\/\/(registry-1\.|index\.)?docker\.io\/?$/.test(api_url);

function hostOf({ prefix = '' }: RegistryEntry): string {
  return prefix.replace(/\/+$/, '').replace(/^index\.docker\.io/, hub);
}

function settingsOf(entry: RegistryEntry, host: string, certificates: string): RegistrySettings {
  const mounted = join(certificates, new URL(entry.api_url).hostname);
  return {
    host,
    url: isHub(entry) ? 'https://registry-1.docker.io' : entry.api_url,
    ca: entry.ca_data,
    caFile: entry.ca_file ?? (existsSync(mounted) ? mounted : undefined),
    insecure: entry.insecure || undefined,
    requestsPerSecond: entry.limit && entry.limit > 0 ? entry.limit : undefined,
    // Only Docker Hub itself has library/, unless the entry says so.
    defaultNamespace: entry.defaultns ?? (host === hub && !isHub(entry) ? '' : undefined),
    listOrder: listOrders[entry.tagsortmode?.toLowerCase() as keyof typeof listOrders],
  };
}

function sourceOf({ name, credentials = '' }: RegistryEntry, file: string): CredentialSource {
  const source = tried(() => parseCredentialSource(credentials));
  if (!(source instanceof Refusal)) return source;
  throw invalidArgument(`${file}, registry ${name}: ${source.problem.cause}`, source.problem.fix);
}

/** Which entry serves each host. A name with no host is a name on docker.io, to a node as to Landfall. */
function byHost(entries: RegistryEntry[], file: string, notes: string[]): Map<string, RegistryEntry> {
  const hosts = new Map<string, RegistryEntry>();
  for (const entry of entries.filter(({ prefix }) => prefix)) {
    const host = hostOf(entry);
    if (host.includes('://')) notes.push(`${entry.name} is not used: its prefix has a scheme, and no image name does.`);
    else {
      if (hosts.has(host)) notes.push(`${hosts.get(host)?.name} is not used: ${entry.name} has the same prefix.`);
      hosts.set(host, entry);
    }
  }
  const marked = entries.filter((entry) => entry.default);
  const unprefixed = entries.filter(({ prefix }) => !prefix);
  for (const rivals of [marked, unprefixed].filter(({ length }) => length > 1)) {
    const cause = `${file} has more than one default registry: ${listed(rivals.map(({ name }) => name))}.`;
    throw invalidArgument(cause, 'Give each a prefix, and mark at most one as the default.');
  }
  // Image Updater sends every unlisted host to an entry with no prefix. Only its own server's names can be meant.
  for (const entry of unprefixed) {
    const own = hostOf({ ...entry, prefix: new URL(entry.api_url).host });
    if (!hosts.has(own) && !isHub(entry)) hosts.set(own, entry);
  }
  const fallback = marked[0] ?? unprefixed[0];
  const shadowed = fallback && hosts.get(hub);
  if (shadowed && shadowed !== fallback) {
    notes.push(`${shadowed.name} is not used: ${fallback.name} is the default, and so serves ${hub} too.`);
  }
  return fallback ? hosts.set(hub, fallback) : hosts;
}

/** Adds Image Updater's `registries.conf` to a configuration, whose own entries win. `notes` name what is not used. */
export function mergeRegistriesConf(
  config: Config,
  content: Buffer | string,
  file = 'registries.conf',
  certificates = '/app/config/tls',
): { config: Config; notes: string[] } {
  const [document] = parseYaml(content, file).filter((value) => value !== null);
  const entries = validate(fileSchema, document ?? {}, file).registries ?? [];
  const registries = [...(config.registries ?? [])];
  const credentials: AdminCredential[] = [...(config.credentials ?? [])];
  const notes: string[] = [];
  for (const [host, entry] of byHost(entries, file, notes)) {
    if (registries.some((settings) => settings.host === host)) {
      notes.push(`${entry.name} is not used: the configuration has its own entry for ${host}.`);
      continue;
    }
    registries.push(settingsOf(entry, host, certificates));
    const { name, credsexpire: expires } = entry;
    if (entry.credentials)
      credentials.push({ name, hosts: [host], namespaces: ['*'], expires, ...sourceOf(entry, file) });
  }
  return { config: { ...config, registries, credentials }, notes: notes.map((note) => `${file}: ${note}`) };
}
