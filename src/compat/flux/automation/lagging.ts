import { groupBy, unique } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { commitIn, fluxTitle } from '../../../model/api/flux.ts';
import { isTrue, keyOf } from '../../../model/api/objects.ts';
import { hasApplied, hasSeenSpec } from '../../../model/diagnose/flux-conditions.ts';
import { troubleOf } from '../../../model/diagnose/flux-delivery.ts';
import { mayIgnoreImages } from '../../../model/diagnose/flux-left-alone.ts';
import { shortDigests } from '../../../model/image/reference.ts';
import { type Link, placeKey } from './links.ts';
import { isStatedBy, placeOf } from './marked-images.ts';

/** Decides what it means that a container lacks a marker's value: Flux has yet to bring it, or never will. */

/** Helm's own command stays the manager of a value that has not changed since Flux took its release over. */
const fluxManagers = ['kustomize-controller', 'helm-controller', 'helm'];

const hasValue = ({ image, source }: Link): boolean => isStatedBy(image, source.image);

export const isWrittenByFlux = ({ source }: Link): boolean => fluxManagers.includes(source.writtenBy ?? '');

/** Another writer's value is for the rollout to report. */
export const hasOtherValueFromFlux = (link: Link): boolean => !hasValue(link) && isWrittenByFlux(link);

export const containerTitle = ({ consumer, source }: Link): string =>
  `${source.id} of ${consumer.resource.kind} ${keyOf(consumer.object.metadata)}`;

/** Flux has been told to leave the container alone, whatever Git says. */
export function optOutProblem(link: Link): Problem | undefined {
  const { fluxOptOut } = link.source;
  if (!fluxOptOut) return undefined;
  const cause = `Flux does not apply ${containerTitle(link)}, which has ${fluxOptOut}.`;
  return { reason: 'NotPropagated', cause, fix: 'Remove that.' };
}

/** Why Flux may not bring the choice to the container. */
export function troubleFor({ sync, consumer, source, wanted }: Link): Problem | undefined {
  if (source.image === wanted) return undefined;
  return [sync.source, sync.deployer, consumer.deployer, consumer.writer].map(troubleOf).find(Boolean)?.problem;
}

/** The Kustomization is well, and has yet to apply the commit. */
export function isCatchingUp({ sync: { deployer, source }, commit }: Pick<Link, 'sync' | 'commit'>): boolean {
  const isBehind = deployer.kind === 'Kustomization' && commitIn(deployer.status?.lastAppliedRevision) !== commit;
  return isBehind && !troubleOf(source) && !troubleOf(deployer);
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

export const deliveryKey = ({ image, consumer }: Link): string => `${consumer.writer.metadata.uid} ${image.key}`;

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
  return [...groupBy(links, placeKey).values()]
    .filter(isOneValue)
    .flat()
    .filter((link) => !optOutProblem(link) && !mayIgnoreImages(link.consumer.writer))
    .filter((link) => hasOtherValueFromFlux(link) && arrived.has(deliveryKey(link)) && isDelivered(link));
}

function leftAsItWas(link: Link): string {
  const { image, consumer, source } = link;
  return `${fluxTitle(consumer.writer)} has applied the marker at ${placeOf(image)}, and left ${containerTitle(link)} on ${shortDigests(source.image)}.`;
}

/** With `wasFound`, it stands while Flux catches up with later commits, so that each of them is no new alarm. */
export function notPropagated(link: Link, wasFound: boolean): Problem | undefined {
  if (!hasOtherValueFromFlux(link) || !(wasFound || isDelivered(link))) return undefined;
  const optOut = optOutProblem(link);
  if (optOut) return optOut;
  const rule = mayIgnoreImages(link.consumer.writer) ? ' A rule in its spec.ignore may cover it too.' : '';
  const cause = `${leftAsItWas(link)} An overlay sets that image, or the chart does not read the value.${rule}`;
  const fix = "Mark the value that does set it. If it is pinned on purpose, delete the workload's generated rollout.";
  return { reason: 'NotPropagated', cause, fix };
}

export function passedOverWarning(link: Link): Problem {
  const cause = `${leftAsItWas(link)} That container is no longer verified.`;
  return { reason: 'MarkerIgnored', cause, fix: 'If it should follow too, mark the value that sets its image.' };
}
