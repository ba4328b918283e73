import type { AppSetup, History, Settings, Step } from './history/history.ts';
import { run } from './run.ts';

/** Bounds the work in passes and not in time, so that a seed always shrinks to the same history. */
const mostPasses = 25_000;

const plainApp: Partial<AppSetup> = {
  kind: 'Deployment',
  replicas: 1,
  probe: true,
  pinned: true,
  twin: false,
  remote: false,
  fetchesChart: false,
  plan: undefined,
};
const plainSettings: Settings = {
  ...{ a: 'stable', b: false, independent: false, interval: 15, timeout: 45, soak: 0, rollBack: false, minAge: 0 },
  ...{ approval: false, window: false, signature: false, prePull: false, suspend: false, dryRun: false },
};

/** Without some steps. With `keepsTime`, those after them happen when they did. */
function without({ setup, steps }: History, start: number, length: number, keepsTime: boolean): History {
  const waited = keepsTime ? steps.slice(start, start + length).reduce((sum, { wait }) => sum + wait, 0) : 0;
  const rest = steps.slice(start + length).map((step, at) => (at === 0 ? { ...step, wait: step.wait + waited } : step));
  return { setup, steps: [...steps.slice(0, start), ...rest] };
}

function simplerSteps(step: Step): Step[] {
  const { wait, trigger, event } = step;
  return [
    { ...step, trigger: undefined },
    ...(trigger ? [{ ...step, trigger: { ...trigger, skip: 0 } }] : []),
    ...[0, 5, 20, 60].filter((shorter) => shorter < wait).map((shorter) => ({ ...step, wait: shorter })),
    ...(event.type === 'push'
      ? [
          { ...step, event: { ...event, behaviour: 'good' as const } },
          { ...step, event: { ...event, flaw: undefined } },
        ]
      : []),
  ];
}

function simplerApps(app: AppSetup): AppSetup[] {
  return [
    ...Object.entries(plainApp).map(([name, value]) => ({ ...app, [name]: value })),
    { ...app, writer: 'live', remote: false },
    ...Object.entries(plainSettings).map(([name, value]) => ({ ...app, settings: { ...app.settings, [name]: value } })),
  ];
}

/** Tries ever simpler histories, and keeps each that still shows a violation of this kind. */
export async function shrink(history: History, kind: string): Promise<History> {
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
    const withApps = (apps: AppSetup[]): History => ({ ...best, setup: { ...best.setup, apps } });
    await adopts({ ...best, setup: { ...best.setup, limit: 0 } });
    await adopts({ ...best, setup: { ...best.setup, watchEveryMs: 10 } });
    for (const app of best.setup.apps) if (best.setup.apps.length > 1) await adopts(withApps([app]));
    for (const [at, app] of best.setup.apps.entries())
      for (const variant of simplerApps(app).keys())
        await adopts(withApps(best.setup.apps.with(at, simplerApps(best.setup.apps[at] ?? app)[variant] ?? app)));
    for (const [at, step] of best.steps.entries())
      for (const simpler of simplerSteps(step))
        if (await adopts({ ...best, steps: best.steps.with(at, simpler) })) break;
  }
  return best;
}
