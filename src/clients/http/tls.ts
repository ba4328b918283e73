import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity, createSecureContext, type SecureContext } from 'node:tls';
import { certificatesIn, systemRoots } from './roots.ts';

export interface TlsSettings {
  /** PEM. Replaces the system's roots. */
  ca?: string | string[];
  /** PEM. Trusted besides the system's roots. */
  extraCa?: string;
  cert?: string;
  key?: string;
  /** In place of the four above, from `secureContextFor`. */
  secureContext?: SecureContext;
  /** The name or address that the certificate must have, in place of the URL's. */
  servername?: string;
  /** As in Go, a certificate's common name does not stand in for its alternative names. */
  ignoreCommonName?: boolean;
  insecure?: boolean;
}

/** What a Secret says about the way to one server. PEM text, never paths. */
export interface ServerTls {
  /** Trusted besides the system's roots. */
  ca?: string;
  tlsClientCert?: string;
  tlsClientKey?: string;
  /** Accept any certificate. */
  insecure?: boolean;
  /** In place of the proxy variables. */
  proxy?: string;
  noProxy?: string;
}

export function tlsSettings({ ca, tlsClientCert: cert, tlsClientKey: key, insecure }: ServerTls): TlsSettings {
  return { extraCa: ca, cert, key, insecure };
}

const systemContexts = new WeakMap<string[], SecureContext>();

/** As in Go, whatever is given as a CA ends a chain, be it an intermediate or the server's own certificate. */
export function secureContextFor({ ca, extraCa, cert, key, insecure }: TlsSettings): SecureContext {
  const trusting = (roots: string[]): SecureContext =>
    createSecureContext({ ca: roots, cert, key, allowPartialTrustChain: true });
  if (insecure) return trusting([]);
  if (ca) return trusting([ca].flat().flatMap((pem) => certificatesIn(pem)));
  const roots = systemRoots();
  if (extraCa || cert) return trusting([...roots, ...certificatesIn(extraCa)]);
  const context = systemContexts.get(roots) ?? trusting(roots);
  systemContexts.set(roots, context);
  return context;
}

export function tlsOptions(settings: TlsSettings): ConnectionOptions {
  const { secureContext = secureContextFor(settings), servername, ignoreCommonName, insecure } = settings;
  return {
    secureContext,
    rejectUnauthorized: !insecure,
    // An address is checked, but never sent as the server's name.
    ...(servername && { servername: isIP(servername) ? '' : servername }),
    checkServerIdentity(host, certificate) {
      const subject = { ...certificate.subject, ...(ignoreCommonName && { CN: '' }) };
      return checkServerIdentity(servername || host, { ...certificate, subject });
    },
  };
}
