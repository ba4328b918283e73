import { preferring } from '../../../base/collections.ts';
import { labelledDeployers } from '../../../model/api/flux.ts';
import type { Consumer } from './deployers.ts';
import { isInFluxKustomization, type MarkedImage, reachesFurther } from './marked-images.ts';
import type { ReadFile } from './marker-index.ts';
import { appliedObjectOf } from './traced-render.ts';

/** Without a render, the name and the namespace in a marker's file tell which workloads it can stand for. */

const kindsWithPods = /^(Deployment|StatefulSet|DaemonSet|CronJob|Job|Pod|Rollout)$/;

/** An overlay may add to a name. */
function withMarkedName(consumers: Consumer[], image: MarkedImage): Consumer[] {
  const { kind, name } = image.markers[0].object;
  const nameOf = ({ resource, object, deployer }: Consumer): string | undefined => {
    if (kind === 'HelmRelease') return labelledDeployers(object).find((one) => one.kind === kind)?.name;
    if (kind === 'Kustomization') return deployer.metadata.name;
    return resource.kind === kind ? object.metadata.name : undefined;
  };
  const isNarrowed = kind === 'HelmRelease' || kindsWithPods.test(kind) || isInFluxKustomization(image);
  if (!isNarrowed) return consumers;
  const alike = consumers.filter((one) => nameOf(one)?.includes(name));
  return preferring(alike, (one) => nameOf(one) === name);
}

/** One Kustomization may apply several environments. Where none is in the file's namespace, a patch has changed that. */
function inMarkedNamespace(consumers: Consumer[], image: MarkedImage, namespaces: ReadFile['namespaces']): Consumer[] {
  const marked = namespaces.map((given) => given || image.markers[0].object.namespace);
  const isUnknown = (namespace: string): boolean => namespace === '' || namespace.includes('${');
  if (reachesFurther(image) || marked.some(isUnknown)) return consumers;
  return preferring(consumers, (consumer) => marked.includes(appliedObjectOf(consumer).namespace ?? ''));
}

export function consumersNamedBy(
  image: MarkedImage,
  namespaces: ReadFile['namespaces'],
  all: readonly Consumer[],
): Consumer[] {
  return withMarkedName(inMarkedNamespace([...all], image, namespaces), image);
}
