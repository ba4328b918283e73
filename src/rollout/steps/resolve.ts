import { unique } from '../../base/collections.ts';
import { Refusal } from '../../base/problem.ts';
import type { ImageVersion } from '../../model/api/rollout-status.ts';
import { otherLinesLeft } from '../../model/edit/wanted.ts';
import type { Facts, Release, Resolved } from '../facts.ts';
import type { PassInProgress } from '../pass.ts';
import type { DesiredImage, Pass, TrackedImage } from '../ports.ts';
import { placesForRelease } from '../tag-lines.ts';
import { resolveImage } from './resolve-image.ts';

type Resolution = Pick<Facts, 'resolved' | 'promotion' | 'awaited'>;

function chosenByGates(pass: Pass, image: DesiredImage): ImageVersion {
  return pass.ports.gates.reduce(
    (version, gate) => gate.choose?.(pass, { ...image, version }) ?? version,
    image.version,
  );
}

async function resolveApart(pass: PassInProgress, images: readonly TrackedImage[]): Promise<Resolution> {
  const choose = async (tracked: TrackedImage): Promise<Resolved> => {
    const image = await resolveImage(pass, tracked);
    return { version: chosenByGates(pass, image), unresolved: image.unresolved };
  };
  const answers = images.map(async (one) => [one.spec.name, await pass.orRefusal(choose(one))] as const);
  return { resolved: new Map(await Promise.all(answers)) };
}

/** An entry that names only its repository is for the flavour of the release's tag, and leaves the others. */
function inPlacesOfItsLine({ state }: PassInProgress, image: DesiredImage): DesiredImage {
  return { ...image, sources: placesForRelease(image, image.version.image, { written: state.write?.changes }) };
}

async function resolveTogether(pass: PassInProgress, images: readonly TrackedImage[]): Promise<Resolution> {
  const { versions, promotion, awaited } = await findRelease(pass, images);
  const asked = images.flatMap((image): DesiredImage[] => {
    const version = versions.get(image.spec.name);
    if (version) pass.noteImage(image.spec.name, { wanted: version });
    return version ? [inPlacesOfItsLine(pass, { ...image, version })] : [];
  });
  const left = images
    .flatMap(({ sources }) => sources)
    .filter((one) => !asked.some(({ sources }) => sources.includes(one)));
  for (const warning of otherLinesLeft(left.map(({ image }) => image))) pass.warn(warning);
  if (awaited) pass.warn(awaited);
  // A gate chooses for each image by itself. Its choices count only where they are one release too.
  const chosen = asked.map((image) => ({ ...image, version: chosenByGates(pass, image) }));
  const isOneRelease = !pass.request.spec.from && unique(chosen.map(({ version }) => version.tag)).length === 1;
  const answers = (isOneRelease ? chosen : asked).map(
    ({ spec, version, sources }) => [spec.name, { version, sources }] as const,
  );
  return { promotion, awaited, resolved: new Map(answers) };
}

async function findRelease(pass: PassInProgress, images: readonly TrackedImage[]): Promise<Release> {
  if (pass.request.spec.from) return (await import('./promotion.ts')).promotedRelease(pass, images);
  return (await import('./same-tag.ts')).releaseOnOneTag(pass, images);
}

/** The version to roll out for each image, once the gates have had their say. */
export async function resolveImages(pass: PassInProgress, images: readonly TrackedImage[]): Promise<Resolution> {
  const { from, sameTag } = pass.request.spec;
  if (!from && pass.state.upstreams) pass.state = { ...pass.state, upstreams: undefined, promotedUpTo: undefined };
  if (!from && !sameTag) return resolveApart(pass, images);
  const resolution = await pass.orRefusal(resolveTogether(pass, images));
  if (resolution instanceof Refusal) return { resolved: new Map(images.map(({ spec }) => [spec.name, resolution])) };
  return resolution;
}
