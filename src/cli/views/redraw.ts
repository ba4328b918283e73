import { formatDuration } from '../../base/duration.ts';
import { paint } from './print.ts';

/** Goes to stderr: redrawn in place on a terminal, plain lines elsewhere. */
export interface Progress<State> {
  show(state: State): void;
  end(): void;
}

/** A terminal that reports no size, as in some CI jobs, would be shown nothing at all. */
export function canRedraw(): boolean {
  return process.stderr.isTTY && Boolean(process.stderr.rows) && process.env.TERM !== 'dumb';
}

type Draw<State> = (state: State | undefined, elapsed: string, hasEnded: boolean) => string[];

/** Draws the latest state ten times a second. What is drawn at the end stays on the screen. */
export async function redrawn<State>(draw: Draw<State>): Promise<Progress<State>> {
  const update = (await import('log-update')).createLogUpdate(process.stderr, { showCursor: true });
  const startedAt = Date.now();
  let latest: State | undefined;
  const frame = (hasEnded: boolean): void => {
    const lines = draw(latest, paint('dim', formatDuration(Date.now() - startedAt), process.stderr), hasEnded);
    if (lines.length > 0) update(lines.join('\n'));
    else update.clear();
  };
  const timer = setInterval(frame, 100, false);
  return {
    show(state) {
      latest = state;
    },
    end() {
      clearInterval(timer);
      frame(true);
      update.done();
    },
  };
}
