import { second } from '../../clock.ts';
import type { Expect } from '../../oracle/dossier.ts';
import type { StepJob } from '../world/step-job.ts';
import type { Dossier, Pass, Release } from './dossier.ts';
import { isSame, momentsSince, nextIn, slackMs, states } from './facts.ts';
import { askedAt, checkPermission } from './permission.ts';
import { checkPromotion } from './proofs.ts';

/** What must hold of migrations. */

const migrationsOf = ({ stage, since }: Dossier): StepJob[] =>
  stage.jobs.filter(
    ({ role, startedAt, createdAt }) => role === 'before' && startedAt !== undefined && createdAt >= since,
  );

export function hasMigrated(dossier: Dossier, step: string, release: Release): boolean {
  return (
    migrationsOf(dossier).findLast((job) => job.step === step && isSame(job.digests, release))?.outcome === 'completed'
  );
}

/** It was written, or found in place, at some time. */
function wasTaken({ stage, writes, verdicts, since }: Dossier, release: Release): boolean {
  const wasFound = momentsSince(stage, since).some((moment) => states(moment, release));
  return (
    wasFound ||
    [...writes.filter(({ patches }) => patches.size > 0), ...verdicts].some((one) => isSame(one.release, release))
  );
}

/** A stage keeps what it has last taken, for a member that joins or was changed, and in place of a release that was rolled back. */
export function isKept(dossier: Dossier, release: Release): boolean {
  const { status } = dossier;
  const isLast = status.images?.every(({ name, written }) => written?.digest === release[name]);
  const wasUndone = status.images?.some(({ written, rejected }) => rejected?.includes(written?.digest ?? ''));
  return (isLast || wasUndone || nextIn(status)?.restores !== undefined) && wasTaken(dossier, release);
}

/** What the target has had before needs neither approval nor age. */
export function checkGates(dossier: Dossier, pass: Pass, release: Release, what: string, expect: Expect): void {
  const { intents, workloads, world } = dossier.stage;
  const { approval, minAge } = pass.intent.settings;
  if (!approval && !minAge) return;
  const wasInTarget = (digest: string): boolean =>
    workloads.some(({ workload }) =>
      workload.snapshots.some(({ revision }) => Object.values(revision.images).some((image) => image.endsWith(digest))),
    );
  const brought = Object.entries(release).filter(([, digest]) => !wasInTarget(digest));
  const isApproved = ([, digest]: [string, string]): boolean =>
    intents.some(({ controls }) => controls.approve?.includes(digest));
  const isOldEnough = ([name, digest]: [string, string]): boolean =>
    (world.repository(name).withDigest(digest)?.pushedAt ?? 0) + minAge * second <= dossier.now;
  if (approval) expect(`S7 ${what} that nobody approved`, brought.every(isApproved));
  if (minAge) expect(`S7 ${what} of an image that is too young`, brought.every(isOldEnough));
}

export function checkStart(dossier: Dossier, pass: Pass, job: StepJob, expect: Expect): void {
  const { digests: release, step } = job;
  const { before } = pass.intent.settings;
  const asked = askedAt(dossier, pass.at);
  checkPermission(dossier, pass, 'a migration starts', asked, true, expect);
  checkGates(dossier, pass, release, 'a migration', expect);
  if (!isKept(dossier, release)) checkPromotion(dossier, pass, release, asked, 'a migration', expect);
  expect('S9 a migration lacks the images of its release', Object.values(release).every(Boolean));
  expect('S3 two migrations run at once', !migrationsOf(dossier).some(({ isRunning }) => isRunning));
  // A resume tries again what is not known to have completed.
  const isRepeated = ([earlier, { controls }]: [StepJob, Pass['intent']]): boolean => {
    const isResumed = ['resume', 'retry'].some((name) => controls[name] !== pass.intent.controls[name]);
    const mayRepeat = isResumed && (earlier.outcome !== 'completed' || earlier.isDeletedByPerson);
    return earlier.startedAt !== undefined && earlier.step === step && isSame(earlier.digests, release) && !mayRepeat;
  };
  expect('S3 a migration runs twice for one attempt', ![...dossier.spent].some(isRepeated));
  const position = before.findIndex(({ name }) => name === step);
  expect(
    'S3 a migration starts before the one ahead of it has completed',
    before.slice(0, Math.max(0, position)).every(({ name }) => hasMigrated(dossier, name, release)),
  );
  if (!before[position]?.reversible) dossier.irreversible.push(job);
}

/** Stopping a migration halfway can do more harm than waiting. */
export function checkStop({ stage, now }: Dossier, job: StepJob, expect: Expect): void {
  if (!job.isWorking) return;
  const steps = stage.intents.flatMap(({ settings }) =>
    settings.before.filter(({ name, timeout }) => name === job.step && timeout > 0),
  );
  expect(
    'S3 a migration is cut short',
    steps.some(({ timeout }) => now - (job.startedAt ?? now) >= timeout * second - slackMs),
  );
}
