import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../../base/collections.ts';
import { fingerprint } from '../../../base/json.ts';
import type { Login } from '../login.ts';
import { type Cloud, cloudOf, issueInCloud } from './clouds.ts';
import { runHelper, runScript } from './programs.ts';
import { type Renewal, renewingLogin } from './renewing.ts';

/** The process's logins that cost something to get. Each is got once, however many ask. */
export class Issuers {
  readonly #logins = new LRUCache<string, Login>({ max: 2000 });

  script(path: string, reuseMs?: number): Login {
    const issue = async () => ({ credential: await runScript(path) });
    return this.#shared(['script', path, reuseMs], { label: `script ${path}`, reuseMs, issue });
  }

  helper(name: string, registry: string, reuseMs?: number): Login {
    const issue = async () => ({ credential: await runHelper(name, registry) });
    return this.#shared(['helper', name, registry, reuseMs], { label: `docker-credential-${name}`, reuseMs, issue });
  }

  /** None for a host that is not that cloud's: its token opens more than a registry. */
  cloud(cloud: Cloud, registry: string): Login[] {
    if (cloudOf(registry) !== cloud) return [];
    const label = `the ${{ aws: 'AWS', azure: 'Azure', google: 'Google' }[cloud]} identity`;
    return [this.#shared([cloud, registry], { label, issue: (access) => issueInCloud(cloud, registry, access) })];
  }

  #shared(identity: unknown[], renewal: Omit<Renewal, 'id'>): Login {
    const key = identity.join('\n');
    return getOrCreate(this.#logins, key, () => renewingLogin({ ...renewal, id: `issued ${fingerprint(key, 32)}` }));
  }
}
