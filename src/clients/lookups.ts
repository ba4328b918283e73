import type { Problem } from '../base/problem.ts';
import type { Credentials } from '../model/api/credentials.ts';
import type { Repository } from '../model/image/reference.ts';
import type { Cluster } from './kube/cluster.ts';
import type { LoginRequest } from './logins/own-logins.ts';
import { type PullIdentity, readPullSecrets } from './logins/pull-secrets.ts';
import { StreamLookup } from './openshift/stream-lookup.ts';
import { repositoryTopic } from './registry/catalog.ts';
import { loginsFor } from './registry/keyring.ts';
import { anonymous, type Login } from './registry/login.ts';
import { type Freshness, Lookup, type LookupOptions, type Poll } from './registry/lookup.ts';
import type { Services } from './services.ts';

export interface LookupRequest {
  /** Where the request was made. Absent for a command that uses no cluster. */
  home?: { cluster: Cluster; namespace: string };
  /** Reads the administrator's Secrets where there is no home. */
  secrets?: LoginRequest['secrets'];
  credentials?: Credentials;
  /** Pods whose pull secrets may be borrowed for looking up. */
  pods?: { cluster: Cluster; namespace: string; identity: PullIdentity }[];
  maxAgeMs: number;
  /** Collects each answer that can change. */
  polls?: { push(poll: Poll): void };
}

/** Looks up with the login that was named, else Landfall's own, else the pods', else none. */
export function lookupFor({ catalog, ownLogins, actor }: Services, request: LookupRequest): Lookup {
  const { home, credentials, pods = [], maxAgeMs, secrets = home?.cluster.secrets } = request;
  const asker = { secrets, namespace: home?.namespace };
  let unread: Problem | undefined;

  async function unnamed(repository: Repository, freshness: Freshness): Promise<Login[]> {
    const logins = await ownLogins.configured({ ...asker, repository, freshness });
    for (const { cluster, namespace, identity } of pods) {
      const { entries, incomplete } = await readPullSecrets(cluster, namespace, identity, freshness);
      logins.push(...loginsFor(entries, repository));
      if (incomplete?.reason === 'Forbidden') unread = incomplete;
    }
    return [...logins, anonymous, ...ownLogins.lastResort(repository)];
  }

  const options: LookupOptions = {
    maxAgeMs,
    logins: async (repository, freshness) => [
      ...(credentials ? await ownLogins.named(credentials, { ...asker, repository, freshness }) : []),
      ...(await unnamed(repository, freshness)),
    ],
    mirrorLogins: unnamed,
    unreadLogins: () => unread,
    onAsk: (repository) => home?.cluster.listener?.follow(repositoryTopic(repository)),
    onPoll(repository, poll) {
      home?.cluster.listener?.follow(repositoryTopic(repository));
      request.polls?.push(poll);
    },
  };
  return home ? new StreamLookup(catalog, options, { ...home, actor }) : new Lookup(catalog, options);
}
