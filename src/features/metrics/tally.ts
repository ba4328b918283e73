import { reasons } from '../../base/reasons.ts';
import { conditionOf } from '../../model/api/objects.ts';
import type { ImageStatus, RolloutStatus } from '../../model/api/rollout-status.ts';

const phases = [
  ...['Verified', 'NoPods', 'Planned', 'Progressing', 'Waiting'],
  ...['Blocked', 'Unconfirmed', 'Failed', 'RolledBack'],
];
const podVerdicts = ['Current', 'Stale', 'Failing', 'Progressing', 'Unconfirmed'];
const stepStates = ['Created', 'Starting', 'Running', 'Passed', 'Failed', 'Inconclusive'];
const known = new Set<string>([...phases, ...stepStates, ...podVerdicts, ...reasons]);

/** Phases and reasons are open strings on the wire, and a label must have few values. */
export const bounded = (value: string): string => (known.has(value) ? value : 'Other');

export function phaseLabels({ phase = 'Progressing', reason = phase }: RolloutStatus): Record<string, string> {
  return { phase: bounded(phase), reason: bounded(reason) };
}

/** One for each of `Running` and `Resolved` that is false. */
export function faultLabels({ conditions }: RolloutStatus): Record<string, string>[] {
  return ['Running', 'Resolved'].flatMap((condition) => {
    const { status, reason = '' } = conditionOf(conditions, condition) ?? {};
    return status === 'False' ? { condition, reason: bounded(reason) } : [];
  });
}

export function stepLabels({ attempt, write, candidate }: RolloutStatus): Record<string, string>[] {
  return [attempt, write, candidate].flatMap((one) => [
    ...(one?.before ?? []).map(({ state }) => ({ role: 'before', state: bounded(state) })),
    ...(one?.checks ?? []).map(({ state }) => ({ role: 'check', state: bounded(state) })),
  ]);
}

/** A status lists its worst pods only. Others that are not current count like the last one listed. */
export function podsByVerdict(images: readonly ImageStatus[]): Map<string, number> {
  const counts = new Map(podVerdicts.map((verdict) => [verdict, 0]));
  const add = (verdict: string, amount: number): void =>
    void counts.set(bounded(verdict), (counts.get(bounded(verdict)) ?? 0) + amount);
  for (const { pods = [], podCount = 0, currentCount = 0 } of images) {
    const behind = pods.filter(({ verdict }) => verdict !== 'Current');
    add('Current', currentCount);
    for (const { verdict } of behind) add(verdict, 1);
    add(behind.at(-1)?.verdict ?? 'Unconfirmed', Math.max(0, podCount - currentCount - behind.length));
  }
  return counts;
}

/** An attempt starts when its digest is first seen. One that found its images in place measures nothing. */
export function secondsToRunning({ phase, attempt }: RolloutStatus): number | undefined {
  if (phase !== 'Verified' || !attempt?.writtenAt || !attempt.startedAt || !attempt.finishedAt) return undefined;
  if (attempt.restores) return undefined;
  return Math.max(0, Date.parse(attempt.finishedAt) - Date.parse(attempt.startedAt)) / 1000;
}
