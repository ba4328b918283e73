import { spend } from '../base/budget.ts';
import { uniqueBy } from '../base/collections.ts';
import { type Path, sameJson } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { Refusal } from '../base/problem.ts';
import { respell, type Setting, type WantedImage } from '../model/edit/wanted.ts';
import { joinReference, splitReference } from '../model/image/reference.ts';
import type { RenderedImage } from './contract.ts';
import type { Feed } from './discovery.ts';
import { pinFix } from './proof.ts';

/** Turns what discovery found into sets of values to try, the likeliest first. */

export type Recipe = Setting[];

const mostRecipes = 12;

/** A feed, with what its value holds now. */
type HeldFeed = Feed & { held: string };

/** A value that is in use comes before one that is empty, and a chart's own before a global one. */
function feedsOf(feeds: readonly HeldFeed[], ...parts: Feed['part'][]): HeldFeed[] {
  const rank = ({ held, part, path }: HeldFeed): number =>
    held ? 0 : 1 + Number(part === 'image') + 2 * Number(path[0] === 'global');
  return feeds.filter(({ part }) => parts.includes(part)).sort((a, b) => rank(a) - rank(b));
}

/** Sets a value that ends a name. The template may put a registry before it, and the new name must keep that. */
function ending(path: Path, held: string, from: string, to: string): Recipe[] {
  const start = held && from.endsWith(held) ? from.slice(0, -held.length) : '';
  return to.startsWith(start) ? [[{ path, value: to.slice(start.length) }]] : [];
}

function nameRecipes(feeds: HeldFeed[], from: string, to: string): Recipe[] {
  if (from === to) return [[]];
  const [host = '', ...rest] = to.split('/');
  return feedsOf(feeds, 'repository').flatMap((feed): Recipe[] => {
    const apart = feedsOf(feeds, 'registry').map(({ path }) => [
      { path, value: host },
      { path: feed.path, value: rest.join('/') },
    ]);
    return [...ending(feed.path, feed.held, from, to), ...apart];
  });
}

const cleared = (digests: readonly HeldFeed[]): Recipe =>
  digests.filter(({ held }) => held).map(({ path }) => ({ path, value: '' }));

const digestIn = ({ path, part }: Feed, digest: string): Setting => ({
  path,
  value: part === 'hex' ? digest.replace(/^.*:/, '') : digest,
});

function versionRecipes(feeds: HeldFeed[], feed: HeldFeed | undefined, from: string, to: string): Recipe[] {
  const { tag, digest } = splitReference(to);
  const digests = feedsOf(feeds, 'digest', 'hex');
  const { prefix = '', suffix = '' } = feed ?? {};
  const tagged = (text: string): Recipe[] => {
    if (!feed || !text.startsWith(prefix) || !text.endsWith(suffix)) return [];
    return [[{ path: feed.path, value: text.slice(prefix.length, text.length - suffix.length) }]];
  };
  const riding = tagged(joinReference({ name: tag ?? splitReference(from).tag ?? 'latest', digest }));
  const together = riding.map((recipe) => [...recipe, ...cleared(digests)]);
  if (!digest) return together;
  const kept = feed?.held.includes('@') ? tagged(splitReference(from).tag ?? '') : [[]];
  const apart = digests.flatMap((own) =>
    (tag && feed ? tagged(tag) : kept).map((recipe) => [...recipe, digestIn(own, digest)]),
  );
  return feed?.held.includes('@') ? [...together, ...apart] : [...apart, ...together];
}

/** While the repository stays, so does the value's own part of it, which may hold a variable. */
function wholeRecipes(feeds: HeldFeed[], { path, held }: HeldFeed, from: string, to: string): Recipe[] {
  const [old, wanted, { name }] = [splitReference(from), splitReference(to), splitReference(held)];
  const spelled = (reference: typeof wanted): Recipe[] =>
    old.name === wanted.name && name !== '' && !held.includes('{{')
      ? [[{ path, value: joinReference({ ...reference, name }) }]]
      : ending(path, name, old.name, joinReference(reference));
  const digests = feedsOf(feeds, 'digest', 'hex');
  const together = spelled(wanted).map((recipe) => [...recipe, ...cleared(digests)]);
  const { digest } = wanted;
  if (!digest) return together;
  const apart = digests.flatMap((feed) =>
    spelled({ ...wanted, digest: undefined }).map((recipe) => [...recipe, digestIn(feed, digest)]),
  );
  return [...together, ...apart];
}

function recipesForOne(feeds: HeldFeed[], from: string, to: string): Recipe[] {
  const [old, wanted] = [splitReference(from), splitReference(to)];
  const names = nameRecipes(feeds, old.name, wanted.name);
  const carriers = feedsOf(feeds, 'tag', 'image');
  return (carriers.length > 0 ? carriers : [undefined]).flatMap((feed) => {
    if (feed?.part === 'image') return wholeRecipes(feeds, feed, from, to);
    return versionRecipes(feeds, feed, from, to).flatMap((version) => names.map((name) => [...name, ...version]));
  });
}

/** An image, and the values that feed it. */
export interface FedImage {
  use: RenderedImage;
  feeds: readonly Feed[];
}

export const withFeeds = (uses: readonly RenderedImage[], feeds: readonly Feed[][]): FedImage[] =>
  uses.map((use, position) => ({ use, feeds: feeds[position] ?? [] }));

type HeldAt = (path: Path) => string;

function recipesOfEach(wanted: WantedImage, images: readonly FedImage[], heldAt: HeldAt): Recipe[][] {
  return images.flatMap(({ use: { image }, feeds }) => {
    const to = respell(wanted, image);
    // A recipe joins up to four feeds.
    spend(10 * feeds.length ** 4, 'The list of the values that feed an image');
    const own = feeds.map((feed) => ({ ...feed, held: heldAt(feed.path) }));
    return image === to ? [] : [recipesForOne(own, image, to)];
  });
}

/** Those that each of the images has, as where one global value feeds them all. */
export function commonRecipes(wanted: WantedImage, images: readonly FedImage[], heldAt: HeldAt): Recipe[] {
  const [first = [], ...others] = recipesOfEach(wanted, images, heldAt);
  const isCommon = (recipe: Recipe): boolean => others.every((own) => own.some((other) => sameJson(other, recipe)));
  return others.length > 0 ? first.filter(isCommon).slice(0, mostRecipes) : [];
}

/** Each joins one recipe of each image. */
export function recipesFor(wanted: WantedImage, images: readonly FedImage[], heldAt: HeldAt): Recipe[] {
  const each = recipesOfEach(wanted, images, heldAt);
  const rounds = Math.min(mostRecipes, Math.max(0, ...each.map(({ length }) => length)));
  return Array.from({ length: rounds }, (_none, round) =>
    uniqueBy(
      each.flatMap((recipes) => recipes[round] ?? recipes[0] ?? []),
      ({ path }) => formatPath(path),
    ),
  );
}

/** Why no recipe fits, where that is the text that a template puts around its tag. */
export function framedTag(
  wanted: WantedImage,
  images: readonly FedImage[],
  nameOf: (path: Path) => string,
): Refusal | undefined {
  const { name, tag = '', digest } = splitReference(wanted.image);
  const framed = images.flatMap(({ feeds }) => feeds).filter(({ prefix, suffix }) => prefix || suffix);
  const fits = ({ prefix = '', suffix = '' }: Feed): boolean =>
    tag === '' || (tag.startsWith(prefix) && tag.endsWith(suffix));
  const feed = framed.find(fits) ?? framed[0];
  if (!feed) return undefined;
  const { path, prefix = '', suffix = '' } = feed;
  const form = `The tag is made as ${prefix}<${nameOf(path)}>${suffix}`;
  if (fits(feed)) {
    const cause = `${form}, so a digest has no place after it.`;
    return digest && suffix ? new Refusal({ reason: 'RenderInvalid', cause, fix: pinFix([wanted]) }) : undefined;
  }
  const fitting = `${tag.startsWith(prefix) ? '' : prefix}${tag}${tag.endsWith(suffix) ? '' : suffix}`;
  const fix = `Ask for ${name}:${fitting}${digest && suffix ? ', with no digest' : ''}.`;
  return new Refusal({ reason: 'WriteHasNoEffect', cause: `${form}, so it cannot be ${tag}.`, fix });
}
