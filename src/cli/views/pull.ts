import { formatDuration } from '../../base/duration.ts';
import { count } from '../../base/text.ts';
import type { ImagePullStatus } from '../../model/api/image-pull.ts';
import { shortDigests } from '../../model/image/reference.ts';
import type { PullStep } from '../../prepull/run.ts';
import type { NodePullState } from '../../prepull/scheduler.ts';
import { paint, plain, problemLines } from './print.ts';
import { canRedraw, type Progress, redrawn } from './redraw.ts';
import { table } from './table.ts';

const mostNodesShown = 15;

function entryText({ state, task, problem, startedAt = 0, settledAt = 0 }: NodePullState): string | undefined {
  if (state === 'pulled') return `pulled in ${formatDuration(settledAt - startedAt)}`;
  if (state === 'kept') return 'kept other content';
  if (state === 'failed') return `failed: ${problem?.reason}`;
  if (problem) return `trying again after ${problem.reason}`;
  return task && 'pulling';
}

/** For logs: each thing is said once, when it becomes true. */
function plainProgress(): Progress<PullStep> {
  const said = new Map<string, string>();
  const say = (subject: string, text: string | undefined): void => {
    if (text && said.get(subject) !== text) process.stderr.write(`${plain(shortDigests(`${subject} ${text}`))}\n`);
    if (text) said.set(subject, text);
  };
  return {
    show({ status: { images = [] }, entries }) {
      for (const { image, digest } of images) say(image, digest && `is ${digest}`);
      for (const entry of entries) say(`${entry.pull.node}: ${entry.pull.image.name}`, entryText(entry));
    },
    end: () => undefined,
  };
}

function liveLines(step: PullStep | undefined, elapsed: string, hasEnded: boolean): string[] {
  const { stderr } = process;
  const marks: Record<string, string> = {
    Pulled: paint('green', '✓', stderr),
    Failed: paint('red', '✗', stderr),
    Pulling: paint('cyan', '↓', stderr),
    Waiting: paint('dim', '·', stderr),
  };
  const { nodes = [], desired = 0, cause = 'Looking up the images.' } = step?.status ?? {};
  const lines = nodes
    .slice(0, mostNodesShown)
    .map(({ name, state, pulled, desired }) => `${marks[state]} ${name}  ${pulled} of ${count(desired, 'image')}`);
  const more = desired > mostNodesShown ? [`  and ${desired - mostNodesShown} more`] : [];
  return hasEnded ? [] : [...lines, ...more, `${plain(shortDigests(cause))} ${elapsed}`];
}

export async function openPullProgress(): Promise<Progress<PullStep>> {
  return canRedraw() ? redrawn(liveLines) : plainProgress();
}

export function pullResultLines(status: ImagePullStatus): string[] {
  const { images = [], failures = [], warnings = [], desired = 0, failed = 0 } = status;
  const rows = images.map(({ image, digest = 'unknown', pulled, desired }) =>
    [image, digest, `${pulled}/${desired}`].map((cell) => plain(shortDigests(cell))),
  );
  const lines = rows.length > 0 ? [...table([['IMAGE', 'DIGEST', 'NODES'], ...rows]), ''] : [];
  for (const { reason, cause, fix } of warnings)
    lines.push(`${paint('yellow', 'Warning')} ${reason}: ${plain(shortDigests(cause))}`, `  fix: ${plain(fix)}`);
  if (status.phase === 'Succeeded') {
    const apart = images.some(({ kept }) => kept) ? ', but not everywhere with the newest content' : '';
    const what = images.length === 1 ? 'the image is' : `all ${images.length} images are`;
    return [...lines, `${paint('green', 'Succeeded')}: ${what} on ${count(desired, 'node')}${apart}.`];
  }
  if (failures.length === 0 || status.reason === 'Interrupted')
    return [...lines, ...problemLines(status, process.stdout)];
  // A fault of the image is the same on every node, and a fix is said once.
  const details = new Set(failures.flatMap((failure) => problemLines(failure, process.stdout)));
  const outcome = `${paint('red', 'Failed')}: an image is missing on ${failed} of ${count(desired, 'node')}.`;
  return [...lines, ...details, outcome];
}
