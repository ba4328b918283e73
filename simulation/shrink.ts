import { familyOf } from './families.ts';
import type { Family } from './family.ts';
import type { AnyEvent, AnyHistory as History, Step } from './history/history.ts';
import { run } from './run.ts';

/** Bounds the work in passes and not in time, so that a seed always shrinks to the same history. */
const mostPasses = 25_000;

/** Without some steps. With `keepsTime`, those after them happen when they did. */
function without({ setup, steps }: History, start: number, length: number, keepsTime: boolean): History {
  const waited = keepsTime ? steps.slice(start, start + length).reduce((sum, { wait }) => sum + wait, 0) : 0;
  const rest = steps.slice(start + length).map((step, at) => (at === 0 ? { ...step, wait: step.wait + waited } : step));
  return { setup, steps: [...steps.slice(0, start), ...rest] };
}

function simplerSteps(family: Family, step: Step<AnyEvent>): Step<AnyEvent>[] {
  const { wait, trigger, event } = step;
  return [
    { ...step, trigger: undefined },
    ...(trigger ? [{ ...step, trigger: { ...trigger, skip: 0 } }] : []),
    ...[0, 5, 20, 60].filter((shorter) => shorter < wait).map((shorter) => ({ ...step, wait: shorter })),
    ...family.simplerEvents(event).map((simpler) => ({ ...step, event: simpler })),
  ];
}

/** Tries ever simpler histories, and keeps each that still shows a violation of this kind. */
export async function shrink(history: History, kind: string): Promise<History> {
  const family = familyOf(history);
  let [best, passes] = [history, 0];
  const adopts = async (candidate: History): Promise<boolean> => {
    if (passes > mostPasses || JSON.stringify(candidate) === JSON.stringify(best)) return false;
    const journal = await run(candidate, { stopAt: kind });
    passes += journal.passes;
    if (!journal.isOver) return false;
    best = candidate;
    return true;
  };
  for (let before: History | undefined; before !== best; ) {
    before = best;
    for (let length = best.steps.length; length >= 1; length >>= 1) {
      for (let start = Math.max(0, best.steps.length - length); start >= 0; start -= length)
        if (!(await adopts(without(best, start, length, true)))) await adopts(without(best, start, length, false));
    }
    await adopts({ ...best, setup: { ...best.setup, limit: 0 } });
    await adopts({ ...best, setup: { ...best.setup, watchEveryMs: 10 } });
    for (let at = 0; at < family.simplerSetups(best.setup).length; at++)
      await adopts({ ...best, setup: family.simplerSetups(best.setup)[at] ?? best.setup });
    for (const [at, step] of best.steps.entries())
      for (const simpler of simplerSteps(family, step))
        if (await adopts({ ...best, steps: best.steps.with(at, simpler) })) break;
  }
  return best;
}
