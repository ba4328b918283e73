import { unique } from '../../base/collections.ts';
import { orRefusal, type Problem, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { ImageVersion } from '../../model/api/rollout-status.ts';
import { parseReference, splitReference } from '../../model/image/reference.ts';
import { invalidField } from '../../model/release/spec-rules.ts';
import { isFailedRead } from '../facts.ts';
import type { DesiredImage, Pass, TrackedImage } from '../ports.ts';
import type { Release } from './promotion.ts';
import { resolveImage } from './resolve-image.ts';

/** `spec.sameTag`: the best tag that every image has. */

/** Each try leaves out one tag that some image's own selection or platforms rule out. */
const mostTries = 20;

const tagsOf = (images: readonly DesiredImage[]): string[] => unique(images.map(({ version }) => version.tag ?? ''));
const namesOf = (images: readonly TrackedImage[]): string =>
  listed(images.map(({ spec }) => splitReference(spec.image).name));

/** A selection that is stated once is for all the images that name no tag. */
function withSharedSelection({ request }: Pass, images: readonly TrackedImage[]): TrackedImage[] {
  const { spec } = request;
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
  const select = spec.images.find((image) => image.select)?.select;
  return images.map((image) => {
    const { tag, digest } = splitReference(image.spec.image);
    return tag || digest || image.spec.select ? image : { ...image, spec: { ...image.spec, select } };
  });
}

function incomplete(tag: string, ahead: readonly TrackedImage[], lacking: readonly TrackedImage[]): Problem {
  if (lacking.length === 0) {
    const cause = `${namesOf(ahead)} could move to ${tag}, which the selection or the platforms of another image rule out.`;
    return {
      reason: 'IncompleteRelease',
      cause,
      fix: 'Give the images the same selection, and push every platform of each.',
    };
  }
  const cause = `The tag ${tag} is there for ${namesOf(ahead)}, and not yet for ${namesOf(lacking)}.`;
  const missing = listed(lacking.map(({ spec }) => `${splitReference(spec.image).name}:${tag}`));
  return {
    reason: 'IncompleteRelease',
    cause,
    fix: `Wait for the build, or push ${missing}. To skip this tag, add it to select.ignore.`,
  };
}

/** Nothing where the images cannot agree, as when one runs a later tag than any that they share. */
async function chooseAmong(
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
    // The best of the tags that they chose is one that some image has passed over.
    const [judge] = images.filter(({ spec }) => spec.select);
    const best = judge && (await resolveImage(pass, judge, tagsOf(chosen))).version.tag;
    const fixed = chosen.find(({ spec }) => !spec.select)?.version.tag;
    among = among.filter((tag) => (fixed ? tag === fixed && among.length > 1 : tag !== best));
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

/** Throws `IncompleteRelease` where the images share no tag to run. */
export async function releaseOnOneTag(pass: Pass, given: readonly TrackedImage[]): Promise<Release> {
  const images = withSharedSelection(pass, given);
  const best = await resolveEach(pass, images);
  if (tagsOf(best).length === 1) return { versions: releaseOf(best) };
  const listings = await Promise.all(images.map(({ spec }) => pass.lookup(spec).tagsOf(parseReference(spec.image))));
  const sets = listings.map((tags) => new Set(tags));
  const chosen = await chooseAmong(
    pass,
    images,
    (listings[0] ?? []).filter((tag) => sets.every((set) => set.has(tag))),
  );
  const isAhead = (tag: string): boolean => tag !== chosen?.[0]?.version.tag;
  const lacking = (tag: string): TrackedImage[] => images.filter((_image, position) => !sets[position]?.has(tag));
  const ahead = tagsOf(best).filter(isAhead);
  const tag = ahead.find((one) => lacking(one).length > 0) ?? ahead[0] ?? '';
  const having =
    lacking(tag).length > 0
      ? images.filter((image) => !lacking(tag).includes(image))
      : best.filter(({ version }) => version.tag === tag);
  const awaited = incomplete(tag, having, lacking(tag));
  if (!chosen) throw new Refusal(awaited);
  return { versions: releaseOf(chosen), awaited };
}
