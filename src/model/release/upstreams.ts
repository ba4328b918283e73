import { unique } from '../../base/collections.ts';
import { didYouMean, listed } from '../../base/text.ts';
import type { UpstreamRef } from '../api/release-spec.ts';
import type { Proof, UpstreamStatus } from '../api/release-status.ts';
import type { ImageRollout } from '../api/rollout.ts';
import { splitReference } from '../image/reference.ts';
import { covers, type Digests, digestsIn } from './proofs.ts';
import { invalidField } from './spec-rules.ts';

/** One entry of `spec.from`, and the rollout that it names. */
export interface Upstream {
  ref: UpstreamRef;
  field: string;
  title: string;
  rollout: ImageRollout;
}

export interface Downstream {
  namespace: string;
  /** Absent for a command. */
  uid?: string;
  /** The entries of its `spec.images`. */
  names: string[];
}

const mostStages = 50;

export const isRemote = ({ cluster, kubeconfigSecretRef }: UpstreamRef): boolean => !!(cluster ?? kubeconfigSecretRef);

export function titleOfUpstream({ name, namespace, cluster, kubeconfigSecretRef }: UpstreamRef, own: string): string {
  const where = cluster
    ? ` in cluster ${cluster}`
    : kubeconfigSecretRef && ` in the cluster of Secret ${kubeconfigSecretRef.name}`;
  return `${namespace ?? own}/${name}${where ?? ''}`;
}

export const proofsOf = ({ rollout }: Upstream): Proof[] => rollout.status?.proofs ?? [];

/** The repository that an upstream ran a digest from. */
export function originOf(upstreams: readonly Upstream[], digest: string | undefined): string | undefined {
  const images = upstreams.flatMap(proofsOf).flatMap((proof) => proof.images);
  const image = images.find((proved) => proved.digest === digest)?.image;
  return image && splitReference(image).name;
}

/** A check that was added or repeated since has nothing to judge. */
function isInDoubt({ rollout: { status } }: Upstream, proof: Proof): boolean {
  return [status?.attempt, status?.write].some(
    (write) =>
      write?.state === 'inconclusive' &&
      write.images?.every(({ name, digest = '' }) => covers(proof, { [name]: digest })),
  );
}

/** The proofs of a set that still stand. A downstream may take only some of the images, so there may be several. */
export function standingProofs(upstream: Upstream, digests: Digests): Proof[] {
  return proofsOf(upstream).filter(
    (proof) => !proof.withdrawn && covers(proof, digests) && !isInDoubt(upstream, proof),
  );
}

/** When it last withdrew a proof of a set. */
export function withdrawnAt(upstream: Upstream, digests: Digests): string | undefined {
  const times = proofsOf(upstream).flatMap((proof) => (covers(proof, digests) && proof.withdrawn?.at) || []);
  return times.sort().at(-1);
}

export function stateOfUpstream({ rollout: { status } }: Upstream): string | undefined {
  return status?.phase && `${status.phase}${status.reason ? ` (${status.reason})` : ''}`;
}

export const promotesTo = ({ spec }: ImageRollout, namespace: string): boolean =>
  spec.promoteTo?.some((allowed) => allowed === namespace || allowed === '*') ?? false;

/** Only UIDs, as the stages before it have not agreed to be named here. */
function stagesUpTo({ rollout: { metadata, status } }: Upstream): string[] {
  const earlier = status?.upstreams?.flatMap(({ stages }) => stages) ?? [];
  return unique([metadata.uid ?? '', ...earlier]).slice(0, mostStages);
}

export function requireUsable(upstream: Upstream, { uid, names }: Downstream): void {
  const { field, title, rollout } = upstream;
  const own = uid === undefined ? -1 : stagesUpTo(upstream).indexOf(uid);
  if (own >= 0) {
    const through = own > 1 ? ', through its own spec.from' : '';
    const fault = own === 0 ? 'names this very rollout.' : `makes a cycle: ${title} follows this rollout${through}.`;
    throw invalidField(field, fault, 'Remove from in the stage that comes first.');
  }
  const known = rollout.spec.images.map(({ name }) => name);
  const position = names.findIndex((name) => !known.includes(name));
  if (position < 0) return;
  const name = names[position] ?? '';
  const fault = `is "${name}", and ${title} has no image of that name.${didYouMean(name, known)}`;
  throw invalidField(
    `spec.images[${position}].name`,
    fault,
    `Use its names: ${listed(known, 10)}. Leave out an image that only this stage has.`,
  );
}

/** What the downstream's status shows, so that `landfall promote` needs no way into the upstream's cluster. */
export function summaryOf(upstream: Upstream, { uid, names }: Downstream): UpstreamStatus {
  const images = names.flatMap((name) => {
    const written = upstream.rollout.status?.images?.find((image) => image.name === name)?.written;
    return written?.digest ? { name, ...written, digest: written.digest } : [];
  });
  const isWhole = images.length === names.length;
  const times = proofsOf(upstream).map(({ verifiedAt }) => verifiedAt);
  const proved = isWhole && standingProofs(upstream, digestsIn(images)).length > 0;
  return {
    name: upstream.title,
    images: isWhole ? images : undefined,
    proved,
    state: proved ? undefined : stateOfUpstream(upstream),
    withdrawnAt: isWhole ? withdrawnAt(upstream, digestsIn(images)) : undefined,
    lastProofAt: times.sort().at(-1),
    stages: stagesUpTo(upstream).filter((stage) => stage !== uid),
  };
}
