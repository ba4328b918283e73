import { second } from '../clock.ts';
import { type App, imageOf } from '../world/app.ts';
import type { ContainerFacts, PodFacts } from '../world/pod.ts';
import type { Snapshot } from '../world/workload.ts';
import { type Claim, isNews, outcomeKey } from './claims.ts';
import type { Dossier, Write } from './dossier.ts';
import {
  holdsWrite,
  isWell,
  jobsFor,
  runs,
  standingWrite,
  states,
  statesSince,
  statesToJudge,
  subjectOf,
  witnesses,
} from './facts.ts';
import { checkRollbackMade } from './liveness.ts';
import { isAborted, isWriteAborted, keepsToPlan } from './plan.ts';

/** A failure may be found in one pass and acted on in the next, and a workload's status trails its pods. */
export const slackMs = 2 * second;

/** As the manual promises: after so many soaks that a crash has broken, the timeout goes on. */
const mostSoakRestarts = 3;

const crashingIn = ({ containers }: PodFacts): string[] =>
  Object.keys(containers).filter((name) => containers[name]?.fault === 'crash');

/** Time for a container to start, and to outlast its probe or crash three times. */
const timeToShowFaultMs = 25 * second;

const brokenIn = ({ containers }: PodFacts): string[] =>
  Object.keys(containers).filter(
    (name) => containers[name]?.fault && ['neverReady', 'crash'].includes(containers[name].build?.behaviour ?? ''),
  );

const isDeployed = ({ source }: App, { revision }: Snapshot): boolean =>
  JSON.stringify(revision.images) === JSON.stringify(source);

/** The longest time for which the rollout was not complete and Ready. */
function longestUnwell({ dossier: { app, world }, status }: Claim, since: number): number {
  const all = statesSince(app, since);
  let [longest, from] = [0, since];
  for (const [position, state] of all.entries()) {
    const until = all[position + 1]?.at ?? world.clock.now;
    if (isWell(app, state, subjectOf(status))) from = until;
    longest = Math.max(longest, until - from);
  }
  return longest;
}

function checkJobs({ dossier: { app }, status, seen, expect }: Claim, write: Write | undefined): void {
  const subject = subjectOf(status);
  // Admission may have given a running Job other content.
  const isWrong = ([name, { fault, build }]: [string, ContainerFacts]): boolean =>
    !!fault || (!!build && build.digest !== (subject.get(imageOf(name) ?? '') ?? build.digest));
  const hasGoneWrong = (snapshot: Snapshot): boolean =>
    jobsFor(snapshot, subject).some((job) => {
      if (job.state === 'running') return !job.pod.scheduledAt || Object.entries(job.pod.containers).some(isWrong);
      return (job.endedAt ?? 0) >= (write?.begunAt ?? 0) && !runs(app, { ...snapshot, jobs: [job] }, subject);
    });
  expect(
    'S6 Failed, with no Job that went wrong after the write',
    seen.some((state) => !isDeployed(app, state) || !states(state.revision.images, subject) || hasGoneWrong(state)),
  );
}

function checkPods(claim: Claim, write: Write | undefined, crashing: string[]): void {
  const { dossier, pass, status, seen, expect } = claim;
  const { app, world } = dossier;
  expect(
    'S6 Failed, while all is well',
    !seen.every((state) => isDeployed(app, state) && isWell(app, state, subjectOf(status))),
  );
  if (status.reason === 'CrashLooping')
    expect('S6 CrashLooping, while no pod of the new revision crashes', crashing.length > 0);
  if (app.setup.plan)
    expect(
      'S6 Failed, while the deployer keeps to its plan',
      !seen.every((state) => isDeployed(app, state) && keepsToPlan(state)),
    );
  if (isWriteAborted(seen, write)) return;
  if (status.reason !== 'RolloutStuck' || !write || write.isProved || world.setup.driver === 'command') return;
  const timeoutMs = pass.intent.settings.timeout * second - slackMs;
  expect('S6 Failed before the timeout', world.clock.now - write.at >= timeoutMs);
  const since = statesSince(app, write.at);
  const soaks = since.filter((state) => isWell(app, state, subjectOf(status)));
  const keepsCrashing =
    soaks.length > mostSoakRestarts && since.some(({ pods }) => pods.flatMap(crashingIn).length > 0);
  if (write.hasSoaked && !keepsCrashing && !world.troubles.hadSince('blind', write.at))
    expect('S6 the timeout ran during a soak', longestUnwell(claim, write.at) >= timeoutMs);
}

/** The first write replaces pinned images that have run well from the start, whether or not they have a verdict yet. */
function replacesWhatRanWell(dossier: Dossier, write: Write): boolean {
  const { app, writes } = dossier;
  if (write !== writes[0] || app.git || app.setup.plan || app.setup.kind === 'CronJob') return false;
  const replaced = Object.keys(write.images).map((name) => [name, write.before[name] ?? ''] as const);
  const subject = new Map(replaced.map(([name, image]) => [imageOf(name) ?? '', dossier.digestOf(image) ?? '']));
  const earlier = statesSince(app, app.intents[0]?.at ?? 0).filter(({ at }) => at < write.at);
  const sinceReady = earlier.slice(earlier.findIndex((state) => runs(app, state, subject)));
  return (
    replaced.every(([name, image]) => image.includes('@') && dossier.digestOf(image) !== write.digests[name]) &&
    sinceReady.every((state) => state.revision === earlier[0]?.revision && runs(app, state, subject))
  );
}

function hasWayBack(dossier: Dossier, write: Write): boolean {
  const { images, before } = write;
  const digestOf = (image = ''): string => (image.includes('@') && dossier.digestOf(image)) || '';
  const isProved = (image?: string): boolean => dossier.proved.has(digestOf(image));
  const isKnown = (image?: string): boolean => isProved(image) && !dossier.forgotten.has(digestOf(image));
  return (
    Object.keys(images).every((container) => isKnown(before[container]) && !isProved(images[container])) ||
    replacesWhatRanWell(dossier, write)
  );
}

/** Since the write that stands. Where another writer has reverted its rollback, the failed write stands again. */
function statesOfFailedWrite({ app, writes }: Dossier, standing: Write | undefined): Snapshot[] | undefined {
  if (standing) return statesSince(app, standing.at);
  const failed = writes.at(-1)?.isRestore ? writes.findLast((write) => holdsWrite(app.source, write)) : undefined;
  return failed && statesSince(app, failed.at).filter(({ revision }) => holdsWrite(revision.images, failed));
}

/** S6, for a status that says `Failed` for the first time. */
export function checkFailure(given: Claim): void {
  const { dossier, pass, status, expect } = given;
  if (status.phase !== 'Failed' || !isNews(given) || dossier.claimed.has(outcomeKey(status))) return;
  const { app } = dossier;
  const write = standingWrite(dossier, pass.intent.settings);
  const seen = statesSince(app, pass.lookedFrom - slackMs);
  if (status.reason === 'WriteReverted') {
    const isChanged = ({ revision }: Snapshot): boolean =>
      !states(revision.images, subjectOf(status)) ||
      revision !== seen[0]?.revision ||
      Object.values(revision.images).some((image) => !image.includes('@'));
    if (write && !app.git) expect('S6 WriteReverted, while the write stands', seen.some(isChanged));
    return;
  }
  // A rollback that is held or given up names the failure that called for it, while the pods may fail otherwise by now.
  const wasOwed = [status.attempt, dossier.status.attempt, dossier.status.write].some((attempt) => attempt?.failure);
  const { lastWrite } = dossier;
  const judged = wasOwed && lastWrite ? statesToJudge(app, pass.lookedFrom - slackMs, lastWrite.at) : seen;
  const claim = { ...given, seen: judged };
  const evidence = (wasOwed && statesOfFailedWrite(dossier, write)) || judged;
  const pods = evidence.flatMap((state) => witnesses(app, state, write?.at ?? 0));
  const crashing = pods.flatMap(crashingIn);
  dossier.failedByAbort = status.reason === 'RolloutStuck' && isAborted(app.workload.latest);
  if (app.setup.kind === 'CronJob') checkJobs(claim, write);
  else checkPods(claim, write, crashing);
  if (!write || write.isRestore || write.isProved || !pass.intent.settings.rollBack) return;
  if (dossier.failedByAbort) {
    write.isOwedRollback = hasWayBack(dossier, write);
    if (status.attempt?.finishedAt) checkRollbackMade(dossier, expect);
    return;
  }
  const hasHadTime = ({ scheduledAt = Number.NaN }: PodFacts): boolean =>
    scheduledAt + timeToShowFaultMs <= dossier.world.clock.now;
  const isStuck = status.reason === 'RolloutStuck' && app.setup.kind !== 'CronJob' && pods.every(hasHadTime);
  if (!isStuck && status.reason !== 'CrashLooping') return;
  const atFault = isStuck ? pods.flatMap(brokenIn) : crashing;
  write.isOwedRollback =
    atFault.length > 0 && atFault.every((name) => name in write.images) && hasWayBack(dossier, write);
  if (status.attempt?.finishedAt) checkRollbackMade(dossier, expect);
}
