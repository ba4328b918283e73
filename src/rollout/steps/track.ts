import { unique } from '../../base/collections.ts';
import { type Problem, type Reason, Refusal, refusedWith } from '../../base/problem.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import { report } from '../history.ts';
import type { DesiredImage, Pass } from '../ports.ts';
import { type Goal, goalOf } from '../rules/proposals.ts';
import { movesFor, type TrackedImage, trackImages } from '../sources.ts';
import { prepare } from './prepare.ts';

/** With `spec.independent`, an image that is refused is set aside, and the others go on without it. */

/** What one image can be refused for while another is not. */
const ownFaults: Reason[] = [
  ...(['PullDenied', 'PullSecretMissing', 'PlatformMissing', 'SignatureInvalid', 'PrePullFailed'] as const),
  ...(['NotAManifest', 'DigestNotFound', 'TagNotFound', 'ImageNotInTarget', 'TargetPaused'] as const),
  ...(['WriteHasNoEffect', 'RenderInvalid'] as const),
];

/** The images that a generator did not refuse. Its findings become the rollout's. */
export async function admittedImages(pass: Pass): Promise<ImageSpec[]> {
  const { spec, controls } = pass.request;
  const { refused, notes } = (await import('../../model/api/findings.ts')).readFindings(controls?.findings);
  for (const note of notes) pass.warn(note);
  pass.setAside.push(...refused.map(({ reason, cause, fix }) => ({ reason, cause, fix })));
  return spec.images.filter(({ name }) => !refused.some((entry) => entry.name === name));
}

/** Like `trackImages`, but it throws only when no image is left. */
export function trackApart(pass: Pass, images: readonly ImageSpec[]): TrackedImage[] {
  const { observation, request, setAside } = pass;
  const tryAim = (some: ImageSpec[]): TrackedImage[] | Refusal => {
    try {
      return trackImages(some, observation.sources, nameOf(request.spec.target));
    } catch (error) {
      if (error instanceof Refusal) return error;
      throw error;
    }
  };
  const unused: Problem[] = [];
  const placed = images.flatMap((image) => {
    const tracked = tryAim([image]);
    if (!(tracked instanceof Refusal)) return tracked;
    if (image.optional && refusedWith(tracked, 'ImageNotInTarget'))
      unused.push({ ...tracked.problem, fix: 'Correct the image, or stop listing it for this target.' });
    else setAside.push(tracked.problem);
    return [];
  });
  const alone = placed.filter((entry) => {
    const claimants = placed.filter(({ sources }) => sources.some((source) => entry.sources.includes(source)));
    const together = claimants.length > 1 ? tryAim(unique(claimants.map(({ spec }) => spec))) : [];
    if (together instanceof Refusal) setAside.push(together.problem);
    return !(together instanceof Refusal);
  });
  const fatal = alone.length === 0 ? (setAside.shift() ?? unused.shift()) : undefined;
  for (const problem of unused) pass.warn(problem);
  if (fatal) throw new Refusal(fatal);
  return alone;
}

/** The goal without each image that is blocked by itself. `undefined` when that would change nothing. */
export async function withoutBlocked(pass: Pass, goal: Goal, { reason }: Problem): Promise<Goal | undefined> {
  if (!pass.request.spec.independent || goal.urgent || goal.wants.length < 2 || !ownFaults.includes(reason))
    return undefined;
  const rest: DesiredImage[] = [];
  const problems: Problem[] = [];
  let isWorthIt = false;
  for (const want of goal.wants) {
    const changes = movesFor([want]).some(({ from, to }) => from !== to);
    const prepared = changes ? await prepare(pass, { ...goal, wants: [want] }) : undefined;
    const hold = prepared && 'hold' in prepared ? prepared.hold : undefined;
    if (hold?.phase === 'Blocked' && hold.problem) problems.push(hold.problem);
    else rest.push(want);
    isWorthIt ||= changes && hold?.phase !== 'Blocked';
  }
  const narrowed = goalOf(goal.key, rest, { restores: goal.restores });
  if (problems.length === 0 || (!isWorthIt && narrowed.id !== pass.state.attempt?.id)) return undefined;
  pass.setAside.push(...problems);
  return narrowed;
}

/** Takes back what `reportSetAside` reported in the last pass: no other attempt that was written is Blocked. */
export function forgetSetAside({ state }: Pass): void {
  if (state.phase === 'Blocked' && state.attempt?.stage === 'verify')
    report(state, state.attempt.finishedAt ? 'Verified' : 'NoPods');
}

/** The success of the others must not read as the success of all. */
export function reportSetAside(pass: Pass): void {
  const { state, setAside } = pass;
  const isSettled = state.phase === 'Verified' || state.phase === 'NoPods';
  const first = isSettled ? setAside[0] : undefined;
  if (first) report(state, 'Blocked', { ...first, cause: `${first.cause} The other images are up to date.` });
  for (const problem of setAside) if (problem.cause !== (first ?? state).cause) pass.warn(problem);
}
