import { readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import type { TlsSettings } from './client.ts';

/** What a Secret says about TLS to one server. PEM text, never paths. */
export interface ServerTls {
  /** Trusted besides the system's roots. */
  ca?: string;
  tlsClientCert?: string;
  tlsClientKey?: string;
  /** Accept any certificate. */
  insecure?: boolean;
}

/** Node drops `NODE_EXTRA_CA_CERTS` along with its own roots once it is given a CA. */
function systemRoots(): string[] {
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  try {
    return [...rootCertificates, ...(extra ? [readFileSync(extra, 'utf8')] : [])];
  } catch {
    // Node has warned of it at start-up.
    return [...rootCertificates];
  }
}

export function tlsSettings({ ca, tlsClientCert: cert, tlsClientKey: key, insecure }: ServerTls): TlsSettings {
  return { ca: ca ? [...systemRoots(), ca] : undefined, cert, key, insecure };
}
