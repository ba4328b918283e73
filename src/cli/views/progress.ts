import { unique, uniqueBy } from '../../base/collections.ts';
import { listed } from '../../base/text.ts';
import type { StepReport } from '../../model/api/release-status.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import { joinReference, shortDigests, splitReference } from '../../model/image/reference.ts';
import { paint, paintOutcome, plain } from './print.ts';
import { canRedraw, type Progress, redrawn } from './redraw.ts';
import { editLines, podsOf } from './rollout.ts';

interface StageLine {
  stage: string;
  mark: 'done' | 'active' | 'stopped';
  text: string;
}

const pullDoubts = ['PullDenied', 'PullSecretMissing', 'PlatformMissing'];
const mostPodsShown = 12;
const spinner = [...'⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'];

/** What each stage has done so far. Stages that are still to come have no line. */
function stageLines(state: RolloutStatus, observeOnly: boolean): StageLine[] {
  const { attempt, images = [], phase, cause, summary } = state;
  const lines: StageLine[] = [];
  const done = (stage: string, texts: string[]): number =>
    lines.push(...texts.map((text) => ({ stage, mark: 'done', text }) as const));
  for (const { wanted, lookupLogin } of images) {
    if (!wanted?.digest) continue;
    const named = joinReference({ name: splitReference(wanted.image).name, tag: wanted.tag });
    done('resolve', [`${named} is ${wanted.digest}${lookupLogin ? ` (looked up with ${lookupLogin})` : ''}`]);
  }
  const logins = unique(images.flatMap(({ pullLogin }) => pullLogin ?? []));
  if (logins.length > 0 && (attempt?.stage !== 'preflight' || phase === 'Planned'))
    done('preflight', [`pods can pull it with ${listed(logins)}`]);
  const doubts =
    attempt?.stage === 'verify' ? attempt.warnings?.filter(({ reason }) => pullDoubts.includes(reason)) : [];
  for (const { reason } of uniqueBy(doubts ?? [], (doubt) => doubt.reason))
    done('preflight', [`goes on, though it is not shown that pods can pull and run it (${reason})`]);
  const passed = (reports: StepReport[] = []): string[] =>
    reports.flatMap(({ name, state, message }) => (state === 'Passed' ? `${name}: ${message}` : []));
  done('before', passed(attempt?.before));
  if (attempt?.stage === 'verify' && !observeOnly) {
    const delivered = [attempt.commit && `commit ${attempt.commit.slice(0, 12)}`, attempt.pullRequest].filter(
      (text) => text !== undefined,
    );
    done('write', attempt.writtenAt ? [...editLines(state), ...delivered] : ['nothing to change']);
  }
  done('check', passed(attempt?.checks));
  if (!attempt || phase === 'Planned') return lines;
  const pods = attempt.stage === 'verify' && summary?.pods ? `${summary.pods} pods run it and are Ready` : undefined;
  const mark = phase === 'Progressing' ? 'active' : phase === 'Verified' || phase === 'NoPods' ? 'done' : 'stopped';
  const text = [pods, mark === 'active' && cause].filter(Boolean).join('. ');
  return [...lines, { stage: observeOnly && attempt.stage === 'write' ? 'wait' : attempt.stage, mark, text }];
}

const lineText = ({ stage, text }: StageLine): string => `${stage.padEnd(9)} ${plain(shortDigests(text))}`;

/** For logs: each thing is said once, when it becomes true. */
function plainProgress(observeOnly: boolean): Progress<RolloutStatus> {
  let said = new Set<string>();
  return {
    show(state) {
      const pods = podsOf(state)
        .filter(({ node }) => node)
        .map(({ name, node, verdict }) => `${'pod'.padEnd(9)} ${name} on ${node}: ${verdict}`);
      // The pods' own lines tell of an ordinary rollout, so only a cause beyond that is said. A planned wait has no clock.
      const isOrdinary = state.reason === 'RollingOut' && state.attempt?.verifyingSince !== undefined;
      const cause = isOrdinary ? undefined : state.cause;
      const stages = stageLines({ ...state, cause, summary: undefined }, observeOnly).filter(({ text }) => text);
      const past = stages.filter(({ stage }) => stage !== 'verify');
      const present = stages.filter(({ stage }) => stage === 'verify');
      const lines = [...past.map(lineText), ...pods, ...present.map(lineText)];
      for (const line of lines) if (!said.has(line)) process.stderr.write(`${line}\n`);
      said = new Set(lines);
    },
    end: () => undefined,
  };
}

function liveLines(state: RolloutStatus, observeOnly: boolean, elapsed: string, hasEnded: boolean): string[] {
  const { stderr } = process;
  const frame = hasEnded ? '…' : (spinner[Math.floor(Date.now() / 100) % spinner.length] ?? '');
  const marks = { done: ['green', '✓'], stopped: ['red', '✗'], active: ['cyan', frame] } as const;
  const beforeAttempt: StageLine[] = hasEnded ? [] : [{ stage: 'resolve', mark: 'active', text: '' }];
  const lines = (state.attempt ? stageLines(state, observeOnly) : beforeAttempt).map((line) => {
    const [colour, sign] = marks[line.mark];
    return `${paint(colour, sign, stderr)} ${lineText(line)}${line.mark === 'active' ? ` ${elapsed}` : ''}`;
  });
  const pods = podsOf(state);
  const podLines = pods.slice(0, mostPodsShown).map(({ name, node = '', digest = '', verdict }) => {
    const where = paint('dim', `${node}  ${shortDigests(digest)}`, stderr);
    return `    ${paintOutcome(verdict, stderr, verdict.padEnd(11))} ${name}  ${where}`;
  });
  return [...lines, ...podLines, ...(pods.length > mostPodsShown ? ['    …'] : [])];
}

export async function openProgress(observeOnly: boolean): Promise<Progress<RolloutStatus>> {
  if (!canRedraw()) return plainProgress(observeOnly);
  return redrawn((state = {}, elapsed, hasEnded) => liveLines(state, observeOnly, elapsed, hasEnded));
}
