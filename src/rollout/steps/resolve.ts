import { unique } from '../../base/collections.ts';
import { Refusal } from '../../base/problem.ts';
import type { ImageVersion } from '../../model/api/rollout-status.ts';
import type { Facts } from '../facts.ts';
import type { PassInProgress } from '../pass.ts';
import type { DesiredImage, Pass, TrackedImage } from '../ports.ts';
import type { Release } from './promotion.ts';
import { resolveImage } from './resolve-image.ts';

type Resolution = Pick<Facts, 'resolved' | 'promotion' | 'awaited'>;

function chosenByGates(pass: Pass, image: DesiredImage): ImageVersion {
  return pass.ports.gates.reduce(
    (version, gate) => gate.choose?.(pass, { ...image, version }) ?? version,
    image.version,
  );
}

async function resolveApart(pass: PassInProgress, images: readonly TrackedImage[]): Promise<Resolution> {
  const choose = async (tracked: TrackedImage): Promise<Pick<DesiredImage, 'version' | 'unresolved'>> => {
    const image = await resolveImage(pass, tracked);
    return { version: chosenByGates(pass, image), unresolved: image.unresolved };
  };
  const answers = images.map(async (one) => [one.spec.name, await pass.orRefusal(choose(one))] as const);
  return { resolved: new Map(await Promise.all(answers)) };
}

/** A gate chooses for each image by itself. Its choices count only where they are one release too. */
function withGatesSay(pass: Pass, images: readonly TrackedImage[], { versions, ...rest }: Release): Resolution {
  const asked = images.flatMap((image): DesiredImage[] => {
    const version = versions.get(image.spec.name);
    if (version) pass.noteImage(image.spec.name, { wanted: version });
    return version ? [{ ...image, version }] : [];
  });
  const chosen = asked.map((image) => ({ ...image, version: chosenByGates(pass, image) }));
  const isOneRelease = !pass.request.spec.from && unique(chosen.map(({ version }) => version.tag)).length === 1;
  if (rest.awaited) pass.warn(rest.awaited);
  return {
    ...rest,
    resolved: new Map((isOneRelease ? chosen : asked).map(({ spec, version }) => [spec.name, { version }])),
  };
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
  const release = await pass.orRefusal(findRelease(pass, images));
  if (release instanceof Refusal) return { resolved: new Map(images.map(({ spec }) => [spec.name, release])) };
  return withGatesSay(pass, images, release);
}
