import { isRecord, parseJson, valueAt } from '../../base/json.ts';
import type { ProvedImage } from '../api/release-status.ts';
import { isDigest, isTag } from '../image/reference.ts';

/** What `landfall promote` leaves in the annotation `landfall.dev/promote`, as JSON. */
export interface PromoteRequest {
  /** By the name of the entry. */
  images: Record<string, Pick<ProvedImage, 'tag' | 'digest'>>;
  /** It comes after the upstream's proofs up to this time, and before any later one. */
  after: string;
  /** Why it is taken with no proof. */
  forced?: string;
  /** The last withdrawal that its author knew of. A later one ends it. */
  withdrawnAt?: string;
}

/** `undefined` for anything but such a request. Its author may edit the spec too, so it needs no more than to be sound. */
export function readPromoteRequest(text: string | undefined): PromoteRequest | undefined {
  const request = parseJson(text ?? '');
  const [images, after, ...texts] = ['images', 'after', 'forced', 'withdrawnAt'].map((key) => valueAt(request, [key]));
  const isVersion = (version: unknown): boolean => {
    const [tag = 'none', digest] = [valueAt(version, ['tag']), valueAt(version, ['digest'])];
    return typeof tag === 'string' && isTag(tag) && typeof digest === 'string' && isDigest(digest);
  };
  const isSound =
    isRecord(images) &&
    Object.values(images).every(isVersion) &&
    typeof after === 'string' &&
    Number.isFinite(Date.parse(after)) &&
    texts.every((one) => one === undefined || typeof one === 'string');
  return isSound ? (request as PromoteRequest) : undefined;
}
