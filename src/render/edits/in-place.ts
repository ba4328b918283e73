import { spend } from '../../base/budget.ts';
import { unique } from '../../base/collections.ts';
import type { Path } from '../../base/json.ts';
import type { Refusal } from '../../base/problem.ts';
import { shownPath } from '../../model/edit/embedded.ts';
import { readAhead, textIn } from '../../model/edit/listing.ts';
import { changeWherePossible, type FileChange, type StatedValue, statedIn } from '../../model/edit/stated.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { hasVariable, namesRepository, respell, type Setting, type WantedImage } from '../../model/edit/wanted.ts';
import { joinReference, splitReference } from '../../model/image/reference.ts';
import type { Rendered, RenderedImage } from '../contract.ts';
import { markerAt, probeFor, trace, type ValueProbe } from '../discovery.ts';
import { type FedImage, framedTag, recipesFor, withFeeds } from '../recipes.ts';

/** Finds where the files set an image, whatever passes it on: each suspect gets a marker, and a render shows which count. */

const versionKey = /tag|version|release|build|revision|ref$/i;
const digestKey = /(digest|sha|sha256)$/i;
const nameKey = /(image|newname|repository|repo|registry|hub)(name|url)?$/i;

function couldSetVersion({ key, text }: StatedValue, image: string): boolean {
  const { name, tag, digest } = splitReference(image);
  const held = splitReference(text);
  if (text === '') return /tag$/i.test(key) || digestKey.test(key);
  if (digest && [digest, digest.replace(/^.*:/, '')].includes(text)) return true;
  if (held.tag !== undefined || held.digest !== undefined) {
    const isSameVersion = held.tag === undefined ? held.digest === digest : held.tag === tag;
    return isSameVersion && !hasVariable(held.tag ?? '');
  }
  if (tag === undefined) return name.endsWith(text) && /image$/i.test(key);
  return text === tag || (tag.includes(text) && versionKey.test(key));
}

function couldSetName({ key, text }: StatedValue, image: string): boolean {
  const { name } = splitReference(image);
  const isPiece = name === text || name.endsWith(`/${text}`) || name.startsWith(`${text}/`);
  return isPiece && (nameKey.test(key) || (key !== 'name' && text.includes('/')));
}

const isImageEntry = ({ parent }: StatedValue): boolean =>
  parent !== undefined &&
  typeof parent.name === 'string' &&
  ('newTag' in parent || 'newName' in parent || 'digest' in parent);

/** An `images` entry reads these keys even where it lacks them. */
function impliedKeys(value: StatedValue): StatedValue[] {
  if (!isImageEntry(value) || !['newTag', 'digest'].includes(value.key)) return [];
  const lacking = ['newTag', 'digest'].filter((key) => !(key in (value.parent ?? {})));
  return lacking.map((key) => ({ ...value, key, text: '', path: [...value.path.slice(0, -1), key] }));
}

/** The values in the files that could set one of the images. */
export async function suspectsIn(
  tree: Tree,
  files: readonly string[],
  wanted: WantedImage,
  targeted: readonly RenderedImage[],
): Promise<StatedValue[]> {
  const images = unique(targeted.map(({ image }) => image));
  const renamed = images.filter((image) => splitReference(respell(wanted, image)).name !== splitReference(image).name);
  // A file that sets an image has a digit of its tag, at the least. Most have no need to be parsed.
  const pieces = images.flatMap((image) => image.split(/[:@/-]/)).map((piece) => piece.replace(/^v/, ''));
  const isOtherEntry = (value: StatedValue): boolean =>
    isImageEntry(value) &&
    /\//.test(String(value.parent?.newName ?? '')) &&
    !hasVariable(String(value.parent?.newName)) &&
    !images.some((image) => namesRepository({ image }, String(value.parent?.newName)));
  const isSuspect = (value: StatedValue): boolean =>
    (images.some((image) => couldSetVersion(value, image)) || renamed.some((image) => couldSetName(value, image))) &&
    !isOtherEntry(value);
  const found: StatedValue[][] = [];
  for (const file of files) {
    if (!pieces.some((piece) => textIn(tree, file).includes(piece))) continue;
    await readAhead(tree, [file], ['']);
    const { values } = statedIn(tree, file);
    spend(50 * values.length * images.length, file);
    found.push(values.filter(isSuspect));
  }
  return found.flat().flatMap((value) => [value, ...impliedKeys(value)]);
}

function probeOf(value: StatedValue, position: number, isUntagged: boolean): ValueProbe {
  const path = [position, value.key];
  const probe = probeFor(path, value.text, position);
  const { name, tag, digest } = splitReference(value.text);
  const isWhole = tag !== undefined || (isUntagged && /image$/i.test(value.key) && name !== '' && !digest);
  return isWhole && !digestKey.test(value.key) && probe.marker === markerAt(position)
    ? { ...probe, value: joinReference({ name, tag: probe.marker }) }
    : probe;
}

export interface Tracing {
  tree: Tree;
  before: Rendered;
  targeted: readonly RenderedImage[];
  render(tree: Tree): Promise<Rendered>;
}

export interface TracedImages {
  /** The changes to try, the likeliest first. */
  candidates: FileChange[][];
  /** The values that were seen to set a version. */
  sources: StatedValue[];
  /** Why none can work, where that is known. */
  refusal?: Refusal;
}

export async function traceInFiles(
  tracing: Tracing,
  wanted: WantedImage,
  suspects: readonly StatedValue[],
): Promise<TracedImages> {
  const { tree, before, targeted, render } = tracing;
  const valueFor = ([position]: Path): StatedValue => suspects[Number(position)] as StatedValue;
  const changesFor = (settings: readonly Setting[]): FileChange[] =>
    settings.map(({ path, value }) => {
      const stated = valueFor(path);
      return { ...stated, value: value === '' && isImageEntry(stated) ? undefined : value };
    });
  const probing = async (settings: readonly Setting[]): Promise<Rendered> => {
    const fork = tree.fork();
    await changeWherePossible(fork, changesFor(settings));
    return render(fork);
  };
  const isUntagged = targeted.some(({ image }) => splitReference(image).tag === undefined);
  const probes = suspects.map((value, position) => probeOf(value, position, isUntagged));
  const fed: FedImage[] = withFeeds(targeted, await trace({ renderMarkers: probing }, before, targeted, probes));
  const feeds = fed.flatMap((image) => image.feeds);
  return {
    candidates: recipesFor(wanted, fed, (path) => valueFor(path).text).map(changesFor),
    sources: feeds.map(({ path }) => valueFor(path)).filter(({ text }) => text !== ''),
    refusal: framedTag(wanted, fed, (path) => shownPath(valueFor(path).path)),
  };
}
