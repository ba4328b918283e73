import { groupBy, preferring } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { hasVariable } from '../../../model/edit/wanted.ts';
import { baseNameOf, joinReference, sameImage, splitReference } from '../../../model/image/reference.ts';
import type { Source } from '../../../ports/target.ts';
import { consumersNamedBy } from './candidates.ts';
import { hasCaughtUp } from './delivery.ts';
import type { Consumer, GitSync } from './deployers.ts';
import {
  changesRepository,
  imageAfter,
  imageInGit,
  isOnlyLabel,
  isStatedBy,
  type MarkedImage,
  mayBeRepositoryOf,
  outdatedMarkers,
} from './marked-images.ts';
import type { ReadFile } from './marker-index.ts';
import { canBeTraced, type MarkerTraces } from './marker-traces.ts';
import { type RenderedContainer, renderedImageOf, tracesInAppliedObject } from './traced-render.ts';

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

/** A marker of the repository alone has no trace, and goes with the other markers of its policy. */
export function isTracedIn({ image, traces }: Pick<DeployedImage, 'image' | 'traces'>, text: string): boolean {
  const found = traces.markersIn(text).map((traced) => traced.image);
  const hasOwnTrace = image.markers.some((marker) => canBeTraced({ image, marker }));
  return found.some(({ key, policy }) => (hasOwnTrace ? key === image.key : policy === image.policy));
}

/** The render may lack a variable in the repository, or the mirror that a webhook puts in its place. */
function withLiveRepository(rendered: string, image: MarkedImage, running: string): string {
  const parts = splitReference(rendered);
  const isSame = !changesRepository(image) && baseNameOf(rendered) === baseNameOf(running);
  return isSame || hasVariable(parts.name) ? joinReference({ ...parts, name: splitReference(running).name }) : rendered;
}

function renderedLink(
  { image, sync, commit, traces }: DeployedImage,
  consumer: Consumer,
  source: Source,
  rendered: string,
): Link {
  const template = withLiveRepository(rendered, image, source.image);
  const wanted = traces.withChoices(template);
  const isCommitted = traces.markersIn(rendered).every((traced) => outdatedMarkers(traced.image).length === 0);
  const committed = isCommitted ? wanted : (traces.withValuesInGit(template) ?? source.image);
  return {
    image,
    sync,
    commit,
    consumer,
    source,
    wanted,
    committed,
    hasValue: isSpelledAlike(committed, source.image),
    rendered,
  };
}

/** A new tag on the same digest has yet to arrive too. */
function isSpelledAlike(a: string, b: string): boolean {
  return sameImage(a, b) && splitReference(a).tag === splitReference(b).tag;
}

export function guessedLink(
  { image, sync, commit }: DeployedImage,
  consumer: Consumer,
  source: Source,
): Link | undefined {
  const { container } = image.markers[0];
  const isOtherContainer = container !== undefined && source.isAt({ containers: [container] }) === false;
  if (isOtherContainer || isOnlyLabel(image) || !mayBeRepositoryOf(image, source.image)) return undefined;
  const [wanted, committed] = [imageAfter(image, source.image), imageInGit(image, source.image)];
  return { image, sync, commit, consumer, source, wanted, committed, hasValue: isStatedBy(image, source.image) };
}

function possibleLinksTo(deployed: DeployedImage): Link[] {
  const { image, namespaces, sync, consumers } = deployed;
  const named = new Set(consumersNamedBy(image, namespaces, consumers));
  return consumers.flatMap((consumer) => {
    // A chart that cannot be rendered still shows which values it is given, though not which it has itself.
    const given = sync.deployer.kind === 'HelmRelease' ? undefined : tracesInAppliedObject(consumer);
    const canReach = given === undefined ? named.has(consumer) : isTracedIn(deployed, given);
    return consumer.sources.flatMap((source) => {
      const rendered = renderedImageOf(consumer, source);
      if (rendered === undefined) return (canReach && guessedLink(deployed, consumer, source)) || [];
      return isTracedIn(deployed, rendered) ? renderedLink(deployed, consumer, source, rendered) : [];
    });
  });
}

export const possibleLinksOf = (deployed: readonly DeployedImage[]): Link[] => deployed.flatMap(possibleLinksTo);

/** `possible` has an overlay's files before its bases', so that the marker that has the last word comes first. */
export function linksAmong(possible: readonly Link[], wasLinked: WasLinked): Link[] {
  const candidates = possible.flatMap((link) => {
    const isKnown = wasLinked(link.consumer, link.source, link.image.policy);
    return link.rendered || link.hasValue || isKnown ? { link, isKnown } : [];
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
