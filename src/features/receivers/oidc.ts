import { createPublicKey, type JsonWebKey, type KeyObject, verify } from 'node:crypto';
import { hour, minute, second } from '../../base/duration.ts';
import { isRecord, parseJson, valueAt } from '../../base/json.ts';
import { HttpClient } from '../../clients/http/client.ts';
import type { Receiver } from '../../model/api/registry-config.ts';

type Expected = NonNullable<Receiver['oidc']>;

const googleKeys = 'https://www.googleapis.com/oauth2/v3/certs';
const issuers = ['accounts.google.com', 'https://accounts.google.com'];
const clockSkewMs = minute;

const decode = (part: string): unknown => parseJson(Buffer.from(part, 'base64url').toString());

function claimsHold(claims: unknown, { audience, email }: Expected): boolean {
  if (!isRecord(claims)) return false;
  const isCurrent = typeof claims.exp === 'number' && Date.now() < claims.exp * second + clockSkewMs;
  const isSender = claims.email === email && claims.email_verified === true;
  return isCurrent && isSender && claims.aud === audience && issuers.includes(String(claims.iss));
}

/** Checks the token that Google signs for a Pub/Sub push. */
export class TokenChecker {
  readonly #http = new HttpClient();
  #keys: { at: number; byId: Promise<Map<unknown, KeyObject>> } | undefined;

  constructor(private readonly expected: Expected) {}

  /** Throws when the keys cannot be had, so that the sender tries again. */
  async accepts(authorization = ''): Promise<boolean> {
    const [, head = '', claims = '', signature = ''] =
      /^bearer +([\w-]+)\.([\w-]+)\.([\w-]+)$/i.exec(authorization) ?? [];
    if (valueAt(decode(head), ['alg']) !== 'RS256' || !claimsHold(decode(claims), this.expected)) return false;
    const id = valueAt(decode(head), ['kid']);
    // An unknown key may be a new one, but made-up ones must not each cost a request.
    const key =
      (await this.#keysNoOlderThan(hour).catch(() => undefined))?.get(id) ??
      (await this.#keysNoOlderThan(10 * second)).get(id);
    return (
      key !== undefined && verify('sha256', Buffer.from(`${head}.${claims}`), key, Buffer.from(signature, 'base64url'))
    );
  }

  #keysNoOlderThan(ageMs: number): Promise<Map<unknown, KeyObject>> {
    if (!this.#keys || Date.now() - this.#keys.at >= ageMs) this.#keys = { at: Date.now(), byId: this.#fetchKeys() };
    return this.#keys.byId;
  }

  async #fetchKeys(): Promise<Map<unknown, KeyObject>> {
    const url = new URL(this.expected.keysUrl ?? googleKeys);
    const { status, body } = await this.#http.send({ url, maxBytes: 2 ** 20, idleMs: 5 * second });
    const keys = valueAt(parseJson(body.toString()), ['keys']);
    if (!Array.isArray(keys)) throw new Error(`${url.host} answered ${status}, with no keys`);
    const usable: JsonWebKey[] = keys.filter((key) => valueAt(key, ['kty']) === 'RSA');
    return new Map(usable.map((key) => [key.kid, createPublicKey({ key, format: 'jwk' })]));
  }
}
