import { ifAny, unique } from '../../base/collections.ts';
import { isoTime } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { listed, oneLine } from '../../base/text.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { Proof, ProvedImage } from '../../model/api/release-status.ts';
import { lastCrashOf } from '../../model/diagnose/last-crash.ts';
import { carries } from '../../model/diagnose/rollout.ts';
import { hasImageOf, statusOf } from '../../model/diagnose/workload.ts';
import { shortDigests } from '../../model/image/reference.ts';
import {
  begunAgain,
  covers,
  digestsIn,
  ended,
  isLasting,
  renewalSlackMs,
  renewed,
  trimmed,
  withdrawn,
} from '../../model/release/proofs.ts';
import { tryAgain } from '../controls/command.ts';
import { type Facts, isFailedRead, type PodFacts } from '../facts.ts';
import { digestsOf, isPutBack, isUnderVerification, type RolloutState, type Write } from '../state.ts';

/** Keeps `status.proofs` true to the write and to its pods. */

type Why = Pick<StoredProblem, 'reason' | 'cause'>;

type Crash = Why & { image: string; at: number };

const isFor = (proof: Proof, write: Write | undefined): boolean =>
  write !== undefined && sameJson(digestsIn(proof.images), digestsOf(write));

function takenBack({ images }: Proof, state: RolloutState): Why | undefined {
  const isRejected = ({ name, digest }: ProvedImage): boolean =>
    state.images.some((status) => status.name === name && status.rejected?.includes(digest));
  // An undo counts from when it is asked for, though its write may be held.
  const isLeaving = ({ name, digest }: ProvedImage): boolean =>
    state.candidate?.rejects?.includes(digest) === true && digestsOf(state.candidate)[name] !== digest;
  const image = images.find((one) => isRejected(one) || isLeaving(one))?.image;
  return image ? { reason: 'DigestRejected', cause: `${shortDigests(image)} was rolled back or undone.` } : undefined;
}

function crashesSince(since: string, { running, assessment }: PodFacts, now: number): Crash[] {
  const exits = running.containers.flatMap(({ slot, change, workload, sightings }) =>
    sightings.flatMap(({ pod, match }): Crash[] => {
      const crash = lastCrashOf(pod, statusOf(pod, slot), workload, now);
      // One that waits to be restarted runs nothing.
      const isOfWrite =
        match === 'same' || (match === 'notStarted' && hasImageOf(pod, slot) && carries(slot.image, change));
      if (!crash || crash.at <= Date.parse(since) || !isOfWrite) return [];
      const cause = `Container ${slot.name} of pod ${pod.metadata.name} exited with code ${crash.exitCode}.`;
      return [{ reason: 'CrashLooping', cause, image: change.name, at: crash.at }];
    }),
  );
  if (assessment.state !== 'obstructed' || assessment.culprit === undefined) return exits;
  const { weight, problem } = assessment.obstacle;
  const isLooping = weight === 'fatal' && problem.reason === 'CrashLooping';
  return isLooping ? [...exits, { ...problem, image: assessment.culprit, at: now }] : exits;
}

function failureOf({ progress }: Write): Why | undefined {
  if (progress.state !== 'failed' && progress.state !== 'restoring') return undefined;
  const { reason, cause } = progress.problem;
  return reason === 'CheckFailed' || reason === 'CrashLooping' ? { reason, cause: oneLine(cause, 300) } : undefined;
}

/** Those whose every workload is scaled to nothing. One that only CronJobs use has no pod to wait for. */
function imagesWithoutPods({ running: { containers } }: PodFacts): string[] {
  const lasting = containers.filter(({ workload }) => !workload.jobs);
  const used = lasting.filter(({ workload, sightings }) => sightings.length > 0 || workload.unfinished);
  const names = unique(lasting.map(({ change }) => change.name));
  return names.filter((name) => used.every(({ change }) => change.name !== name));
}

/** A pod that is added or replaced is no break. One that stops being Ready, or cannot start, is. */
function isBroken(pods: PodFacts): boolean {
  const { assessment } = pods;
  if (imagesWithoutPods(pods).length > 0) return true;
  if (assessment.state !== 'obstructed') return assessment.state !== 'steady';
  return assessment.obstacle.weight !== 'slow' || assessment.hasRelapsed === true;
}

/** After a withdrawal it takes a new write, a resume, or a check that was mended. */
function isProvedAnew({ withdrawn: was, scope }: Proof, write: Write): boolean {
  if (!was || write.progress.state !== 'verified' || write.progress.finishedAt <= was.at) return false;
  return scope !== write.scope || (write.writtenAt ?? '') > was.at || was.reason === 'CheckFailed';
}

function newProof(write: Write, { now }: Facts, verifiedAt = isoTime(now)): Proof | undefined {
  const images = (write.images ?? []).flatMap(({ digest, ...image }) => (digest ? { ...image, digest } : []));
  // What is put back has passed no check, and is no newer than what it replaces.
  if (isPutBack(write) || images.length === 0 || images.length !== write.images?.length) return undefined;
  const checks = ifAny((write.checks ?? []).map(({ name, message }) => `${name}: ${oneLine(message, 300)}`));
  return { images, verifiedAt, since: isoTime(now), checks, scope: write.scope };
}

/** The proof of what is written. `pods` is absent where this pass has not seen them. */
function presentProof(
  known: Proof | undefined,
  write: Write,
  pods: PodFacts | undefined,
  crash: Crash | undefined,
  facts: Facts,
): Proof | undefined {
  const { request, now } = facts;
  const isWell = write.progress.state === 'verified' && pods?.assessment.state === 'steady' && !isBroken(pods);
  if (!known) return isWell ? newProof(write, facts) : undefined;
  if (known.withdrawn)
    return (isWell && isProvedAnew(known, write) && newProof(write, facts, known.verifiedAt)) || known;
  const fault = failureOf(write) ?? crash;
  if (fault) return withdrawn(known, fault, now);
  if (!isLasting(known, now)) return isWell ? begunAgain(known, now) : ended(known, now);
  // After an edit of the spec, the same pods are verified again.
  const goesOn = write.progress.state === 'verified' || isUnderVerification(write);
  if (!goesOn || (pods && isBroken(pods))) return ended(known, now);
  // A resume from before a crash is no answer to it.
  const lasting = isWell ? { ...known, scope: write.scope } : known;
  if (!request.spec.promoteTo) return { ...lasting, seenAt: undefined, renewBy: undefined };
  return pods ? renewed(lasting, now) : lasting;
}

/** The set that is written comes first. A crash there speaks against every earlier set that has the same digest. */
function withPresentProof(proofs: readonly Proof[], state: RolloutState, write: Write, facts: Facts): Proof[] {
  const { now } = facts;
  const pods = facts.pods instanceof Refusal || !write.landedAt ? undefined : facts.pods;
  const stored = proofs.find((proof) => isFor(proof, write));
  const crashes = stored && pods ? crashesSince(stored.since, pods, now) : [];
  const updated = presentProof(stored, write, pods, crashes[0], facts);
  // Digests that are being taken back get no new proof.
  const present = updated && !updated.withdrawn && takenBack(updated, state) ? stored : updated;
  const earlier = proofs
    .filter((proof) => proof !== stored)
    .map((proof) => {
      const crash = crashes.find(
        ({ image, at }) => at > Date.parse(proof.since) && covers(proof, { [image]: digestsOf(write)[image] ?? '' }),
      );
      return crash && !proof.withdrawn ? withdrawn(proof, crash, now) : ended(proof, now);
    });
  return present ? [present, ...earlier] : earlier;
}

/** The same array where nothing changes. A command has nobody to prove anything to. */
export function withProofs(state: RolloutState, facts: Facts): Proof[] | undefined {
  const { request, target, now } = facts;
  const { write, proofs: before = [] } = state;
  if (request.deadline !== undefined || (request.owner && request.owner.kind !== 'ImageRollout')) return state.proofs;
  const standing = before.map((proof) => {
    const why = proof.withdrawn ? undefined : takenBack(proof, state);
    return why ? withdrawn(proof, why, now) : proof;
  });
  const isGone = target instanceof Refusal && !isFailedRead(target.problem);
  const all =
    write && !isGone ? withPresentProof(standing, state, write, facts) : standing.map((proof) => ended(proof, now));
  const after = ifAny(trimmed(all, now));
  return sameJson(after, state.proofs) ? state.proofs : after;
}

export function nextRenewalAt(proofs: readonly Proof[] | undefined, now: number): number | undefined {
  const dueAt = Date.parse(proofs?.[0]?.renewBy ?? '') - renewalSlackMs;
  return dueAt > now ? dueAt : undefined;
}

/** Its phase stays Verified, and people must still learn why nothing is promoted. */
export function proofWarnings({ write, proofs = [] }: RolloutState, { request, pods }: Facts): StoredProblem[] {
  if (write?.progress.state !== 'verified' || !request.spec.promoteTo) return [];
  const why = proofs.find((proof) => isFor(proof, write))?.withdrawn;
  const idle = pods && !(pods instanceof Refusal) ? imagesWithoutPods(pods) : [];
  if (!why && idle.length > 0) {
    const cause = `No pod runs ${listed(idle)}, so nothing is proved for a later stage.`;
    return [{ reason: 'AwaitingVerdict', cause, fix: 'Scale up a workload that uses it.' }];
  }
  if (!why) return [];
  const fix = `Push mended images. Or, to verify these again: ${tryAgain(request)}`;
  return [{ reason: 'ProofWithdrawn', cause: `These images are not promoted. ${why.cause}`, fix }];
}
