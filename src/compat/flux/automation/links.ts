import { groupBy, preferring } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { hasVariable } from '../../../model/edit/wanted.ts';
import { baseNameOf, joinReference, sameName, splitReference } from '../../../model/image/reference.ts';
import type { Source } from '../../../ports/target.ts';
import { hasTrace } from '../trace-text.ts';
import { consumersNamedBy } from './candidates.ts';
import { deliveryTrouble, hasCaughtUp, isWrittenByFlux } from './delivery.ts';
import { type Consumer, type GitSync, refersToConfigMap } from './deployers.ts';
import {
  imageAfter,
  imageInGit,
  isStatedBy,
  type MarkedImage,
  mayBeRepositoryOf,
  namesNoImage,
  reachesFurther,
} from './marked-images.ts';
import type { ReadFile } from './marker-index.ts';
import type { MarkerTraces } from './marker-traces.ts';
import { type RenderedContainer, renderedContainerOf, tracesInAppliedObject } from './traced-render.ts';

/**
 * Decides which containers get their image from a marker.
 *
 * For a container that was rendered, the traces in its image say so. Any other has a possible link to each marker of its
 * repository that can reach its workload, and a link once it has had that marker's value. `unlinked.ts` judges the rest.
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
  /** What it has once the marker's present value does. */
  committed: string;
  hasValue: boolean;
  /** Its image with the traces, where a render shows the link. */
  rendered?: string;
  /** That render lacked some values, so the container must bear it out by having the marker's value. */
  isUnproved?: boolean;
  /** Without the render, it would not be found, or would want another image. */
  needsRender?: boolean;
}

/** A marked image in a file that a deployer reads, and what the deployers that it can reach make. */
export interface DeployedImage {
  image: MarkedImage;
  /** Those that kustomizations give its file. */
  namespaces: ReadFile['namespaces'];
  sync: GitSync;
  commit: string;
  traces: MarkerTraces;
  consumers: readonly Consumer[];
  /** What those deployers should have made too. */
  absent: readonly RenderedContainer[];
  /** Why some of the consumers cannot be seen. */
  unreadable?: Problem;
}

/** Whether an earlier run found that this place follows the policy. It then does so even while it lags behind Git. */
export type WasLinked = (consumer: Consumer, source: Source, policy: string) => boolean;

/** Names one container of one workload. */
export const placeKey = ({ consumer, source }: Link): string => `${consumer.object.metadata.uid} ${source.id}`;

export function isTracedIn({ image, traces }: Pick<DeployedImage, 'image' | 'traces'>, text: string): boolean {
  return traces.markersIn(text).some((traced) => traced.image.key === image.key);
}

/** The render may lack a variable in the repository, or the mirror that a webhook puts in its place. */
function withLiveRepository(
  link: Omit<Link, 'wanted' | 'committed' | 'hasValue'>,
  { inGit, chosen }: RenderedContainer,
): string[] {
  const running = link.source.image;
  // Where Flux is kept from applying Git, another repository may as well be an earlier one.
  const isMirrored = baseNameOf(inGit) === baseNameOf(running) && isWrittenByFlux(link) && !deliveryTrouble(link);
  const respell = (image: string): string => {
    const parts = splitReference(image);
    const isReplaced = hasVariable(parts.name) || (isMirrored && sameName(image, inGit));
    return isReplaced ? joinReference({ ...parts, name: splitReference(running).name }) : image;
  };
  return [respell(inGit), respell(chosen)];
}

/** A webhook may add a digest. A new tag on the same digest has yet to arrive. */
function hasArrived(committed: string, running: string): boolean {
  const [wanted, has] = [splitReference(committed), splitReference(running)];
  return sameName(committed, running) && wanted.tag === has.tag && (wanted.digest ?? has.digest) === has.digest;
}

function renderedLink(deployed: DeployedImage, consumer: Consumer, source: Source, container: RenderedContainer): Link {
  const { image, sync, commit } = deployed;
  const link = { image, sync, commit, consumer, source, rendered: container.traced, isUnproved: container.isUnproved };
  const [committed = '', wanted = ''] = withLiveRepository(link, container);
  return { ...link, wanted, committed, hasValue: hasArrived(committed, source.image) };
}

export function guessedLink(
  { image, sync, commit }: DeployedImage,
  consumer: Consumer,
  source: Source,
): Link | undefined {
  const { container } = image.markers[0];
  const isOtherContainer = container !== undefined && source.isAt({ containers: [container] }) === false;
  if (isOtherContainer || namesNoImage(image) || !mayBeRepositoryOf(image, source.image)) return undefined;
  const [wanted, committed] = [imageAfter(image, source.image), imageInGit(image, source.image)];
  return { image, sync, commit, consumer, source, wanted, committed, hasValue: isStatedBy(image, source.image) };
}

/** False where the render may have had the cluster's copy of the marked object, or the policy has no marker with a trace. */
function wouldShowTrace(deployed: DeployedImage, { render, deployer, writer }: Consumer): boolean {
  const { image, traces } = deployed;
  if (!render || !traces.hasTraceFor(image.policy)) return false;
  if (!reachesFurther(image) || isTracedIn(deployed, render.read)) return true;
  const { kind, name } = image.markers[0].object;
  return kind === 'ConfigMap' && ![deployer, writer].some((one) => refersToConfigMap(one, name));
}

function possibleLinksTo(deployed: DeployedImage): Link[] {
  const { image, namespaces, sync, traces, consumers } = deployed;
  const named = new Set(consumersNamedBy(image, namespaces, consumers));
  const hasTraceOfPolicy = (text: string): boolean =>
    traces.markersIn(text).some((traced) => traced.image.policy === image.policy);
  return consumers.flatMap((consumer) => {
    const isShown = wouldShowTrace(deployed, consumer);
    // A chart that cannot be rendered still shows which values it is given, though not which it has itself.
    const given = isShown && sync.deployer.kind !== 'HelmRelease' ? tracesInAppliedObject(consumer) : undefined;
    const canReach =
      given === undefined
        ? named.has(consumer)
        : hasTraceOfPolicy(given) && (named.has(consumer) || isTracedIn(deployed, given));
    return consumer.sources.flatMap((source) => {
      const container = renderedContainerOf(consumer, source);
      const guess = guessedLink(deployed, consumer, source);
      if (!container || !(isShown || hasTrace(container.traced))) return (canReach && guess) || [];
      // An overlay's marker stands for its base's of the same policy, and a tag's for the repository's.
      const isServed = guess !== undefined && named.has(consumer) && hasTraceOfPolicy(container.traced);
      if (!isServed && !isTracedIn(deployed, container.traced)) return [];
      const link = renderedLink(deployed, consumer, source, container);
      return { ...link, needsRender: guess?.wanted !== link.wanted };
    });
  });
}

export const possibleLinksOf = (deployed: readonly DeployedImage[]): Link[] => deployed.flatMap(possibleLinksTo);

/** `possible` has an overlay's files before its bases', so that the marker that has the last word comes first. */
export function linksAmong(possible: readonly Link[], wasLinked: WasLinked): Link[] {
  const candidates = possible.flatMap((link) => {
    const isKnown = wasLinked(link.consumer, link.source, link.image.policy);
    return (link.rendered && !link.isUnproved) || link.hasValue || isKnown ? { link, isKnown } : [];
  });
  const byPlace = groupBy(candidates, ({ link }) => placeKey(link));
  return [...byPlace.values()].flatMap((all) => {
    // While its own marker's commit is on its way, a container may happen to have another marker's value.
    const best = preferring(
      preferring(all, ({ link }) => link.hasValue || !hasCaughtUp(link)),
      ({ isKnown }) => isKnown,
    );
    // A base and its overlay may both have the same policy's marker.
    const [first] = best;
    return best
      .map(({ link }) => link)
      .filter(({ image, wanted }) => image.policy === first?.link.image.policy && wanted === first.link.wanted);
  });
}
