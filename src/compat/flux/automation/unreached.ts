import { groupBy, unique } from '../../../base/collections.ts';
import type { Problem } from '../../../base/problem.ts';
import { fluxTitle } from '../../../model/api/flux.ts';
import { keyOf } from '../../../model/api/objects.ts';
import { shortDigests, splitReference } from '../../../model/image/reference.ts';
import type { Marker } from '../markers.ts';
import { hasTrace } from '../trace-text.ts';
import { consumersNamedBy } from './candidates.ts';
import { containerTitle } from './lagging.ts';
import { type DeployedImage, guessedLink, isTracedIn, type Link } from './links.ts';
import { isLabel, placeOf } from './marked-images.ts';
import { tracedMarkersOf } from './marker-traces.ts';
import type { Finding } from './observers.ts';
import { renderedContainerOf, tracesInAppliedObject } from './traced-render.ts';

/** What a render shows to be amiss with a marker, whatever the pods run. A refusal is a sure fault, and the rest a doubt. */

/** The tag would move, and the pods would go on with the content of that digest. */
function unmarkedDigest(link: Link): Problem | undefined {
  const { image, rendered = '' } = link;
  const { digest } = splitReference(rendered);
  if (!digest || hasTrace(digest) || digest === image.ref.digest) return undefined;
  return {
    reason: 'NotPropagated',
    cause: `The marker at ${placeOf(image)} sets the tag of ${containerTitle(link)}, and an unmarked digest decides what that runs: ${shortDigests(digest)}.`,
    fix: 'Remove that digest from Git, or mark it too.',
  };
}

export function pinnedByDigest(links: readonly Link[]): Map<Link, Problem> {
  const pairs = links.flatMap((link) => {
    const problem = unmarkedDigest(link);
    return problem ? [[link, problem] as const] : [];
  });
  return new Map(pairs);
}

/** Those that set no image. Beside one that does, a label or a Job may get a tag, and a digest may take a tag's place. */
function unusedMarkers(deployed: readonly [DeployedImage, ...DeployedImage[]], links: readonly Link[]): Marker[] {
  const [{ image, traces }] = deployed;
  const own = tracedMarkersOf(image).filter((marker) => !isLabel(marker));
  if (links.length === 0) return own;
  if (links.some(({ rendered }) => !rendered)) return [];
  const renders = unique(deployed.flatMap(({ consumers }) => consumers.map(({ render }) => render?.used ?? '')));
  const used = new Set(renders.flatMap((text) => traces.markersIn(text)).map(({ marker }) => marker));
  const usedParts = own.filter((marker) => used.has(marker)).map(({ part }) => part);
  return own.filter((marker) => !used.has(marker) && usedParts.includes(marker.part));
}

/** The rendered containers that have the marker's repository, and their version from no marker. */
function unmarkedContainers(deployed: DeployedImage): Link[] {
  const { image, namespaces, consumers } = deployed;
  return consumersNamedBy(image, namespaces, consumers).flatMap((consumer) =>
    consumer.sources.flatMap((source) => {
      const rendered = renderedContainerOf(consumer, source)?.traced;
      return (rendered !== undefined && !hasTrace(rendered) && guessedLink(deployed, consumer, source)) || [];
    }),
  );
}

function whyUnused(
  deployed: readonly [DeployedImage, ...DeployedImage[]],
  links: readonly Link[],
): Finding | undefined {
  const [{ image, traces }] = deployed;
  const [marker] = unusedMarkers(deployed, links);
  if (!marker) return undefined;
  const place = placeOf({ file: image.file, markers: [marker] });
  const unmarked = deployed.flatMap(unmarkedContainers);
  const ignoring = unmarked.find(
    ({ consumer }) =>
      consumer.writer.kind === 'HelmRelease' &&
      traces.markersIn(tracesInAppliedObject(consumer) ?? '').some((traced) => traced.marker === marker),
  );
  if (ignoring) {
    const cause = `${fluxTitle(ignoring.consumer.writer)} is given the value at ${place}, and its chart puts that in no image: ${containerTitle(ignoring)} stays on ${shortDigests(ignoring.source.image)}.`;
    const fix = 'Mark the value that the chart reads, or remove the marker.';
    return { problem: { reason: 'NotPropagated', cause, fix }, isRefusal: true };
  }
  const [other] = unmarked;
  if (!other && links.length === 0) return undefined;
  const instead = other ? `, as ${containerTitle(other)} gets its own from another place` : '';
  const cause = `The marker at ${place} sets no image in this cluster${instead}.`;
  const fix = 'Mark the value that does set it. Nothing, if this marker is for another cluster.';
  return { problem: { reason: 'NotPropagated', cause, fix } };
}

function absentWorkload(deployed: DeployedImage): Finding | undefined {
  const { object } = deployed.absent.find(({ traced }) => isTracedIn(deployed, traced)) ?? {};
  if (!object) return undefined;
  const cause = `The marker at ${placeOf(deployed.image)} sets an image of ${object.kind} ${keyOf(object)}, which is not in the cluster.`;
  return {
    problem: {
      reason: 'NotSynced',
      cause,
      fix: 'Wait for Flux to apply it, or see why it does not: flux get kustomizations -A',
    },
  };
}

/** By the marked image's key. */
export function renderFindings(deployed: readonly DeployedImage[], possible: readonly Link[]): Map<string, Finding> {
  const linksByImage = groupBy(possible, ({ image }) => image.key);
  const pairs = [...groupBy(deployed, ({ image }) => image.key)].flatMap(([key, own]) => {
    const links = linksByImage.get(key) ?? [];
    const pinned = links.map(unmarkedDigest).find(Boolean);
    const finding = (pinned && { problem: pinned }) ?? own.map(absentWorkload).find(Boolean) ?? whyUnused(own, links);
    return finding ? [[key, finding] as const] : [];
  });
  return new Map(pairs);
}
