import { unique } from '../../base/collections.ts';
import { repositoryName, sameName, splitReference, tryParseReference } from '../image/reference.ts';
import type { ImageStatus, ImageVersion } from './rollout-status.ts';

export type Rejections = Pick<ImageStatus, 'rejected' | 'rejectedMoves'>;

const mostRejected = 20;

/** The same content from the same repository. The tag makes no difference to a pod, but the repository can fail it. */
export function sameVersion(a: ImageVersion | undefined, b: ImageVersion | undefined): boolean {
  return a?.digest === b?.digest && (!a?.digest || !b || sameName(a.image, b.image));
}

export function isRejected(status: Rejections | undefined, version: ImageVersion | undefined): boolean {
  if (!status || !version?.digest) return false;
  const isThatMove = (image: string): boolean => sameVersion({ image, digest: splitReference(image).digest }, version);
  return (status.rejected ?? []).includes(version.digest) || (status.rejectedMoves ?? []).some(isThatMove);
}

export function rejectionsOf({ rejected = [], rejectedMoves = [] }: Rejections): string[] {
  return [...rejected, ...rejectedMoves];
}

/** Where the way back has the same digest, the content is not to blame, and stays welcome from other repositories. */
export function withWrittenRejected(status: ImageStatus, wayBack: ImageVersion): ImageStatus {
  const { written, rejected = [], rejectedMoves = [] } = status;
  if (!written?.digest) return status;
  const added = (list: string[], entry: string): string[] => unique([...list, entry]).slice(-mostRejected);
  if (written.digest !== wayBack.digest) return { ...status, rejected: added(rejected, written.digest) };
  const { name } = splitReference(written.image);
  const reference = tryParseReference(name);
  const move = `${reference ? repositoryName(reference) : name}@${written.digest}`;
  return { ...status, rejectedMoves: added(rejectedMoves, move) };
}
