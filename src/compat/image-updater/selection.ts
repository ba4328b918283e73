import { type Problem, Refusal, tried } from '../../base/problem.ts';
import { didYouMean, listed, oneLine } from '../../base/text.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import type { Selection } from '../../model/api/selection.ts';
import { parsePlatform } from '../../model/image/platform.ts';
import {
  isTag,
  parseReference,
  sameRepository,
  splitReference,
  tryParseReference,
} from '../../model/image/reference.ts';
import { compileFilter } from '../../model/select/filter.ts';
import { compileGlob } from '../../model/select/glob.ts';
import { parseRange } from '../../model/select/range.ts';
import { checked, type DeclaredImage, ignored, invalid } from './declaration.ts';
import { orderOfStrategy, patternOfAllowTags, type Strategy } from './registries-conf/strategy.ts';

/** Turns an image's name, strategy and filters into what a rollout follows. */

const strategies = ['semver', 'newest-build', 'alphabetical', 'digest'];

/** A range holds no slash and no colon, so it splits off as a tag does. */
export function splitImageName(imageName: string): { name: string; constraint?: string; digest?: string } {
  const { name, tag, digest } = splitReference(imageName.trim());
  return { name: name.trim(), constraint: tag?.trim() || undefined, digest };
}

function strategyOf({ updateStrategy, origin }: DeclaredImage, notes: Problem[]): Strategy {
  const strategy = updateStrategy ? tried(() => orderOfStrategy(updateStrategy)) : 'semver';
  if (!(strategy instanceof Refusal)) return strategy;
  const cause = `${origin.name('updateStrategy')} is "${oneLine(updateStrategy ?? '', 50)}", which is no strategy, so semver is used.`;
  notes.push(ignored(cause + didYouMean(updateStrategy ?? '', strategies), `Write one of ${listed(strategies)}.`));
  return 'semver';
}

function filtersOf({ allowTags, ignoreTags = [], origin }: DeclaredImage, notes: Problem[]): Selection {
  if (allowTags && !/^(any$|regexp:)/i.test(allowTags)) {
    const cause = `${origin.name('allowTags')} does not start with regexp:, so it allows no tag.`;
    throw invalid(cause, `Add the keyword: ${origin.change({ allowTags: `regexp:${allowTags}` })}`);
  }
  const allow = (allowTags && patternOfAllowTags(allowTags)) || undefined;
  checked(origin, 'allowTags', () => compileFilter({ allow }));
  // Each is compiled for each image, and a rollout takes far fewer.
  if (ignoreTags.length > 200 || ignoreTags.some(({ length }) => length > 1024))
    throw invalid(`${origin.name('ignoreTags')} is too long.`, 'Give at most 100 globs of 256 characters.');
  const ignore = ignoreTags.filter((glob) => {
    const fault = tried(() => compileGlob(glob));
    if (!(fault instanceof Refusal)) return true;
    const { cause, fix } = fault.problem;
    notes.push(ignored(`${origin.name('ignoreTags')} has an entry that matches no tag: ${cause}`, fix));
    return false;
  });
  return { allow, ignore: ignore.length > 0 ? ignore : undefined };
}

/** Image Updater is content with any one of a list, and a rollout would ask for all. The nodes know better than both. */
function platformsOf({ platforms = [], origin }: DeclaredImage, notes: Problem[]): string[] | undefined {
  for (const platform of platforms) checked(origin, 'platforms', () => parsePlatform(platform));
  if (platforms.length < 2) return platforms[0] ? platforms : undefined;
  const cause = `${origin.name('platforms')} names several. Landfall asks instead for a build for each node that can run the pods.`;
  notes.push(ignored(cause, `Remove it: ${origin.change({ platforms: null })}`));
  return undefined;
}

function missingTag({ origin }: DeclaredImage, name: string, running: readonly string[]): Refusal {
  const tags = running.flatMap((text) => {
    const reference = tryParseReference(text);
    if (!reference || !sameRepository(reference, parseReference(name))) return [];
    return reference.tag ?? (reference.digest ? [] : 'latest');
  });
  const cause = `${origin.name('imageName')} gives ${name} no tag, and the digest strategy needs one to follow.`;
  const advice = tags[0] ? `Add :${tags[0]}, the tag that is running` : 'Add the tag to follow';
  const change = origin.change({ imageName: `${name}:${tags[0] ?? 'TAG'}` });
  return invalid(cause, `${advice}: ${change}`, 'InvalidReference');
}

function followedTag(image: DeclaredImage, filters: Selection, running: readonly string[]): string {
  const { name, constraint } = splitImageName(image.imageName);
  if (!constraint) throw missingTag(image, name, running);
  const { origin } = image;
  if (!isTag(constraint)) {
    const cause = `${origin.name('imageName')} gives ${name} the range ${constraint}, and the digest strategy follows one tag.`;
    throw invalid(cause, `Name a tag, or choose by version: ${origin.change({ updateStrategy: 'semver' })}`);
  }
  const objection = compileFilter(filters).objection(constraint);
  if (!objection) return constraint;
  const field = compileFilter({ allow: filters.allow }).objection(constraint) ? 'allowTags' : 'ignoreTags';
  const cause = `${origin.name(field)} rules out ${constraint}, the very tag that ${name} follows by digest.`;
  throw invalid(cause, `Remove it: ${origin.change({ [field]: null })}`, 'NoTagMatches');
}

function rangeOf({ imageName, origin }: DeclaredImage): string | undefined {
  const { name, constraint } = splitImageName(imageName);
  if (constraint && isTag(constraint) && tried(() => parseRange(constraint)) instanceof Refusal) {
    const cause = `${origin.name('imageName')} gives ${name} the tag ${constraint}, and the semver strategy takes a version range there.`;
    throw invalid(cause, `To follow that tag: ${origin.change({ updateStrategy: 'digest' })}`);
  }
  if (constraint) checked(origin, 'imageName', () => parseRange(constraint));
  return constraint;
}

/** `running` holds the images that the Application is known to use. Only `digest` pins, so that a swap writes nothing. */
export function versionChoice(
  image: DeclaredImage,
  running: readonly string[],
  notes: Problem[],
): Pick<ImageSpec, 'image' | 'select' | 'pin'> {
  const { origin } = image;
  const { name, constraint, digest } = splitImageName(image.imageName);
  checked(origin, 'imageName', () => parseReference(name));
  const dropped = (what: string, kept: string): void =>
    void notes.push(
      ignored(`${origin.name('imageName')} gives ${name} ${what}.`, `Remove it: ${origin.change({ imageName: kept })}`),
    );
  if (digest !== undefined) dropped('a digest, which has no effect', image.imageName.split('@')[0] ?? name);
  const order = strategyOf(image, notes);
  const filters = filtersOf(image, notes);
  const platforms = platformsOf(image, notes);
  if (order === 'digest') return { image: `${name}:${followedTag(image, filters, running)}` };
  if (order !== 'semver' && constraint) dropped(`"${constraint}", which the ${order} strategy does not read`, name);
  const semver = order === 'semver' ? rangeOf(image) : undefined;
  return { image: name, select: { order, semver, ...filters, platforms }, pin: false };
}
