import { groupBy, unique } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { commitIn, fluxTitle } from '../../../model/api/flux.ts';
import { isTrue } from '../../../model/api/objects.ts';
import { hasApplied, hasSeenSpec } from '../../../model/diagnose/flux-conditions.ts';
import { troubleOf } from '../../../model/diagnose/flux-delivery.ts';
import { shortDigests } from '../../../model/image/reference.ts';
import { type Link, placeKey } from './links.ts';
import { isStatedBy, placeOf } from './marked-images.ts';

/** Decides what it means that a container lacks a marker's value: Flux has yet to bring it, or never will. */

const fluxManagers = ['kustomize-controller', 'helm-controller'];

const hasValue = ({ image, source }: Link): boolean => isStatedBy(image, source.image);

/** Why Flux may not bring the choice to the container. */
export function troubleFor({ sync, consumer, source, wanted }: Link): Problem | undefined {
  if (source.image === wanted) return undefined;
  return [sync.source, sync.deployer, consumer.deployer, consumer.writer].map(troubleOf).find(Boolean)?.problem;
}

/** A value in a ConfigMap, or for another Kustomization, may be read at any later time. */
function isDelivered({ image, sync, commit, consumer: { writer } }: Link): boolean {
  const revision = sync.deployer.status?.lastAppliedRevision;
  if (commitIn(revision) !== commit || !hasApplied(sync.deployer, revision)) return false;
  const { kind } = image.markers[0].object;
  if (writer.kind === 'HelmRelease')
    return kind === 'HelmRelease' && hasSeenSpec(writer) && isTrue(writer.status?.conditions, 'Ready');
  return kind !== 'ConfigMap' && writer.metadata.uid === sync.deployer.metadata.uid;
}

const deliveryKey = ({ image, consumer }: Link): string => `${consumer.writer.metadata.uid} ${image.key}`;

/** Of several marked values, one may have arrived while the chart ignores the container's own. */
function isOneValue([{ image }, another]: [Link, ...Link[]]): boolean {
  return !another && unique(image.markers.map(({ part }) => part)).length === image.markers.length;
}

/**
 * Those that only happened to have the marker's earlier value, or are pinned now: their deployer has given the value
 * to another container, and something else to them. A value that reaches none stays a fault.
 */
export function passedOver(links: readonly Link[]): Link[] {
  const arrived = new Set(links.filter(hasValue).map(deliveryKey));
  const isFluxsValue = ({ source }: Link): boolean => fluxManagers.includes(source.writtenBy ?? '');
  return [...groupBy(links, placeKey).values()]
    .filter(isOneValue)
    .flat()
    .filter((link) => !hasValue(link) && arrived.has(deliveryKey(link)) && isFluxsValue(link) && isDelivered(link));
}

export function passedOverWarning({ image, consumer, source }: Link): Problem {
  const place = `${source.id} of ${consumer.resource.kind} ${consumer.object.metadata.name}`;
  const cause = `${fluxTitle(consumer.writer)} has applied the marker at ${placeOf(image)}, and left ${place} on ${shortDigests(source.image)}. That container is no longer verified.`;
  return { reason: 'MarkerIgnored', cause, fix: 'If it should follow too, mark the value that sets its image.' };
}

/** Where a marker may lead once a deployer that has no link works again, such as a release that Helm has rolled back. */
export function stuckLinks(possible: readonly Link[], links: readonly Link[]): Link[] {
  const [delivered, linkedPlaces] = [new Set(links.map(deliveryKey)), new Set(links.map(placeKey))];
  return possible.filter(
    (link) => !delivered.has(deliveryKey(link)) && !linkedPlaces.has(placeKey(link)) && troubleFor(link),
  );
}
