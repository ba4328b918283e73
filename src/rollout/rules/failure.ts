import { isoTime } from '../../base/duration.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import { sameVersion } from '../../model/api/versions.ts';
import type { Facts } from '../facts.ts';
import type { RolloutRequest } from '../ports.ts';
import { isRollbackOrUndo, type RolloutState, type Write } from '../state.ts';
import { isMove } from './earlier-versions.ts';
import { failsToo, withRecoveryFix } from './fixes.ts';

export interface Failure {
  problem: StoredProblem;
  /** The write's own containers or checks are at fault, so going back would help. */
  isOwnFault: boolean;
  culprit?: string;
}

/** It brought a member to what the group runs. To go back would take the whole group from a good release. */
function onlyCatchesUp({ images, write }: RolloutState, { spec }: RolloutRequest): boolean {
  const wasVerified = images.every(({ written, lastVerified }) => sameVersion(written, lastVerified));
  return spec.target.selector !== undefined && wasVerified && !write?.changes?.every(isMove);
}

/** A write that has failed is owed a rollback, or has its outcome. */
export function failedWrite(state: RolloutState, write: Write, failure: Failure, { request, now }: Facts): Write {
  const { problem, isOwnFault, culprit } = failure;
  const { irreversibleJob } = state;
  const failed = { ...write, hasFailed: true };
  const ended = (told: StoredProblem): Write => ({
    ...failed,
    progress: { state: 'failed', finishedAt: isoTime(now), problem: told },
  });
  if (!isOwnFault) return ended(problem);
  if (isRollbackOrUndo(write)) return ended(failsToo(problem, request));
  const wantsRollback = write.writtenAt !== undefined && request.spec.verify?.onFailure === 'RollBack';
  if (wantsRollback && onlyCatchesUp(state, request)) {
    const cause = `It is not rolled back, as the other members were verified on these images. ${problem.cause}`;
    return ended({ ...problem, cause });
  }
  if (wantsRollback && !irreversibleJob) return { ...failed, progress: { state: 'restoring', problem, culprit } };
  const told = withRecoveryFix(problem, state, request);
  if (!wantsRollback) return ended(told);
  return ended({
    ...told,
    cause: `It is not rolled back, as Job ${irreversibleJob?.name} is not reversible. ${told.cause}`,
  });
}
