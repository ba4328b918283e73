import { spend, spendOnPairs } from '../base/budget.ts';
import { uniqueBy } from '../base/collections.ts';
import { fingerprint, isRecord, type Path, valueAt } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { RecentReads } from '../base/shared.ts';
import { currentTenant } from '../base/tenant.ts';
import { textOf } from '../model/edit/values.ts';
import { isDigest, splitReference } from '../model/image/reference.ts';
import type { HelmSubject, Rendered, RenderedImage } from './contract.ts';
import { counterpart } from './proof.ts';
import { Rejected } from './run.ts';

/** Finds the values that feed an image: each suspect gets a marker, and a render shows where the markers come out. */

export interface Feed {
  path: Path;
  /** `registry` is any start of the name, and `repository` its end. `hex` is a digest without its algorithm. */
  part: 'image' | 'registry' | 'repository' | 'tag' | 'digest' | 'hex';
  /** What the template puts around a tag, as in `v{{ .Values.version }}-alpine`. */
  prefix?: string;
  suffix?: string;
}

export interface ValueProbe {
  path: Path;
  /** What it holds now. */
  held: string;
  value: string;
  marker: string;
}

const digestKey = /(digest|sha|sha256)$/i;
const imageKey =
  /(tag|version|image|imagename|ref|reference|registry|repository|repo|hub|digest|sha|sha256|imageoverride|tagoverride)$/i;
const mostRenders = 60;
const chartValues = "The list of the chart's values";

function leavesOf(value: unknown, path: Path = []): Path[] {
  spend(1000 + 100 * path.length, chartValues);
  if (Array.isArray(value)) return value.flatMap((item, position) => leavesOf(item, [...path, position]));
  if (!isRecord(value)) return [path];
  // A helper that is handed the whole map may read keys that have no default.
  const isImage = /image$/i.test(String(path.at(-1))) || Object.hasOwn(value, 'repository');
  const implied = isImage ? ['tag', 'digest'].map((key) => [...path, key]) : [];
  return [...Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...path, key])), ...implied];
}

/** The maps of the values that are named like one of the containers, or like the end of its object's name. */
function componentsOf(value: unknown, images: readonly RenderedImage[], path: Path = []): Path[] {
  if (typeof value !== 'object' || value === null || path.length > 4) return [];
  const name = textOf(typeof path.at(-1) === 'number' ? valueAt(value, ['name']) : path.at(-1));
  spend(20 * images.length, chartValues);
  const isNamesake = ({ container, object }: RenderedImage): boolean =>
    container === name || `-${object.name}`.endsWith(`-${name}`);
  const inner = Object.entries(value).flatMap(([key, item]) =>
    componentsOf(item, images, [...path, Array.isArray(value) ? Number(key) : key]),
  );
  return isRecord(value) && name !== '' && images.some(isNamesake) ? [path, ...inner] : inner;
}

/** Values that hold a piece of one of the images, and empty ones whose name suggests that they could. */
function suspects({ values, mentioned, mentionedInComponents }: HelmSubject, images: readonly RenderedImage[]): Path[] {
  const components = componentsOf(values, images);
  spend(1000 * components.length * mentionedInComponents.length, chartValues);
  const inComponents = components.flatMap((path) => mentionedInComponents.map((rest) => [...path, ...rest]));
  const isInner = (path: Path): boolean => {
    spend(4 * mentioned.length, chartValues);
    return mentioned.some((other) => other.length > path.length && path.every((step, depth) => step === other[depth]));
  };
  return uniqueBy([...leavesOf(values), ...mentioned, ...inComponents], formatPath).filter((path) => {
    const held = valueAt(values, path) ?? '';
    const parent = valueAt(values, path.slice(0, -1)) ?? {};
    if (typeof held === 'object' || typeof held === 'boolean' || typeof parent !== 'object') return false;
    const [text, isNamed] = [textOf(held), imageKey.test(String(path.at(-1)))];
    if (text === '' || text.includes('{{')) return isNamed && !isInner(path);
    if (isNamed && /(tag|digest)$/i.test(String(path.at(-1)))) return true;
    const isPiece = ({ image }: RenderedImage): boolean =>
      image.includes(text) && (isNamed || typeof held === 'string' || image.endsWith(`:${text}`));
    spend(10 * images.length, chartValues);
    return images.some(isPiece);
  });
}

/** It passes for a version, a tag, a label, a host and a repository alike. */
export const markerAt = (position: number): string => `987.65.${10_000 + position}`;

export function probeFor(path: Path, held: string, position: number): ValueProbe {
  if (digestKey.test(String(path.at(-1))) || isDigest(held)) {
    const marker = `fade${position}`.padEnd(64, 'c');
    return { path, held, marker, value: /^[a-f0-9]{64}$/.test(held) ? marker : `sha256:${marker}` };
  }
  const marker = markerAt(position);
  const { name, tag, digest } = splitReference(held);
  const isWhole =
    !held.includes('{{') &&
    ((tag && !/^[0-9]+$/.test(tag)) || ((tag || digest) && !/(tag|version|registry|hub)$/i.test(String(path.at(-1)))));
  return { path, held, marker, value: isWhole ? `${name}:${marker}` : marker };
}

function feedIn(image: string, { path, value, marker }: ValueProbe, all: readonly ValueProbe[]): Feed | undefined {
  if (!image.includes(marker)) return undefined;
  if (marker.startsWith('fade'))
    return { path, part: value === marker || image.includes(`sha256:${value}`) ? 'hex' : 'digest' };
  if (value !== marker || image === marker) return { path, part: 'image' };
  const { name, tag = '' } = splitReference(image);
  if (name.includes(marker)) return { path, part: name.endsWith(marker) ? 'repository' : 'registry' };
  // What stands around it may be other values, such as a flavour.
  const asHeld = (text: string): string => all.reduce((done, other) => done.replace(other.marker, other.held), text);
  const [prefix, suffix] = tag.split(marker).map(asHeld);
  return { path, part: 'tag', prefix, suffix };
}

/** For each of the targeted images, its feeds: those that override others come first. */
export async function trace(
  subject: Pick<HelmSubject, 'renderMarkers'>,
  before: Rendered,
  targeted: readonly RenderedImage[],
  all: ValueProbe[],
): Promise<Feed[][]> {
  const feeds = targeted.map((): Feed[] => []);
  let left = mostRenders;
  const search = async (probes: ValueProbe[]): Promise<void> => {
    if (probes.length === 0 || left-- <= 0) return;
    const after = await subject.renderMarkers(probes).catch((error: unknown) => {
      if (error instanceof Rejected) return undefined;
      throw error;
    });
    const images = targeted.map((use) => (after && counterpart(use, before, after)?.image) ?? '');
    spendOnPairs(probes, images, chartValues);
    const hits = probes.filter((probe) => images.some((image) => image.includes(probe.marker)));
    spendOnPairs(hits, hits, chartValues);
    for (const [position, image] of images.entries())
      feeds[position]?.push(...hits.flatMap((probe) => feedIn(image, probe, hits) ?? []));
    const shown = new Set(hits);
    // One value may hide another, so the rest are tried again without those that showed.
    if (hits.length > 0) return search(probes.filter((probe) => !shown.has(probe)));
    if (probes.length === 1 || images.every((image, position) => image === targeted[position]?.image)) return;
    // A marker broke the chart, or switched the workload off.
    await search(probes.slice(0, probes.length >> 1));
    await search(probes.slice(probes.length >> 1));
  };
  await search(all);
  return feeds;
}

const discovered = new RecentReads();

/** With `shared`, what was found for like values of the same chart will do. That is only a hint, until it is proved. */
export function discover(
  subject: HelmSubject,
  before: Rendered,
  targeted: readonly RenderedImage[],
  shared: boolean,
): Promise<Feed[][]> {
  const paths = suspects(subject, targeted);
  const probes = paths.map((path, position) => probeFor(path, textOf(valueAt(subject.values, path)), position));
  if (!shared) return trace(subject, before, targeted, probes);
  const shape = paths.map((path) => [path, textOf(valueAt(subject.values, path)) === '']);
  // It may wait for its tenant's renderers, so no other tenant waits for it.
  const key = fingerprint([currentTenant(), subject.key, shape, targeted.map(({ object }) => object.kind)], 40);
  return discovered.get(key, Number.POSITIVE_INFINITY, () => trace(subject, before, targeted, probes));
}
