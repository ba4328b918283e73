import { type Log, silentLog } from '../base/log.ts';
import { type Shared, sharedBy } from '../base/shared.ts';
import { Signals } from '../base/signals.ts';
import type { Config } from '../model/api/config.ts';
import { type AddressGuard, tenantGuard } from './http/address.ts';
import { OwnLogins } from './logins/own-logins.ts';
import { Catalog } from './registry/catalog.ts';
import { dockerHost } from './registry/docker-hosts.ts';
import { Transport } from './registry/transport.ts';

/** What all the work of one process shares. */
export interface Services {
  /** A person's command may use their own files and logins. The controller works for tenants, and may not. */
  actor: 'person' | 'controller';
  config: Config;
  log: Log;
  signals: Signals;
  catalog: Catalog;
  ownLogins: OwnLogins;
  /** Set where URLs come from tenants: in a cluster. */
  guard?: AddressGuard;
  /** Git clones, downloads and the clients of other clusters. */
  shared: Shared<Services>;
}

export interface ServiceOptions {
  actor: Services['actor'];
  config?: Config;
  log?: Log;
  inCluster?: boolean;
}

export function createServices({ actor, config = {}, log = silentLog, inCluster }: ServiceOptions): Services {
  const signals = new Signals();
  const guard = actor === 'controller' && inCluster ? tenantGuard(config.allowAddresses) : undefined;
  const catalog = new Catalog(
    new Transport(guard, config.registries, actor === 'person' ? dockerHost : undefined),
    signals,
  );
  const ownLogins = new OwnLogins(config, actor);
  const shared: Shared<Services> = sharedBy(() => services);
  const services: Services = { actor, config, log, signals, guard, catalog, ownLogins, shared };
  return services;
}
