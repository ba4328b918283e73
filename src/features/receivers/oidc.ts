import { createLocalJWKSet, errors, type JWTVerifyGetKey, jwtVerify } from 'jose';
import { hour, second } from '../../base/duration.ts';
import { parseJson, valueAt } from '../../base/json.ts';
import { SharedRead } from '../../base/shared-read.ts';
import { HttpClient } from '../../clients/http/client.ts';
import type { Receiver } from '../../model/api/registry-config.ts';

const googleKeys = 'https://www.googleapis.com/oauth2/v3/certs';
const issuer = ['accounts.google.com', 'https://accounts.google.com'];

/** Checks the token that Google signs for a Pub/Sub push. */
export class TokenChecker {
  readonly #http = new HttpClient();
  readonly #keys = new SharedRead(() => this.#fetchKeys());

  constructor(private readonly expected: NonNullable<Receiver['oidc']>) {}

  /** Throws when the keys cannot be had, so that the sender tries again. */
  async accepts(authorization = ''): Promise<boolean> {
    const { audience, email } = this.expected;
    const token = /^bearer +(\S+)$/i.exec(authorization)?.[1] ?? '';
    // An unknown key may be a new one, but made-up ones must not each cost a request.
    const keyFor: JWTVerifyGetKey = (header) => {
      const find = async (maxAgeMs: number) => (await this.#keys.get(maxAgeMs))(header);
      return find(hour).catch(() => find(10 * second));
    };
    try {
      const rules = { algorithms: ['RS256'], issuer, audience, requiredClaims: ['exp'], clockTolerance: '1m' };
      const { payload } = await jwtVerify(token, keyFor, rules);
      return payload.email === email && payload.email_verified === true;
    } catch (error) {
      if (error instanceof errors.JOSEError) return false;
      throw error;
    }
  }

  async #fetchKeys(): Promise<ReturnType<typeof createLocalJWKSet>> {
    const url = new URL(this.expected.keysUrl ?? googleKeys);
    const { status, body } = await this.#http.send({ url, maxBytes: 2 ** 20, idleMs: 5 * second });
    const keys = valueAt(parseJson(body.toString()), ['keys']);
    if (!Array.isArray(keys)) throw new Error(`${url.host} answered ${status}, with no keys`);
    return createLocalJWKSet({ keys });
  }
}
