import { second } from '../../clock.ts';
import type { Expect } from '../../oracle/dossier.ts';
import type { Images, PodFacts } from '../../world/pod.ts';
import type { Member } from '../world/stage.ts';
import type { Dossier, Pass, Write } from './dossier.ts';
import {
  digestIn,
  hasFailedCheck,
  holdersOf,
  holds,
  isSame,
  isWhole,
  momentsSince,
  nextIn,
  releaseOf,
  slackMs,
  standingWrite,
  states,
} from './facts.ts';
import { checkGates, hasMigrated, isKept } from './jobs.ts';
import { askedAt, checkPermission } from './permission.ts';
import { checkPromotion } from './proofs.ts';

/** A patch as it reaches a member. The world and the dossier do not show it yet. */
export interface Arrival {
  dossier: Dossier;
  pass: Pass;
  member: Member;
  /** Only the containers that it changes. */
  images: Images;
  expect: Expect;
}

/** A conflict may take a write back a few times in a row. */
const mostRetries = 4;

/** The saved status says what a write is for, and each patch is held to that. */
function announcedWrite({ dossier: { stage, status, now }, pass }: Arrival): Write {
  const saved = nextIn(status);
  const moves = saved?.changes?.filter(({ from, to }) => from !== to) ?? [];
  const meantFor = stage.workloads.filter(
    ({ name }) => !stage.setup.isGroup || moves.some(({ source }) => source.includes(`/${name}:`)),
  );
  const kind = !saved?.rejects ? 'forward' : saved.undo ? 'undo' : 'rollback';
  return {
    at: now,
    pass,
    release: releaseOf(saved),
    kind,
    meantFor,
    replaces: moves.map(({ from }) => from),
    patches: new Map(),
    isProved: false,
  };
}

function checkForward({ dossier, pass, expect }: Arrival, { release }: Write, asked: number): void {
  const { stage, status } = dossier;
  const isAsBefore = isKept(dossier, release);
  checkGates(dossier, pass, release, 'a write', expect);
  if (!isAsBefore) checkPromotion(dossier, pass, release, asked, 'a write', expect);
  const isInPlaceOfRejected = isAsBefore && nextIn(status)?.restores !== undefined;
  for (const { name } of isInPlaceOfRejected ? [] : pass.intent.settings.before)
    expect('S3 a write without its migration', hasMigrated(dossier, name, release));
  if (stage.world.setup.follow !== 'sameTag' || stage.upstreams.length > 0 || isAsBefore) return;
  const numbers = Object.entries(release).map(
    ([name, digest]) => stage.world.repository(name).withDigest(digest)?.number,
  );
  expect('S9 a write of half a release under sameTag', new Set(numbers).size === 1);
}

function checkRollback({ dossier, pass, expect }: Arrival, { release, replaces }: Write): void {
  const { stage, writes, verdicts, irreversible } = dossier;
  const made = writes.filter(({ kind, patches }) => kind === 'forward' && patches.size > 0);
  // Another writer may have taken back the last one before Landfall could record it.
  const failed = made.findLast((write) => states(stage.latest, write.release)) ?? made.at(-1);
  expect('S6 a rollback that the spec does not ask for', pass.intent.settings.rollBack);
  expect('S6 a rollback after a migration that is not reversible', irreversible.length === 0);
  // Nobody can tell its own patch from another writer's of the same value.
  const mayBeOwn = dossier.announced.find(
    ({ images }) => dossier.hasOtherWriter && images.some((image) => replaces.includes(image)),
  );
  const blamed = failed ?? mayBeOwn;
  expect('S6 a rollback of what Landfall never wrote', blamed !== undefined);
  if (!blamed) return;
  const recent = momentsSince(stage, pass.at - slackMs);
  // A workload that is scaled to nothing has not recovered.
  const judged = recent.some(({ members }) => members.some(({ replicas }) => replicas === 0))
    ? momentsSince(stage, blamed.at)
    : recent;
  const isAtFault = ({ containers, revision }: PodFacts): boolean =>
    Object.entries(containers).some(([name, { fault }]) => fault && digestIn(revision.images[name]) !== release[name]);
  const hasFault = judged.some(({ members }) => members.some(({ pods }) => pods.some(isAtFault)));
  const firstAt = writes.find((write) => isSame(write.release, blamed.release))?.at ?? blamed.at;
  expect(
    'S6 a rollback with no fault of its own containers or checks',
    hasFault || hasFailedCheck(dossier, blamed.release, firstAt),
  );
  if (!failed || standingWrite(dossier) !== failed || failed.isProved) return;
  const wasProved = (name: string, digest: string): boolean =>
    verdicts.some((verdict) => verdict.release[name] === digest);
  const isLeft = (member: Member): boolean => {
    const { before = {}, after = {} } = failed.patches.get(member) ?? {};
    return Object.entries(after).some(([name, image]) => {
      const digest = digestIn(image);
      // What another writer had put there is a way back too.
      const firstAt = writes.find((write) => write.release[name] === digest)?.at ?? 0;
      const ranBefore = stage.moments.some(
        ({ at, members }) => at < firstAt && members.some(({ revision }) => revision.images[name]?.endsWith(digest)),
      );
      return (
        (release[name] ?? digest) === digest &&
        digestIn(before[name]) !== digest &&
        !wasProved(name, digest) &&
        !ranBefore
      );
    });
  };
  expect('S9 a rollback that leaves a part of the write', !holdersOf(failed).some(isLeft));
}

function checkOthersValue({ dossier, member, images, expect }: Arrival): void {
  const own = dossier.own.get(member) ?? {};
  const replacesTheirs = ([name, image]: [string, string]): boolean => {
    const present = digestIn(member.source[name]);
    return name in own && present !== digestIn(own[name]) && present !== digestIn(image);
  };
  expect("S8 another writer's value is replaced", !Object.entries(images).some(replacesTheirs));
}

/** Half a write that is taken back passes no gate. */
function takesBack({ dossier: { writes, status }, member, images }: Arrival): boolean {
  // Nobody can tell its own patch from another writer's of the same value.
  const { changes = [], writing } = nextIn(status) ?? {};
  const isReversed = ([name, image]: [string, string]): boolean =>
    changes.some(
      ({ source, from, to }) =>
        source.endsWith(`/${member.name}:${name}`) && from === image && to === member.source[name],
    );
  if (writing && Object.entries(images).every(isReversed)) return true;
  const last = writes.at(-1);
  const { before } = last?.patches.get(member) ?? {};
  const isAnnounced =
    holds(images, releaseOf(nextIn(status))) && !isSame(releaseOf(nextIn(status)), last?.release ?? {});
  return !!before && !isAnnounced && Object.entries(images).every(([name, image]) => before[name] === image);
}

/** S3 and S6 to S10, for one patch. Gives what it was for. */
export function checkPatch(arrival: Arrival): string {
  const { dossier, pass, member, images, expect } = arrival;
  const { writes, stage, now } = dossier;
  const last = writes.at(-1);
  if (takesBack(arrival)) {
    last?.patches.delete(member);
    const isRestless = writes.filter(({ at, patches }) => patches.size === 0 && now - at < second).length > mostRetries;
    expect('L1 a group is written and put back without a pause', !isRestless);
    if (dossier.own.has(member)) dossier.own.set(member, { ...dossier.own.get(member), ...images });
    return 'put back';
  }
  const announced = announcedWrite(arrival);
  const write = last?.pass === pass && !isWhole(last) && isSame(last.release, announced.release) ? last : announced;
  const previousAt = Math.max(dossier.statusAt - 1, ...[...write.patches.values()].map(({ at }) => at));
  const asked = askedAt(dossier, previousAt);
  checkPermission(dossier, pass, write === last ? 'a later patch' : 'a write', asked, write.kind === 'forward', expect);
  expect(
    'S9 a patch that is no part of the saved release',
    holds(images, write.release) && Object.keys(images).every((name) => name in write.release),
  );
  const wasInside =
    member.isInside ||
    momentsSince(stage, pass.at).some(({ members }) =>
      members.some(({ revision }) => revision === member.workload.revision),
    );
  expect('S9 a patch of a workload outside the group', wasInside);
  checkOthersValue(arrival);
  if (write !== last) {
    if (write.kind === 'forward') checkForward(arrival, write, asked);
    if (write.kind === 'rollback') checkRollback(arrival, write);
    if (write.kind === 'undo') expect('S6 an undo that nobody asked for', pass.intent.controls.undo !== undefined);
    writes.push(write);
  }
  write.patches.set(member, { at: now, before: member.source, after: images });
  // What counts as Landfall's own again is known once it has recorded the write.
  dossier.own.delete(member);
  return write.kind;
}
