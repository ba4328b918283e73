import { ifAny, uniqueBy } from '../base/collections.ts';
import { oneLine } from '../base/text.ts';
import type { StoredProblem } from '../model/api/fields.ts';
import type { Attempt, RolloutStatus } from '../model/api/rollout-status.ts';
import { attemptsOfFirstRelease } from './first-release.ts';
import { isSameAttempt, withRecord } from './history.ts';
import { phaseOf, shownAs, stageOf } from './phase.ts';
import { type Candidate, isFinalState, isSavedState, type RolloutState, savedCandidate, type Write } from './state.ts';

export function storedAttempt(attempt: Candidate | Write): Attempt {
  const { progress, ...fields } = attempt;
  const failure = progress.state === 'restoring' ? progress.problem : undefined;
  const writing = isSavedState(progress.state) || undefined;
  return { ...fields, ...progress, stage: stageOf(attempt), writing, failure };
}

/** Stored beside the attempt's other fields. Its tag says which of them are there. */
const progressFields = new Set([
  ...['state', 'problem', 'retryAt', 'tries', 'culprit', 'finishedAt'],
  ...['verifyingSince', 'failingSince', 'steadySince', 'steadyUntil', 'steadyPods'],
]);
/** They say again what the tag says, for programs that read the first release's fields. */
const derivedFields = new Set(['stage', 'writing', 'failure']);

function attemptFrom<T extends Candidate | Write>(stored: Attempt | undefined): T | undefined {
  if (!stored) return undefined;
  const progress: Record<string, unknown> = stored.state === 'refused' ? { stage: stored.stage } : {};
  const attempt: Record<string, unknown> = { progress };
  for (const [field, value] of Object.entries(stored)) {
    if (progressFields.has(field)) progress[field] = value;
    else if (!derivedFields.has(field)) attempt[field] = value;
  }
  return attempt as T;
}

/** The first release stores no tag. After a downgrade, it carries on with an attempt and leaves the tag as it was. */
function isTagged({ state = '', stage, writing, finishedAt, failure }: Attempt): boolean {
  return (
    Object.hasOwn(shownAs, state) &&
    (shownAs[state as keyof typeof shownAs].stage === 'verify') === (stage === 'verify') &&
    isSavedState(state) === (writing === true) &&
    (state === 'restoring') === (failure !== undefined) &&
    isFinalState(state) === (finishedAt !== undefined)
  );
}

export function stateFrom(status: RolloutStatus = {}): RolloutState {
  const { attempt, images = [], setAside = [], handled, history = [] } = status;
  const { proofs, upstreams, promotedUpTo, lastJobs, irreversibleJob } = status;
  const kept = { images, setAside, handled, history, proofs, upstreams, promotedUpTo, lastJobs, irreversibleJob };
  if (!attempt) return kept;
  if (!isTagged(attempt)) return { ...kept, ...attemptsOfFirstRelease(status, attempt) };
  const isWrite = attempt.stage === 'verify';
  const write = attemptFrom<Write>(isWrite ? attempt : status.write);
  return { ...kept, write, candidate: attemptFrom<Candidate>(isWrite ? status.candidate : attempt) };
}

/** All of a status but what is seen anew in each pass: the pods, the columns and the conditions. */
export function statusFrom(state: RolloutState, noticed: readonly StoredProblem[], now: number): RolloutStatus {
  const { write, candidate } = state;
  const { phase, problem, subject, warnings: hidden } = phaseOf(state);
  const warnings = [...(subject?.warnings ?? []), ...hidden, ...noticed]
    .filter(({ cause }) => cause !== problem?.cause)
    .map(({ reason, cause, fix }) => ({ reason, cause, fix }));
  const history = subject === write ? state.history : withRecord(state.history, write, now);
  return {
    phase,
    reason: problem?.reason,
    cause: problem && oneLine(problem.cause, 2000),
    fix: problem?.fix,
    warnings: ifAny(uniqueBy(warnings, ({ cause }) => cause)),
    images: ifAny(state.images),
    attempt: subject && storedAttempt(subject),
    write: write && subject !== write ? storedAttempt(write) : undefined,
    candidate: candidate && subject !== candidate ? storedAttempt(candidate) : undefined,
    setAside: ifAny(state.setAside),
    // The first release would take a saved write that has arrived for another writer's value.
    applied: write?.landedAt && !savedCandidate(state) ? { key: write.key, changes: write.changes ?? [] } : undefined,
    handled: state.handled,
    proofs: state.proofs,
    upstreams: state.upstreams,
    promotedUpTo: state.promotedUpTo,
    lastJobs: state.lastJobs,
    irreversibleJob: state.irreversibleJob,
    history: ifAny(history.filter((record) => !isSameAttempt(record, subject))),
  };
}
