import { uniqueBy } from '../../base/collections.ts';
import { second } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { orRefusal, type Problem, Refusal, refusedWith } from '../../base/problem.ts';
import { isPassingFault } from '../../clients/kube/errors.ts';
import { controlAnnotations } from '../../model/api/rollout.ts';
import type { ImageVersion } from '../../model/api/rollout-status.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import * as landfall from '../../model/commands/landfall.ts';
import * as tools from '../../model/commands/tools.ts';
import {
  joinReference,
  parseReference,
  shortDigests,
  splitReference,
  withoutDigest,
} from '../../model/image/reference.ts';
import { readPromoteRequest } from '../../model/release/promote-request.ts';
import { choosePromotion, digestsOfVersions, groundsFor, type Versions } from '../../model/release/promotion.ts';
import { awaitedUpstream, withdrawalOf } from '../../model/release/promotion-waits.ts';
import { requireUsableUpstreams } from '../../model/release/spec-rules.ts';
import { proofsOf, requireUsable, summaryOf, type Upstream } from '../../model/release/upstreams.ts';
import type { Move } from '../../ports/target.ts';
import { commandFor } from '../controls/command.ts';
import { type Facts, isFailedRead } from '../facts.ts';
import type { PassInProgress } from '../pass.ts';
import type { Pass, TrackedImage } from '../ports.ts';
import { versionToKeep } from '../rules/earlier-versions.ts';
import { digestsOf, type Hold } from '../state.ts';
import { type Freshness, readUpstreams } from './upstreams.ts';

/** Takes a rollout's images from its upstreams' proofs. It asks no registry until there is something to write. */

export type Release = Pick<Facts, 'promotion' | 'awaited'> & { versions: Map<string, ImageVersion> };

function keptVersions(pass: Pass, names: readonly string[]): Versions | undefined {
  const kept = names.flatMap((name) => {
    const { tag, digest } = versionToKeep(pass.imageStatus(name)) ?? {};
    return digest ? [[name, { tag, digest }] as const] : [];
  });
  return kept.length === names.length ? Object.fromEntries(kept) : undefined;
}

function withdrawalWarning(
  { state: { write }, request }: PassInProgress,
  upstreams: Upstream[],
  kept: Versions,
): Problem[] {
  const cause = write && withdrawalOf(upstreams, digestsOfVersions(kept));
  if (!cause) return [];
  const isUnmerged = write.pullRequest && !write.landedAt;
  const undo = commandFor(request, 'undo');
  const fix = isUnmerged
    ? `Close ${write.pullRequest}`
    : `Nothing moves back by itself.${undo ? ` To go back: ${undo}` : ''}`;
  return [{ reason: 'ProofWithdrawn', cause, fix }];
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
  const { promotedUpTo } = pass.state;
  const now = pass.ports.now();
  const running = Object.fromEntries(images.map((image) => [image.spec.name, image.sources[0]?.image ?? '']));
  const choice = choosePromotion({ upstreams, names, promotedUpTo, running, request, now });
  if (choice.dueAt) pass.wakeAt(choice.dueAt);
  const kept = promotedUpTo ? keptVersions(pass, names) : undefined;
  for (const warning of kept ? withdrawalWarning(pass, upstreams, kept) : []) pass.warn(warning);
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
  images: (ImageVersion & { name: string })[],
  freshness: Freshness,
): Promise<Hold | undefined> {
  const digests = digestsOf({ images });
  const kept = keptVersions(pass, Object.keys(digests));
  if (kept && sameJson(digestsOfVersions(kept), digests)) return undefined;
  const upstreams = await orRefusal(readUpstreams(pass, freshness));
  if (isPassingFault(upstreams)) throw upstreams;
  if (upstreams instanceof Refusal) return { state: 'refused', stage: 'gates', problem: upstreams.problem };
  const request = readPromoteRequest(pass.request.controls?.promote);
  if (groundsFor(digests, { upstreams, request, now: pass.ports.now() })) return undefined;
  pass.wakeAt(pass.now + second);
  const cause = withdrawalOf(upstreams, digests) ?? 'The upstream has no proof of these images that has lasted.';
  return {
    state: 'refused',
    stage: 'gates',
    problem: { reason: 'ProofWithdrawn', cause, fix: 'Wait for its next release.' },
  };
}

async function originOf(pass: Pass, { spec, version }: Move): Promise<string | undefined> {
  const images = (await readUpstreams(pass, 'cached')).flatMap(proofsOf).flatMap((proof) => proof.images);
  const image = images.find(({ name, digest }) => name === spec.name && digest === version.digest)?.image;
  return image && joinReference({ name: splitReference(image).name, digest: version.digest });
}

/** A mirror must serve the very bytes, and under the tag too where that is all that is written. */
export async function requireInOwnRegistry(pass: Pass, moves: readonly Move[]): Promise<void> {
  for (const move of uniqueBy(moves, ({ to }) => to)) {
    const { digest = '', tag } = move.version;
    const reference = parseReference(move.to);
    const lookup = pass.lookup({ ...move.spec, isFresh: true });
    const asking = reference.digest ? lookup.confirm(reference, digest).then(() => digest) : lookup.resolve(reference);
    const served = await orRefusal(asking);
    if (served === digest) continue;
    const isMissing = refusedWith(served, 'DigestNotFound', 'TagNotFound');
    // Where only the nodes have a login, preflight asks one of them for a digest. It could not for a tag.
    if (served instanceof Refusal && !isMissing) {
      if (reference.digest) continue;
      throw served;
    }
    const own = joinReference({ name: splitReference(move.to).name, tag, digest: tag ? undefined : digest });
    const copy = tools.copyImage((await originOf(pass, move)) ?? 'SOURCE', own);
    const has = isMissing
      ? `${splitReference(move.to).name} does not have it`
      : `${withoutDigest(move.to)} is other content`;
    const cause = `The upstream has proved ${shortDigests(digest)} for ${move.spec.name}, and ${has}.`;
    throw new Refusal({
      reason: isMissing ? 'DigestNotFound' : 'TagMoved',
      cause,
      fix: `Wait for the mirror, or copy it: ${copy}`,
    });
  }
}
