import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import tls from 'node:tls';
import { unique } from '../../base/collections.ts';

/** Where the Linux distributions keep their bundle. The first that exists counts. */
const bundles = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/tls/cacert.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const folders = ['/etc/ssl/certs', '/etc/pki/tls/certs'];

/** Each on its own, as OpenSSL stops at the first block of a text that it cannot read. */
export function certificatesIn(pem = ''): string[] {
  return pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

export function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const textOf = (path: string | undefined): string | undefined =>
  path ? ifReadable(() => readFileSync(path, 'latin1')) : undefined;

/** Without the links that OpenSSL names by hash, which lead to the files beside them. */
function filesIn(folder: string): string[] {
  const entries = ifReadable(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isFile() || ifReadable(() => readlinkSync(path))?.includes('/') ? path : [];
  });
}

function storedRoots({ SSL_CERT_FILE, SSL_CERT_DIR }: NodeJS.ProcessEnv): string[] {
  const bundle = (SSL_CERT_FILE ? [SSL_CERT_FILE] : bundles).map(textOf).find((text) => text !== undefined);
  const files = (SSL_CERT_DIR ? SSL_CERT_DIR.split(delimiter) : folders).flatMap(filesIn);
  return [bundle, ...files.map(textOf)].flatMap((text) => certificatesIn(text));
}

/** macOS and Windows keep theirs in no file, and Node reads them from 22.15 on. */
function platformRoots(): string[] {
  const { getCACertificates } = tls as { getCACertificates?(store: 'system'): string[] };
  return [...tls.rootCertificates, ...(getCACertificates?.('system') ?? [])];
}

let known: { variables: string; roots: string[] } | undefined;

/**
 * The CAs that a Go program on this machine trusts, and those of `NODE_EXTRA_CA_CERTS`. A machine with none gets
 * Node's own. They are read at first use, which takes about as long as Node takes to load its own.
 */
export function systemRoots(env: NodeJS.ProcessEnv = process.env): string[] {
  const variables = JSON.stringify([env.SSL_CERT_FILE, env.SSL_CERT_DIR, env.NODE_EXTRA_CA_CERTS]);
  if (known?.variables === variables) return known.roots;
  const stored = storedRoots(env);
  const builtIn = process.platform === 'linux' && stored.length > 0 ? [] : platformRoots();
  known = { variables, roots: unique([...stored, ...builtIn, ...certificatesIn(textOf(env.NODE_EXTRA_CA_CERTS))]) };
  return known.roots;
}
