import { formatDuration, timeText } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import { count, listed, oneLine } from '../../base/text.ts';
import { shortDigests } from '../image/reference.ts';
import {
  digestsOfVersions,
  groundsFor,
  neededMs,
  type Offer,
  type PromotionChoice,
  type PromotionFacts,
  qualifiesAt,
  qualifyingProof,
  type Versions,
} from './promotion.ts';
import { covers, type Digests, provedMs } from './proofs.ts';
import { proofsOf, standingProofs, stateOfUpstream, type Upstream } from './upstreams.ts';

/** Says what a downstream waits for. No cause counts down, so that a rollout that waits writes no status. */

export interface WaitFacts {
  upstreams: readonly Upstream[];
  choice: PromotionChoice;
  /** It has no set at all to run. */
  hasNothing: boolean;
  promotedUpTo?: string;
  /** The command that lets the upstream's present set through. */
  promote?: string;
  now: number;
}

/** So many releases in a row that were replaced too early are a habit. */
const tooOften = 3;

export function describeVersions(versions: Versions): string {
  return listed(Object.entries(versions).map(([name, { tag, digest }]) => `${name} ${tag ?? shortDigests(digest)}`));
}

function stateOf(upstream: Upstream): string {
  const state = stateOfUpstream(upstream);
  return state ? `It is ${state}.` : 'No controller has looked at it.';
}

/** Those that were replaced before they had run for long enough, or even before their verdict. */
function cutShort(upstream: Upstream, { choice, promotedUpTo = '', now }: WaitFacts): string | undefined {
  const since = choice.taken?.promotion.position ?? promotedUpTo;
  const short = proofsOf(upstream).filter(
    (proof) => proof.verifiedAt > since && proof.until && !proof.withdrawn && provedMs(proof, now) < neededMs(upstream),
  );
  const unjudged = (upstream.rollout.status?.history ?? []).filter(
    ({ reason, writtenAt = '' }) => reason === 'Superseded' && writtenAt > since,
  );
  const releases = short.length + unjudged.length;
  if (releases < tooOften) return undefined;
  const needed = neededMs(upstream) > 0 ? `had run for ${formatDuration(neededMs(upstream))}` : 'were verified';
  return `${upstream.title} moves too often to qualify: its last ${count(releases, 'release')} were replaced before they ${needed}.`;
}

function whyPending({ versions }: Offer, { upstreams, now }: WaitFacts): string | undefined {
  const digests = digestsOfVersions(versions);
  const what = describeVersions(versions);
  const lacking = upstreams.filter((upstream) => !qualifyingProof(upstream, digests, now));
  for (const upstream of lacking) {
    const dueAt = qualifiesAt(upstream, digests, now);
    const needed = formatDuration(neededMs(upstream));
    if (dueAt)
      return `${upstream.title} has verified ${what}, and will have run that for ${needed} at ${timeText(dueAt)}.`;
  }
  const [behind] = lacking;
  if (!behind) return undefined;
  if (behind !== upstreams[0])
    return `${upstreams[0]?.title} has proved ${what}, and ${behind.title} has not. ${stateOf(behind)}`;
  // A set that no longer runs there will never qualify, unless it is only interrupted or its successor is on its way.
  const isPresent = proofsOf(behind)[0] === standingProofs(behind, digests)[0];
  if (!isPresent) return undefined;
  const isWatched = !standingProofs(behind, digests).some(({ until }) => !until);
  const why = isWatched ? stateOf(behind) : 'Its controller has stopped renewing the proof.';
  return `${behind.title} has not run ${what} for ${formatDuration(neededMs(behind))} without a break. ${why}`;
}

export function awaitedUpstream(facts: WaitFacts): Problem | undefined {
  const { upstreams, choice, hasNothing, promote } = facts;
  const wait = (cause: string, fix: string): Problem => ({ reason: 'AwaitingUpstream', cause, fix });
  const orNow = promote ? ` To take what it has proved now: ${promote}` : '';
  const isNew = ({ versions }: Offer): boolean =>
    !sameJson(digestsOfVersions(versions), digestsOfVersions(choice.taken?.versions ?? {}));
  const pending = choice.pending
    .filter(isNew)
    .map((offer) => whyPending(offer, facts))
    .find(Boolean);
  const restless = upstreams.map((upstream) => cutShort(upstream, facts)).find(Boolean);
  if (restless && (pending || hasNothing || upstreams.some(({ rollout }) => rollout.status?.phase === 'Progressing')))
    return wait(
      [restless, pending ?? []].flat().join(' '),
      `Lower verifiedFor, or have it move less often, as with gates.windows.${orNow}`,
    );
  if (pending) return wait(pending, `Wait.${orNow}`);
  const [first] = upstreams;
  if (choice.downgrade) {
    const cause = `${first?.title} has proved ${describeVersions(choice.downgrade.versions)}, which is older than what runs here.`;
    return wait(cause, `Wait for a newer release.${orNow}`);
  }
  if (!hasNothing || !first) return undefined;
  const needsPods =
    first.rollout.status?.phase === 'NoPods'
      ? ' That needs a pod there: scale it up, or run a Job of its CronJob.'
      : '';
  return wait(
    `${first.title} has no proof to take yet. ${stateOf(first)}`,
    `Wait for it to verify a release.${needsPods}`,
  );
}

/** Why a set that was taken, or is about to be, has no standing proof. */
export function withdrawalOf(upstreams: readonly Upstream[], digests: Digests): string | undefined {
  for (const upstream of upstreams) {
    if (standingProofs(upstream, digests).length > 0) continue;
    const why = proofsOf(upstream).find((proof) => covers(proof, digests))?.withdrawn;
    if (why) return `${upstream.title} has withdrawn its proof of these images. ${oneLine(why.cause)}`;
  }
  return undefined;
}

/** Why a set must not be merged. One that a person has forced in spite of its withdrawal may be. */
export function objectionTo(
  digests: Digests,
  facts: Pick<PromotionFacts, 'upstreams' | 'request' | 'now'>,
): string | undefined {
  return groundsFor(digests, facts) ? undefined : withdrawalOf(facts.upstreams, digests);
}
