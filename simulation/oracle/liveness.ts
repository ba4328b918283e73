import type { Change } from '../../src/model/api/rollout-status.ts';
import type { ImageName } from '../history/history.ts';
import { imageOf, isWindowOpen } from '../world/app.ts';
import { type Build, versionTag } from '../world/registry.ts';
import type { Dossier, Expect } from './dossier.ts';
import { entriesOf, isWell, mayNotWrite, standingWrite, states, subjectOf } from './facts.ts';
import { isAborted } from './plan.ts';

/** Whether the world bears out what a rollout says that it waits for. Any other reason passes with the faults. */
function isBorneOut(dossier: Dossier, meant: (Build | undefined)[]): boolean {
  const { app, world, status } = dossier;
  const { settings, controls } = app.intent;
  // A gate may hold an older build than the newest, for as long as it is not withdrawn, or its write has no answer.
  const held =
    settings.minAge || status.attempt?.writing
      ? entriesOf(settings).flatMap((name) => app.repository(name).builds)
      : meant;
  const { pods, revision } = app.workload.latest;
  const isUnserved = meant.includes(undefined) || held.some((build) => build?.deletedAt);
  const truths: Record<string, () => boolean | undefined> = {
    Suspended: () => mayNotWrite(app.intent),
    Paused: () => world.pausedAt !== undefined,
    OutsideWindow: () => settings.window && !isWindowOpen(world.clock.now),
    AwaitingApproval: () =>
      settings.approval && held.some((build) => build && !controls.approve?.includes(build.digest)),
    SignatureInvalid: () => held.some((build) => build && build.signedAt === undefined),
    PlatformMissing: () =>
      held.some((build) => build && !build.fitsNodes) ||
      isUnserved ||
      // Where its pods differ, a selection starts from what the target's own tag stands for.
      Object.values(app.source).some((image) => world.registry.resolve(image)?.fitsNodes === false) ||
      meant.some((build) => build && isDowngrade(dossier, build)),
    TagNotFound: () => isUnserved,
    NoTagMatches: () => isUnserved,
    WouldDowngrade: () => meant.some((build) => build && isDowngrade(dossier, build)),
    RunningTagUnreadable: () => meant.some((build) => build && runsUnlisted(dossier, build)),
    DigestNotFound: () =>
      isUnserved || status.attempt?.images?.some(({ image }) => world.registry.resolve(image)?.deletedAt),
    AwaitingMerge: () => app.git?.openRequest !== undefined,
    PullRequestClosed: () => app.git?.requests.some(({ state }) => state === 'closed'),
    ManualRollout: () => app.workload.latest.plan?.state === 'awaitsPerson',
    Overridden: () => isForeign(dossier),
    RolloutStuck: () => pods.some((pod) => pod.revision !== revision && pod.readySince === undefined),
  };
  // A poll that fails changes only the condition, so the hold of what was resolved before it stays.
  const isUnresolved = status.conditions?.some(({ type, status }) => type === 'Resolved' && status === 'False');
  if (status.phase === 'Waiting' && isUnresolved && meant.includes(undefined)) return true;
  return truths[status.reason ?? '']?.() ?? false;
}

/** Whether the source differs from what Landfall last put there, or found there. */
function isForeign({ app, status }: Dossier): boolean {
  const [made, toMake] =
    status.attempt?.stage === 'verify' ? [status.attempt, status.candidate] : [status.write, status.attempt];
  const isReplaced = ({ source, to }: Change): boolean => app.source[source] !== to;
  const isNeither = (change: Change): boolean => isReplaced(change) && app.source[change.source] !== change.from;
  return (
    [...(status.applied?.changes ?? []), ...(made?.changes ?? [])].some(isReplaced) ||
    !!toMake?.changes?.some(isNeither) ||
    // Git may have been ahead of the target when the commit was planned.
    !!(app.git && toMake?.edits?.some(({ where, from, to }) => ![from, to].includes(app.source[where])))
  );
}

/** Nothing holds back a build that Landfall has never tried. */
function isNewsDue(dossier: Dossier, meant: (Build | undefined)[]): boolean {
  const { app, world, status, writes } = dossier;
  const { settings, controls } = app.intent;
  const isHeld = mayNotWrite(app.intent) || world.pausedAt !== undefined;
  const isFree = (build: Build | undefined): build is Build =>
    !!build?.fitsNodes &&
    (!settings.signature || build.signedAt !== undefined) &&
    (!settings.approval || !!controls.approve?.includes(build.digest)) &&
    !status.images?.some(({ rejected }) => rejected?.includes(build.digest));
  const tried = [app.source, ...writes.map(({ images }) => images)].flatMap((images) => Object.values(images));
  const isNew = (build: Build): boolean =>
    !tried.some((image) => image.endsWith(build.digest)) && !isDowngrade(dossier, build);
  // Behind a failed write, another writer's value holds the next one in a warning.
  const isDisplaced = [status, ...(status.warnings ?? [])].some(
    ({ reason }) => reason === 'WriteReverted' || reason === 'Overridden',
  );
  // An image whose selection would downgrade is refused, and holds the others.
  const isRefused = meant.some((build) => build && isDowngrade(dossier, build));
  return !isHeld && !isRefused && !(isDisplaced && isForeign(dossier)) && meant.every(isFree) && meant.some(isNew);
}

/** What runs under a selection has no version in its tag, and its version tag is withdrawn, so nothing shows its age. */
function runsUnlisted({ app, world }: Dossier, { path }: Build): boolean {
  const name = path.slice(-1) as ImageName;
  const isUnlisted = (image: string): boolean => {
    const build = world.registry.resolve(image);
    return !/:1\./.test(image) && !(build && app.repository(name).tags.has(versionTag(build)));
  };
  const images = Object.entries(app.source).flatMap(([container, image]) => (imageOf(container) === name ? image : []));
  return app.intent.settings[name] === 'semver' && images.some(isUnlisted);
}

/** A selection may keep a running version that is higher than any that the registry still lists, or may be. */
function isDowngrade(dossier: Dossier, build: Build): boolean {
  if (runsUnlisted(dossier, build)) return true;
  const [{ app }, { path, number }] = [dossier, build];
  const name = path.slice(-1) as ImageName;
  const running = Object.entries(app.source).flatMap(([container, image]) =>
    imageOf(container) === name ? Number(/:1\.([0-9]+)/.exec(image)?.[1]) : [],
  );
  return app.intent.settings[name] === 'semver' && running.some((version) => version > number);
}

export function checkRollbackMade(dossier: Dossier, expect: Expect): void {
  const { app, world, hinderedAt } = dossier;
  const { settings } = app.intent;
  const write = standingWrite(dossier, settings);
  if (!write || mayNotWrite(app.intent) || hinderedAt >= write.at) return;
  // A write answers for the unproved ones before it, and they go back together.
  const isServed = [write, ...dossier.writes.filter(({ isProved }) => !isProved)].every(({ images, before }) =>
    Object.keys(images).every((name) => !world.registry.resolve(before[name] ?? '')?.deletedAt),
  );
  const isBad = (image: string): boolean =>
    ['crash', 'neverReady'].includes(world.registry.resolve(image)?.behaviour ?? '');
  if (
    isServed &&
    (Object.values(write.images).some(isBad) || isAborted(app.workload.latest)) &&
    app.workload.replicas > 0
  )
    expect('S4 a failed write is never rolled back', !write.isOwedRollback);
}

/** L1, and the part of S4 that only time can show, once faults have stopped. */
export function checkAtRest(dossier: Dossier, expect: Expect): void {
  const { app, status } = dossier;
  const { rollout, intent } = app;
  expect('L1 a pull pod is left', app.workload.cluster.pullPods().length === 0);
  if (!rollout || intent.isDeleted || dossier.world.setup.driver === 'command') return;
  expect('L1 the spec is never observed', status.observedGeneration === rollout.metadata.generation);
  const { phase, reason } = status;
  const meant = entriesOf(intent.settings).map((name) => app.meant(name));
  if (phase === 'Waiting' || phase === 'Blocked') {
    expect(`L1 it stays ${phase} with ${reason}, which is over`, isBorneOut(dossier, meant));
  } else if (phase === 'Verified' || phase === 'NoPods') {
    const subject = subjectOf(status);
    const isResolved = meant.every((build) => build && !isDowngrade(dossier, build));
    const isCurrent = meant.every((build) => !build || subject.get(build.path.slice(-1)) === build.digest);
    // While one image cannot be resolved, the others are held with it.
    if (isResolved) expect('S1 success stays, though another image is asked for', isCurrent);
    expect('S1 success stays, though the target has another image', states(app.workload.revision.images, subject));
  } else if (phase === 'Failed' || phase === 'RolledBack') {
    expect('L1 a newer image is never written', !isNewsDue(dossier, meant));
    if (phase === 'Failed' && reason === 'RolloutStuck' && dossier.failedByAbort && app.workload.replicas > 0)
      expect(
        'L1 it stays Failed, though the aborted revision was promoted',
        !isWell(app, app.workload.latest, subjectOf(status)),
      );
    if (reason === 'WriteReverted') expect('L1 it stays Failed with WriteReverted, which is over', isForeign(dossier));
    checkRollbackMade(dossier, expect);
  } else if (phase === 'Unconfirmed' && reason === 'DigestUnknown') {
    const isGone = status.attempt?.images?.some(({ image }) => dossier.world.registry.resolve(image)?.deletedAt);
    expect('L1 it stays Unconfirmed, though the registry has the image', isGone === true);
  } else {
    expect(`L1 it stays ${phase} with ${reason}`, phase === 'Planned' && intent.settings.dryRun === true);
  }
}
