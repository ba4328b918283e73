import type { StoredProblem } from '../model/api/fields.ts';
import type { Attempt, PastAttempt, RolloutStatus, Stage } from '../model/api/rollout-status.ts';
import { displacedBy, isDrift } from './rules/other-writers.ts';
import type { CandidateProgress, RolloutState, Write, WriteProgress } from './state.ts';

/** The first release kept one attempt, with no tag. Its state is read from its phase, and its write from the history. */

type RecordedOutcome = Pick<PastAttempt, 'phase' | 'reason' | 'cause' | 'fix'>;

function problemIn(outcome: RecordedOutcome): StoredProblem {
  const { reason = 'RollingOut', cause = 'It is being rolled out.', fix = 'Wait.' } = outcome;
  return { reason, cause, fix };
}

function writeProgress(outcome: RecordedOutcome, attempt: Partial<Attempt> & { startedAt: string }): WriteProgress {
  const { finishedAt, failure, culprit, verifyingSince, failingSince, steadySince, steadyPods } = attempt;
  const problem = problemIn(outcome);
  const endedAt = finishedAt ?? attempt.startedAt;
  if (isDrift(problem.reason)) return displacedBy(problem, endedAt);
  if (failure) return { state: 'restoring', problem: failure, culprit };
  if (outcome.phase === 'Failed') return { state: 'failed', finishedAt: endedAt, problem };
  if (outcome.phase === 'Unconfirmed') return { state: 'unconfirmed', problem };
  if (outcome.phase === 'Waiting') return { state: 'held', problem };
  if (outcome.phase !== 'Progressing') {
    const restored = outcome.phase === 'RolledBack' ? problem : undefined;
    const isFinal = finishedAt && outcome.phase !== 'NoPods';
    return isFinal ? { state: 'verified', finishedAt, problem: restored } : { state: 'noPods', problem: restored };
  }
  if (steadySince && steadyPods)
    return { state: 'soaking', problem, verifyingSince, steadySince, steadyUntil: steadySince, steadyPods };
  return { state: attempt.landedAt ? 'verifying' : 'delivering', problem, verifyingSince, failingSince };
}

function candidateProgress(outcome: RecordedOutcome, { stage, writing, retryAt }: Attempt): CandidateProgress {
  const problem = problemIn(outcome);
  if (writing) return retryAt ? { state: 'unanswered', tries: 1, problem, retryAt } : { state: 'saved', tries: 1 };
  if (outcome.phase === 'Planned') return { state: 'planned' };
  if (stage === 'resolve') return { state: 'unresolved', problem };
  if (outcome.phase === 'Blocked') return { state: 'refused', stage: stage as Stage, problem, retryAt };
  if (outcome.phase === 'Waiting') return { state: 'gated', problem };
  return { state: stage === 'pre-pull' ? 'prePulling' : 'preflight', problem };
}

/** The write before a candidate. `applied` alone names it once a gate has pushed it out of the history. */
function earlierWrite(status: RolloutStatus, attempt: Attempt): Write | undefined {
  const { applied, history = [], images = [] } = status;
  const unrecorded = applied && { id: '', startedAt: attempt.startedAt, changes: applied.changes, phase: 'NoPods' };
  const record: Omit<PastAttempt, 'stage'> | undefined = history.find(({ stage }) => stage === 'verify') ?? unrecorded;
  if (!record) return undefined;
  const { id, startedAt, changes = [], writtenAt, commit, pullRequest } = record;
  const isOnItsWay = !applied && record.reason === 'Superseded';
  // The rollback that it was owed has not been made.
  const failure = attempt.rejects && attempt.restores?.reason !== 'DigestRejected' ? attempt.restores : undefined;
  return {
    id,
    key: applied?.key ?? '',
    startedAt,
    changes,
    images: images.flatMap(({ name, written }) =>
      written && changes.some((change) => change.name === name) ? { name, ...written } : [],
    ),
    restores: record.phase === 'RolledBack' ? problemIn(record) : undefined,
    writtenAt,
    landedAt: isOnItsWay ? undefined : (writtenAt ?? startedAt),
    commit,
    pullRequest,
    progress: writeProgress(applied && isDrift(status.reason) ? status : record, { ...record, failure }),
  };
}

export function attemptsOfFirstRelease(status: RolloutStatus, attempt: Attempt): Partial<RolloutState> {
  const { id, key, startedAt, images, changes, edits, warnings, restores, rejects } = attempt;
  const fields = { id, key, startedAt, images, changes, edits, warnings, restores, rejects };
  if (attempt.stage !== 'verify') {
    const candidate = { ...fields, progress: candidateProgress(status, attempt) };
    return { candidate, write: earlierWrite(status, attempt) };
  }
  const { writtenAt, landedAt, commit, pullRequest } = attempt;
  const write = { ...fields, writtenAt, landedAt, commit, pullRequest, progress: writeProgress(status, attempt) };
  const problem = problemIn(status);
  const cause = problem.cause.replace(' The other images are up to date.', '');
  return { write, setAside: status.phase === 'Blocked' ? [{ ...problem, cause }] : [] };
}
