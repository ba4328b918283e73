import type { RegistrySettings } from '../../model/api/registry-config.ts';
import type { Repository } from '../../model/image/reference.ts';
import { isLoopbackHost } from '../http/address.ts';
import { unreachable } from './errors.ts';
import { inScope } from './scope.ts';

/** How one repository is reached. */
export interface RegistryRoute {
  settings: RegistrySettings | undefined;
  /** Scheme, host and any path before `/v2/`. */
  base: string;
  /** The repository's name at that address. */
  path: string;
  /** The administrator gave this address, so it is not a tenant's. */
  configured: boolean;
}

const weight = ({ host }: RegistrySettings): number => host.replaceAll('*', '').length;

export function settingsFor(all: readonly RegistrySettings[], repository: Repository): RegistrySettings | undefined {
  return all.filter(({ host }) => inScope(host, repository)).sort((a, b) => weight(b) - weight(a))[0];
}

function pathOf({ registry, repository }: Repository, namespace: string | undefined): string {
  const name = registry === 'docker.io' ? repository.replace(/^library\//, '') : repository;
  if (namespace === undefined || name.includes('/')) return repository;
  return namespace ? `${namespace}/${name}` : name;
}

/** What the registry itself calls a repository. */
export function pathAtRegistry(all: readonly RegistrySettings[], repository: Repository): string {
  return pathOf(repository, settingsFor(all, repository)?.defaultNamespace);
}

/** What a repository is called at a mirror, whose own settings and logins apply there. */
export function atMirror(mirror: string, { repository }: Repository): Repository {
  const { host, pathname } = new URL(mirror);
  const steps = pathname.replace(/^\/v2(?=\/|$)/, '').split('/');
  return { registry: host, repository: [...steps.filter(Boolean), repository].join('/') };
}

export function routeTo(all: readonly RegistrySettings[], repository: Repository, mirror?: string): RegistryRoute {
  if (mirror) {
    const there = atMirror(mirror, repository);
    const { origin } = new URL(mirror);
    return { settings: settingsFor(all, there), base: origin, path: there.repository, configured: true };
  }
  const settings = settingsFor(all, repository);
  const host = repository.registry === 'docker.io' ? 'registry-1.docker.io' : repository.registry;
  const base = settings?.url?.replace(/(\/v2)?\/*$/, '') ?? `https://${host}`;
  if (!URL.canParse(base)) throw unreachable(repository, 'that is not an address');
  const configured = settings?.url !== undefined;
  // With no port, the two protocols have one each, and TLS is tried first.
  const mayBePlain = !configured && isLoopbackHost(new URL(base).hostname) && new URL(base).port !== '';
  const path = pathOf(repository, settings?.defaultNamespace);
  return { settings, base: mayBePlain ? `http://${host}` : base, path, configured };
}
