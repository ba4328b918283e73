import type { Listener } from '../../base/signals.ts';
import type { KubeApi } from './api.ts';
import { directReader, freshReader, type Reader } from './reader.ts';
import { SecretReader } from './secrets.ts';

/** One cluster, as one pass of work sees it. */
export interface Cluster {
  api: KubeApi;
  /** Cached where the driver has a cache. Reading through it is what makes a change wake the work again. */
  read: Reader;
  /** Past every cache. */
  fresh: Reader;
  secrets: SecretReader;
  /** Wakes the work for topics other than objects. Absent in a command that looks once. */
  listener?: Listener;
}

export function directCluster(api: KubeApi, read: Reader = directReader(api)): Cluster {
  return { api, read, fresh: freshReader(api), secrets: new SecretReader(api) };
}

/** The same cluster past every cache, for the look that precedes a verdict. */
export function uncached(cluster: Cluster): Cluster {
  return { ...cluster, read: cluster.fresh };
}
