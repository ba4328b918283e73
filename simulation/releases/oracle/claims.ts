import type { Attempt, RolloutStatus } from '../../../src/model/api/rollout-status.ts';
import { checkExplanation } from '../../oracle/claims.ts';
import type { Expect } from '../../oracle/dossier.ts';
import type { Moment } from '../world/stage.ts';
import type { StepJob } from '../world/step-job.ts';
import type { Dossier, Pass } from './dossier.ts';
import {
  covers,
  hasFailedCheck,
  hasPassed,
  isGivenUp,
  isHalf,
  isSame,
  momentsSince,
  nextIn,
  podsFor,
  releaseOf,
  runs,
  slackMs,
  standingWrite,
  states,
  withoutNewcomers,
  writtenIn,
} from './facts.ts';

/** A status that Landfall stores. The dossier still has the one before. */
export interface Claim {
  dossier: Dossier;
  pass: Pass;
  status: RolloutStatus;
  expect: Expect;
}

const holdingReasons = [
  'AwaitingApproval',
  'TooYoung',
  'Frozen',
  'Paused',
  'Queued',
  'Suspended',
  'AwaitingUpstream',
  'IncompleteRelease',
];

/** A verdict that does not show as the phase says nothing of a member that is still to be written or judged. */
function seenBy({ dossier: { stage }, pass, status }: Claim): Moment[] {
  const seen = momentsSince(stage, pass.at);
  return nextIn(status) || status.phase === 'Progressing' ? [...seen, ...seen.map(withoutNewcomers)] : seen;
}

/** Members are read one by one, so each may have been well at another moment of the pass. */
function isTrueOfEach(claim: Claim, test: (moment: Moment) => boolean): boolean {
  const seen = seenBy(claim);
  if (seen.some(test)) return true;
  const together = (moment: Moment, position: number): Moment => ({
    ...moment,
    members: moment.members.slice(position, position + 1),
  });
  return (
    seen.length > 1 &&
    seen.some((first) =>
      first.members.every((_member, position) => seen.some((other) => test(together(other, position)))),
    )
  );
}

function checkVerified(claim: Claim, written: Pick<Attempt, 'images' | 'state' | 'restores'>): void {
  const { dossier, pass, expect } = claim;
  const { now } = dossier;
  const release = releaseOf(written);
  const isBack = (moment: Moment): boolean => podsFor(moment, release).length === 0 && states(moment, release);
  const seen = seenBy(claim);
  if (written.state === 'noPods') {
    expect('S2 NoPods, while a member has pods', isTrueOfEach(claim, isBack));
    return;
  }
  expect(
    'S1 Verified, while a member does not run the release',
    seen.some((moment) => runs(moment, release)) ||
      isTrueOfEach(claim, (moment) => runs(moment, release) || isBack(moment)),
  );
  if (written.restores) return;
  for (const check of pass.intent.settings.checks)
    expect(`S1 Verified, though its ${check.kind} check has not passed`, hasPassed(dossier, check, release));
  dossier.verdicts.push({ at: now, askedAt: pass.intent.at, release });
}

function checkFailed({ dossier, pass, expect }: Claim, written: Attempt): void {
  const release = releaseOf(written);
  if (written.problem?.reason === 'CheckFailed')
    expect('S6 CheckFailed, though no check has failed', hasFailedCheck(dossier, release, dossier.since));
  if (written.problem?.reason !== 'CrashLooping' || writtenIn(dossier.status)?.state === 'restoring') return;
  const pods = momentsSince(dossier.stage, pass.at - slackMs).flatMap((moment) => podsFor(moment, release));
  expect(
    'S6 CrashLooping, while no pod has crashed',
    pods.some(({ containers }) => Object.values(containers).some(({ crashedAt }) => crashedAt)),
  );
}

function noteProof({ dossier }: Claim, written: Attempt): void {
  const release = releaseOf(written);
  // An image that has left with its members cannot be proved.
  const isInStage = (name: string): boolean => dossier.stage.members.some(({ source }) => name in source);
  for (const write of dossier.writes) {
    const remaining = Object.entries(write.release).filter(([name]) => name in release || isInStage(name));
    write.isProved ||= isSame(Object.fromEntries(remaining), release);
  }
  const writtenAt = dossier.writes.findLast((write) => isSame(write.release, release))?.at ?? 0;
  // Another writer may have made the very write that was saved.
  const isWrittenByAnother = ({ createdAt, digests }: StepJob): boolean =>
    createdAt <= Date.parse(written.writtenAt ?? '') && isSame(digests, release);
  if (written.state === 'verified')
    dossier.irreversible = dossier.irreversible.filter((job) => job.createdAt > writtenAt && !isWrittenByAnother(job));
}

/** A value that another writer put there first is Landfall's own, if it is the very one that it meant to write. */
function noteOwn({ dossier, pass }: Claim, written: Attempt): void {
  const release = releaseOf(written);
  if (pass.intent.at < (dossier.resumes.at(-1) ?? 0)) return;
  for (const member of dossier.stage.members) {
    const own = Object.entries(member.source).filter(([name, image]) => image.endsWith(release[name] ?? '?'));
    const isCovered = written.changes?.some(
      ({ source }) => !source.includes('/') || source.includes(`/${member.name}:`),
    );
    if (isCovered) dossier.own.set(member, { ...dossier.own.get(member), ...Object.fromEntries(own) });
  }
}

function checkOutcome(claim: Claim): void {
  const written = writtenIn(claim.status);
  const before = writtenIn(claim.dossier.status);
  if (!written || (written.startedAt === before?.startedAt && written.state === before.state)) return;
  noteOwn(claim, written);
  if (written.state === 'verified' || written.state === 'noPods') {
    checkVerified(claim, written);
    noteProof(claim, written);
  }
  if (written.state === 'failed' || written.state === 'restoring') checkFailed(claim, written);
}

/** A verdict that a newer attempt replaces in the same pass shows only as a proof. */
function checkNewProof(claim: Claim): void {
  const { dossier, status } = claim;
  const proofs = status.proofs?.filter(({ withdrawn }) => !withdrawn) ?? [];
  for (const proof of proofs) {
    const isKnown = dossier.status.proofs?.some((known) => !known.withdrawn && known.verifiedAt === proof.verifiedAt);
    const last = dossier.verdicts.at(-1);
    if (isKnown || (last && isSame(last.release, releaseOf(proof)) && last.at >= Date.parse(proof.since))) continue;
    // An earlier verdict stands for the images that a hotfix has left, and for those that only now have pods.
    if (last && covers(last.release, releaseOf(proof)) && writtenIn(dossier.status)?.state === 'verified') continue;
    checkVerified(claim, proof);
  }
}

function checkHolds({ dossier, status: { phase, reason = '', attempt }, expect }: Claim): void {
  const isHeld = phase === 'Waiting' && holdingReasons.includes(reason) && !attempt?.writing;
  if (phase !== 'Blocked' && !isHeld) return;
  const last = dossier.writes.at(-1);
  if (last && phase === 'Blocked' && !isGivenUp(dossier, last)) expect('S3 Blocked over half a release', !isHalf(last));
  const write = standingWrite(dossier);
  if (!write || dossier.hinderedAt >= write.at) return;
  expect(
    isHeld ? 'S4 a held release hides a failed or unproved write' : 'S3 Blocked over a failed or unproved write',
    write.isProved,
  );
}

/** S1 to S4, S6 and L2, as far as one status shows them. */
export function checkClaim(claim: Claim): void {
  const { status, expect } = claim;
  checkOutcome(claim);
  checkNewProof(claim);
  checkHolds(claim);
  checkExplanation(claim);
  if (status.phase === 'Verified')
    expect(
      'S1 Verified leaves out an image of the spec',
      claim.dossier.stage.images.every((name) => name in releaseOf(status.attempt)),
    );
}
