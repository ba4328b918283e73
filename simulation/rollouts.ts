import type { Family } from './family.ts';
import { describeEvent, describeSetup } from './history/describe.ts';
import { generate } from './history/generate.ts';
import type { AppSetup, Event, Settings, Setup } from './history/history.ts';
import { Journal } from './journal.ts';
import { assembler } from './landfall/ports.ts';
import type { Process } from './landfall/process.ts';
import { Oracle } from './oracle/oracle.ts';
import type { Outcome } from './world/base-world.ts';
import { applyEvent } from './world/events.ts';
import { World } from './world/world.ts';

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

function simplerApps(app: AppSetup): AppSetup[] {
  return [
    ...Object.entries(plainApp).map(([name, value]) => ({ ...app, [name]: value })),
    { ...app, writer: 'live', remote: false },
    ...Object.entries(plainSettings).map(([name, value]) => ({ ...app, settings: { ...app.settings, [name]: value } })),
  ];
}

function apply(world: World, event: Event, process: Process): Outcome {
  if (event.type !== 'command') return applyEvent(world, event);
  const app = world.app(event.app);
  if (!app || process.isCommandRunning) return false;
  process.startCommand(app, event.observeOnly);
  return true;
}

/** One workload for each rollout, with every kind of target and writer. */
export const rollouts: Family<Setup, Event> = {
  name: 'rollouts',
  generate,
  describeSetup,
  describeEvent,
  open(setup, options) {
    const world = new World(setup);
    const journal = new Journal(world, options);
    return {
      world,
      journal,
      oracle: new Oracle(world, journal),
      assembler: (effects) => assembler(effects, world),
      apply: (event: Event, process) => apply(world, event, process),
    };
  },
  simplerSetups: (setup) =>
    [
      ...setup.apps.map((app) => [app]),
      ...setup.apps.flatMap((app, at) => simplerApps(app).map((simpler) => setup.apps.with(at, simpler))),
    ].map((apps) => ({ ...setup, apps })),
  simplerEvents: (event) =>
    event.type === 'push'
      ? [
          { ...event, behaviour: 'good' },
          { ...event, flaw: undefined },
        ]
      : [],
};
