import { unique } from '../../base/collections.ts';
import { invalidArgument, type Reason, Refusal } from '../../base/problem.ts';
import { count, listed } from '../../base/text.ts';
import type { Restriction } from '../../model/api/control-status.ts';
import { readFindings } from '../../model/api/findings.ts';
import { originsOf } from '../../model/api/follow.ts';
import { controllerOf } from '../../model/api/objects.ts';
import { type Controls, controlsOf, type ImageRollout, onlyObserves } from '../../model/api/rollout.ts';
import type { ImageVersion, RolloutStatus } from '../../model/api/rollout-status.ts';
import { isRejected, rejectionsOf } from '../../model/api/versions.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { approvedDigests, withApprovals } from '../../model/gates/approval.ts';
import { isPause } from '../../model/gates/freeze.ts';
import { isDigest, shortDigests } from '../../model/image/reference.ts';
import { lastIrreversible } from '../../model/release/reports.ts';
import { versionsToRestore } from '../rules/earlier-versions.ts';
import { isDrift } from '../rules/other-writers.ts';
import { hasSameDigests, isDisplaced, problemOfAttempt } from '../state.ts';
import { stateFrom } from '../stored-state.ts';
import { restrictionNotice, restrictionsOf } from './restrictions.ts';

/** What a person's request comes to: the annotations to set, `null` for one to remove, and what will happen. */
export interface Steering {
  set: { [Control in keyof Controls]?: string | null };
  message: string;
  /** Why the person asks, for the record. */
  reason?: string;
}

export type Decision = (rollout: ImageRollout) => Steering;

const command = ({ metadata }: ImageRollout, verb: landfall.Steering): string =>
  landfall.steer(metadata.namespace, verb, metadata.name);

export const named = (versions: Iterable<ImageVersion>): string =>
  listed(unique([...versions].map(({ image }) => shortDigests(image))));

export const unchanged = (message: string): Steering => ({ set: {}, message: `${message} Nothing was changed.` });

function refusal(reason: Reason, cause: string, fix: string): Refusal {
  return new Refusal({ reason, cause, fix });
}

function suspendedInSpec(rollout: ImageRollout): Refusal {
  const { name, namespace } = rollout.metadata;
  const origin = originsOf(rollout).suspend;
  if (origin) return refusal('Suspended', `${name} is suspended by ${origin}.`, 'Unset suspend there.');
  const patch = kubectl.patch(namespace, { spec: { suspend: false } }, 'imagerollout', name);
  const cause = `${name} is suspended by spec.suspend, and Landfall never writes a spec.`;
  return refusal('Suspended', cause, `Unset it where the rollout is kept, or: ${patch}`);
}

/** The versions that the rollout would write next. While a gate holds an attempt, they are that attempt's. */
export function pendingVersions(status: RolloutStatus): ImageVersion[] {
  const { candidate, images } = stateFrom(status);
  const moves = (name: string): boolean =>
    candidate?.changes?.some((change) => change.name === name && change.from !== change.to) ?? false;
  return images.flatMap((entry) => {
    const { name, wanted, written } = entry;
    const version = candidate?.images ? candidate.images.find((image) => image.name === name && moves(name)) : wanted;
    return version?.digest && version.digest !== written?.digest && !isRejected(entry, version) ? version : [];
  });
}

/** The reason for which the candidate is not written yet, whichever attempt the phase is about. */
export function holdOf(status: RolloutStatus | undefined): string | undefined {
  const { candidate } = stateFrom(status);
  return candidate && problemOfAttempt(candidate)?.reason;
}

/** A whole digest may be approved before it is seen. A shortened one must name a version that waits. */
export function digestMeant(rollout: ImageRollout, given: string, pending: ImageVersion[]): string {
  const text = given.split('@').at(-1) ?? '';
  const hex = /^(?:[a-z0-9]+:)?([0-9a-f]{7,})…?$/.exec(text)?.[1];
  if (!hex) throw invalidArgument(`"${given}" is not a digest.`, 'Give sha256:HEX, or at least 7 of its digits.');
  const fits = (digest: string | undefined): boolean =>
    isDigest(text) ? digest === text : (digest?.split(':')[1]?.startsWith(hex) ?? false);
  const { images = [], history = [] } = rollout.status ?? {};
  const [match, rival] = unique(pending.map(({ digest }) => digest).filter(fits));
  if (rival) throw invalidArgument(`"${given}" fits more than one digest.`, 'Give the whole digest.');
  if (match) return match;
  if (images.some(({ rejected }) => rejected?.some(fits))) {
    const cause = `${shortDigests(text)} was taken back before, and an approval does not bring it back.`;
    throw refusal('DigestRejected', cause, command(rollout, 'resume --retry'));
  }
  const current = images.flatMap(({ written, wanted }) => [written?.digest, wanted?.digest]).find(fits);
  const isPast = history.some(({ changes }) => changes?.some(({ digest }) => fits(digest)));
  if (current || (isDigest(text) && !isPast)) return current ?? text;
  const waits = pending.length > 0 ? `It waits for ${named(pending)}.` : 'Nothing waits.';
  const cause = `${rollout.metadata.name} does not wait for ${shortDigests(text)}${isPast ? ' any more' : ''}. ${waits}`;
  throw refusal('NothingToApprove', cause, command(rollout, 'status'));
}

/** What keeps a request from taking effect, whatever the gates say. `holding` are the restrictions that it does not pass. */
export function whyNothingIsWritten(
  { metadata, spec, status = {} }: ImageRollout,
  holding: readonly Restriction[],
): string | undefined {
  if (spec.dryRun) return 'Nothing is written, as the rollout is a dry run.';
  if (spec.suspend || controlsOf(metadata.annotations).suspend === 'true')
    return 'Nothing is written while the rollout is suspended.';
  if (status.phase === 'Blocked') return `Nothing is written while the rollout is Blocked (${status.reason}).`;
  if (holding.length > 0) return `Nothing is written during the ${holding.some(isPause) ? 'pause' : 'freeze'}.`;
  return undefined;
}

const countsVotes = ({ metadata }: ImageRollout): boolean =>
  readFindings(controlsOf(metadata.annotations).findings).countsVotes === true;

export function outlookOnceApproved(rollout: ImageRollout, holding: Restriction[]): string {
  const { spec, status } = rollout;
  const { windows, minAge, signature, provenance } = spec.gates ?? {};
  const obstacle = whyNothingIsWritten(rollout, holding);
  if (obstacle) return obstacle;
  if (countsVotes(rollout)) return `It is rolled out once it has all its votes: ${command(rollout, 'status')}`;
  const hold = holdOf(status);
  const isLastGate =
    hold === 'Frozen' || (!windows?.length && (hold === 'AwaitingApproval' || !(minAge || signature || provenance)));
  return isLastGate ? 'It will be rolled out.' : 'It will be rolled out once the other gates allow.';
}

export function approval(rollout: ImageRollout, given: readonly string[]): Steering {
  const { metadata, spec, status = {} } = rollout;
  const restrictions = restrictionsOf(rollout);
  const notice = restrictionNotice(restrictions);
  const nothing = (cause: string, fix: string): Refusal => refusal('NothingToApprove', `${cause}${notice}`, fix);
  if (spec.gates?.approval !== 'Manual') {
    const fix = holdOf(status) === 'Frozen' && status.reason === 'Frozen' ? status.fix : undefined;
    throw nothing(`${metadata.name} needs no approval.`, fix ?? 'To require one, set gates.approval: Manual.');
  }
  const pending = pendingVersions(status);
  const digests =
    given.length > 0
      ? given.map((one) => digestMeant(rollout, one, pending))
      : pending.flatMap(({ digest }) => digest ?? []);
  if (digests.length === 0) throw nothing(`${metadata.name} has no new image waiting.`, command(rollout, 'status'));
  const { approve, hotfix } = controlsOf(metadata.annotations);
  const isApproved = (digest = ''): boolean => digests.includes(digest) || approvedDigests(approve).includes(digest);
  const what = listed(
    unique(digests).map((one) => shortDigests(pending.find(({ digest }) => digest === one)?.image ?? one)),
  );
  if (digests.every((digest) => approvedDigests(approve).includes(digest)))
    return unchanged(`${what} is approved already.${notice}`);
  const isInAdvance = !pending.some(({ digest = '' }) => digests.includes(digest));
  if (isInAdvance && countsVotes(rollout))
    throw nothing(
      `${metadata.name} takes votes only for an image that waits, and ${what} does not.`,
      command(rollout, 'status'),
    );
  const lacking = pending.filter(({ digest }) => !isApproved(digest));
  const moving = [...pending, ...(stateFrom(status).candidate?.neighbours ?? [])];
  const isHotfix = moving.every(({ digest = '' }) => approvedDigests(hotfix).includes(digest));
  const holding = restrictions.filter(({ allowsHotfixes }) => !(isHotfix && allowsHotfixes));
  const outlook = (): string => {
    if (isInAdvance) return 'The rollout does not wait for it now, and will not stop for it when it does.';
    if (lacking.length > 0) return `Nothing is written until ${named(lacking)} is approved too.`;
    return outlookOnceApproved(rollout, holding);
  };
  const verb = countsVotes(rollout) ? 'Voted for' : 'Approved';
  return { set: { approve: withApprovals(approve, digests) }, message: `${verb} ${what}. ${outlook()}${notice}` };
}

export function suspension({ metadata, status }: ImageRollout): Steering {
  if (controlsOf(metadata.annotations).suspend === 'true') return unchanged(`${metadata.name} is suspended already.`);
  const inFlight = status?.phase === 'Progressing' && status.attempt?.writtenAt;
  const rest = inFlight ? ' What is written already goes on rolling out, and is verified.' : '';
  const message = `Suspended ${metadata.name}. It writes nothing, not even a rollback, until it is resumed.${rest}`;
  return { set: { suspend: 'true' }, message };
}

/** What a new attempt would do, where the rollout needs one to go on. */
export function whatResumeDoes(status: RolloutStatus): string | undefined {
  const { write, proofs = [] } = stateFrom(status);
  const [state, hold] = [write?.progress.state, holdOf(status)];
  if (isDisplaced(write) || isDrift(hold)) return "It will write its own image in place of the other writer's.";
  if (hold === 'BeforeFailed') return 'It runs the failed Job again.';
  if (state === 'failed' || (state === 'restoring' && hold !== 'Suspended') || hold === 'WriteRejected')
    return 'It begins a new attempt.';
  if (state === 'inconclusive') return 'It runs its checks again.';
  const isWithdrawn = proofs.some((proof) => proof.withdrawn && hasSameDigests(write, proof));
  return state === 'verified' && isWithdrawn && !write?.restores
    ? 'It verifies its images again, for a new proof.'
    : undefined;
}

/** `token` is new for each request. A plain resume begins no new attempt, so what is under way keeps its clock. */
export function resumption(rollout: ImageRollout, retry: boolean, token: string): Steering {
  const { metadata, spec, status = {} } = rollout;
  if (spec.suspend) throw suspendedInSpec(rollout);
  const rejected = status.images?.flatMap(rejectionsOf) ?? [];
  const steps: Steering[] = [];
  if (controlsOf(metadata.annotations).suspend === 'true')
    steps.push({ set: { suspend: null }, message: 'It may write again.' });
  const newAttempt = whatResumeDoes(status);
  if (newAttempt)
    steps.push({
      set: { resume: token },
      message: onlyObserves(rollout) ? 'It looks again, and writes nothing.' : newAttempt,
    });
  const forgetting = `It forgets ${count(rejected.length, 'rejected digest')}, and will try the wanted image again.`;
  if (retry && rejected.length > 0) steps.push({ set: { retry: token }, message: forgetting });
  const hint = rejected.length > 0 && !retry ? ` What was taken back stays out; to try it again, add --retry.` : '';
  if (steps.length === 0)
    return unchanged(`${metadata.name} is not suspended${retry ? ', and has no rejected digest' : ''}.${hint}`);
  const message = `Resumed ${metadata.name}. ${steps.map((step) => step.message).join(' ')}${hint}`;
  return { set: Object.assign({}, ...steps.map(({ set }) => set)), message };
}

export function undoing(rollout: ImageRollout, resume: boolean, token: string): Steering {
  const { metadata, spec, status = {} } = rollout;
  const { name } = metadata;
  const { undo, suspend } = controlsOf(metadata.annotations);
  const nothing = (cause: string, fix = command(rollout, 'status')): Refusal => refusal('NothingToUndo', cause, fix);
  if (spec.dryRun) throw nothing(`${name} is a dry run, which writes nothing.`, 'Unset spec.dryRun.');
  if (spec.suspend) throw suspendedInSpec(rollout);
  if (isDrift(status.reason) || status.reason === 'TargetConflict' || status.reason === 'TargetNotFound')
    throw nothing(`The target does not hold a write of ${name}. ${status.cause}`);
  const versions = versionsToRestore(stateFrom(status));
  if (!versions) {
    const cause = `${name} knows no earlier image that ran in every pod and was not taken back since.`;
    const edit = kubectl.edit(metadata.namespace, 'imagerollout', name);
    const byHand =
      'Set the wanted image on its target, or where that is deployed from. The rollout then leaves it alone.';
    // An edit of a generated rollout is put back.
    throw nothing(cause, controllerOf(rollout) ? byHand : `Name the wanted image in its spec: ${edit}`);
  }
  if (suspend === 'true' && !resume)
    throw refusal('Suspended', `${name} is suspended, so it writes nothing.`, command(rollout, 'undo --resume'));
  const isAsked = (undo !== undefined && undo !== status.handled?.undo) || status.attempt?.failure !== undefined;
  if (isAsked && suspend !== 'true') return unchanged(`${name} is going back to ${named(versions.values())} already.`);
  const leaving = status.images?.flatMap(({ name: image, written }) => (versions.has(image) && written) || []) ?? [];
  const ofWrite = lastIrreversible(stateFrom(status).write?.before, spec.before);
  const job = (status.irreversibleJob ?? ofWrite?.job)?.name;
  const caution = job ? ` Job ${job} is not reversible, and what it did stays.` : '';
  return {
    set: { ...(!isAsked && { undo: token }), ...(suspend === 'true' && { suspend: null }) },
    message: `${name} goes back to ${named(versions.values())}, if its pods can still pull that.${caution} ${named(leaving)} ${leaving.length > 1 ? 'are' : 'is'} not written again until: ${command(rollout, 'resume --retry')}`,
  };
}
