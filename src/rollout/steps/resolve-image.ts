import { unique } from '../../base/collections.ts';
import { invalidArgument, orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { Lookup } from '../../clients/registry/lookup.ts';
import type { ImageVersion } from '../../model/api/rollout-status.ts';
import { hasImageOf, slotInPod, statusOf } from '../../model/diagnose/workload.ts';
import { parseImageId } from '../../model/image/content.ts';
import { joinReference, parseReference, sameRepository, splitReference } from '../../model/image/reference.ts';
import type { Observation, Source } from '../../ports/target.ts';
import type { DesiredImage, Pass, TrackedImage } from '../ports.ts';
import { slotsFedBy, tagsInUse } from '../sources.ts';
import { requiredPlatforms } from './platforms.ts';

/** Pods of an earlier revision may show the tag that was followed before a bare digest was written. */
function tagOnPods({ sources }: TrackedImage, observation: Observation): string | undefined {
  return sources
    .flatMap((source) => slotsFedBy(source, observation))
    .flatMap(({ workload, slot }) => workload.pods.map((pod) => splitReference(slotInPod(pod, slot)?.image ?? '').tag))
    .find(Boolean);
}

function ownTag(tracked: TrackedImage, observation: Observation): string {
  const tags = tagsInUse(tracked);
  if (tags.length === 1 && tags[0]) return tags[0];
  const has = tags.length === 0 ? 'has only a digest for it' : `uses it with the tags ${listed(tags)}`;
  const cause = `${tracked.spec.image} names no tag, and the target ${has}.`;
  const fix = `Name the tag to follow: ${tracked.spec.image}:${tags[0] ?? tagOnPods(tracked, observation) ?? 'TAG'}`;
  throw new Refusal({ reason: 'InvalidReference', cause, fix });
}

/** The digest that all pods of an unpinned source report, where it is one of the source's own repository. */
function digestOnPods(source: Source, observation: Observation): string | undefined {
  const imageIds = slotsFedBy(source, observation).flatMap(({ workload, slot }) =>
    workload.pods.flatMap((pod) => (hasImageOf(pod, slot) && statusOf(pod, slot)?.imageID) || []),
  );
  const [only, ...others] = unique(imageIds).map(parseImageId);
  return others.length === 0 && only?.repository && sameRepository(only.repository, source.image)
    ? only.digest
    : undefined;
}

/** The content that runs under a tag, or under none. The registry's tag may have moved on from it. */
function digestInUse(
  { spec, sources }: TrackedImage,
  tag: string | undefined,
  observation: Observation,
): string | undefined {
  const source = sources.find(
    ({ image }) => sameRepository(spec.image, image) && (splitReference(image).tag ?? tag) === tag,
  );
  return source && (splitReference(source.image).digest ?? digestOnPods(source, observation));
}

async function findVersion(
  pass: Pass,
  tracked: TrackedImage,
  lookup: Lookup,
  among: string[] | undefined,
): Promise<{ tag?: string; digest: string }> {
  const { spec } = tracked;
  const reference = parseReference(spec.image);
  if (reference.digest) {
    if (spec.select)
      throw invalidArgument(
        `${spec.image} is exact, so there is nothing to select.`,
        'Drop the digest or the selection.',
      );
    // Only nodes may hold the login. Preflight then lets one of them decide.
    const served = await orRefusal(lookup.confirm(reference, reference.digest));
    if (served instanceof Refusal && !refusedWith(served, 'RegistryDenied')) throw served;
    return { tag: reference.tag, digest: reference.digest };
  }
  if (!spec.select) {
    const tag = reference.tag ?? ownTag(tracked, pass.observation);
    return { tag, digest: await lookup.digestOf(reference, tag) };
  }
  // Its pattern engine is large, and following a tag needs none of it.
  const { chooseTag } = await import('../../clients/registry/choose.ts');
  const running = tagsInUse(tracked)[0] ?? reference.tag;
  const choice = await chooseTag(lookup, {
    repository: reference,
    selection: spec.select,
    among,
    running,
    runningDigest: digestInUse(tracked, running, pass.observation),
    platforms: () => requiredPlatforms(pass, tracked),
  });
  for (const warning of choice.warnings) pass.warn(warning);
  return choice;
}

/** Works out what an entry of the spec means now. `among` narrows the tags that its selection may choose. */
export async function resolveImage(pass: Pass, tracked: TrackedImage, among?: string[]): Promise<DesiredImage> {
  const { spec } = tracked;
  const lookup = pass.lookup(spec);
  const given = splitReference(spec.image);
  const found = await orRefusal(findVersion(pass, tracked, lookup, among));
  if (found instanceof Refusal) {
    // An image may exist only on the nodes. One that a registry once had is not taken for such.
    const byTagAlone =
      spec.pin === false && given.tag && !given.digest && !spec.select && !pass.imageStatus(spec.name).wanted?.digest;
    if (refusedWith(found, 'RegistryDenied') && spec.pin !== false && given.tag && !spec.select) {
      const fix = `${found.problem.fix} Where only the nodes have a login, name a digest, or use --no-pin or pin: false.`;
      throw new Refusal({ ...found.problem, fix }, { retryAt: found.retryAt });
    }
    if (!byTagAlone || !refusedWith(found, 'TagNotFound', 'RegistryDenied', 'RegistryUnreachable')) throw found;
    const wanted = { image: spec.image, tag: given.tag };
    pass.noteImage(spec.name, { wanted });
    return { ...tracked, version: wanted, unresolved: found.problem };
  }
  const { tag, digest } = found;
  const pinned = spec.pin !== false || given.digest !== undefined;
  const image = joinReference({ name: given.name, tag, digest: pinned ? digest : undefined });
  const version: ImageVersion = { image, tag, digest };
  pass.noteImage(spec.name, { wanted: version, lookupLogin: lookup.loginUsed });
  return { ...tracked, version };
}
