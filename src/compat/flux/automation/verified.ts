import { uniqueBy } from '../../../base/collections.ts';
import { count, oneLine } from '../../../base/text.ts';
import type { StoredProblem } from '../../../model/api/fields.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import { mostTold, type ReportedCondition, toldAll } from '../status.ts';

/** Decides the condition `Verified` of an automation: whether pods run what each of its markers should say. */

/** One entry of a generated rollout. */
export interface RolloutEntry {
  rollout: string;
  entry: string;
  image: string;
  /** Why Flux may not bring it to the pods. */
  trouble?: StoredProblem;
}

/** What a run found of one marked image. */
export interface MarkerState {
  /** The file and the line. */
  place: string;
  /** Why the deployed branch does not have the policy's choice, or has it in vain. */
  unwritten?: StoredProblem & { isRefusal?: boolean };
  /** Why it may not have reached a workload that has no rollout yet. */
  doubt?: StoredProblem;
  entries: RolloutEntry[];
}

type Unverified = StoredProblem & { state: 'failed' | 'pending' | 'unseen' };

function whyEntryIsUnverified(
  { rollout: key, entry, image, trouble }: RolloutEntry,
  rollout: ImageRollout | undefined,
): Unverified | undefined {
  const { metadata, spec, status } = rollout ?? {};
  const about = `ImageRollout ${key}`;
  const isCurrent =
    status?.observedGeneration === metadata?.generation &&
    spec?.images.some((one) => one.name === entry && one.image === image);
  if (!status?.phase || !isCurrent)
    return { state: 'pending', reason: 'RollingOut', cause: `${about} has yet to look at the pods.`, fix: 'Wait.' };
  const { phase, reason = phase, cause = '', fix = 'Wait.' } = status;
  const hasPods = status.images?.some(({ name, podCount }) => name === entry && podCount);
  if (phase === 'Verified' && hasPods) return undefined;
  if (phase === 'Verified' || phase === 'NoPods')
    return {
      state: 'unseen',
      reason: 'NoPodsFound',
      cause: `${about} finds no pod that runs ${image}.`,
      fix: 'Nothing, if it should have none.',
    };
  // A container was renamed or removed, and the next run takes its entry out.
  if (reason === 'ImageNotInTarget')
    return { state: 'pending', reason: 'RollingOut', cause: `${about}: ${cause}`, fix: 'Wait.' };
  if (phase === 'Failed' || phase === 'Blocked')
    return { state: 'failed', reason, cause: `${about} is ${phase}. ${cause}`, fix };
  if (trouble && reason === 'NotSynced')
    return { ...trouble, state: 'pending', cause: cause.includes(trouble.cause) ? cause : `${cause} ${trouble.cause}` };
  return {
    state: phase === 'Unconfirmed' ? 'unseen' : 'pending',
    reason,
    cause: `${about} is ${phase}. ${cause}`,
    fix,
  };
}

function failureIn(key: string, rollout: ImageRollout | undefined): Unverified[] {
  const { phase, reason = 'Failed', cause = '', fix = 'Wait.' } = rollout?.status ?? {};
  return phase === 'Failed' ? [{ state: 'failed', reason, cause: `ImageRollout ${key} is Failed. ${cause}`, fix }] : [];
}

function whyUnverified(
  { place, unwritten, doubt, entries }: MarkerState,
  rollouts: ReadonlyMap<string, ImageRollout>,
): Unverified[] {
  if (unwritten) {
    // A choice that is held must not hide the failure of the commit before it.
    const failures = entries.flatMap(({ rollout }) => failureIn(rollout, rollouts.get(rollout)));
    return [...failures, { ...unwritten, state: unwritten.isRefusal ? 'failed' : 'pending' }];
  }
  const unverified = entries.flatMap((entry) => whyEntryIsUnverified(entry, rollouts.get(entry.rollout)) ?? []);
  if (doubt) unverified.push({ ...doubt, state: 'unseen' });
  if (doubt || entries.length > 0) return unverified;
  const cause = `The marker at ${place} leads to no pod that Landfall finds in this cluster.`;
  return [
    {
      state: 'unseen',
      reason: 'NoPodsFound',
      cause,
      fix: 'Nothing, if it is for another cluster. A controller with -n sees no pod in another namespace, and checks nothing there.',
    },
  ];
}

/** `revision` dates the condition, which stays in the status if Flux's own controllers come back. */
export function verifiedCondition(
  markers: readonly MarkerState[],
  own: readonly ImageRollout[],
  revision: string,
): ReportedCondition {
  const type = 'Verified';
  if (markers.length === 0)
    return {
      type,
      holds: undefined,
      reason: 'NoPodsFound',
      message: 'No marker of an image names one of its policies.',
    };
  const rollouts = new Map(own.map((rollout) => [keyOf(rollout.metadata), rollout]));
  const found = markers.map((marker) => whyUnverified(marker, rollouts));
  const verified = found.filter(({ length }) => length === 0).length;
  const summary = `Pods run ${verified} of ${count(markers.length, 'marked image')}, at ${revision}.`;
  const problems = (['failed', 'pending', 'unseen'] as const).flatMap((state) =>
    found.flat().filter((one) => one.state === state),
  );
  const [worst] = problems;
  if (!worst) return { type, holds: true, reason: 'Verified', message: summary };
  const distinct = uniqueBy(problems, ({ cause }) => cause);
  // The first sentence says what has failed. The rest may change as the pods do.
  const failures = distinct
    .slice(0, mostTold)
    .flatMap(({ state, cause }) => (state === 'failed' ? oneLine(cause, 2000).slice(0, 200).split('. ', 1) : []));
  const holds = worst.state === 'failed' ? false : undefined;
  return { type, holds, reason: worst.reason, message: `${summary}\n${toldAll(distinct)}`, failures };
}
