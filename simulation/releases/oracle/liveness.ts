import { second } from '../../clock.ts';
import type { Expect } from '../../oracle/dossier.ts';
import type { Build } from '../../world/registry.ts';
import type { Dossier, Release } from './dossier.ts';
import {
  covers,
  hasFailedCheck,
  hasPodsForAll,
  holds,
  isGivenUp,
  isHalf,
  isSame,
  mayNotWrite,
  momentsSince,
  nextIn,
  podsFor,
  releaseIn,
  releaseOf,
  runs,
  standingWrite,
  states,
  writtenIn,
} from './facts.ts';
import { hasCrashedSince, requestIn } from './proofs.ts';

/** L1, and the parts of S3 and S4 that only time can show, once faults have stopped. */

function buildsOf({ stage }: Dossier, release: Release): Build[] {
  return Object.entries(release).flatMap(([name, digest]) => stage.world.repository(name).withDigest(digest) ?? []);
}

/** What the registry's tags stand for, if they stand for a whole release. */
function pushedRelease({ stage: { world, images } }: Dossier): Release | undefined {
  const { follow } = world.setup;
  const hasTag = (name: string, { number }: Build): boolean => world.repository(name).tags.has(`1.${number}.0`);
  const builds = images.map((name) => {
    const { tags, builds: all } = world.repository(name);
    if (follow === 'stable') return tags.get('stable');
    return all.findLast((build) => (follow === 'sameTag' ? images : [name]).every((other) => hasTag(other, build)));
  });
  return builds.includes(undefined)
    ? undefined
    : Object.fromEntries(images.map((name, at) => [name, builds[at]?.digest ?? '']));
}

/** What every upstream has verified last, and has run ever since without a flaw. Sooner or later it qualifies. */
function provedRelease({ stage, upstreams }: Dossier): Release | undefined {
  const proved = upstreams.map((upstream) => {
    const { verdicts, status, writes } = upstream;
    const { release } = verdicts.at(-1) ?? {};
    const { settings, isDeleted, controls } = upstream.stage.intent;
    const written = writtenIn(status);
    if (
      !release ||
      isDeleted ||
      !settings.promotes ||
      controls.undo ||
      written?.state !== 'verified' ||
      written.restores
    )
      return undefined;
    // After a resume, it vouches no more for an image that another writer had replaced.
    if (!stage.images.every((name) => name in release && name in releaseOf(written))) return undefined;
    const firstAt = verdicts.find((verdict) => isSame(verdict.release, release))?.at ?? 0;
    // One that came back is no newer than what had replaced it.
    const isNewest = verdicts.every((verdict) => verdict.at < firstAt || isSame(verdict.release, release));
    const isFlawless = momentsSince(upstream.stage, firstAt).every(
      (moment) => !hasCrashedSince(moment, release, firstAt - 9 * second),
    );
    const wasTakenBack =
      writes.some(({ kind, at }) => kind !== 'forward' && at > firstAt) || rejects(upstream, release);
    const isWell = runs(upstream.stage.latest, release) && hasPodsForAll(upstream.stage.latest, release);
    return (
      isNewest &&
      isFlawless &&
      isWell &&
      !wasTakenBack &&
      Object.fromEntries(stage.images.map((name) => [name, release[name] ?? '']))
    );
  });
  const [first] = proved;
  return first && proved.every((release) => release && isSame(release, first)) ? first : undefined;
}

function rejects({ status }: Dossier, release: Release): boolean {
  return !!status.images?.some(({ name, rejected }) => rejected?.includes(release[name] ?? ''));
}

/** Whether anything has happened there for which a proof of the release is withdrawn. */
function hasWithdrawn(upstream: Dossier, release: Release): boolean {
  const { stage, verdicts, writes, since } = upstream;
  const hasFault = (proved: Release): boolean =>
    momentsSince(stage, since).some((moment) => hasCrashedSince(moment, proved, since)) ||
    hasFailedCheck(upstream, proved, since) ||
    rejects(upstream, proved);
  const wasTakenBack =
    writes.some(({ kind }) => kind !== 'forward') || stage.intents.some(({ controls }) => controls.undo);
  return verdicts.some((verdict) => covers(verdict.release, release) && (wasTakenBack || hasFault(verdict.release)));
}

/** A selection, and a first promotion, take no lower version than one that runs. */
function isDowngrade(dossier: Dossier, release: Release): boolean {
  const { members, world } = dossier.stage;
  const running = members.flatMap(({ source }) => buildsOf(dossier, releaseIn(source)));
  const isBehind = (build: Build): boolean =>
    running.some(({ path, number }) => path === build.path && number > build.number);
  return world.setup.follow !== 'stable' && buildsOf(dossier, release).some(isBehind);
}

/** The release that the stage is to have by now, unless something that is named holds it. */
function dueRelease(dossier: Dossier): Release | undefined {
  const { stage, upstreams } = dossier;
  const release = upstreams.length > 0 ? provedRelease(dossier) : pushedRelease(dossier);
  if (!release || rejects(dossier, release) || isDowngrade(dossier, release)) return undefined;
  // A request comes after the proofs that there were at its time, also once its upstream is made anew.
  const request = stage.intents.find(
    ({ controls }) => controls.promote && controls.promote === stage.intent.controls.promote,
  );
  const provedAt = upstreams[0]?.verdicts.find((verdict) => covers(verdict.release, release))?.at ?? 0;
  const isOutranked = request && request.at >= provedAt && !isSame(requestIn(request.controls)?.release ?? {}, release);
  return isOutranked || buildsOf(dossier, release).some(({ deletedAt }) => deletedAt) ? undefined : release;
}

function isForeign({ stage, status, hasOtherWriter }: Dossier): boolean {
  if (!hasOtherWriter) return false;
  const differs = (release: Release): boolean => stage.members.some(({ source }) => !holds(source, release));
  return (
    differs(releaseOf(writtenIn(status))) || (nextIn(status)?.writing === true && differs(releaseOf(nextIn(status))))
  );
}

/** Whether the world bears out what a rollout says that it waits for. Any other reason passes with the faults. */
function isBorneOut(dossier: Dossier, due: Release | undefined): boolean {
  const { stage, status, upstreams } = dossier;
  const { world, intent, jobs, members } = stage;
  const [subject, written] = [releaseOf(status.attempt), releaseOf(writtenIn(status))];
  const isDueThere = !due || (states(stage.latest, due) && isSame(written, due));
  const hasLostTags = stage.images.some((name) =>
    world.repository(name).builds.some((build) => !world.repository(name).tags.has(`1.${build.number}.0`)),
  );
  const lastOf = (role: string, release: Release): typeof jobs =>
    jobs.filter((job) => job.role === role && covers(job.digests, release));
  const isSpoilt = (job: (typeof jobs)[number]): boolean =>
    job.deletedAt !== undefined ||
    job.hasFailed ||
    job.object.spec.activeDeadlineSeconds === 1 ||
    (job.outcome ?? 'completed') !== 'completed';
  const newest = stage.images.map((name) => world.repository(name).builds.length);
  const truths: Record<string, () => boolean | undefined> = {
    Suspended: () => mayNotWrite(intent),
    Paused: () => world.pausedAt !== undefined,
    Queued: () => world.subjects.some((other) => other.jobs.some(({ isRunning }) => isRunning)),
    AwaitingApproval: () =>
      intent.settings.approval && Object.values(subject).some((digest) => !intent.controls.approve?.includes(digest)),
    AwaitingUpstream: () => upstreams.length > 0 && isDueThere,
    UpstreamDenied: () => stage.upstreams.some((upstream) => !upstream.intent.settings.promotes),
    ProofWithdrawn: () => !due && upstreams.some((upstream) => hasWithdrawn(upstream, subject)),
    UpstreamNotFound: () => stage.upstreams.some((upstream) => upstream.intent.isDeleted),
    IncompleteRelease: () => (hasLostTags || new Set(newest).size > 1) && isDueThere,
    TagNotFound: () => hasLostTags,
    NoTagMatches: () => hasLostTags,
    WouldDowngrade: () => !due,
    DigestNotFound: () => buildsOf(dossier, subject).some(({ deletedAt }) => deletedAt),
    ImageNotInTarget: () => members.length < stage.workloads.length,
    Overridden: () => isForeign(dossier),
    RunningBefore: () =>
      jobs.some(
        ({ role, isRunning, digests }) =>
          role === 'before' &&
          isRunning &&
          buildsOf(dossier, digests).some((build) => world.defects.get(build) === 'migrationHangs'),
      ),
    BeforeFailed: () => lastOf('before', subject).some(isSpoilt) && (!due || isSame(due, subject)),
    CheckInconclusive: () => lastOf('check', written).some(isSpoilt) || stage.answers.at(-1)?.answer === 'none',
  };
  return truths[status.reason ?? '']?.() ?? false;
}

function checkRollbackMade(dossier: Dossier, expect: Expect): void {
  const { stage, status, verdicts, writes, hinderedAt } = dossier;
  const write = standingWrite(dossier);
  if (write?.kind !== 'forward' || write.isProved || hinderedAt >= write.at || mayNotWrite(stage.intent)) return;
  const wayBack = verdicts.at(-1)?.release;
  const isPlain =
    wayBack &&
    stage.images.every((name) => name in wayBack) &&
    writes.every((one) => one === write || one.isProved) &&
    [...write.patches.values()].every(({ before }) => holds(before, wayBack));
  const isOwed =
    stage.intent.settings.rollBack &&
    write.pass.intent.settings.rollBack &&
    ['CheckFailed', 'CrashLooping'].includes(status.reason ?? '');
  const mayBeIrreversible = stage.intents.some(({ settings }) => settings.before.some(({ reversible }) => !reversible));
  if (!isPlain || !isOwed || mayBeIrreversible || buildsOf(dossier, wayBack).some(({ deletedAt }) => deletedAt)) return;
  const isBad = (build: Build): boolean =>
    [...write.patches.values()].some(({ after }) => Object.values(releaseIn(after)).includes(build.digest)) &&
    (build.behaviour === 'crash' || stage.world.defects.get(build) === 'errors');
  const isOthersFault =
    status.reason === 'CrashLooping' &&
    podsFor(stage.latest, wayBack).some(({ containers }) =>
      Object.entries(containers).some(([name, { build, crashedAt }]) => crashedAt && build?.digest === wayBack[name]),
    );
  expect('S4 a failed release is never rolled back', isOthersFault || !buildsOf(dossier, write.release).some(isBad));
}

/** Behind a failed write, what holds the next one is a warning. */
function checkBehindOutcome(dossier: Dossier, due: Release | undefined, expect: Expect): void {
  const { stage, status } = dossier;
  const next = nextIn(status);
  if (!due || isSame(due, releaseOf(writtenIn(status))) || states(stage.latest, due)) return;
  const hold = { ...status, attempt: next, write: writtenIn(status), reason: next?.problem?.reason };
  const isDisplaced = status.reason === 'WriteReverted' && isForeign(dossier);
  const isHeld = next && isBorneOut(Object.create(dossier, { status: { value: hold } }), due);
  expect('L1 a release that is due is never written', isDisplaced || !!isHeld);
}

export function checkAtRest(dossier: Dossier, expect: Expect): void {
  const { stage, status, writes } = dossier;
  const { rollout, intent } = stage;
  if (!rollout || intent.isDeleted) return;
  const { phase, reason } = status;
  const due = dueRelease(dossier);
  const last = writes.at(-1);
  expect('L1 the spec is never observed', status.observedGeneration === rollout.metadata.generation);
  if (last && !mayNotWrite(intent) && !isGivenUp(dossier, last))
    expect('S3 half a release is left', !isHalf(last) || reason === 'Overridden' || reason === 'WriteReverted');
  if (phase === 'Verified' || phase === 'NoPods') {
    expect('S1 success stays, though a member has another image', states(stage.latest, releaseOf(status.attempt)));
    if (due) expect('L1 a release that is due never arrives', isSame(due, releaseOf(status.attempt)));
  } else if (phase === 'Failed' || phase === 'RolledBack') {
    if (reason === 'WriteReverted') expect('L1 it stays Failed with WriteReverted, which is over', isForeign(dossier));
    if (phase === 'Failed') checkRollbackMade(dossier, expect);
    checkBehindOutcome(dossier, due, expect);
  } else {
    expect(`L1 it stays ${phase} with ${reason}, which is over`, isBorneOut(dossier, due));
    if (phase === 'Unconfirmed') checkBehindOutcome(dossier, due, expect);
  }
}
