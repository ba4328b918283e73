import { fingerprint } from '../../base/json.ts';
import { type Problem, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { entryNamed } from '../../model/api/entries.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import type { ImageStatus, ImageVersion } from '../../model/api/rollout-status.ts';
import { isRejected } from '../../model/api/versions.ts';
import { shortDigests } from '../../model/image/reference.ts';
import { type Facts, isAwaited, isFailedRead, type ObservedFacts, type Proposal } from '../facts.ts';
import type { DesiredImage, RolloutRequest, TrackedImage } from '../ports.ts';
import type { Candidate, Hold, RolloutState, SetAside, Write } from '../state.ts';
import { imagesOutside, isRollbackOrUndo, isUnderVerification, versionFor } from '../state.ts';
import { versionsToRestore, versionToKeep } from './earlier-versions.ts';
import { rejectedProblem } from './fixes.ts';
import { entryForWayBack } from './repository-moves.ts';

export function proposalOf(
  { key, scope }: Pick<Proposal, 'key' | 'scope'>,
  images: DesiredImage[],
  restores?: StoredProblem,
): Proposal {
  const parts = images.map(({ spec, version, sources }) => [spec.name, version, sources.map(({ id }) => id).sort()]);
  // A tag that is moved back to the restored image is a new attempt, and ends as Verified.
  return { id: fingerprint([key, parts, restores !== undefined]), key, scope, images, restores };
}

const imageStatus = ({ images }: RolloutState, name: string): ImageStatus | undefined =>
  images.find((image) => image.name === name);

/** An attempt's images in those of its places that are left. It needs no registry, and outlives an edit of the spec. */
function imagesOf(
  state: RolloutState,
  { images = [], changes = [], restores }: Candidate | Write,
  { request, target }: ObservedFacts,
  earlier?: Map<string, ImageVersion>,
): DesiredImage[] {
  return images.flatMap(({ name, ...own }) => {
    const sources = target.sources.filter(({ id }) => changes.some((one) => one.name === name && one.source === id));
    const version = earlier?.get(name) ?? own;
    const given = { image: '', ...entryNamed(request.spec.images, name), name };
    const goesBack = restores !== undefined || earlier?.has(name);
    const entry = goesBack ? entryForWayBack(given, version.image, imageStatus(state, name)?.written?.image) : given;
    return sources.length > 0 ? { spec: { ...entry, image: own.image }, version, sources } : [];
  });
}

/** `undefined` once one of its places is gone. */
export function savedProposal(state: RolloutState, candidate: Candidate, facts: ObservedFacts): Proposal | undefined {
  const { id, key, scope, restores, rejects, undo, promotion } = candidate;
  const images = imagesOf(state, candidate, facts);
  const isWhole = images.flatMap(({ sources }) => sources).length === candidate.changes?.length;
  return isWhole ? { id, key, scope, restores, rejects, undo, promotion, images } : undefined;
}

/**
 * A resume takes an image out of the write where another writer has replaced it. Until it is written again, it still
 * goes back with the rest, or it would later return beside the release before.
 */
function withReplacedImages(state: RolloutState, { request: { spec }, target }: ObservedFacts): RolloutState {
  const { write } = state;
  if (!write?.writtenAt || spec.independent) return state;
  const replaced = (write.replacedChanges ?? []).filter(
    ({ name, source }) => entryNamed(spec.images, name) && target.sources.some(({ id }) => id === source),
  );
  const versions = imagesOutside(write, state).filter(({ name }) => replaced.some((change) => change.name === name));
  const changes = [...(write.changes ?? []), ...replaced];
  return { ...state, write: { ...write, changes, images: [...(write.images ?? []), ...versions] } };
}

/** Goes back to what ran before, and rejects the culprit, or else all that it takes back. `undefined` when it cannot. */
export function restoringProposal(
  recorded: RolloutState,
  facts: ObservedFacts,
  restores: StoredProblem,
  culprit?: string,
): Proposal | undefined {
  const state = withReplacedImages(recorded, facts);
  const earlier = versionsToRestore(state);
  // Taking back the other images would not help the one that failed.
  if (!earlier || !state.write || (culprit !== undefined && !earlier.has(culprit))) return undefined;
  // Where a replaced image has nothing to take back, the other writer's value stays.
  const images = imagesOf(state, state.write, facts, earlier).filter(
    ({ spec: { name } }) => earlier.has(name) || versionFor(recorded.write, name),
  );
  if (!images.some(({ spec }) => earlier.has(spec.name))) return undefined;
  const blamed = culprit === undefined ? [...earlier.keys()] : [culprit];
  const rejects = blamed.flatMap((name) => imageStatus(state, name)?.written?.digest ?? []);
  return { ...proposalOf(facts.target, images, restores), rejects };
}

/** Unless the images are independent, one rejected digest holds them all. */
function withoutRejected(state: RolloutState, { request, target }: ObservedFacts, images: DesiredImage[]): Proposal {
  const rejected = images.filter(({ spec, version }) => isRejected(imageStatus(state, spec.name), version));
  if (rejected.length === 0) return proposalOf(target, images);
  const kept = images.map((image) => {
    const isKept = !request.spec.independent || rejected.includes(image);
    const status = imageStatus(state, image.spec.name);
    const version = isKept && versionToKeep(status);
    return version
      ? { ...image, version, spec: entryForWayBack(image.spec, version.image, status?.written?.image) }
      : image;
  });
  const names = listed(rejected.map(({ version }) => shortDigests(version.image)));
  const onlyMoves = rejected.every(
    ({ spec, version }) => !imageStatus(state, spec.name)?.rejected?.includes(version.digest ?? ''),
  );
  const restores = rejectedProblem(`${names} was taken back before, so it is not written again.`, request, onlyMoves);
  return proposalOf(target, kept, restores);
}

/** The first refusal of this pass's look at the target and the registries. `true` where there was none. */
export function resolutionOf({ target, tracked, resolved }: Facts): Problem | true | undefined {
  const refusal = [target, tracked, ...(resolved?.values() ?? [])].find((answer) => answer instanceof Refusal);
  return refusal && !isAwaited(refusal.problem) ? refusal.problem : resolved && true;
}

/** What was written of an image that is set aside stays in the attempt, and so is still guarded and verified. */
export function asWritten(write: Write | undefined, { spec, sources }: TrackedImage): DesiredImage[] {
  const version = versionFor(write, spec.name);
  const isCovered = sources.every(({ id }) =>
    write?.changes?.some(({ name, source }) => name === spec.name && source === id),
  );
  return version && isCovered ? [{ spec, sources, version }] : [];
}

/**
 * A request for review replaces nothing until it is merged, so it must not end the verification of what runs. Nor must
 * a Job that is not reversible take away a rollback that the write before it may yet be owed.
 */
export function holdForVerdict({ write, irreversibleJob }: RolloutState, { spec }: RolloutRequest): Hold | undefined {
  const { git, verify, before = [] } = spec;
  const isReviewed = git?.pullRequest || git?.pushBranch;
  const endsWayBack = verify?.onFailure === 'RollBack' && !irreversibleJob && before.some((step) => !step.reversible);
  if (!(isReviewed || endsWayBack) || !write?.writtenAt || !isUnderVerification(write)) return undefined;
  const cause = `The image that was ${isReviewed ? 'merged' : 'written'} before is still being verified.`;
  return { state: 'gated', problem: { reason: 'AwaitingVerdict', cause, fix: 'Wait for its outcome.' } };
}

/** What the registries ask for. Unless the images are independent, one refusal holds them all. */
export function wantedProposal(
  state: RolloutState,
  facts: ObservedFacts,
  tracked: readonly TrackedImage[],
): { proposal: Proposal; setAside: SetAside[] } | Refusal {
  const { request, target, resolved } = facts;
  const { write, candidate } = state;
  const refusals = tracked.map(({ spec }) => resolved?.get(spec.name)).filter((answer) => answer instanceof Refusal);
  if (refusals[0] && (!request.spec.independent || refusals.length === tracked.length)) return refusals[0];
  const setAside: SetAside[] = [];
  const images = tracked.flatMap((image): DesiredImage[] => {
    const { name } = image.spec;
    const answer = resolved?.get(name);
    if (!(answer instanceof Refusal)) return answer ? [{ ...image, ...answer }] : [];
    // A failed poll changes nothing for an image that got further, or that was refused before.
    const held =
      isFailedRead(answer.problem) && candidate?.key === target.key ? versionFor(candidate, name) : undefined;
    const kept = held ? [{ ...image, version: held }] : asWritten(write, image);
    const status = imageStatus(state, name);
    const wanted = status?.wanted;
    const isStillRejected = !held && write?.restores && isRejected(status, wanted);
    const earlier = state.setAside.find((entry) => (entry.name ?? name) === name);
    // A rollback takes on the present spec without asking the registry what that means.
    const wasResolved = write?.key === target.key && (!isRollbackOrUndo(write) || isFailedRead(answer.problem));
    const isAsAsked = held !== undefined || (kept.length > 0 && wasResolved);
    if (earlier && isFailedRead(answer.problem)) setAside.push(earlier);
    else if (earlier || !isAsAsked) setAside.push({ name, ...answer.problem });
    return isStillRejected && wanted ? kept.map((one) => ({ ...one, version: wanted })) : kept;
  });
  return { proposal: withoutRejected(state, facts, images), setAside };
}
