import { second } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { orRefusal, type Problem, Refusal } from '../../base/problem.ts';
import { isPassingFault } from '../../clients/kube/errors.ts';
import { controlAnnotations } from '../../model/api/rollout.ts';
import type { ImageVersion } from '../../model/api/rollout-status.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { joinReference } from '../../model/image/reference.ts';
import { readPromoteRequest } from '../../model/release/promote-request.ts';
import {
  chooseInPlaceOfUnmerged,
  choosePromotion,
  digestsOfVersions,
  groundsFor,
  type Versions,
} from '../../model/release/promotion.ts';
import { awaitedUpstream, objectionTo, withdrawalOf } from '../../model/release/promotion-waits.ts';
import { requireUsableUpstreams } from '../../model/release/spec-rules.ts';
import { requireUsable, summaryOf } from '../../model/release/upstreams.ts';
import type { ReviewAdvice } from '../../ports/writer.ts';
import { commandFor } from '../controls/command.ts';
import { isFailedRead, type Release } from '../facts.ts';
import type { PassInProgress } from '../pass.ts';
import type { Pass, TrackedImage } from '../ports.ts';
import { versionToKeep } from '../rules/earlier-versions.ts';
import { ageingSet, runningImage, unmergedState, withdrawalWarnings } from '../rules/promotion.ts';
import { type Candidate, digestsOf, type Hold, type Write } from '../state.ts';
import { type Freshness, readUpstreams } from './upstreams.ts';

/** Takes a rollout's images from its upstreams' proofs. It asks no registry until there is something to write. */

function keptVersions(pass: Pass, names: readonly string[]): Versions | undefined {
  const kept = names.flatMap((name) => {
    const { tag, digest } = versionToKeep(pass.imageStatus(name)) ?? {};
    return digest ? [[name, { tag, digest }] as const] : [];
  });
  return kept.length === names.length ? Object.fromEntries(kept) : undefined;
}

function unreadableRequest({ request: { namespace, owner } }: Pass): Problem {
  const key = controlAnnotations.promote;
  const fix = kubectl.annotate(namespace, 'imagerollout', owner?.name ?? '', [[key, null]]);
  return {
    reason: 'InvalidArgument',
    cause: `The annotation ${key} is not one that landfall promote wrote, and is ignored.`,
    fix,
  };
}

/** Throws `AwaitingUpstream` where there is no set to run yet. */
export async function promotedRelease(pass: PassInProgress, images: readonly TrackedImage[]): Promise<Release> {
  const { namespace, owner, spec, controls } = pass.request;
  const names = images.map((image) => image.spec.name);
  requireUsableUpstreams(spec, spec.from ?? []);
  const upstreams = await orRefusal(readUpstreams(pass, 'cached'));
  if (upstreams instanceof Refusal) {
    if (!isFailedRead(upstreams.problem)) pass.state = { ...pass.state, upstreams: undefined };
    throw upstreams;
  }
  const downstream = { namespace, uid: owner?.uid, names };
  pass.state = { ...pass.state, upstreams: upstreams.map((upstream) => summaryOf(upstream, downstream)) };
  for (const upstream of upstreams) requireUsable(upstream, downstream);

  const request = readPromoteRequest(controls?.promote);
  if (controls?.promote && !request) pass.warn(unreadableRequest(pass));
  const { promotedUpTo, write } = pass.state;
  const now = pass.ports.now();
  const running = Object.fromEntries(images.map((image) => [image.spec.name, runningImage(image, upstreams)]));
  const facts = { upstreams, names, promotedUpTo, running, request, ageing: ageingSet(pass.state, spec), now };
  const kept = promotedUpTo ? keptVersions(pass, names) : undefined;
  const keptDigests = kept && digestsOfVersions(kept);
  const isWithdrawnUnmerged = keptDigests && unmergedState(write) && objectionTo(keptDigests, facts);
  const rejected = pass.state.images.flatMap((image) => image.rejected ?? []);
  const choice = (isWithdrawnUnmerged && chooseInPlaceOfUnmerged(facts, rejected)) || choosePromotion(facts);
  if (choice.dueAt) pass.wakeAt(choice.dueAt);
  const undo = commandFor(pass.request, 'undo');
  for (const warning of keptDigests ? withdrawalWarnings(pass.state, facts, keptDigests, undo) : []) pass.warn(warning);
  const wanted = choice.taken?.versions ?? kept;
  const promote = owner && landfall.promote(namespace, owner.name);
  const awaited = awaitedUpstream({ upstreams, choice, hasNothing: !wanted, promotedUpTo, promote, now });
  if (!wanted && awaited) throw new Refusal(awaited);

  const versions = images.map(({ spec: { name, image, pin } }): [string, ImageVersion] => {
    const { tag, digest } = wanted?.[name] ?? {};
    const isPinned = pin !== false || !tag;
    return [name, { image: joinReference({ name: image, tag, digest: isPinned ? digest : undefined }), tag, digest }];
  });
  return { versions: new Map(versions), promotion: choice.taken?.promotion, awaited };
}

/** A proof may be withdrawn at any time, so it is asked for again before each Job and at the moment of the write. */
export async function holdForProof(
  pass: Pass,
  attempt: Pick<Candidate, 'images' | 'restores'>,
  freshness: Freshness,
): Promise<Hold | undefined> {
  const refused = (problem: Problem): Hold => ({ state: 'refused', stage: 'gates', problem });
  const digests = digestsOf(attempt);
  // What was taken before needs no proof that lasts, as for a member that joins. It must only not be withdrawn.
  const isKept = sameJson(digestsOfVersions(keptVersions(pass, Object.keys(digests)) ?? {}), digests);
  const hasRunHere = Object.entries(digests).every(([name, digest]) => {
    const { lastVerified, previous } = pass.imageStatus(name);
    return digest === lastVerified?.digest || digest === previous?.digest;
  });
  if (isKept && attempt.restores && hasRunHere) return undefined;
  const upstreams = await orRefusal(readUpstreams(pass, freshness));
  if (isPassingFault(upstreams)) throw upstreams;
  if (upstreams instanceof Refusal) return refused(upstreams.problem);
  const request = readPromoteRequest(pass.request.controls?.promote);
  if (groundsFor(digests, { upstreams, request, now: pass.ports.now() })) return undefined;
  const withdrawal = withdrawalOf(upstreams, digests);
  if (isKept && !withdrawal) return undefined;
  // The watch has yet to show it.
  if (freshness === 'fresh') pass.wakeAt(pass.now + second);
  const cause = withdrawal ?? 'The upstream has no proof of these images that has lasted.';
  return refused({ reason: 'ProofWithdrawn', cause, fix: 'Wait for its next release.' });
}

/** For a promotion that may still wait for its merge. Nothing where an upstream no longer says either way. */
export async function adviceOn(pass: Pass, write: Write): Promise<Pick<ReviewAdvice, 'objection'> | undefined> {
  const upstreams = await readUpstreams(pass, 'cached');
  const facts = { upstreams, request: readPromoteRequest(pass.request.controls?.promote), now: pass.ports.now() };
  const digests = digestsOf(write);
  const objection = objectionTo(digests, facts);
  return objection || groundsFor(digests, facts) ? { objection } : undefined;
}
