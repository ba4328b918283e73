import * as crypto from 'node:crypto';

export interface KeyPair {
  /** The public half, as text. */
  key: string;
  secret: crypto.KeyObject;
}

/** Each box has a key of its own, so the nonce need not vary. */
const nonce = Buffer.alloc(12);
const tagBytes = 16;

export function newKeyPair(): KeyPair {
  const { publicKey, privateKey } = crypto.generateKeyPairSync('x25519');
  return { key: publicKey.export({ type: 'spki', format: 'der' }).toString('base64'), secret: privateKey };
}

function sharedKey(privateKey: crypto.KeyObject, theirs: string): Buffer {
  const publicKey = crypto.createPublicKey({ key: Buffer.from(theirs, 'base64'), type: 'spki', format: 'der' });
  return Buffer.from(
    crypto.hkdfSync('sha256', crypto.diffieHellman({ privateKey, publicKey }), '', 'landfall logins', 32),
  );
}

/** X25519, HKDF and AES-GCM. The box opens only with the private half of `to`, and only for the same `purpose`. */
export function seal(to: string, purpose: string, text: string): string {
  const once = newKeyPair();
  const cipher = crypto.createCipheriv('aes-256-gcm', sharedKey(once.secret, to), nonce).setAAD(Buffer.from(purpose));
  return `${once.key}.${Buffer.concat([cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString('base64')}`;
}

export function unseal({ secret }: KeyPair, purpose: string, box: string): string {
  const [from = '', body = ''] = box.split('.');
  const bytes = Buffer.from(body, 'base64');
  const decipher = crypto.createDecipheriv('aes-256-gcm', sharedKey(secret, from), nonce, { authTagLength: tagBytes });
  decipher.setAAD(Buffer.from(purpose)).setAuthTag(bytes.subarray(-tagBytes));
  return Buffer.concat([decipher.update(bytes.subarray(0, -tagBytes)), decipher.final()]).toString();
}
