import { LRUCache } from 'lru-cache';
import { hour } from '../base/duration.ts';
import { type Connection, KubeApi } from './kube/api.ts';
import { type Cluster, directCluster } from './kube/cluster.ts';
import { WatchCache } from './kube/watch-cache.ts';
import type { Services } from './services.ts';

export interface RemoteRequest {
  services: Services;
  home: Cluster;
  /** Read past the caches. */
  fresh: boolean;
}

interface RemoteCluster {
  version: string;
  direct: Cluster;
  cache: WatchCache;
}

const closedTopic = (key: string): string => `closed ${key}`;

/** Watches end after an hour without a reader. Whoever still relies on them is woken, and so starts them again. */
const remoteClusters = ({ signals }: Services): LRUCache<string, RemoteCluster> =>
  new LRUCache({
    max: 2000,
    ttl: hour,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    disposeAfter: ({ cache }, key) => {
      cache.stop();
      signals.publish(closedTopic(key));
    },
  });

/** One client and one set of watches for each cluster, made again when its login changes. */
export function remoteCluster(request: RemoteRequest, key: string, version: string, connection: Connection): Cluster {
  const { services, home, fresh } = request;
  const known = services.shared(remoteClusters);
  let remote = known.get(key);
  if (remote?.version !== version) {
    const api = new KubeApi(connection);
    // The Lease is at home, and fences the writes to every cluster.
    api.beforeWrite = (resource) => home.api.beforeWrite(resource);
    const cache = new WatchCache(api, services.signals, services.actor === 'person' ? 'query' : 'namespace');
    remote = { version, cache, direct: directCluster(api) };
    known.set(key, remote);
  }
  const { listener } = home;
  if (fresh || !listener) return remote.direct;
  listener.follow(closedTopic(key));
  return { ...remote.direct, read: remote.cache.reader(listener), listener };
}
