import { groupBy, unique } from '../../base/collections.ts';
import { type Problem, Refusal, refusedWith, tried } from '../../base/problem.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import { otherLinesLeft } from '../../model/edit/wanted.ts';
import { baseNameOf } from '../../model/image/reference.ts';
import type { PassInProgress } from '../pass.ts';
import type { Pass, TrackedImage } from '../ports.ts';
import { otherLinesIn, trackImages } from '../sources.ts';
import type { SetAside } from '../state.ts';
import { hasSeveralTags, type LineFacts } from '../tag-lines.ts';
import { trackThroughStreams } from './streams.ts';

/** The images that a generator did not refuse. Its findings become the rollout's. */
async function admittedImages(pass: Pass, setAside: SetAside[]): Promise<ImageSpec[]> {
  const { spec, controls } = pass.request;
  const { refused, notes } = (await import('../../model/api/findings.ts')).readFindings(controls?.findings);
  for (const note of notes) pass.warn(note);
  setAside.push(...refused.map(({ name, reason, cause, fix }) => ({ name, reason, cause, fix })));
  return spec.images.filter(({ name }) => !refused.some((entry) => entry.name === name));
}

/** Where all images go together, one that its generator refused holds back the rest. */
async function requireAllAdmitted(pass: Pass): Promise<void> {
  const setAside: SetAside[] = [];
  if (pass.request.controls?.findings) await admittedImages(pass, setAside);
  const [refused] = setAside as Problem[];
  if (refused) throw new Refusal({ reason: refused.reason, cause: refused.cause, fix: refused.fix });
}

/** Like `trackImages`, but it throws only when no image is left. */
function trackApart(pass: Pass, images: readonly ImageSpec[], setAside: SetAside[], facts: LineFacts): TrackedImage[] {
  const { observation, request } = pass;
  const tryTracking = (some: ImageSpec[]): TrackedImage[] | Refusal =>
    tried(() => trackImages(some, observation.sources, titleOfTarget(request.spec.target), facts));
  const unused: Problem[] = [];
  const placed = images.flatMap((image) => {
    const tracked = tryTracking([image]);
    if (!(tracked instanceof Refusal)) return tracked;
    if (image.optional && refusedWith(tracked, 'ImageNotInTarget'))
      unused.push({ ...tracked.problem, fix: 'Correct the image, or stop listing it for this target.' });
    else setAside.push({ name: image.name, ...tracked.problem });
    return [];
  });
  const alone = placed.filter((entry) => {
    const claimants = placed.filter(({ sources }) => sources.some((source) => entry.sources.includes(source)));
    const together = claimants.length > 1 ? tryTracking(unique(claimants.map(({ spec }) => spec))) : [];
    if (together instanceof Refusal) setAside.push({ name: entry.spec.name, ...together.problem });
    return !(together instanceof Refusal);
  });
  const problems = alone.length === 0 ? [...(setAside as Problem[]), ...unused] : unused;
  for (const problem of problems) pass.warn(problem);
  if (alone.length === 0 && problems[0]) throw new Refusal(problems[0]);
  return alone;
}

async function trackTogether(pass: Pass, facts: LineFacts): Promise<TrackedImage[]> {
  const { images, sameTag } = pass.request.spec;
  await requireAllAdmitted(pass);
  if (!sameTag) return trackThroughStreams(pass, images, facts);
  const { linesOfOneRelease, withSharedSelection } = await import('../release-lines.ts');
  const entries = withSharedSelection(images);
  return linesOfOneRelease(entries, await trackThroughStreams(pass, entries, facts));
}

async function lineFacts({ request, observation, state: { write } }: PassInProgress): Promise<LineFacts> {
  const written = write?.changes;
  const byRepository = groupBy(observation.sources, ({ image }) => baseNameOf(image));
  if (!request.spec.images.some(({ select }) => select) || ![...byRepository.values()].some(hasSeveralTags))
    return { written };
  // Its pattern engine is large, and most targets need none of it here.
  const { rankTags } = await import('../../model/select/rank.ts');
  return { written, admits: (selection, tag) => rankTags([tag], selection, tag).candidates.length > 0 };
}

/** Finds where each image of the spec goes. With `spec.independent`, one that is refused is set aside. */
export async function track(pass: PassInProgress): Promise<{ images: TrackedImage[]; setAside: SetAside[] }> {
  const setAside: SetAside[] = [];
  const facts = await lineFacts(pass);
  const images = pass.request.spec.independent
    ? trackApart(pass, await admittedImages(pass, setAside), setAside, facts)
    : await trackTogether(pass, facts);
  const left = setAside.length > 0 ? [] : otherLinesIn(pass.observation.sources, images);
  for (const warning of otherLinesLeft(left.map(({ image }) => image))) pass.warn(warning);
  return { images, setAside };
}
