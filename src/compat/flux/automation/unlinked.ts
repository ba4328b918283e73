import { groupBy, unique } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { fluxTitle } from '../../../model/api/flux.ts';
import { shortDigests } from '../../../model/image/reference.ts';
import { containerTitle, deliveryKey, isWrittenByFlux, optOutProblem, troubleFor } from './lagging.ts';
import { type Link, placeKey } from './links.ts';

/**
 * A container with a marker's repository and another tag is usually pinned, or another value's. This decides where it
 * may be the marker's all the same, so that the marker does not pass for verified.
 */

function hotfix(link: Link): Problem | undefined {
  const { source, consumer } = link;
  if (!source.writtenBy || isWrittenByFlux(link)) return undefined;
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

/** Of the possible links that are none, those in doubt, and why. */
export function doubtfulLinks(possible: readonly Link[], links: readonly Link[]): Map<Link, Problem> {
  const [delivered, linkedPlaces] = [new Set(links.map(deliveryKey)), new Set(links.map(placeKey))];
  const byDocument = groupBy(links, documentKey);
  const doubtAbout = (link: Link): Problem | undefined =>
    (delivered.has(deliveryKey(link)) ? undefined : troubleFor(link)) ??
    optOutProblem(link) ??
    hotfix(link) ??
    unusedValue(link, byDocument.get(documentKey(link)) ?? []);
  const pairs = possible.flatMap((link) => {
    const doubt = linkedPlaces.has(placeKey(link)) ? undefined : doubtAbout(link);
    return doubt ? [[link, doubt] as const] : [];
  });
  return new Map(pairs);
}
