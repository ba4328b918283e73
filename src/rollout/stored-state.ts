import { uniqueBy } from '../base/collections.ts';
import { oneLine } from '../base/text.ts';
import type { StoredProblem } from '../model/api/fields.ts';
import type { Attempt, RolloutStatus } from '../model/api/rollout-status.ts';
import { attemptsOfFirstRelease } from './first-release.ts';
import { isSameAttempt, withRecord } from './history.ts';
import { phaseOf, shownAs, stageOf } from './phase.ts';
import { type Candidate, isFinalState, isSavedState, type RolloutState, type Write } from './state.ts';

const ifAny = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);

export function storedAttempt(attempt: Candidate | Write): Attempt {
  const { progress, ...fields } = attempt;
  const failure = progress.state === 'restoring' ? progress.problem : undefined;
  return {
    ...fields,
    ...progress,
    stage: stageOf(attempt),
    writing: isSavedState(progress.state) || undefined,
    failure,
  };
}

/** The fields of `progress` are stored beside the others, and its tag says which of them are there. */
function attemptFrom<T extends Candidate | Write>(stored: Attempt | undefined): T | undefined {
  if (!stored) return undefined;
  const { state, stage, problem, retryAt, tries, culprit, finishedAt, writing: _, failure: __, ...rest } = stored;
  const { verifyingSince, failingSince, steadySince, steadyUntil, steadyPods, ...fields } = rest;
  const clocks = { verifyingSince, failingSince, steadySince, steadyUntil, steadyPods };
  const all = { state, stage: state === 'refused' ? stage : undefined, problem, retryAt, tries, culprit, finishedAt };
  const progress = Object.fromEntries(Object.entries({ ...all, ...clocks }).filter(([, value]) => value !== undefined));
  return { ...fields, progress } as T;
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
  const kept = { images, setAside, handled, history };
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
    applied: write?.landedAt ? { key: write.key, changes: write.changes ?? [] } : undefined,
    handled: state.handled,
    history: ifAny(history.filter((record) => !isSameAttempt(record, subject))),
  };
}
