import { unique } from '../../base/collections.ts';
import type { Path } from '../../base/json.ts';
import { type Problem, Refusal } from '../../base/problem.ts';
import { shell } from '../../base/shell.ts';
import { listed } from '../../base/text.ts';
import type { Place } from '../api/place.ts';
import { baseNameOf, joinReference, sameName, shortDigests, splitReference } from '../image/reference.ts';
import { otherLines, type TagRequest } from '../image/tag-lines.ts';

/** An image that the files should yield. Where they spell its repository another way, their spelling stays. */
export interface WantedImage extends TagRequest {
  at?: Place;
  /** Tags of the repository that are other images, such as another flavour. */
  otherTags?: string[];
  /** The ids of the rendered images that are meant, where the caller has worked that out. */
  uses?: string[];
  /** A person's `--path`: any one value, whatever it holds. `image` may then be a bare tag or digest. */
  value?: Path;
  /** How its caller asks for a tag with no digest, where that is not by leaving the digest out. */
  howToUnpin?: string;
}

/** The object that a rollout is about. Where the files hold it, other objects' containers are not aimed at. */
export interface ObjectName {
  kind: string;
  name: string;
  namespace?: string;
}

/** A value, such as one of a chart's, and the text that it should hold. */
export interface Setting {
  path: Path;
  value: string;
}

/** One value that changed in one file. `from` is empty for a new value, and `to` for one that was removed. */
export interface FileEdit {
  file: string;
  path: string;
  from: string;
  to: string;
}

/** Whether a text names the wanted repository, or the one that it replaces. Its tag may be a placeholder. */
export function namesRepository({ image, replaces }: WantedImage, text: string): boolean {
  // A variable's default has a colon of its own.
  const plain = text.trim().replace(/\$\{[^}]*\}/g, '$$');
  const { name: used } = splitReference(plain);
  return [image, replaces].some(
    (name) => name !== undefined && (splitReference(name).name === used || sameName(name.trim(), plain)),
  );
}

export function isUseOf(wanted: WantedImage, text: string): boolean {
  return namesRepository(wanted, text) && !wanted.otherTags?.includes(splitReference(text.trim()).tag ?? '');
}

type Where = Parameters<typeof otherLines>[2];

const tagsOf = (wanted: WantedImage, texts: readonly string[]): string[] =>
  unique(
    texts.flatMap(
      (text) => (namesRepository(wanted, text) && !hasVariable(text) && splitReference(text.trim()).tag) || [],
    ),
  );

/** The wanted image, told apart from the other images of its repository that are in use. */
export function excludingOtherTags(wanted: WantedImage, inUse: readonly string[], where: Where): WantedImage {
  if (wanted.otherTags || wanted.uses || wanted.value || wanted.at?.containers) return wanted;
  const tags = tagsOf(wanted, inUse);
  const otherTags = otherLines(wanted, tags, where);
  if (otherTags) return otherTags.length > 0 ? { ...wanted, otherTags } : wanted;
  throw noFlavourFits(wanted, tags);
}

/** The same for several. One that is plainly for some tags has them, and its own new one, to itself. */
export function eachExcludingOtherTags(
  images: readonly WantedImage[],
  inUse: (wanted: WantedImage) => string[],
  where: Where,
): WantedImage[] {
  const narrowed = images.map((wanted) => excludingOtherTags(wanted, inUse(wanted), where));
  const claimOf = (wanted: WantedImage): string[] => inUse(wanted).filter((text) => isUseOf(wanted, text));
  return narrowed.map((wanted, position) => {
    if (images[position]?.otherTags) return wanted;
    const rivals = narrowed.filter(
      (other) => other !== wanted && other.otherTags && namesRepository(wanted, other.image),
    );
    const taken = tagsOf(
      wanted,
      rivals.flatMap((other) => [other.image, ...claimOf(other)]),
    );
    const keepsSome = tagsOf(wanted, claimOf(wanted)).some((tag) => !taken.includes(tag));
    const others = taken.filter((tag) => tag !== splitReference(wanted.image).tag);
    return others.length > 0 && keepsSome
      ? { ...wanted, otherTags: unique([...(wanted.otherTags ?? []), ...others]) }
      : wanted;
  });
}

export function noFlavourFits({ image, replaces }: WantedImage, tags: readonly string[]): Refusal {
  const { name } = splitReference(replaces ?? image);
  const cause = `${name} is used with the tags ${listed(tags, 5)}, and nothing says which of them ${shortDigests(image)} replaces.`;
  const fix = `Say which: ${shell`--replaces ${name}:${tags[0]}`}, or that value in replaces.`;
  return new Refusal({ reason: 'TargetConflict', cause, fix });
}

export function otherLinesLeft(images: readonly string[]): Problem[] {
  const names = unique(images.map((image) => image.split('@')[0] ?? ''));
  const cause = `Another flavour or release line of the repository stays as it is: ${listed(names)}.`;
  const fix = `Nothing, if it is another image. To move it too, name it: ${shell`--replaces ${names[0]}`}, or that value in replaces.`;
  return names.length > 0 ? [{ reason: 'ImageLeftAlone', cause, fix }] : [];
}

/** As in Flux's `${tag}` and kustomize's `$(TAG)`. */
export const hasVariable = (text: string): boolean => /\$[{(]/.test(text);

/** The wanted reference, in the spelling that `current` has for its repository. */
export function respell({ image }: WantedImage, current: string): string {
  if (!sameName(image.trim(), current.trim())) return image;
  return joinReference({ ...splitReference(image), name: splitReference(current.trim()).name });
}

/** Words of which any text that uses the image must hold one, so that most files need no parsing. */
export function keywordsOf({ image, replaces, at }: WantedImage): string[] {
  const names = [image, replaces ?? [], at?.kustomize?.name ?? []].flat();
  return [...names.map(baseNameOf), ...(at?.containers ?? [])];
}
