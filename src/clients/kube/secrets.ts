import { LRUCache } from 'lru-cache';
import { minute, second } from '../../base/duration.ts';
import { keyOf, type Secret } from '../../model/api/objects.ts';
import type { KubeApi, Named } from './api.ts';
import { secrets } from './builtin.ts';

/** Reads Secrets one by one, by name. They are never listed or watched, so `get` is the only right needed. */
export class SecretReader {
  readonly #reads = new LRUCache<string, { at: number; secret: Promise<Secret | undefined> }>({ max: 2000 });

  constructor(private readonly api: KubeApi) {}

  /** Even the freshest read is shared for a moment, so that a thousand rollouts make one request. */
  get(named: Named, freshness: 'cached' | 'fresh' = 'cached'): Promise<Secret | undefined> {
    const key = keyOf(named);
    const known = this.#reads.get(key);
    if (known && Date.now() - known.at < (freshness === 'fresh' ? second / 2 : minute)) return known.secret;
    const secret = this.api.get(secrets, named);
    this.#reads.set(key, { at: Date.now(), secret });
    secret.catch(() => this.#reads.delete(key));
    return secret;
  }
}

export function secretValue(secret: Secret, key: string): string | undefined {
  const value = secret.data?.[key];
  return value === undefined ? undefined : Buffer.from(value, 'base64').toString();
}
