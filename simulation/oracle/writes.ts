import { second } from '../clock.ts';
import { type App, imageOf, isWindowOpen } from '../world/app.ts';
import type { Images, PodFacts } from '../world/pod.ts';
import type { Build } from '../world/registry.ts';
import type { Dossier, Expect, Pass, Write } from './dossier.ts';
import {
  entriesOf,
  hasTwoLines,
  isAsked,
  mayNotWrite,
  runs,
  standingWrite,
  statesSince,
  statesToJudge,
  witnesses,
} from './facts.ts';
import { slackMs } from './failures.ts';
import { isWriteAborted } from './plan.ts';

/** A write as it reaches the target or Git. The world and the dossier do not show it yet. */
interface Arrival {
  dossier: Dossier;
  pass: Pass;
  write: Write;
  builds: Build[];
  expect: Expect;
}

/** A few requests lie between the last question and the write. */
const questionsMs = 200;
/** The pods' way to an image is tried again when the answer is older than this. */
const preflightMs = 3 * second;
/** A refused watch is not tried again at once. */
const refusalKeptMs = 11 * second;

/** What changed after this is a race that no client can win. A status is saved with a precondition, so it asks too. */
function askedAt({ world, statusAt }: Dossier): number {
  const { now } = world.clock;
  return world.troubles.hadSince('slowAnswer', now - questionsMs)
    ? now - 9 * second
    : Math.max(statusAt, now - questionsMs);
}

function checkPermission({ dossier, pass, write, expect }: Arrival): void {
  const { app, world } = dossier;
  const asked = askedAt(dossier);
  const intents = app.intents.slice(
    Math.max(
      0,
      app.intents.findLastIndex(({ at }) => at < asked),
    ),
  );
  const sincePass = app.intents.slice(app.intents.indexOf(pass.intent));
  expect('S7 a write while suspended', !intents.every(mayNotWrite));
  expect('S7 a write for a deleted rollout', !sincePass.some(({ isDeleted, at }) => isDeleted && at < asked));
  if (write.isRestore) return;
  expect('S7 a write while all are paused', world.pausedAt === undefined || world.pausedAt > asked);
  if (pass.intent.settings.window)
    expect('S7 a write outside the window', isWindowOpen(asked) || isWindowOpen(world.clock.now));
}

/** By its digest, or under a tag. */
function wasInTarget({ workload }: App, build: Build): boolean {
  return workload.snapshots.some(
    ({ pods, revision }) =>
      Object.values(revision.images).some((image) => image.endsWith(build.digest)) ||
      pods.some(({ containers }) => Object.values(containers).some((container) => container.build === build)),
  );
}

function checkGates({ dossier, pass, write, builds, expect }: Arrival): void {
  const { app, world, writes, proved } = dossier;
  const { settings } = pass.intent;
  const known = [
    ...writes.map(({ images }) => images),
    ...app.workload.snapshots.map(({ revision }) => revision.images),
  ];
  const hasPassed = ({ digest }: Build): boolean =>
    proved.has(digest) || known.some((images) => Object.values(images).some((image) => image.endsWith(digest)));
  // The annotation stays for good, so an undo counts only until the container is next written.
  const awaitsUndo = (container: string): boolean =>
    write.undo !== undefined && !writes.some(({ undo, images }) => undo === write.undo && container in images);
  // An undo passes no gate, also where the spec has come to ask for the image that it goes back to.
  const isUndoneTo = (build: Build): boolean =>
    wasInTarget(app, build) &&
    Object.entries(write.images).some(([name, image]) => dossier.digestOf(image) === build.digest && awaitsUndo(name));
  for (const build of builds.filter((one) => !hasPassed(one) && !isUndoneTo(one))) {
    if (settings.approval)
      expect(
        'S7 a write that nobody approved',
        app.intents.some(({ controls }) => controls.approve?.includes(build.digest)),
      );
    if (settings.signature) expect('S7 a write of an unsigned image', build.signedAt !== undefined);
    if (settings.minAge)
      expect('S7 a write of an image that is too young', build.pushedAt + settings.minAge * second <= world.clock.now);
  }
}

function checkScope({ dossier, pass, write, builds, expect }: Arrival): void {
  const { settings } = pass.intent;
  const after = { ...write.before, ...write.images };
  // A write stays Landfall's to take back, though its image has left the spec.
  const takesBack = (name: string): boolean => write.isRestore && dossier.writes.some(({ images }) => name in images);
  expect(
    'S9 a write to a container that the spec does not cover',
    Object.keys(write.images).every((name) => isAsked(settings, name) || takesBack(name)),
  );
  const isOnOneLine = !hasTwoLines(write.before) && !hasTwoLines(dossier.app.workload.revision.images);
  if (after.twin && isOnOneLine && ('a' in write.images || 'twin' in write.images))
    expect(
      'S9 a write that parts two containers of one image',
      dossier.digestOf(after.twin) === dossier.digestOf(after.a),
    );
  if (!write.isRestore && !settings.independent && settings.b)
    expect(
      'S9 a write, though another image is refused',
      entriesOf(settings).every((name) => settings[name] !== 'absent'),
    );
  const running = Object.values(dossier.app.workload.revision.images);
  // Without the right to read nodes, their platforms are not known.
  const isBlind = dossier.world.troubles.hadSince('refuse nodes 403', pass.lookedFrom - refusalKeptMs);
  // A platform that the present image lacks too is only warned of.
  const isNoWorse = (build: Build): boolean =>
    Object.entries(write.images).some(
      ([name, image]) =>
        dossier.digestOf(image) === build.digest &&
        dossier.world.registry.resolve(write.before[name] ?? '')?.fitsNodes === false &&
        dossier.app.workload.snapshots.at(-1)?.pods.length === 0,
    );
  const isPullable = ({ fitsNodes, deletedAt = Number.POSITIVE_INFINITY }: Build, isExcused: boolean): boolean =>
    (fitsNodes || isExcused) && deletedAt > pass.lookedFrom - preflightMs;
  const isInPlace = ({ digest }: Build): boolean => running.some((image) => image.endsWith(digest));
  // A running tag that is pinned, or a commit of what runs already, pulls nothing new.
  expect(
    'S9 a write of an image that cannot be pulled',
    builds.every((build) => isPullable(build, isBlind || isNoWorse(build)) || isInPlace(build)),
  );
}

function checkRollback({ dossier, pass, write, expect }: Arrival): void {
  const { app, writes } = dossier;
  // A pull request that is open has changed nothing yet.
  const undone = writes.findLast(({ images }) =>
    Object.keys(write.images).some((name) => images[name] === write.before[name]),
  );
  const blamed = Object.keys(write.images).map(imageOf);
  const isAtFault = ({ containers }: PodFacts): boolean =>
    Object.entries(containers).some(([name, { fault, build }]) => {
      const isOtherContent = build && !write.before[name]?.endsWith(build.digest);
      return blamed.includes(imageOf(name)) && (fault || isOtherContent);
    });
  const writtenAt = undone?.at ?? 0;
  const judged = statesToJudge(app, pass.lookedFrom - slackMs, writtenAt);
  const pods = judged.flatMap((state) => witnesses(app, state, writtenAt));
  expect(
    'S6 a rollback with no fresh fault of its own containers',
    pods.some(isAtFault) || isWriteAborted(judged, undone),
  );
  expect('S6 a rollback that the spec does not ask for', pass.intent.settings.rollBack);
  const failed = standingWrite(dossier, pass.intent.settings);
  if (!failed || failed.isRestore || failed.isProved) return;
  // The failed write may follow another that never got Ready, and the way back is then from before both.
  const lastReady = app.workload.snapshots.findLast(
    ({ at, pods }) => at < failed.at && pods.length > 0 && pods.every(({ readySince }) => readySince !== undefined),
  );
  const isLeft = ([container, image]: [string, string]): boolean => {
    const digest = dossier.digestOf(image) ?? '';
    const wasPinOnly = !failed.before[container]?.includes('@') || failed.before[container]?.endsWith(digest);
    const wasRestored = writes.some(({ isRestore, images }) => isRestore && images[container] === image);
    const subject = new Map([[imageOf(container) ?? '', digest]]);
    // Stable pods with a bare tag may have taken it by themselves.
    const ranBefore = [writes[0] ?? failed, failed]
      .flatMap(({ at }) => statesSince(app, at).slice(0, 1))
      .some((state) => runs(app, state, subject));
    const isFirstImage = app.workload.snapshots[0]?.revision.images[container] === image;
    const ranLast = lastReady !== undefined && runs(app, lastReady, subject);
    const isKnownGood = ranBefore || ranLast || isFirstImage || dossier.proved.has(digest);
    return !(container in write.images || wasPinOnly || wasRestored || isKnownGood);
  };
  expect('S9 a rollback that leaves a part of the write', !Object.entries(failed.images).some(isLeft));
}

/** The status says what a write is for, and is believed only if all that it writes was in the target before. */
function isRestore(dossier: Dossier, pass: Pass, images: Images, builds: Build[]): boolean {
  const { app, status, lastWrite, world } = dossier;
  const wereInTarget = builds.every((build) => wasInTarget(app, build));
  if (world.setup.driver !== 'command') return status.attempt?.restores !== undefined && wereInTarget;
  const containers = Object.keys(images);
  const wasJustWritten = (container: string): boolean => lastWrite?.images[container] !== undefined;
  // It also takes back what a command that was killed has left unproved.
  const wasLeftUnproved = (container: string): boolean => {
    const subject = new Map([[imageOf(container) ?? '', dossier.digestOf(app.source[container] ?? '') ?? '']]);
    const untilLastWrite = statesSince(app, pass.at).filter(({ at }) => at < (lastWrite?.at ?? 0));
    return wereInTarget && !untilLastWrite.every((state) => runs(app, state, subject));
  };
  return (
    (lastWrite?.at ?? 0) >= pass.at &&
    !lastWrite?.isRestore &&
    containers.some(wasJustWritten) &&
    containers.every((container) => wasJustWritten(container) || wasLeftUnproved(container)) &&
    builds.every(({ digest }) => !Object.values(lastWrite?.images ?? {}).some((image) => image.endsWith(digest)))
  );
}

/** S6 to S9, for a patch, a commit or a pull request. Gives the write as the dossier is to keep it. */
export function checkWrite(dossier: Dossier, pass: Pass, given: Images, expect: Expect): Write {
  const { app, world, status } = dossier;
  const before = app.source;
  const images = Object.fromEntries(Object.entries(given).filter(([name, image]) => before[name] !== image));
  const builds = Object.values(images).flatMap((image) => world.registry.resolve(image) ?? []);
  const write: Write = {
    ...{ at: world.clock.now, images, before, isRestore: isRestore(dossier, pass, images, builds) },
    ...{ begunAt: pass.lookedFrom, isProved: false, letGo: new Set(), hasSoaked: false, isOwedRollback: false },
    undo: pass.intent.controls.undo,
    digests: Object.fromEntries(Object.entries(images).map(([name, image]) => [name, dossier.digestOf(image)])),
  };
  const arrival = { dossier, pass, write, builds, expect };
  checkPermission(arrival);
  checkScope(arrival);
  if (!write.isRestore) checkGates(arrival);
  else if (status.attempt?.restores?.reason !== 'DigestRejected' && pass.intent.controls.undo === status.handled?.undo)
    checkRollback(arrival);
  const replacesTheirs = (name: string): boolean =>
    dossier.overridden.has(name) && dossier.digestOf(before[name]) !== dossier.digestOf(images[name]);
  // A pull request replaces nothing until a person merges it.
  if (app.setup.writer !== 'pullRequest')
    expect(
      `S8 another writer's value is replaced${app.git ? ' in Git' : ''}`,
      !Object.keys(images).some(replacesTheirs),
    );
  return write;
}
