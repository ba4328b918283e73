import { uniqueBy } from '../base/collections.ts';
import { valueAt } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { textOf } from '../model/edit/values.ts';
import { respell, type Setting, type WantedImage } from '../model/edit/wanted.ts';
import { joinReference, splitReference } from '../model/image/reference.ts';
import type { RenderedImage, Values } from './contract.ts';
import type { Feed } from './discovery.ts';

/** Turns what discovery found into sets of values to try, the likeliest first. */

export type Recipe = Setting[];

const mostRecipes = 12;

class Feeds {
  constructor(
    private readonly all: readonly Feed[],
    private readonly values: Values,
  ) {}

  held = ({ path }: Feed): string => textOf(valueAt(this.values, path));

  /** A value that is in use comes before one that is empty, and a chart's own before a global one. */
  of(...parts: Feed['part'][]): Feed[] {
    const rank = (feed: Feed): number =>
      this.held(feed) ? 0 : 1 + Number(feed.part === 'image') + 2 * Number(feed.path[0] === 'global');
    return this.all.filter(({ part }) => parts.includes(part)).sort((a, b) => rank(a) - rank(b));
  }
}

function nameRecipes(feeds: Feeds, from: string, to: string): Recipe[] {
  if (from === to) return [[]];
  const [host = '', ...rest] = to.split('/');
  return feeds.of('repository').flatMap((feed): Recipe[] => {
    const held = feeds.held(feed);
    const start = held && from.endsWith(held) ? from.slice(0, -held.length) : '';
    const alone = to.startsWith(start) ? [[{ path: feed.path, value: to.slice(start.length) }]] : [];
    const apart = feeds.of('registry').map(({ path }) => [
      { path, value: host },
      { path: feed.path, value: rest.join('/') },
    ]);
    return [...alone, ...apart];
  });
}

function versionRecipes(feeds: Feeds, feed: Feed | undefined, from: string, to: string): Recipe[] {
  const { tag, digest } = splitReference(to);
  const digests = feeds.of('digest', 'hex');
  const cleared = digests.filter(feeds.held).map(({ path }) => ({ path, value: '' }));
  const { prefix = '', suffix = '' } = feed ?? {};
  const tagged = (text: string): Recipe[] => {
    if (!feed || !text.startsWith(prefix) || !text.endsWith(suffix)) return [];
    return [[{ path: feed.path, value: text.slice(prefix.length, text.length - suffix.length) }]];
  };
  const riding = tagged(joinReference({ name: tag ?? splitReference(from).tag ?? 'latest', digest }));
  const together = riding.map((recipe) => [...recipe, ...cleared]);
  if (!digest) return together;
  const kept = feed && feeds.held(feed).includes('@') ? tagged(splitReference(from).tag ?? '') : [[]];
  const apart = digests.flatMap(({ path, part }) =>
    (tag && feed ? tagged(tag) : kept).map((recipe) => [
      ...recipe,
      { path, value: part === 'hex' ? digest.replace(/.*:/, '') : digest },
    ]),
  );
  return feed && feeds.held(feed).includes('@') ? [...together, ...apart] : [...apart, ...together];
}

function recipesForOne(feeds: Feeds, from: string, to: string): Recipe[] {
  const [old, wanted] = [splitReference(from), splitReference(to)];
  const names = nameRecipes(feeds, old.name, wanted.name);
  const carriers = feeds.of('tag', 'image');
  return (carriers.length > 0 ? carriers : [undefined]).flatMap((feed) => {
    if (feed?.part !== 'image')
      return versionRecipes(feeds, feed, from, to).flatMap((version) => names.map((name) => [...name, ...version]));
    // The template may put a registry before the value.
    const held = splitReference(feeds.held(feed)).name;
    const start = held && old.name.endsWith(held) ? old.name.slice(0, -held.length) : '';
    return to.startsWith(start) ? [[{ path: feed.path, value: to.slice(start.length) }]] : [];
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
    return image === to ? [[]] : recipesForOne(new Feeds(feeds[position] ?? [], values), image, to);
  });
  const rounds = Math.min(mostRecipes, Math.max(0, ...each.map(({ length }) => length)));
  return Array.from({ length: rounds }, (_none, round) =>
    uniqueBy(
      each.flatMap((recipes) => recipes[round] ?? recipes[0] ?? []),
      ({ path }) => formatPath(path),
    ),
  );
}
