import * as z from 'zod';
import type { Proof } from '../api/release-status.ts';
import type { ImageRollout } from '../api/rollout.ts';
import { rolloutStatusSchema } from '../api/rollout-status.ts';
import { isDigest, isTag, tryParseReference } from '../image/reference.ts';
import { mostProofs } from './proofs.ts';

/** What a downstream believes of an upstream. A server that a tenant names may answer anything. */

const upstreamSchema = z.object({
  metadata: z.object({ uid: z.string().optional() }),
  spec: z.object({ images: z.array(z.object({ name: z.string() })), promoteTo: z.array(z.string()).optional() }),
  status: rolloutStatusSchema
    .pick({
      phase: true,
      reason: true,
      attempt: true,
      write: true,
      images: true,
      history: true,
      proofs: true,
      upstreams: true,
    })
    .optional(),
});

export const isWellFormed = (rollout: ImageRollout): boolean => upstreamSchema.safeParse(rollout).success;

/** Its tags and digests are written to targets and to Git, and its names are printed in commands. */
const namesImages = ({ images }: Proof): boolean =>
  images.every(
    ({ image, tag, digest }) => tryParseReference(image) && isDigest(digest) && (tag === undefined || isTag(tag)),
  );

/** Until its controller has renewed a proof, nothing shows that anyone watches the pods. */
const withEnd = (proof: Proof): Proof =>
  proof.until || proof.seenAt ? proof : { ...proof, seenAt: proof.since, renewBy: proof.since };

export function withUsableProofs(rollout: ImageRollout): ImageRollout {
  const proofs = rollout.status?.proofs?.slice(0, mostProofs).filter(namesImages).map(withEnd);
  return { ...rollout, status: { ...rollout.status, proofs } };
}
