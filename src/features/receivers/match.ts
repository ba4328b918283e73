import { pathAtRegistry } from '../../clients/registry/route.ts';
import { inScope } from '../../clients/registry/scope.ts';
import type { Receiver, RegistrySettings } from '../../model/api/registry-config.ts';
import type { Repository } from '../../model/image/reference.ts';
import type { ImagePush } from './senders.ts';

/** Whether a push may have changed a repository. In doubt it may: a needless look costs one request. */
export function concerns(
  push: ImagePush,
  repository: Repository,
  { hosts }: Pick<Receiver, 'hosts'>,
  registries: readonly RegistrySettings[] = [],
): boolean {
  const isThere = hosts
    ? hosts.some((host) => inScope(host, repository))
    : push.host === undefined || push.host === repository.registry.toLowerCase();
  if (!isThere) return false;
  // A cache in front of a registry serves its repositories under a prefix.
  if ((hosts || push.isPathEnd) && repository.repository.endsWith(`/${push.path}`)) return true;
  return repository.repository === push.path || pathAtRegistry(registries, repository) === push.path;
}
