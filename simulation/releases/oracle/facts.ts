import type { Attempt, RolloutStatus } from '../../../src/model/api/rollout-status.ts';
import { second } from '../../clock.ts';
import type { Images, PodFacts } from '../../world/pod.ts';
import type { Intent } from '../../world/requests.ts';
import type { Check, StageSettings } from '../history.ts';
import type { Member, Moment, Stage } from '../world/stage.ts';
import type { Dossier, Release, Write } from './dossier.ts';

/** A failure may be found in one pass and acted on in the next, and a workload's status trails its pods. */
export const slackMs = 2 * second;
/** As the manual promises: a query's period starts again after so long with no answer. */
const longestGapMs = 30 * second;
/** An answer may take this long, and its time is that of the request. */
const slowAnswerMs = 9 * second;

export const digestIn = (image = ''): string => image.split('@')[1] ?? '';

export const releaseIn = (images: Images): Release =>
  Object.fromEntries(Object.entries(images).map(([name, image]) => [name, digestIn(image)]));

export const releaseOf = (attempt: Pick<Attempt, 'images'> | undefined): Release =>
  Object.fromEntries(attempt?.images?.map(({ name, digest = '' }) => [name, digest]) ?? []);

/** Whether the first has each digest of the second. */
export const covers = (whole: Release, part: Release): boolean =>
  Object.keys(part).every((name) => whole[name] === part[name]);

export const isSame = (a: Release, b: Release): boolean => covers(a, b) && covers(b, a);

/** The last write, and the next one, as the status has them. */
export const writtenIn = ({ attempt, write }: RolloutStatus): Attempt | undefined =>
  attempt?.stage === 'verify' ? attempt : write;
export const nextIn = ({ attempt, candidate }: RolloutStatus): Attempt | undefined =>
  attempt?.stage === 'verify' ? candidate : attempt;

export const mayNotWrite = ({ settings, controls }: Intent<StageSettings>): boolean =>
  settings.suspend || controls.suspend === 'true';

/** Each moment since then, the one that was present at that time first. */
export function momentsSince({ moments }: Stage, time: number): Moment[] {
  return moments.slice(
    Math.max(
      0,
      moments.findLastIndex(({ at }) => at < time),
    ),
  );
}

export const holds = (images: Images, release: Release): boolean =>
  Object.entries(images).every(([name, image]) => !release[name] || image.endsWith(release[name]));

/** The template of every member has it. */
export const states = ({ members }: Moment, release: Release): boolean =>
  members.every(({ revision }) => holds(revision.images, release));

/** Those that have a container of the release. */
export const podsFor = ({ members }: Moment, release: Release): PodFacts[] =>
  members
    .flatMap(({ pods }) => pods)
    .filter(({ containers }) => Object.keys(containers).some((name) => name in release));

/** Every pod of every member is Ready and runs it. */
export function runs(moment: Moment, release: Release): boolean {
  const pods = podsFor(moment, release);
  const isWell = ({ readySince, revision }: PodFacts): boolean =>
    readySince !== undefined && holds(revision.images, release);
  return pods.length > 0 && pods.every(isWell) && states(moment, release);
}

/** A member that has joined has yet to be brought to the release, and says nothing of it until then. */
export const withoutNewcomers = (moment: Moment): Moment => ({
  ...moment,
  members: moment.members.filter((member) => !moment.newcomers.includes(member)),
});

/** No image of it lacks a pod. */
export const hasPodsForAll = (moment: Moment, release: Release): boolean =>
  Object.keys(release).every((name) => podsFor(moment, release).some(({ containers }) => name in containers));

export interface Span {
  from: number;
  to: number;
}

/** The times for which something was true without a break. */
export function spansOf(stage: Stage, since: number, isTrue: (moment: Moment) => boolean): Span[] {
  const spans: Span[] = [];
  const moments = momentsSince(stage, since);
  for (const [position, moment] of moments.entries()) {
    if (!isTrue(moment)) continue;
    const [last, to] = [spans.at(-1), moments[position + 1]?.at ?? stage.world.clock.now];
    if (last?.to === moment.at) last.to = to;
    else spans.push({ from: Math.max(since, moment.at), to });
  }
  return spans;
}

/** Whether the world has shown Landfall that this check passes for the release. */
export function hasPassed({ stage, since }: Dossier, { kind, noData, seconds }: Check, release: Release): boolean {
  if (kind === 'job')
    return stage.jobs.some(
      (job) => job.role === 'check' && job.outcome === 'completed' && covers(job.digests, release),
    );
  const isOfRelease = (at: number): boolean =>
    momentsSince(stage, at - slowAnswerMs).some(
      (moment) => moment.at <= at && states(withoutNewcomers(moment), release),
    );
  let period: Span | undefined;
  for (const { at, answer } of stage.answers.filter((one) => one.kind === kind && one.at >= since)) {
    // A process may be killed before it stores an answer, so only a gap ends a period for certain.
    if (!(answer === 'good' || (answer === 'none' && noData === 'Pass')) || !isOfRelease(at)) continue;
    period = { from: period && at - period.to <= longestGapMs + slowAnswerMs ? period.from : at, to: at };
    const slack = stage.world.troubles.hadSince('slowAnswer', period.from) ? slowAnswerMs : second;
    if (period.to - period.from >= seconds * second - slack) return true;
  }
  return false;
}

/** Whether a check has failed since then by its own rules. One that had nothing to judge has not. */
export function hasFailedCheck({ stage }: Dossier, release: Release, since: number): boolean {
  const checks = stage.intents.flatMap(({ settings }) => settings.checks);
  const failsWithoutData = (kind: string): boolean =>
    checks.some((check) => check.kind === kind && check.noData === 'Fail');
  const isBad = stage.answers.some(
    ({ at, kind, answer }) => at >= since && (answer === 'bad' || (answer === 'none' && failsWithoutData(kind))),
  );
  const shortestMs = Math.min(...checks.flatMap(({ kind, seconds }) => (kind === 'job' ? seconds * second : [])));
  const jobs = stage.jobs.filter(
    (job) => job.role === 'check' && job.createdAt >= since && covers(job.digests, release),
  );
  const isLate = ({ hasRun, createdAt, endedAt = stage.world.clock.now }: (typeof jobs)[number]): boolean =>
    hasRun && endedAt - createdAt >= shortestMs - slackMs;
  return isBad || jobs.some((job) => job.hasFailed || isLate(job));
}

const stillHolds = ({ source }: Member, images: Images): boolean =>
  Object.entries(images).every(([name, image]) => source[name] === image);

/** The members that hold what the write gave them. */
export const holdersOf = ({ patches }: Write): Member[] =>
  [...patches].flatMap(([member, { after }]) => (member.isInside && stillHolds(member, after) ? member : []));

export const isWhole = (write: Write): boolean =>
  write.patches.size > 0 && write.meantFor.every((member) => write.patches.has(member));

/** Some members have it, and others that were to get it still have what it was to replace. */
export function isHalf(write: Write): boolean {
  const isLeftOut = (member: Member): boolean =>
    member.isInside &&
    !write.patches.has(member) &&
    Object.values(member.source).some((image) => write.replaces.includes(image));
  return !isWhole(write) && holdersOf(write).length > 0 && write.meantFor.some(isLeftOut);
}

/** A person has ended the wait for a member that admission would not let go back. */
export function isGivenUp({ resumes }: Dossier, write: Write): boolean {
  const refuses = ({ troubles }: Member): boolean =>
    troubles.hadSince('admissionRefuses', write.at) || troubles.hadSince('admissionRefusesLate', write.at);
  return resumes.some((at) => at >= write.pass.intent.at) && holdersOf(write).some(refuses);
}

/** The last whole write, if it still stands in every member. */
export function standingWrite({ writes, stage }: Dossier): Write | undefined {
  const write = writes.findLast(({ patches }) => patches.size > 0);
  const stands =
    write && isWhole(write) && holdersOf(write).length === write.patches.size && states(stage.latest, write.release);
  return stands ? write : undefined;
}
