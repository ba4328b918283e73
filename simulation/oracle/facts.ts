import type { RolloutStatus } from '../../src/model/api/rollout-status.ts';
import type { ImageName, Settings } from '../history/history.ts';
import { type App, type Intent, imageOf } from '../world/app.ts';
import type { Images, PodFacts } from '../world/pod.ts';
import { partsOf } from '../world/registry.ts';
import type { JobFacts, Snapshot } from '../world/workload.ts';
import type { Dossier, Write } from './dossier.ts';

/** Digests by the name of the spec's entry. */
export interface Subject extends ReadonlyMap<string, string | undefined> {
  /** A container of image `a` that the attempt leaves to its own line of tags. */
  leftAlone?: string;
}

export function subjectOf({ attempt }: RolloutStatus): Subject {
  const [only, other] = attempt?.changes?.filter(({ name }) => name === 'a') ?? [];
  const leftAlone = only && !other ? { a: 'twin', twin: 'a' }[only.source] : undefined;
  return Object.assign(new Map(attempt?.images?.map(({ name, digest }) => [name, digest])), { leftAlone });
}

/** Whether the two containers of image `a` have different tags, and so may be on lines of their own. */
export const hasTwoLines = ({ a = '', twin }: Images): boolean =>
  twin !== undefined && partsOf(a).tag !== partsOf(twin).tag;

export const entriesOf = ({ b }: Settings): ImageName[] => (b ? ['a', 'b'] : ['a']);

export const mayNotWrite = ({ settings, controls }: Intent): boolean =>
  settings.suspend || settings.dryRun === true || controls.suspend === 'true';

export function isAsked(settings: Settings, container: string): boolean {
  const image = imageOf(container);
  return image !== undefined && settings[image] !== false;
}

/** Each state that the workload has been in since then, the one that it was in at that time first. */
export function statesSince({ workload: { snapshots } }: App, time: number): Snapshot[] {
  return snapshots.slice(
    Math.max(
      0,
      snapshots.findLastIndex(({ at }) => at < time),
    ),
  );
}

/** The same, but a workload that is scaled to nothing has not recovered, so what its pods did since the write counts. */
export function statesToJudge(app: App, time: number, writtenAt: number): Snapshot[] {
  const recent = statesSince(app, time);
  return recent.some(({ replicas }) => replicas === 0) ? statesSince(app, Math.min(time, writtenAt)) : recent;
}

function forSubject(
  containers: object,
  subject: Subject,
  test: (container: string, digest?: string) => boolean,
): boolean {
  return Object.keys(containers).every((container) => {
    const image = imageOf(container) ?? '';
    return !subject.has(image) || container === subject.leftAlone || test(container, subject.get(image));
  });
}

const podRuns = ({ containers }: PodFacts, subject: Subject): boolean =>
  forSubject(containers, subject, (container, digest) => containers[container]?.build?.digest === digest);

/** A bare tag is taken to state any digest: only its pods can show which. */
export const states = (images: Images, subject: Subject): boolean =>
  forSubject(images, subject, (container, digest) => {
    const [, pinned = digest] = images[container]?.split('@') ?? [];
    return pinned === digest;
  });

export const jobsFor = ({ jobs }: Snapshot, subject: Subject): JobFacts[] =>
  jobs.filter(({ pod }) => states(pod.revision.images, subject));

const hasImagesOf = ({ revision }: Snapshot, { pod }: JobFacts): boolean =>
  JSON.stringify(pod.revision.images) === JSON.stringify(revision.images);

/** Every pod that serves is Ready and runs the subject. Of a CronJob: the last Job to end with it succeeded. */
export function runs({ setup }: App, snapshot: Snapshot, subject: Subject): boolean {
  if (setup.kind === 'CronJob') {
    const ended = jobsFor(snapshot, subject).filter(({ state }) => state !== 'running');
    // A later Job may have failed by another image, which the spec no longer has.
    const last = [ended.at(-1), ended.findLast((job) => hasImagesOf(snapshot, job))];
    return last.some((job) => job?.state === 'succeeded' && podRuns(job.pod, subject));
  }
  const { pods } = snapshot;
  return pods.length > 0 && pods.every((pod) => pod.readySince !== undefined && podRuns(pod, subject));
}

/** Nothing runs from the present spec. */
export function isIdle({ setup }: App, { pods, jobs, revision }: Snapshot): boolean {
  if (setup.kind !== 'CronJob') return pods.length === 0;
  return !jobs.some(({ state, pod }) => state === 'running' && pod.revision === revision);
}

/** It runs, and its rollout has finished. */
export function isWell(app: App, snapshot: Snapshot, subject: Subject): boolean {
  const { pods, replicas, revision } = snapshot;
  const isComplete =
    (snapshot.plan?.state ?? 'promoted') === 'promoted' &&
    pods.length === replicas &&
    pods.every((pod) => pod.revision === revision);
  return isComplete && states(revision.images, subject) && (replicas === 0 || runs(app, snapshot, subject));
}

/** The pods of the present revision. Of a CronJob: those of Jobs with its present images that had not ended by then. */
export function witnesses({ setup }: App, snapshot: Snapshot, since: number): PodFacts[] {
  const { pods, jobs, revision } = snapshot;
  // A deployer's stable pods speak for a revision that has the same images, promoted or not.
  const isAlike = (pod: PodFacts): boolean =>
    setup.plan !== undefined &&
    Object.entries(revision.images).every(
      ([name, image]) =>
        pod.revision.images[name] === image || image.endsWith(pod.containers[name]?.build?.digest ?? '?'),
    );
  if (setup.kind !== 'CronJob') return pods.filter((pod) => pod.revision === revision || isAlike(pod));
  return jobs.filter((job) => hasImagesOf(snapshot, job) && (job.endedAt ?? since) >= since).map(({ pod }) => pod);
}

export const holdsWrite = (held: Images, { images }: Write): boolean =>
  Object.entries(images).every(([container, image]) => held[container] === image);

/** Landfall's last write, if it still stands where it was made and the spec still covers it. */
export function standingWrite({ lastWrite, app }: Dossier, settings: Settings): Write | undefined {
  if (!lastWrite) return undefined;
  const stands =
    holdsWrite(app.source, lastWrite) &&
    Object.keys(lastWrite.images).every((container) => isAsked(settings, container));
  return stands && !(lastWrite.wasDisplaced && lastWrite.wasReleased) ? lastWrite : undefined;
}
