import type { RolloutStatus } from '../../src/model/api/rollout-status.ts';
import { second } from '../clock.ts';
import type { Images } from '../world/pod.ts';
import type { Snapshot } from '../world/workload.ts';
import type { Dossier, Expect, Pass } from './dossier.ts';
import {
  entriesOf,
  hasTwoLines,
  isAsked,
  isIdle,
  runs,
  type Subject,
  standingWrite,
  states,
  statesSince,
  subjectOf,
} from './facts.ts';
import { hasStablePods, isAborted } from './plan.ts';

/** A status that Landfall stores, or with which a command ends. The dossier still has the one before. */
export interface Claim {
  dossier: Dossier;
  pass: Pass;
  status: RolloutStatus;
  /** What the workload went through while Landfall looked. A claim is true if it was true in any of these. */
  seen: Snapshot[];
  expect: Expect;
}

const gateReasons = ['AwaitingApproval', 'TooYoung', 'OutsideWindow', 'Paused', 'Queued', 'Suspended'];
const successes = ['Verified', 'NoPods'];

const keyOf = (status: RolloutStatus): string => JSON.stringify([status.phase, ...subjectOf(status)]);
export const isNews = ({ dossier, status }: Claim): boolean => keyOf(status) !== keyOf(dossier.status);
export const outcomeKey = (status: RolloutStatus): string =>
  `${keyOf(status)} ${status.attempt?.id} ${status.attempt?.startedAt}`;

/** The attempt's images, but with the one that `kubectl get` shows in place of its entry's. */
function shownSubject({ dossier: { app }, status }: Claim): Subject {
  const [, name, short = ''] = /-([ab])(?::[^@]*)?@([0-9a-f]+)/.exec(status.summary?.image ?? '') ?? [];
  const shown = name && app.repository(name).builds.find(({ digest }) => digest.startsWith(`sha256:${short}`));
  const subject = subjectOf(status);
  return shown ? Object.assign(new Map(subject).set(name, shown.digest), { leftAlone: subject.leftAlone }) : subject;
}

function checkSuccess(claim: Claim): void {
  const { dossier, pass, status, seen, expect } = claim;
  const { app, world } = dossier;
  const subject = shownSubject(claim);
  const isReady = status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
  if (isReady) expect('S1 Ready in a phase that is no success', successes.includes(status.phase ?? ''));
  if (!successes.includes(status.phase ?? '')) return;
  if (status.observedGeneration === pass.rollout.metadata.generation || world.setup.driver === 'command')
    expect(
      'S1 success that leaves out an image of the spec',
      entriesOf(pass.intent.settings).every((name) => subject.has(name) && pass.intent.settings[name] !== 'absent'),
    );
  if (!isNews(claim) && status.summary?.image === dossier.status.summary?.image) return;
  if (subject.leftAlone && app.setup.twin)
    expect(
      'S1 success that leaves out a container on the same line',
      statesSince(app, 0).some(({ revision }) => hasTwoLines(revision.images)) || hasTwoLines(app.source),
    );
  const again = dossier.claimed.has(outcomeKey(status)) && isNews(claim) ? ' again' : '';
  if (status.phase === 'NoPods') {
    expect(
      `S2 NoPods${again}, while pods run`,
      seen.some((state) => isIdle(app, state)),
    );
    expect(
      `S2 NoPods${again}, for an image that the target lacks`,
      seen.some(({ revision }) => states(revision.images, subject)),
    );
    return;
  }
  expect(
    `S1 Verified${again}, while what is shown does not run`,
    seen.some((state) => runs(app, state, subject)),
  );
  if (app.setup.plan)
    expect(
      'S1 Verified, while an abort would bring another image back',
      seen.some((state) => runs(app, state, subject) && hasStablePods(state)),
    );
  const { soak } = pass.intent.settings;
  if (soak === 0 || app.setup.kind === 'CronJob') return;
  const hasSoaked = ({ pods }: Snapshot): boolean =>
    pods.every(({ readySince = Number.NaN }) => readySince + soak * second <= world.clock.now);
  expect('S1 Verified before the soak has passed', seen.some(hasSoaked));
}

function checkRolledBack(claim: Claim): void {
  const { dossier, status, seen, expect } = claim;
  if (status.phase !== 'RolledBack' || !isNews(claim)) return;
  const subject = subjectOf(status);
  const isBack = (state: Snapshot): boolean =>
    runs(dossier.app, state, subject) || (isIdle(dossier.app, state) && states(state.revision.images, subject));
  expect('S1 RolledBack, while the earlier image does not run', seen.some(isBack));
}

/** An outcome that goes straight to the history is a claim too. */
function checkRecords({ dossier, status, seen, expect }: Claim): void {
  if (dossier.world.setup.driver === 'command') return;
  for (const { name, lastVerified } of status.images ?? []) {
    const before = dossier.status.images?.find((image) => image.name === name)?.lastVerified;
    if (!lastVerified || lastVerified.digest === before?.digest) continue;
    const { leftAlone } = subjectOf({ attempt: status.write ?? status.attempt });
    const subject = Object.assign(new Map([[name, lastVerified.digest]]), { leftAlone });
    expect(
      'S1 lastVerified for what does not run',
      seen.some((state) => runs(dossier.app, state, subject)),
    );
  }
}

function noteProof({ dossier, pass, status, seen }: Claim): void {
  const isGood = (phase = ''): boolean => [...successes, 'RolledBack'].includes(phase);
  const recorded = status.history?.filter(({ phase }) => isGood(phase)).slice(0, 1) ?? [];
  const verified = status.images?.flatMap(({ lastVerified }) => lastVerified?.digest ?? []) ?? [];
  // An image that is set aside shows as Blocked in place of the others' NoPods.
  const isNoPods =
    status.phase === 'Blocked' &&
    seen.some((state) => isIdle(dossier.app, state) && states(state.revision.images, subjectOf(status)));
  const digests = new Set([
    ...verified,
    ...(isGood(status.phase) || isNoPods ? subjectOf(status).values() : []),
    ...recorded.flatMap(({ changes = [] }) => changes.map(({ digest }) => digest)),
  ]);
  // Only the second image can be taken out of the spec.
  const second = dossier.status.images?.find(({ name }) => name === 'b');
  if (second?.lastVerified?.digest && !pass.intent.settings.b) dossier.forgotten.add(second.lastVerified.digest);
  for (const digest of verified) {
    dossier.proved.add(digest);
    dossier.forgotten.delete(digest);
  }
  const write = dossier.lastWrite;
  if (!write) return;
  // Landfall closes no pull request. One that it has turned away from is the write of whoever merges it.
  const isUnmerged = Object.entries(write.images).some(([container, image]) => pass.source[container] !== image);
  const followed = (status.attempt?.stage === 'verify' ? status.attempt : status.write)?.changes?.map(({ to }) => to);
  const isAbandoned =
    !status.attempt?.writing && followed && !Object.values(write.images).every((image) => followed.includes(image));
  if (dossier.app.setup.writer === 'pullRequest' && isUnmerged && isAbandoned) write.isProved = true;
  // An image that has left the spec may be let go, and its write does not come back with it.
  const written = Object.entries(write.images);
  for (const [container, image] of written)
    if (!isAsked(pass.intent.settings, container) && !followed?.includes(image)) write.letGo.add(container);
  write.isProved ||= written.every(
    ([container, image]) =>
      write.letGo.has(container) || digests.has(write.digests[container] ?? dossier.digestOf(image)),
  );
  write.hasSoaked ||= status.reason === 'Soaking';
}

function checkHolds({ dossier, pass, status, expect }: Claim): void {
  const write = standingWrite(dossier, pass.intent.settings);
  if (dossier.world.setup.driver === 'command') {
    if (status.phase === 'Blocked' && !pass.intent.settings.independent)
      expect('S3 a command ends Blocked after it wrote', (dossier.lastWrite?.at ?? 0) < pass.at);
    if (status.phase === 'Blocked' && write && write.at >= pass.at)
      expect('S3 Blocked over a failed or unproved write', write.isProved);
    return;
  }
  if (!write) return;
  if (status.phase === 'Blocked') expect('S3 Blocked over a failed or unproved write', write.isProved);
  if (status.phase === 'Planned') expect('S3 Planned over a failed or unproved write', write.isProved);
  if (status.phase === 'Waiting' && gateReasons.includes(status.reason ?? ''))
    expect('S4 a held image hides a failed or unproved write', write.isProved);
}

/** Nothing that Landfall could have learnt since the last status calls for another outcome. */
function isUndisturbed({ dossier, pass }: Claim): boolean {
  const { app, status, statusIntent, phaseAt } = dossier;
  const { settings, controls } = pass.intent;
  const isHandled = controls.undo === status.handled?.undo && controls.retry === status.handled?.retry;
  const isKnown = entriesOf(settings).every((name) => {
    const { wanted } = status.images?.find((image) => image.name === name) ?? {};
    return (
      wanted?.digest === app.meant(name, settings)?.digest &&
      app.repository(name).changedAt + 1.1 * settings.interval * second < pass.at
    );
  });
  const isPinned = (images: Images): boolean => entriesOf(settings).every((name) => images[name]?.includes('@'));
  const isStill = statesSince(app, phaseAt).every(
    ({ revision: { images } }) => isPinned(images) && states(images, subjectOf(status)),
  );
  // A candidate behind a failed write is an edit or an image that has yet to be acted on.
  const isActedOn = pass.intent === statusIntent && !status.candidate;
  // Without the right to read nodes, a build for another platform is not passed over.
  if (dossier.world.troubles.hadSince('refuse nodes 403', phaseAt)) return false;
  return isActedOn && isHandled && isKnown && isStill && states(app.source, subjectOf(status));
}

function checkFinality(claim: Claim): void {
  const { dossier, pass, status, expect } = claim;
  const { app, world, status: before } = dossier;
  if (pass.hasThrown || !before.phase || !isUndisturbed(claim)) return;
  const { settings } = pass.intent;
  const isSatisfied = entriesOf(settings).every((name) => {
    const digest = app.meant(name, settings)?.digest ?? '';
    return subjectOf(before).get(name) === digest || before.images?.some(({ rejected }) => rejected?.includes(digest));
  });
  // A failed revision is judged again if its deployer gets on with it, or the pods that an abort brings back run it too.
  const getsOn = (state: Snapshot): boolean => !isAborted(state) || runs(app, state, subjectOf(before));
  const mayBeRetried = app.setup.plan && statesSince(app, dossier.phaseAt).some(getsOn);
  const isFinal =
    ['Verified', 'RolledBack'].includes(before.phase) ||
    (before.phase === 'Failed' && !settings.rollBack && !before.attempt?.restores && !mayBeRetried);
  if (isFinal && isSatisfied && before.attempt?.finishedAt && before.reason !== 'WriteReverted')
    expect('S5 an outcome is reopened, though nothing changed', status.phase === before.phase);
  const isRegistryDown = ['429', '503'].some((code) => world.troubles.hadSince(`registry ${code}`, pass.at));
  if (before.phase === 'Blocked' && isRegistryDown && !isSatisfied)
    expect('S5 a failed read turns Blocked into success', !successes.includes(status.phase ?? ''));
}

export function checkExplanation({
  status: { phase, reason, cause, fix },
  expect,
}: Pick<Claim, 'status' | 'expect'>): void {
  if (phase && [...successes, 'Planned'].includes(phase)) return;
  expect(`L2 ${phase ?? 'a status with no phase'} lacks a reason, a cause or a fix`, Boolean(reason && cause && fix));
}

/** S1 to S5 and L2, as far as one status shows them. */
export function checkClaim(claim: Claim): void {
  checkSuccess(claim);
  checkRolledBack(claim);
  checkRecords(claim);
  checkFinality(claim);
  noteProof(claim);
  checkHolds(claim);
  checkExplanation(claim);
}
