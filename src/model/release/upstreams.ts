import { uniqueBy } from '../../base/collections.ts';
import { Refusal } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import { keyOf } from '../api/objects.ts';
import type { UpstreamRef } from '../api/release-spec.ts';
import type { Proof, UpstreamStatus } from '../api/release-status.ts';
import type { ImageRollout } from '../api/rollout.ts';
import * as kubectl from '../commands/kubectl.ts';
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

/** The proofs of a set that still stand. A downstream may take only some of the images, so there may be several. */
export function standingProofs(upstream: Upstream, digests: Digests): Proof[] {
  return proofsOf(upstream).filter((proof) => !proof.withdrawn && covers(proof, digests));
}

/** Nothing of a rollout is told to a namespace that it does not list. */
export function requireAllowed({ ref, title, rollout }: Upstream, namespace: string): void {
  const { metadata, spec } = rollout;
  if (spec.promoteTo?.some((allowed) => allowed === namespace || allowed === '*')) return;
  const edit = kubectl.edit(metadata.namespace, 'imagerollout', metadata.name);
  const fix = `Have its owners add ${namespace} to its spec.promoteTo${isRemote(ref) ? ', in that cluster' : ''}: ${edit}`;
  throw new Refusal({
    reason: 'UpstreamDenied',
    cause: `${title} does not list namespace ${namespace} in promoteTo.`,
    fix,
  });
}

function stagesUpTo({ rollout: { metadata, status } }: Upstream): UpstreamStatus['stages'] {
  const earlier = status?.upstreams?.flatMap(({ stages }) => stages) ?? [];
  return uniqueBy([{ name: keyOf(metadata), uid: metadata.uid ?? '' }, ...earlier], ({ uid }) => uid).slice(
    0,
    mostStages,
  );
}

export function requireUsable(upstream: Upstream, { uid, names }: Downstream): void {
  const { field, title, rollout } = upstream;
  const stages = stagesUpTo(upstream);
  const own = stages.findIndex((stage) => stage.uid === uid);
  if (own >= 0) {
    const through = own > 1 ? `, through ${listed(stages.slice(1, own).map(({ name }) => name))}` : '';
    const fault = own === 0 ? 'names this very rollout.' : `makes a cycle: ${title} follows this rollout${through}.`;
    throw invalidField(field, fault, 'Remove from in the stage that comes first.');
  }
  const known = rollout.spec.images.map(({ name }) => name);
  const position = names.findIndex((name) => !known.includes(name));
  if (position < 0) return;
  const name = names[position] ?? '';
  const fault = `is "${name}", and ${title} has no image of that name.${didYouMean(name, known)}`;
  throw invalidField(`spec.images[${position}].name`, fault, `Use its names: ${listed(known, 10)}.`);
}

/** What the downstream's status shows, so that `landfall promote` needs no way into the upstream's cluster. */
export function summaryOf(upstream: Upstream, { uid, names }: Downstream): UpstreamStatus {
  const images = names.flatMap((name) => {
    const written = upstream.rollout.status?.images?.find((image) => image.name === name)?.written;
    return written?.digest ? { name, ...written, digest: written.digest } : [];
  });
  const isWhole = images.length === names.length;
  const times = proofsOf(upstream).map(({ verifiedAt }) => verifiedAt);
  return {
    name: upstream.title,
    images: isWhole ? images : undefined,
    proved: isWhole && standingProofs(upstream, digestsIn(images)).length > 0,
    lastProofAt: times.sort().at(-1),
    stages: stagesUpTo(upstream).filter((stage) => stage.uid !== uid),
  };
}
