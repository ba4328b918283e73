import type { Path } from '../../base/json.ts';
import type { Place } from '../api/place.ts';
import { joinReference, sameName, splitReference } from '../image/reference.ts';

/** An image that the files should yield. */
export interface WantedImage {
  /** The whole reference. Where the files spell its repository another way, their spelling stays. */
  image: string;
  /** Another repository, whose users move to this image. */
  replaces?: string;
  at?: Place;
  /** The ids of the rendered images that are meant, where the caller has worked that out. */
  uses?: string[];
  /** A person's `--path`: any one value, whatever it holds. `image` may then be a bare tag or digest. */
  value?: Path;
}

/** The object that a rollout is about. Where the files hold it, other objects' containers are not aimed at. */
export interface ObjectName {
  kind: string;
  name: string;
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
export function isUseOf({ image, replaces }: WantedImage, text: string): boolean {
  return [image, replaces].some((name) => name !== undefined && sameName(name.trim(), text.trim()));
}

/** The wanted reference, in the spelling that `current` has for its repository. */
export function respell({ image }: WantedImage, current: string): string {
  if (!sameName(image.trim(), current.trim())) return image;
  return joinReference({ ...splitReference(image), name: splitReference(current.trim()).name });
}

/** Words of which any text that uses the image must hold one, so that most files need no parsing. */
export function keywordsOf({ image, replaces, at }: WantedImage): string[] {
  const names = [image, replaces ?? [], at?.kustomize?.name ?? []].flat();
  return [...names.map((name) => splitReference(name).name.split('/').at(-1) ?? ''), ...(at?.containers ?? [])];
}
