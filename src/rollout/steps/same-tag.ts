import { unique } from '../../base/collections.ts';
import { orRefusal, type Problem, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { ImageVersion } from '../../model/api/rollout-status.ts';
import { parseReference, splitReference } from '../../model/image/reference.ts';
import { invalidField } from '../../model/release/spec-rules.ts';
import { isFailedRead, type Release } from '../facts.ts';
import type { DesiredImage, Pass, TrackedImage } from '../ports.ts';
import { resolveImage } from './resolve-image.ts';

/** `spec.sameTag`: the best tag that every image has. */

/** Each try leaves out one tag that some image's own selection or platforms rule out. */
const mostTries = 20;

const tagsOf = (images: readonly DesiredImage[]): string[] => unique(images.map(({ version }) => version.tag ?? ''));
const namesOf = (images: readonly TrackedImage[]): string =>
  listed(images.map(({ spec }) => splitReference(spec.image).name));

function requireOneTag({ request: { spec } }: Pass): void {
  if (spec.independent) throw invalidField('spec.sameTag', 'cannot go with spec.independent.', 'Drop one of them.');
  const named = spec.images.map(({ image, select }) => (select ? undefined : splitReference(image).tag));
  const first = named.find(Boolean);
  const other = named.findIndex((tag) => tag && tag !== first);
  if (other >= 0)
    throw invalidField(
      `spec.images[${other}].image`,
      `has the tag ${named[other]}, and sameTag needs ${first} for all.`,
      'Name one tag, or select it.',
    );
}

function ruledOut(tag: string, ahead: readonly TrackedImage[]): Problem {
  const cause = `${namesOf(ahead)} could move to ${tag}, which the selection or the platforms of another image rule out.`;
  return {
    reason: 'IncompleteRelease',
    cause,
    fix: 'Give the images the same selection, and push every platform of each.',
  };
}

function incomplete(tag: string, ahead: readonly TrackedImage[], lacking: readonly TrackedImage[]): Problem {
  const cause = `The tag ${tag} is there for ${namesOf(ahead)}, and not yet for ${namesOf(lacking)}.`;
  const missing = listed(lacking.map(({ spec }) => `${splitReference(spec.image).name}:${tag}`));
  return {
    reason: 'IncompleteRelease',
    cause,
    fix: `Wait for the build, or push ${missing}. To skip this tag, add it to select.ignore.`,
  };
}

/** The tags to try next, after the images chose differently among them. */
async function withoutDisputedTag(pass: Pass, chosen: readonly DesiredImage[], among: string[]): Promise<string[]> {
  // An image with no selection allows its own tag alone.
  const fixed = chosen.find(({ spec }) => !spec.select)?.version.tag;
  if (fixed) return among.length > 1 ? [fixed] : [];
  // The best of their choices is one that some image has passed over.
  const best = chosen[0] && (await resolveImage(pass, chosen[0], tagsOf(chosen))).version.tag;
  return among.filter((tag) => tag !== best);
}

/** Nothing where the images cannot agree, as when one runs a later tag than any that they share. */
async function agreeOnTag(
  pass: Pass,
  images: readonly TrackedImage[],
  shared: string[],
): Promise<DesiredImage[] | undefined> {
  let among = shared;
  for (let tries = 0; tries < mostTries && among.length > 0; tries++) {
    const chosen = await orRefusal(Promise.all(images.map((image) => resolveImage(pass, image, among))));
    if (chosen instanceof Refusal && isFailedRead(chosen.problem)) throw chosen;
    if (chosen instanceof Refusal || tagsOf(chosen).some((tag) => !among.includes(tag))) return undefined;
    if (tagsOf(chosen).length === 1) return chosen;
    among = await withoutDisputedTag(pass, chosen, among);
  }
  return undefined;
}

async function resolveEach(pass: Pass, images: readonly TrackedImage[]): Promise<DesiredImage[]> {
  const answers = await Promise.all(images.map((image) => orRefusal(resolveImage(pass, image))));
  const found = answers.filter((answer): answer is DesiredImage => !(answer instanceof Refusal));
  const refusals = answers.filter((answer) => answer instanceof Refusal);
  const lacking = images.filter((_image, position) => refusedWith(answers[position], 'TagNotFound', 'NoTagMatches'));
  const other = refusals.find((refusal) => !refusedWith(refusal, 'TagNotFound', 'NoTagMatches'));
  if (other || (found.length === 0 && refusals[0])) throw other ?? refusals[0];
  if (lacking.length > 0) throw new Refusal(incomplete(found[0]?.version.tag ?? '', found, lacking));
  return found;
}

const releaseOf = (images: readonly DesiredImage[]): Map<string, ImageVersion> =>
  new Map(images.map(({ spec, version }) => [spec.name, version]));

/** Names a tag that some image would move to by itself, and what keeps the others from it. */
function whyNotBest(best: readonly DesiredImage[], listings: readonly Set<string>[], agreed?: string): Problem {
  const lacking = (tag: string): TrackedImage[] => best.filter((_image, position) => !listings[position]?.has(tag));
  const ahead = tagsOf(best).filter((tag) => tag !== agreed);
  const halfPushed = ahead.find((tag) => lacking(tag).length > 0);
  if (halfPushed === undefined)
    return ruledOut(
      ahead[0] ?? '',
      best.filter(({ version }) => version.tag === ahead[0]),
    );
  const missing = lacking(halfPushed);
  return incomplete(
    halfPushed,
    best.filter((image) => !missing.includes(image)),
    missing,
  );
}

/** Throws `IncompleteRelease` where the images share no tag to run. */
export async function releaseOnOneTag(pass: Pass, images: readonly TrackedImage[]): Promise<Release> {
  requireOneTag(pass);
  const best = await resolveEach(pass, images);
  if (tagsOf(best).length === 1) return { versions: releaseOf(best) };
  const listings = await Promise.all(
    images.map(async ({ spec }) => new Set(await pass.lookup(spec).tagsOf(parseReference(spec.image)))),
  );
  const shared = [...(listings[0] ?? [])].filter((tag) => listings.every((listing) => listing.has(tag)));
  const agreed = await agreeOnTag(pass, images, shared);
  const awaited = whyNotBest(best, listings, agreed?.[0]?.version.tag);
  if (agreed) return { versions: releaseOf(agreed), awaited };
  // With no image named, a third party's sidecar counts as a part of the release.
  if (pass.request.spec.images.some(({ image }) => image)) throw new Refusal(awaited);
  throw new Refusal({
    ...awaited,
    fix: `If one of these is no part of the release, name the images that are. ${awaited.fix}`,
  });
}
