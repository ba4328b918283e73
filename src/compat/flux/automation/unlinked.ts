import { groupBy, unique } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { fluxTitle } from '../../../model/api/flux.ts';
import { shortDigests } from '../../../model/image/reference.ts';
import { deliveryKey, hasCaughtUp, isDelivered, isWrittenByFlux } from './delivery.ts';
import { containerTitle, troubleFor, whyLeftAlone } from './lagging.ts';
import { type Link, linksAmong, placeKey } from './links.ts';
import { placeOf } from './marked-images.ts';

/**
 * A container with a marker's repository and another tag is usually pinned, or another value's. This decides where it
 * may be the marker's all the same, so that the marker does not pass for verified.
 */

function hotfix(link: Link): Problem | undefined {
  const { source, consumer } = link;
  // Helm's own command stays the manager of a value that has not changed since Flux took its release over.
  if (!source.writtenBy || source.writtenBy === 'helm' || isWrittenByFlux(link)) return undefined;
  const cause = `${source.writtenBy} has set ${containerTitle(link)} to ${shortDigests(source.image)}.`;
  return {
    reason: 'Overridden',
    cause,
    fix: `Have ${fluxTitle(consumer.writer)} apply Git again, or give the container that image in Git.`,
  };
}

/** One document may mark a value for each of its containers. */
const documentKey = ({ image, consumer }: Link): string =>
  JSON.stringify([consumer.writer.metadata.uid, image.file, image.markers[0].document, image.policy]);

function unusedValue(link: Link, linked: readonly Link[]): Problem | undefined {
  const values = unique(linked.flatMap(({ image }) => image.markers)).filter(({ part = 'tag' }) => part === 'tag');
  if (values.length < 2) return undefined;
  const cause = `${values.length} values of ${fluxTitle(link.consumer.writer)} are marked for ${link.image.policy}, and ${containerTitle(link)} has ${shortDigests(link.source.image)}.`;
  return {
    reason: 'NotPropagated',
    cause,
    fix: 'Check that the chart reads each marked value. Nothing, if that container is pinned on purpose.',
  };
}

function differsFromRender(link: Link): Problem | undefined {
  if (!link.rendered) return undefined;
  const cause = `${containerTitle(link)} has ${shortDigests(link.source.image)}, and a render that lacks some of its release's values, such as a Secret's, gives it ${shortDigests(link.committed)}.`;
  return {
    reason: 'RenderUnavailable',
    cause,
    fix: 'Wait, if Flux has yet to apply that. Else put the values that shape the image into the HelmRelease.',
  };
}

/** Two values of one release may spell the same image, and nothing then shows which is whose. */
function sharedValue(link: Link, rival: Link): Problem | undefined {
  const { image, hasValue } = link;
  if (link.rendered || !hasValue || image.policy === rival.image.policy || image.file !== rival.image.file)
    return undefined;
  const cause = `${containerTitle(link)} has the value of the marker at ${placeOf(rival.image)} too, and its chart cannot be rendered.`;
  return { reason: 'NoPodsFound', cause, fix: 'Nothing: it shows once the two policies choose different tags.' };
}

/** The containers that are not linked and may be a marker's all the same, and why. */
export function doubtfulLinks(possible: readonly Link[], links: readonly Link[]): Map<Link, Problem> {
  const delivered = new Set(links.map(deliveryKey));
  const linkedPlaces = new Map(links.map((link) => [placeKey(link), link]));
  const byDocument = groupBy(links, documentKey);
  const doubtAbout = (link: Link): Problem | undefined =>
    (delivered.has(deliveryKey(link)) ? undefined : troubleFor(link)) ??
    whyLeftAlone(link) ??
    hotfix(link) ??
    differsFromRender(link) ??
    unusedValue(link, byDocument.get(documentKey(link)) ?? []);
  const pairs = possible.flatMap((link) => {
    const taken = linkedPlaces.get(placeKey(link));
    const doubt = taken ? sharedValue(link, taken) : doubtAbout(link);
    return doubt ? [[link, doubt] as const] : [];
  });
  return new Map(pairs);
}

/**
 * The containers that another writer should keep off, where no earlier run has linked them. One lacks its marker's value
 * while a commit is on its way, and for any time if Flux reads the value late, as from a ConfigMap.
 */
export function claimedByMarkers(possible: readonly Link[]): Link[] {
  const links = linksAmong(possible, () => false);
  const arrived = new Set(links.map(deliveryKey));
  const mayYetArrive = (link: Link): boolean =>
    arrived.has(deliveryKey(link)) ? !hasCaughtUp(link) : !isDelivered(link);
  return [...links, ...doubtfulLinks(possible, links).keys(), ...possible.filter(mayYetArrive)];
}
