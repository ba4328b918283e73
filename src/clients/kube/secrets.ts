import { minute, second } from '../../base/duration.ts';
import { RecentReads } from '../../base/shared.ts';
import { keyOf, type Secret } from '../../model/api/objects.ts';
import type { KubeApi, Named } from './api.ts';
import { secrets } from './builtin.ts';

/** Reads Secrets one by one, by name. They are never listed or watched, so `get` is the only right needed. */
export class SecretReader {
  readonly #reads = new RecentReads();

  constructor(private readonly api: KubeApi) {}

  /** Even the freshest read is shared for a moment, so that a thousand rollouts make one request. */
  get(named: Named, freshness: 'cached' | 'fresh' = 'cached'): Promise<Secret | undefined> {
    const maxAgeMs = freshness === 'fresh' ? second / 2 : minute;
    return this.#reads.get(keyOf(named), maxAgeMs, () => this.api.get(secrets, named));
  }
}

export function secretValue(secret: Secret, key: string): string | undefined {
  const value = secret.data?.[key];
  return value === undefined ? undefined : Buffer.from(value, 'base64').toString();
}
