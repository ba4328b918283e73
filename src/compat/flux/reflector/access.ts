import { minute } from '../../../base/duration.ts';
import { namespaces } from '../../../clients/kube/builtin.ts';
import { keyOf } from '../../../model/api/objects.ts';
import { selects } from '../../../model/api/selector.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import type { ImageContext } from '../context.ts';
import type { ImagePolicy, ImageRepository } from '../kinds.ts';
import { failed } from '../status.ts';

/** The ImageRepository that a policy refers to, if its `accessFrom` lets the policy's namespace in. */
export async function repositoryFor(
  { cluster, kinds, runtime }: ImageContext,
  policy: ImagePolicy,
): Promise<ImageRepository> {
  const own = policy.metadata.namespace ?? '';
  const { name, namespace: given } = policy.spec.imageRepositoryRef;
  const namespace = given || own;
  const title = `ImageRepository ${keyOf({ namespace, name })}`;
  if (runtime.namespace && namespace !== own) {
    const cause = `${title} is outside the one namespace that this controller serves.`;
    throw failed('AccessDenied', { reason: 'Forbidden', cause, fix: `Make an ImageRepository in ${own}.` });
  }
  const repository = await cluster.read.get(kinds.repositories, { namespace, name });
  if (!repository) {
    const fix = `Create it, or correct spec.imageRepositoryRef: ${kubectl.edit(own, 'imagepolicy', policy.metadata.name)}`;
    throw failed('DependencyNotReady', { reason: 'TargetNotFound', cause: `${title} does not exist.`, fix });
  }
  if (namespace === own) return repository;
  const selectors = repository.spec.accessFrom?.namespaceSelectors ?? [];
  const { api } = cluster;
  const home = await api.recent.get(`labels of namespace ${own}`, minute / 6, () => api.get(namespaces, { name: own }));
  if (selectors.some((selector) => selects(selector, home?.metadata.labels))) return repository;
  const cause = `${title} is not open to namespace ${own}.`;
  const fix = `Have its owner choose that namespace in spec.accessFrom: ${kubectl.edit(namespace, 'imagerepository', name)}`;
  throw failed('AccessDenied', { reason: 'Forbidden', cause, fix });
}
