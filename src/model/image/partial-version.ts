import { invalidArgument, type Problem } from '../../base/problem.ts';
import { splitReference } from './reference.ts';

/** A repository and a tag in separate fields. An empty string counts as absent. */
export interface PartialVersion {
  image?: string;
  imageTag?: string;
}

export type Completion = { image: string } | { problem: Problem };

function incomplete(cause: string): Completion {
  return { problem: { reason: 'IncompleteVersion', cause, fix: 'Give both image and imageTag.' } };
}

function join(image: string, imageTag: string): Completion {
  const { tag, digest } = splitReference(image);
  // Where halves are joined with a colon, people pin with `repository@sha256` and the hex digits as the tag.
  if (digest === 'sha256' || (!tag && !digest)) return { image: `${image}:${imageTag}` };
  const cause = `image ${image} has a version of its own, and imageTag is ${imageTag}.`;
  return { problem: invalidArgument(cause, 'Leave the tag and the digest out of image.').problem };
}

/**
 * The missing half comes from the class's image and never from what runs, so a version means the same at creation and
 * at update. A digest belongs to one repository and one tag, so a pinned class lends neither half.
 */
export function completeVersion({ image, imageTag }: PartialVersion, classImage = ''): Completion {
  if (image && imageTag) return join(image, imageTag);
  if (image && splitReference(image).name !== image) return { image };
  if (!image && !imageTag)
    return classImage ? { image: classImage } : incomplete('Neither it nor its class names an image.');
  const given = image ? `Only image (${image}) is given` : `Only imageTag (${imageTag}) is given`;
  const { name, tag, digest } = splitReference(classImage);
  if (!name) return incomplete(`${given}, and the class names no image.`);
  if (digest) return incomplete(`${given}, and the class pins ${classImage} by digest.`);
  if (imageTag) return { image: `${name}:${imageTag}` };
  return tag ? { image: `${image}:${tag}` } : incomplete(`${given}, and the class's ${classImage} has no tag.`);
}
