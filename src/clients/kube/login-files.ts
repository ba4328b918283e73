import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { messageOf } from '../../base/problem.ts';
import { decodeText, oneLine } from '../../base/text.ts';
import * as tools from '../../model/commands/tools.ts';
import { certificatesIn } from '../http/roots.ts';
import { type ClusterEntry, type UserEntry, unusable } from './kubeconfig-file.ts';
import { entryFault } from './kubeconfig-rules.ts';

export function readText(path: string, what = oneLine(path)): string {
  try {
    return decodeText(readFileSync(path));
  } catch (error) {
    throw unusable(`${what} cannot be read: ${oneLine(messageOf(error))}.`);
  }
}

export function pemOf(data: string | undefined, path: string | undefined): string | undefined {
  return data ? decodeText(Buffer.from(data, 'base64')) : path && readText(path);
}

export function caOf(cluster: ClusterEntry): string | undefined {
  const ca = pemOf(cluster['certificate-authority-data'], cluster['certificate-authority']);
  if (!ca || certificatesIn(ca).length > 0) return ca;
  const fix = `Give the CA in PEM. From DER: ${tools.convertToPem()}`;
  throw entryFault('Cluster', cluster, ['a certificate-authority that holds no certificate in PEM', fix]);
}

/** Why a certificate and a key cannot log in. OpenSSL's own words for this name only its routines. */
export function keyPairFault(cert: string, key: string): string | undefined {
  if (key.includes('ENCRYPTED')) return 'key is encrypted';
  try {
    return new X509Certificate(cert).checkPrivateKey(createPrivateKey(key)) ? undefined : 'key is not the key of it';
  } catch {
    return 'text, or that of its key, is not PEM';
  }
}

export function certificateOf(user: UserEntry): { cert?: string; key?: string } {
  const cert = pemOf(user['client-certificate-data'], user['client-certificate']);
  if (cert === undefined) return {};
  const key = pemOf(user['client-key-data'], user['client-key']) ?? '';
  const fault = keyPairFault(cert, key);
  if (!fault) return { cert, key };
  const fix = 'Give the certificate and its own key, in PEM and with no passphrase.';
  throw entryFault('User', user, [`a client certificate whose ${fault}`, fix]);
}
