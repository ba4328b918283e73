import { groupBy, unique } from '../base/collections.ts';
import { Refusal } from '../base/problem.ts';
import { didYouMean, listed } from '../base/text.ts';
import type { ImageSpec } from '../model/api/rollout-spec.ts';
import type { Change, ImageVersion } from '../model/api/rollout-status.ts';
import { carries } from '../model/diagnose/rollout.ts';
import { slotsOf, type WorkloadSlot } from '../model/diagnose/workload.ts';
import {
  joinReference,
  parseReference,
  sameImage,
  sameRepository,
  splitReference,
  tryParseReference,
} from '../model/image/reference.ts';
import type { Move, Observation, Source } from '../ports/target.ts';
import type { DesiredImage, TrackedImage } from './ports.ts';
import { byLine, type LineFacts } from './tag-lines.ts';

function notInTarget(spec: ImageSpec, sources: readonly Source[], target: string): Refusal {
  const ids = sources.map(({ id }) => id);
  const repositories = sources.map(({ image }) => splitReference(image).name);
  const present = ids.map((id, position) => `${id} (${repositories[position]})`);
  const { name } = splitReference(spec.image);
  const places = Object.values(spec.at ?? {}).flat();
  const named = places.filter((value) => typeof value === 'string');
  const lack = named.length > 0 ? `has nothing at ${listed(named)}` : `does not use ${name}`;
  const hint = named.length > 0 ? didYouMean(named[0] ?? '', ids) : didYouMean(name, repositories);
  const cause = `${target} ${lack}. It has ${listed(present, 5) || 'none'}.${hint}`;
  const fix =
    'Correct the image. To change a repository, or where admission renames it to a mirror, name the container with --container, or set at.containers or replaces.';
  return new Refusal({ reason: 'ImageNotInTarget', cause, fix });
}

function sourcesFor(spec: ImageSpec, sources: readonly Source[], target: string): Source[] {
  const repositories = [spec.image, ...(spec.replaces ? [spec.replaces] : [])].map(parseReference);
  const uses = ({ image }: Source): boolean => repositories.some((wanted) => sameRepository(wanted, image));
  const found = sources.filter((source) => (spec.at && source.isAt(spec.at)) ?? uses(source));
  const { fallback } = spec;
  const matched = found.length === 0 && fallback ? sources.filter((source) => source.isAt(fallback)) : found;
  // One mistyped name among several must not pass for success.
  const absent = spec.at?.containers?.find(
    (name) => !matched.some((source) => source.isAt({ containers: [name] }) ?? true),
  );
  if (absent) throw notInTarget({ ...spec, at: { containers: [absent] } }, sources, target);
  if (matched.length === 0) throw notInTarget(spec, sources, target);
  return matched;
}

/** With no image given, each source follows the tag that it has, and one with only a digest keeps it. */
function ownImages(sources: readonly Source[], defaults: Partial<ImageSpec>): TrackedImage[] {
  const followed = ({ image }: Source): string => {
    const { name, tag, digest } = splitReference(image);
    return joinReference(tag || !digest ? { name, tag: tag ?? 'latest' } : { name, digest });
  };
  const chosen = sources.filter((source) => (defaults.at && source.isAt(defaults.at)) ?? true);
  return [...groupBy(chosen, followed)].map(([image, group]) => ({
    spec: { ...defaults, name: group[0].id, image },
    sources: group,
  }));
}

/** An entry with an empty `image` stands for the target's own images, and lends them its settings. */
export function trackImages(
  images: readonly ImageSpec[],
  sources: readonly Source[],
  target: string,
  facts: LineFacts = {},
): TrackedImage[] {
  const tracked = (images.length > 0 ? images : [{ name: '', image: '' }]).flatMap((spec) => {
    if (spec.image) return byLine({ spec, sources: sourcesFor(spec, sources, target) }, facts);
    const own = ownImages(sources, spec);
    if (own.length === 0) throw notInTarget({ ...spec, image: 'any image' }, sources, target);
    return own;
  });
  const claims = tracked.flatMap(({ spec, sources: claimed }) => claimed.map(({ id }) => ({ id, image: spec.image })));
  for (const [id, claimants] of groupBy(claims, (claim) => claim.id)) {
    if (claimants.length === 1) continue;
    const cause = `${listed(claimants.map(({ image }) => image))} are aimed at the same place, ${id} of ${target}.`;
    const fix = 'Give each place one image: narrow them with at.containers.';
    throw new Refusal({ reason: 'TargetConflict', cause, fix });
  }
  return tracked;
}

/** Sources that use a tracked repository, and that no entry is for. */
export function otherLinesIn(sources: readonly Source[], tracked: readonly TrackedImage[]): Source[] {
  const isTracked = (source: Source): boolean => tracked.some((one) => one.sources.includes(source));
  return sources.filter(
    (source) => !isTracked(source) && tracked.some(({ spec }) => !spec.at && sameRepository(spec.image, source.image)),
  );
}

/** A login is for the registry that its entry names, and for no other that a file may name. */
export function isOnItsRegistry({ image }: ImageSpec, other: string): boolean {
  return !image || tryParseReference(image)?.registry === tryParseReference(other)?.registry;
}

/** The tags that the sources have in the image's own repository. */
export function tagsInUse({ spec, sources }: TrackedImage): string[] {
  const wanted = parseReference(spec.image);
  const references = sources.flatMap(({ image }) => tryParseReference(image) ?? []);
  const own = references.filter((reference) => sameRepository(reference, wanted));
  return unique((own.length > 0 ? own : references).flatMap(({ tag, digest }) => tag ?? (digest ? [] : 'latest')));
}

/** Keeps the source's spelling of its repository, and its very text where that already says the same. */
export function valueFor(source: Source, { image }: ImageVersion): string {
  const [has, wanted] = [splitReference(source.image), splitReference(image)];
  if (sameImage(source.image, image) && (!has.tag || !wanted.tag || has.tag === wanted.tag)) return source.image;
  const keepsName = sameRepository(source.image, image);
  return joinReference({ ...wanted, name: keepsName ? has.name : wanted.name });
}

export function movesFor(images: readonly DesiredImage[]): Move[] {
  return images.flatMap(({ spec, version, sources }) =>
    sources.map((source) => ({ spec, version, source, from: source.image, to: valueFor(source, version) })),
  );
}

export function changesSomething(image: DesiredImage): boolean {
  return movesFor([image]).some(({ from, to }) => from !== to);
}

export function changeOf({ spec, source, from, to, version }: Move): Change {
  return { name: spec.name, source: source.id, from, to, digest: version.digest };
}

export function holds(sources: readonly Source[], change: Change): boolean {
  return sources.some(({ id, image }) => id === change.source && carries(image, change));
}

/** A place of the attempt that the target does not show. It may be gone for good, or for one sync. */
export function missingPlace({ changes }: { changes?: Change[] }, sources: readonly Source[]): string | undefined {
  return changes?.find(({ source }) => !sources.some(({ id }) => id === source))?.source;
}

/** The slots that get their image from a source. */
export function slotsFedBy(source: Source | undefined, { workloads }: Observation): WorkloadSlot[] {
  return workloads.flatMap((workload) =>
    slotsOf(workload.template.spec).flatMap((slot) => (source?.feeds(workload, slot) ? [{ workload, slot }] : [])),
  );
}
