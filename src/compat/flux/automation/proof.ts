import { uniqueBy } from '../../../base/collections.ts';
import { count } from '../../../base/text.ts';
import type { ConditionFact } from '../../../model/api/conditions.ts';
import type { StoredProblem } from '../../../model/api/fields.ts';
import { keyOf } from '../../../model/api/objects.ts';
import type { ImageRollout } from '../../../model/api/rollout.ts';
import { toldAll } from '../status.ts';

/** Decides the condition `Verified` of an automation: whether pods run what each of its markers should say. */

/** One entry of a generated rollout. */
export interface Witness {
  rollout: string;
  entry: string;
  image: string;
}

/** What a run found of one marked image. */
export interface Claim {
  /** The file and the line. */
  place: string;
  /** Why the deployed branch does not have the policy's choice. */
  unwritten?: StoredProblem & { isRefusal?: boolean };
  /** Why Flux may not bring it to the pods. */
  trouble?: StoredProblem;
  witnesses: Witness[];
}

type Doubt = StoredProblem & { state: 'failed' | 'pending' | 'unseen' };

function doubtOf(
  { rollout: key, entry, image }: Witness,
  rollout: ImageRollout | undefined,
  trouble: StoredProblem | undefined,
): Doubt | undefined {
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
  if (phase === 'Failed' || phase === 'Blocked')
    return { state: 'failed', reason, cause: `${about} is ${phase}. ${cause}`, fix };
  if (trouble && reason === 'NotSynced') return { ...trouble, state: 'pending', cause: `${cause} ${trouble.cause}` };
  return {
    state: phase === 'Unconfirmed' ? 'unseen' : 'pending',
    reason,
    cause: `${about} is ${phase}. ${cause}`,
    fix,
  };
}

function doubtsOf(
  { place, unwritten, trouble, witnesses }: Claim,
  rollouts: ReadonlyMap<string, ImageRollout>,
): Doubt[] {
  if (unwritten) return [{ ...unwritten, state: unwritten.isRefusal ? 'failed' : 'pending' }];
  if (witnesses.length > 0)
    return witnesses.flatMap((witness) => doubtOf(witness, rollouts.get(witness.rollout), trouble) ?? []);
  const cause = `The marker at ${place} leads to no pod that Landfall finds in this cluster.`;
  return [{ state: 'unseen', reason: 'NoPodsFound', cause, fix: 'Nothing, if it is for another cluster.' }];
}

/** `revision` dates the claim, which stays in the status if Flux's own controllers come back. */
export function verifiedCondition(
  claims: readonly Claim[],
  own: readonly ImageRollout[],
  revision: string,
): ConditionFact {
  const type = 'Verified';
  if (claims.length === 0)
    return {
      type,
      holds: undefined,
      reason: 'NoPodsFound',
      message: 'No marker names one of its policies.',
    };
  const rollouts = new Map(own.map((rollout) => [keyOf(rollout.metadata), rollout]));
  const found = claims.map((claim) => doubtsOf(claim, rollouts));
  const proved = found.filter(({ length }) => length === 0).length;
  const summary = `Pods run ${proved} of ${count(claims.length, 'marked image')}, at ${revision}.`;
  const doubts = (['failed', 'pending', 'unseen'] as const).flatMap((state) =>
    found.flat().filter((one) => one.state === state),
  );
  const [worst] = doubts;
  if (!worst) return { type, holds: true, reason: 'Verified', message: summary };
  const message = `${summary}\n${toldAll(uniqueBy(doubts, ({ cause }) => cause))}`;
  return { type, holds: worst.state === 'failed' ? false : undefined, reason: worst.reason, message };
}
