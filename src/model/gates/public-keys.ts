import { createPublicKey, type KeyObject } from 'node:crypto';

/** Every public key in the text. A private key is not one, though Node would derive its public half. */
export function parsePublicKeys(pem: string): KeyObject[] {
  const blocks = pem.matchAll(/-----BEGIN ((?:RSA )?PUBLIC KEY)-----([^-]+)-----END \1-----/g);
  return [...blocks].flatMap(([, label, body = '']) => {
    try {
      const type = label === 'PUBLIC KEY' ? 'spki' : 'pkcs1';
      return [createPublicKey({ key: Buffer.from(body, 'base64'), format: 'der', type })];
    } catch {
      return [];
    }
  });
}
