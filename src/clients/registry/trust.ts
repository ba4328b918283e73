import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { RegistrySettings } from '../../model/api/registry-config.ts';
import type { TlsSettings } from '../http/client.ts';
import { certificatesIn } from '../http/roots.ts';
import { type ServerTls, secureContextFor } from '../http/tls.ts';

function checkedRoots(pem: string | undefined, source: string): string[] {
  if (pem === undefined) return [];
  const roots = certificatesIn(pem);
  if (roots.length === 0) throw new Error(`${source} holds no certificate in PEM`);
  return roots.map((root) => new X509Certificate(root).toString());
}

const read = (path: string | undefined): string | undefined => (path ? readFileSync(path, 'utf8') : undefined);

/** Reads a registry's TLS files. Its client certificate is a login, and is shown only to its own host. */
export function trustFor(
  settings: RegistrySettings | undefined,
  { identify, own = {}, docker = {} }: { identify: boolean; own?: ServerTls; docker?: ServerTls },
): TlsSettings {
  const { ca, caFile, certFile, keyFile } = settings ?? {};
  const insecure = own.insecure || (settings?.insecure ?? docker.insecure);
  const roots = [...checkedRoots(ca, 'its ca setting'), ...checkedRoots(read(caFile), caFile ?? '')];
  roots.push(...checkedRoots(own.ca, "its login's CA"), ...certificatesIn(docker.ca));
  const configured = identify
    ? { tlsClientCert: read(certFile), tlsClientKey: certFile && read(keyFile ?? certFile) }
    : {};
  const holder = identify ? [own, configured, docker].find(({ tlsClientCert }) => tlsClientCert) : undefined;
  const identity = holder && { cert: holder.tlsClientCert, key: holder.tlsClientKey };
  if (roots.length === 0 && !identity) return { insecure };
  return { insecure, secureContext: secureContextFor({ ...identity, extraCa: roots.join('') }) };
}
