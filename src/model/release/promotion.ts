import { earliest, isoTime, parseDuration } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import type { Promotion, Proof } from '../api/release-status.ts';
import { splitReference } from '../image/reference.ts';
import { compareReleases, readVersion } from '../select/tag-version.ts';
import type { PromoteRequest } from './promote-request.ts';
import { recordedAgeFrom } from './proof-ages.ts';
import { covers, type Digests, isLasting, provedMs } from './proofs.ts';
import { proofsOf, standingProofs, type Upstream, withdrawnAt } from './upstreams.ts';

/** Which of its upstreams' sets of digests a rollout takes. Sets are in the order in which the first upstream proved them. */

export type Versions = PromoteRequest['images'];

export interface PromotionFacts {
  upstreams: readonly Upstream[];
  /** The entries of `spec.images`. */
  names: readonly string[];
  /** The position of the last promotion. */
  promotedUpTo?: string;
  /** By entry, a reference that the target has now. */
  running: Record<string, string>;
  request?: PromoteRequest;
  /** A set that is on its way through `minAge`. Newer ones wait for it, or a busy upstream would let none age. */
  ageing?: Digests;
  now: number;
}

export interface Offer {
  versions: Versions;
  position: number;
}

export interface PromotionChoice {
  taken?: Offer & { promotion: Promotion };
  /** Newer sets that have not qualified, the newest first. */
  pending: Offer[];
  /** Has qualified, and is a lower version than the target runs. */
  downgrade?: Offer;
  /** When one of their proofs ends, unless it is renewed. A renewal wakes the rollout by itself. */
  dueAt?: number;
}

export const digestsOfVersions = (versions: Versions): Digests =>
  Object.fromEntries(Object.entries(versions).map(([name, { digest }]) => [name, digest]));

export const digestsOfReferences = (images: Record<string, string>): Digests =>
  Object.fromEntries(Object.entries(images).map(([name, image]) => [name, splitReference(image).digest ?? '']));

/** `verifiedFor`, rounded up to an age that the upstream records. */
export const neededMs = ({ ref }: Upstream): number => recordedAgeFrom(parseDuration(ref.verifiedFor ?? '0'));

export function qualifyingProof(upstream: Upstream, digests: Digests, now: number): Proof | undefined {
  return standingProofs(upstream, digests).find((proof) => provedMs(proof, now) >= neededMs(upstream));
}

/** When the upstream is to record that a set which runs there now has run for long enough. */
export function qualifiesAt(upstream: Upstream, digests: Digests, now: number): number | undefined {
  const lasting = standingProofs(upstream, digests).find((proof) => isLasting(proof, now));
  return lasting && Date.parse(lasting.since) + neededMs(upstream);
}

function evidence(upstream: Upstream, proof: Proof | undefined): Promotion['proofs'] {
  if (!proof) return [];
  const { since, until, checks } = proof;
  return [{ upstream: upstream.title, since, until, verifiedFor: upstream.ref.verifiedFor, checks }];
}

/** Whoever forced a set did not know that the upstream would go on to take it back. */
function hasFailedSince(request: PromoteRequest, upstream: Upstream): boolean {
  const digests = digestsOfVersions(request.images);
  const images = upstream.rollout.status?.images ?? [];
  const isRejected = images.some(({ name, rejected }) => rejected?.includes(digests[name] ?? ''));
  return isRejected || (withdrawnAt(upstream, digests) ?? '') > (request.withdrawnAt ?? '');
}

/** The grounds on which a set may be written just now: proofs that have lasted, or a person's request. */
export function groundsFor(
  digests: Digests,
  { upstreams, request, now }: Pick<PromotionFacts, 'upstreams' | 'request' | 'now'>,
): Omit<Promotion, 'position'> | undefined {
  const lasted = upstreams.flatMap((upstream) => evidence(upstream, qualifyingProof(upstream, digests, now)));
  if (lasted.length === upstreams.length) return { proofs: lasted };
  if (!request || !sameJson(digestsOfVersions(request.images), digests)) return undefined;
  const proofs = upstreams.flatMap((upstream) => evidence(upstream, standingProofs(upstream, digests)[0]));
  if (proofs.length === upstreams.length) return { proofs, requested: true };
  if (request.forced === undefined || upstreams.some((upstream) => hasFailedSince(request, upstream))) return undefined;
  return { proofs, requested: true, forced: request.forced };
}

function offerOf({ images, verifiedAt }: Proof, names: readonly string[]): Offer[] {
  const own = images.filter(({ name }) => names.includes(name));
  const versions = Object.fromEntries(own.map(({ name, tag, digest }) => [name, { tag, digest }]));
  return own.length === names.length ? [{ versions, position: Date.parse(verifiedAt) }] : [];
}

/** Before the first promotion, the target may run a set that the upstream has proved. Nothing older is then taken. */
function startingPosition({ upstreams: [first], running, promotedUpTo }: PromotionFacts): number | undefined {
  if (promotedUpTo) return Date.parse(promotedUpTo);
  const proof = first && proofsOf(first).find((one) => covers(one, digestsOfReferences(running)));
  return proof && Date.parse(proof.verifiedAt);
}

function isDowngrade({ versions }: Offer, running: PromotionFacts['running']): boolean {
  return Object.entries(versions).some(([name, { tag = '' }]) => {
    // A bare number may be a commit ID.
    const [offered, present] = [tag, splitReference(running[name] ?? '').tag ?? ''].map((one) =>
      one.includes('.') ? readVersion(one) : undefined,
    );
    return !!offered && offered.prefix === present?.prefix && compareReleases(offered, present) < 0;
  });
}

export function choosePromotion(facts: PromotionFacts): PromotionChoice {
  const { upstreams, names, request, running, ageing, now } = facts;
  const start = startingPosition(facts);
  const standing = upstreams
    .slice(0, 1)
    .flatMap(proofsOf)
    .filter((proof) => !proof.withdrawn);
  const isForTheseImages = request && sameJson(Object.keys(request.images).sort(), names.toSorted());
  const requested = isForTheseImages
    ? { versions: request.images, position: Date.parse(request.after) + 1 }
    : undefined;
  const offers = [...standing.flatMap((proof) => offerOf(proof, names)), ...(requested ? [requested] : [])]
    .filter(({ position }) => position >= (start ?? 0))
    .sort((a, b) => b.position - a.position);
  const pending: Offer[] = [];
  const dueAt = (): number | undefined =>
    earliest(
      ...pending
        .flatMap(({ versions }) =>
          upstreams.flatMap((upstream) => standingProofs(upstream, digestsOfVersions(versions))),
        )
        .map(({ renewBy = '' }) => Date.parse(renewBy) + 1)
        .filter((time) => time > now),
    );
  const first = offers.find(
    ({ versions }) => sameJson(digestsOfVersions(versions), ageing) && groundsFor(digestsOfVersions(versions), facts),
  );
  for (const offer of offers) {
    if (first && offer !== requested && offer.position > first.position) continue;
    const grounds = groundsFor(digestsOfVersions(offer.versions), facts);
    if (!grounds) {
      if (offer !== requested) pending.push(offer);
      continue;
    }
    if (offer.position !== start && offer !== requested && isDowngrade(offer, running))
      return { pending, downgrade: offer, dueAt: dueAt() };
    const taken = { ...offer, promotion: { ...grounds, position: isoTime(offer.position) } };
    return { taken, pending, dueAt: dueAt() };
  }
  return { pending, dueAt: dueAt() };
}

/** A set that was withdrawn before its merge never ran here, so an earlier one that is newer than what runs may take its place. */
export function chooseInPlaceOfUnmerged(
  facts: PromotionFacts,
  rejected: readonly string[],
): PromotionChoice | undefined {
  const start = startingPosition({ ...facts, promotedUpTo: undefined });
  if (start === undefined) return undefined;
  const choice = choosePromotion({ ...facts, promotedUpTo: isoTime(start) });
  const digests = choice.taken && digestsOfVersions(choice.taken.versions);
  if (!digests || Object.values(digests).some((digest) => rejected.includes(digest))) return undefined;
  return sameJson(digests, digestsOfReferences(facts.running)) ? undefined : choice;
}
