import { ifAvailable } from '../../base/problem.ts';
import * as tools from '../../model/commands/tools.ts';
import { parseReference, sameName, splitReference } from '../../model/image/reference.ts';
import { originOf } from '../../model/release/upstreams.ts';
import type { Move } from '../../ports/target.ts';
import { intervalOf } from '../interval.ts';
import type { Pass } from '../ports.ts';
import { readUpstreams } from '../steps/upstreams.ts';
import { signatureManifests, tagOf } from './find-signatures.ts';

/** A copy of an image leaves its signatures behind. A later stage is to fetch them, and not to vouch for it anew. */

/** An image to be written, and where its signatures are kept if not beside it. */
export interface ImageToVerify {
  move: Move;
  digest: string;
  repository: string | undefined;
}

const mostShown = 5;

/** Nothing where the image is not promoted, or not from another repository. */
export async function mirroredFrom(pass: Pass, { version }: Move): Promise<string | undefined> {
  const origin = originOf((await ifAvailable(readUpstreams(pass, 'cached'))) ?? [], version.digest);
  return origin && !sameName(origin, version.image) ? origin : undefined;
}

/** `howToSign` gives the fix for an image that nobody has signed as the gate wants. */
export async function fixForUnsigned(
  pass: Pass,
  { move, digest, repository }: ImageToVerify,
  howToSign: (image: string) => string,
): Promise<string> {
  const { name } = splitReference(move.version.image);
  const origin = (await mirroredFrom(pass, move)) ?? name;
  const own = repository ?? name;
  const sign = howToSign(`${origin}@${digest}`);
  if (sameName(origin, name) || sameName(origin, own)) return sign;
  const manifestsIn = (place: string, login: Parameters<Pass['lookup']>[0]): Promise<string[] | undefined> =>
    ifAvailable(
      pass
        .lookup(login)
        .ask(parseReference(place), `signature manifests ${digest}`, intervalOf(pass.request), (client) =>
          signatureManifests(client, digest),
        ),
    );
  // The image's own credentials are for the mirror, and are not sent to another registry.
  const [theirs, ours = []] = await Promise.all([manifestsIn(origin, {}), manifestsIn(own, move.spec)]);
  if (!theirs)
    return `Copy its signatures from ${origin}, which cannot be read from here, to ${own}: its OCI referrers, or the tag ${tagOf(digest, 'sig')}.`;
  const missing = theirs.filter((manifest) => !ours.includes(manifest)).slice(-mostShown);
  if (missing.length === 0) return `${origin}, which the upstream ran it from, has no other signature. ${sign}`;
  const copies = missing.map((manifest) => tools.copyImage(`${origin}${manifest}`, `${own}${manifest}`)).join(' && ');
  // That setting is one repository for all images, and is asked with each image's own credentials.
  const canPointThere = pass.request.spec.images.length === 1 && !move.spec.credentials;
  return canPointThere
    ? `Set gates.signature.repository to ${origin}, or copy the signatures from there: ${copies}`
    : `Copy the signatures from ${origin}: ${copies}`;
}
