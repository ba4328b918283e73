import { groupBy, preferring } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { labelledDeployers } from '../../../model/api/flux.ts';
import type { Source } from '../../../ports/target.ts';
import { hasCaughtUp } from './delivery.ts';
import type { Consumer, GitSync } from './deployers.ts';
import {
  imageAfter,
  isInFluxKustomization,
  isStatedBy,
  type MarkedImage,
  mayBeRepositoryOf,
  reachesFurther,
} from './marked-images.ts';
import type { ReadFile } from './marker-index.ts';

/**
 * Decides which containers get their image from a marker. Nothing is rendered.
 *
 * A possible link pairs a marker with a container of its repository, in a workload that its file can stand for. It is a
 * link once the container has had the marker's value. `unlinked.ts` judges the rest.
 */

export interface Link {
  /** As the deployer's branch has it. */
  image: MarkedImage;
  sync: GitSync;
  /** The one that the image was read from. */
  commit: string;
  consumer: Consumer;
  source: Source;
  /** What the container has once the policy's choice arrives. */
  wanted: string;
}

/** A marked image in a file that a deployer reads, and what that deployer makes. */
export interface DeployedImage {
  image: MarkedImage;
  /** Those that kustomizations give its file. */
  namespaces: ReadFile['namespaces'];
  sync: GitSync;
  commit: string;
  consumers: readonly Consumer[];
  /** Why some of those cannot be seen. */
  unreadable?: Problem;
}

/** Whether an earlier run found that this place follows the policy. It then does so even while it lags behind Git. */
export type WasLinked = (consumer: Consumer, source: Source, policy: string) => boolean;

/** Names one container of one workload. */
export const placeKey = ({ consumer, source }: Link): string => `${consumer.object.metadata.uid} ${source.id}`;

const workloadKinds = /^(Deployment|StatefulSet|DaemonSet|CronJob|Job|Pod|Rollout)$/;

/** Those that the marker's own document can stand for. An overlay may add to a name. */
function withMarkedName(consumers: Consumer[], image: MarkedImage): Consumer[] {
  const { kind, name } = image.markers[0].object;
  const nameOf = ({ resource, object, deployer }: Consumer): string | undefined => {
    if (kind === 'HelmRelease') return labelledDeployers(object).find((one) => one.kind === kind)?.name;
    if (kind === 'Kustomization') return deployer.metadata.name;
    return resource.kind === kind ? object.metadata.name : undefined;
  };
  const isNarrowed = kind === 'HelmRelease' || workloadKinds.test(kind) || isInFluxKustomization(image);
  if (!isNarrowed) return consumers;
  const alike = consumers.filter((one) => nameOf(one)?.includes(name));
  return preferring(alike, (one) => nameOf(one) === name);
}

/** One Kustomization may apply several environments. Where none is in the file's namespace, a patch has changed that. */
function inMarkedNamespace(consumers: Consumer[], { image, namespaces }: DeployedImage): Consumer[] {
  const marked = namespaces.map((given) => given || image.markers[0].object.namespace);
  const isUnknown = (namespace: string): boolean => namespace === '' || namespace.includes('${');
  if (reachesFurther(image) || marked.some(isUnknown)) return consumers;
  return preferring(consumers, ({ object }) => {
    const applied = labelledDeployers(object).find(({ kind }) => kind === 'HelmRelease') ?? object.metadata;
    return marked.includes(applied.namespace ?? '');
  });
}

/** Each place that has the repository of a marker that may stand for it, whatever its tag. */
export function possibleLinksOf(deployed: readonly DeployedImage[]): Link[] {
  return deployed.flatMap((one) => {
    const { image, sync, commit } = one;
    const { container } = image.markers[0];
    return withMarkedName(inMarkedNamespace([...one.consumers], one), image).flatMap((consumer) =>
      consumer.sources
        .filter((source) => !container || source.isAt({ containers: [container] }) !== false)
        .filter((source) => mayBeRepositoryOf(image, source.image))
        .map((source) => ({ image, sync, commit, consumer, source, wanted: imageAfter(image, source.image) })),
    );
  });
}

/** `possible` has an overlay's files before its bases', so that the marker that has the last word comes first. */
export function linksAmong(possible: readonly Link[], wasLinked: WasLinked): Link[] {
  const candidates = possible.flatMap((link) => {
    const { image, consumer, source } = link;
    const isStated = isStatedBy(image, source.image);
    const isKnown = wasLinked(consumer, source, image.policy);
    return isStated || isKnown ? { link, isStated, isKnown } : [];
  });
  const byPlace = groupBy(candidates, ({ link }) => placeKey(link));
  return [...byPlace.values()].flatMap((all) => {
    // While its own marker's commit is on its way, a container may happen to have another marker's value.
    const best = preferring(
      preferring(all, ({ isStated, link }) => isStated || !hasCaughtUp(link)),
      ({ isKnown }) => isKnown,
    );
    // A base and its overlay may both have the same policy's marker.
    const [first] = best;
    return best
      .map(({ link }) => link)
      .filter(({ image, wanted }) => image.policy === first?.link.image.policy && wanted === first.link.wanted);
  });
}
