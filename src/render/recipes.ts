import { uniqueBy } from '../base/collections.ts';
import { type Path, valueAt } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { textOf } from '../model/edit/values.ts';
import { respell, type Setting, type WantedImage } from '../model/edit/wanted.ts';
import { joinReference, splitReference } from '../model/image/reference.ts';
import type { RenderedImage, Values } from './contract.ts';
import type { Feed } from './discovery.ts';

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

function versionRecipes(feeds: HeldFeed[], feed: HeldFeed | undefined, from: string, to: string): Recipe[] {
  const { tag, digest } = splitReference(to);
  const digests = feedsOf(feeds, 'digest', 'hex');
  const cleared = digests.filter(({ held }) => held).map(({ path }) => ({ path, value: '' }));
  const { prefix = '', suffix = '' } = feed ?? {};
  const tagged = (text: string): Recipe[] => {
    if (!feed || !text.startsWith(prefix) || !text.endsWith(suffix)) return [];
    return [[{ path: feed.path, value: text.slice(prefix.length, text.length - suffix.length) }]];
  };
  const riding = tagged(joinReference({ name: tag ?? splitReference(from).tag ?? 'latest', digest }));
  const together = riding.map((recipe) => [...recipe, ...cleared]);
  if (!digest) return together;
  const kept = feed?.held.includes('@') ? tagged(splitReference(from).tag ?? '') : [[]];
  const apart = digests.flatMap(({ path, part }) =>
    (tag && feed ? tagged(tag) : kept).map((recipe) => [
      ...recipe,
      { path, value: part === 'hex' ? digest.replace(/.*:/, '') : digest },
    ]),
  );
  return feed?.held.includes('@') ? [...together, ...apart] : [...apart, ...together];
}

function recipesForOne(feeds: HeldFeed[], from: string, to: string): Recipe[] {
  const [old, wanted] = [splitReference(from), splitReference(to)];
  const names = nameRecipes(feeds, old.name, wanted.name);
  const carriers = feedsOf(feeds, 'tag', 'image');
  return (carriers.length > 0 ? carriers : [undefined]).flatMap((feed) => {
    if (feed?.part === 'image') return ending(feed.path, splitReference(feed.held).name, old.name, to);
    return versionRecipes(feeds, feed, from, to).flatMap((version) => names.map((name) => [...name, ...version]));
  });
}

/** `feeds` has an item for each of `targeted`. */
export function recipesFor(
  wanted: WantedImage,
  targeted: readonly RenderedImage[],
  feeds: readonly Feed[][],
  values: Values,
): Recipe[] {
  const each = targeted.map(({ image }, position) => {
    const to = respell(wanted, image);
    const own = (feeds[position] ?? []).map((feed) => ({ ...feed, held: textOf(valueAt(values, feed.path)) }));
    return image === to ? [[]] : recipesForOne(own, image, to);
  });
  const rounds = Math.min(mostRecipes, Math.max(0, ...each.map(({ length }) => length)));
  return Array.from({ length: rounds }, (_none, round) =>
    uniqueBy(
      each.flatMap((recipes) => recipes[round] ?? recipes[0] ?? []),
      ({ path }) => formatPath(path),
    ),
  );
}
