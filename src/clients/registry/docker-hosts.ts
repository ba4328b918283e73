import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isRecord, parseJson, valueAt } from '../../base/json.ts';
import { decodeText } from '../../base/text.ts';
import { inRange } from '../http/address.ts';
import { ifReadable } from '../http/roots.ts';
import type { ServerTls } from '../http/tls.ts';
import { fieldOf } from './go-json.ts';
import { configHome, dockerConfigPath, parseDockerConfig } from './logins/docker-config.ts';

/** How a person's Docker or Podman is set up to reach one registry. */
export interface DockerHost extends ServerTls {
  headers: Record<string, string>;
}

/** Most of these files do not exist, and some only root may read. */
const textOf = (path: string): string => ifReadable(() => decodeText(readFileSync(path))) ?? '';

/** Those of rootless Docker, of Docker Desktop and of the system's daemon. */
const dockerFolders = (): string[] => [join(configHome(), 'docker'), join(homedir(), '.docker'), '/etc/docker'];

function certificatesOf(registry: string): ServerTls {
  const paths = [...dockerFolders(), join(configHome(), 'containers'), '/etc/containers'].flatMap((base) => {
    const folder = join(base, 'certs.d', registry);
    return (ifReadable(() => readdirSync(folder)) ?? []).sort().map((name) => join(folder, name));
  });
  const roots = paths.filter((path) => path.endsWith('.crt')).map(textOf);
  const identity = paths
    .filter((path) => path.endsWith('.cert'))
    .map((path) => ({ tlsClientCert: textOf(path), tlsClientKey: textOf(path.replace(/cert$/, 'key')) }))
    .find(({ tlsClientCert, tlsClientKey }) =>
      ifReadable(() => new X509Certificate(tlsClientCert).checkPrivateKey(createPrivateKey(tlsClientKey))),
    );
  return { ca: roots.join('\n') || undefined, ...identity };
}

function isListedAsInsecure(registry: string): boolean {
  const entries = dockerFolders().flatMap(
    (folder) => valueAt(parseJson(textOf(join(folder, 'daemon.json'))), ['insecure-registries']) ?? [],
  );
  return entries
    .filter((entry) => typeof entry === 'string')
    .some((entry) => {
      const isRange = /^[^/]+\/[0-9]+$/.test(entry);
      return isRange
        ? inRange(registry.replace(/:[0-9]+$/, ''), entry)
        : entry.replace(/^https?:\/\/|\/$/g, '') === registry;
    });
}

function configuredHeaders(): Record<string, string> {
  const headers = fieldOf(parseDockerConfig(textOf(dockerConfigPath())), 'HttpHeaders');
  const entries = Object.entries(isRecord(headers) ? headers : {}).flatMap(([name, value]) =>
    // Older Dockers saved their own name here.
    typeof value === 'string' && name.toLowerCase() !== 'user-agent' ? [[name.toLowerCase(), value]] : [],
  );
  return Object.fromEntries(entries);
}

/** Reads `certs.d`, `insecure-registries` and `HttpHeaders`. */
export function dockerHost(registry: string): DockerHost {
  return { ...certificatesOf(registry), insecure: isListedAsInsecure(registry), headers: configuredHeaders() };
}
