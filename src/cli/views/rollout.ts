import { unique, uniqueBy } from '../../base/collections.ts';
import { listed, oneLine } from '../../base/text.ts';
import type { PodReport, RolloutStatus } from '../../model/api/rollout-status.ts';
import { shortDigests } from '../../model/image/reference.ts';
import { describeState } from '../../rollout/outcome.ts';
import { moveLines } from './moves.ts';
import { paint, paintOutcome, plain } from './print.ts';

export function podsOf({ images = [] }: RolloutStatus): PodReport[] {
  const worstFirst = images
    .flatMap(({ pods = [] }) => pods)
    .sort((a, b) => Number(a.verdict === 'Current') - Number(b.verdict === 'Current'));
  return uniqueBy(worstFirst, ({ name }) => name).sort((a, b) => a.name.localeCompare(b.name));
}

/** A command that ends stops no migration. */
function nothingWritten(attempt: RolloutStatus['attempt']): string {
  const job = attempt?.before?.find(({ state }) => state === 'Starting' || state === 'Running')?.job?.name;
  return `Nothing was written.${job ? ` Job ${job} is not stopped, and the same command would follow it again.` : ''}`;
}

export function whatWasWritten({ attempt, history = [] }: RolloutStatus): string {
  const images = listed(
    unique(attempt?.changes?.flatMap(({ from, to }) => (from === to ? [] : shortDigests(to))) ?? []),
  );
  if (attempt?.writing) return `The write of ${images} got no answer, so it may or may not have been made.`;
  if (!attempt?.writtenAt)
    return history.some(({ writtenAt }) => writtenAt) ? 'An earlier attempt was written.' : nothingWritten(attempt);
  const where = attempt.pullRequest ?? (attempt.commit && `commit ${attempt.commit.slice(0, 12)}`);
  return `${images || 'The change'} was written${where ? ` in ${where}` : ''}, and has not been verified.`;
}

export function editLines({ attempt }: RolloutStatus): string[] {
  return (attempt?.edits ?? []).map(({ where, from, to }) =>
    plain(shortDigests(`${where}: ${from || '(unset)'} -> ${oneLine(to || '(unset)')}`)),
  );
}

/** The outcome, its fix and its warnings. */
export function resultLines(state: RolloutStatus, observeOnly = false): string[] {
  const { phase = 'Progressing', reason, fix, warnings = [], attempt } = state;
  const isUnwritten =
    !observeOnly && phase !== 'Planned' && reason !== 'Interrupted' && !attempt?.writtenAt && !attempt?.writing;
  const heading = paintOutcome(phase, process.stdout, reason ? `${phase} (${reason})` : phase);
  return [
    ...warnings.flatMap((warning) => [
      `${paint('yellow', `Warning (${warning.reason})`)}: ${plain(shortDigests(warning.cause))}`,
      `  fix: ${plain(warning.fix)}`,
    ]),
    `${heading}: ${plain(describeState(state))}${isUnwritten ? ` ${nothingWritten(attempt)}` : ''}`,
    ...(phase === 'Planned'
      ? [...editLines(state), ...moveLines(attempt?.moves ?? [])].map((line) => `  ${line}`)
      : []),
    ...(fix ? [`  fix: ${plain(fix)}`] : []),
  ];
}
