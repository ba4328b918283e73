import { groupBy, unique } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { fluxTitle } from '../../../model/api/flux.ts';
import { keyOf } from '../../../model/api/objects.ts';
import { mayIgnoreImages } from '../../../model/diagnose/flux-left-alone.ts';
import { shortDigests } from '../../../model/image/reference.ts';
import { deliveryKey, deliveryTrouble, isDelivered, isWrittenByFlux } from './delivery.ts';
import { type Link, placeKey } from './links.ts';
import { placeOf } from './marked-images.ts';

/** Decides what it means that a container lacks a marker's value: Flux has yet to bring it, or never will. */

/** Another writer's value is for the rollout to report. */
export const hasOtherValueFromFlux = (link: Link): boolean => !link.hasValue && isWrittenByFlux(link);

export const containerTitle = ({ consumer, source }: Link): string =>
  `${source.id} of ${consumer.resource.kind} ${keyOf(consumer.object.metadata)}`;

function optOutProblem(link: Link): Problem | undefined {
  const { fluxOptOut } = link.source;
  if (!fluxOptOut) return undefined;
  const cause = `Flux does not apply ${containerTitle(link)}, which has ${fluxOptOut}.`;
  return { reason: 'NotPropagated', cause, fix: 'Remove that.' };
}

function ignoreRuleProblem(link: Link): Problem | undefined {
  const { writer } = link.consumer;
  if (!mayIgnoreImages(writer)) return undefined;
  const cause = `A rule in spec.ignore of ${fluxTitle(writer)} may cover ${containerTitle(link)}.`;
  return { reason: 'NotPropagated', cause, fix: 'Narrow the rule. Nothing, if that container is pinned on purpose.' };
}

/** Flux has been told to leave the container alone, whatever Git says. */
export const whyLeftAlone = (link: Link): Problem | undefined => optOutProblem(link) ?? ignoreRuleProblem(link);

/** Why Flux may not bring the choice to the container. */
export const troubleFor = (link: Link): Problem | undefined =>
  link.source.image === link.wanted ? undefined : deliveryTrouble(link);

/** Of several marked values, one may have arrived while the chart ignores the container's own. */
function isOneValue([{ image }, another]: [Link, ...Link[]]): boolean {
  return !another && unique(image.markers.map(({ part }) => part)).length === image.markers.length;
}

/**
 * Those that only happened to have the marker's earlier value, or are pinned now: their deployer has given the value
 * to another container, and something else to them. A value that reaches none stays a fault.
 */
export function passedOver(links: readonly Link[]): Link[] {
  const arrived = new Set(links.filter(({ hasValue }) => hasValue).map(deliveryKey));
  return [...groupBy(links, placeKey).values()]
    .filter(isOneValue)
    .flat()
    .filter((link) => !link.rendered && !whyLeftAlone(link))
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
