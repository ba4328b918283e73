import { Random } from '../random.ts';
import type {
  AppSetup,
  AppTrouble,
  BaseSetup,
  Event,
  GlobalEvent,
  History,
  ImageName,
  Settings,
  Setup,
  Step,
  Trigger,
} from './history.ts';

const leastEvents = 50;

function appOf(random: Random, name: string, driver: Setup['driver'], limit: number): AppSetup {
  const isGated = (probability: number): boolean => driver === 'controller' && random.chance(probability);
  const follow = random.pick(['stable', 'stable', 'semver']);
  const b = random.chance(0.35) && follow;
  const writer = driver === 'command' ? 'live' : random.pick(['live', 'live', 'live', 'commit', 'pullRequest']);
  return {
    name,
    kind: random.pick(['Deployment', 'Deployment', 'Deployment', 'StatefulSet', 'DaemonSet', 'CronJob']),
    replicas: random.pick([1, 1, 2]),
    probe: random.chance(0.7),
    pinned: random.chance(0.6),
    twin: random.chance(0.1),
    writer,
    remote: writer !== 'live' && random.chance(0.3),
    settings: {
      a: follow,
      b,
      independent: b !== false && random.chance(0.5),
      interval: random.pick([15, 30, 30, 120]),
      timeout: random.pick([45, 45, 120]),
      soak: random.pick([0, 0, 20, 80]),
      rollBack: random.chance(0.65),
      minAge: isGated(0.12) ? 40 : 0,
      approval: isGated(0.2),
      window: isGated(0.08),
      signature: isGated(0.06),
      prePull: random.chance(limit ? 0.7 : 0.2),
      suspend: false,
    },
  };
}

/** From a generator of its own, so that the seeds without one keep their histories. */
function withPlan(app: AppSetup, seed: number): AppSetup {
  const random = new Random(-seed - 2);
  if (app.kind !== 'Deployment' || !random.chance(0.4)) return app;
  const [pause, analysis] = [random.pick([2, 10, 70, 'manual']), random.pick([5, 20, 130])];
  return {
    ...app,
    plan: { blueGreen: random.chance(0.4), pause, analysis, isNamed: !app.remote && random.chance(0.5) },
  };
}

function editOf(random: Random, { driver }: Setup): Partial<Settings> {
  const edits: Partial<Settings>[] = [
    { timeout: random.pick([45, 60, 120]) },
    { soak: random.pick([0, 20, 80]) },
    { rollBack: random.chance(0.7) },
    { interval: random.pick([15, 30, 120]) },
    { prePull: random.chance(0.5) },
    { a: random.pick(['stable', 'stable', 'semver', 'semver', 'digest', 'absent']) },
    { b: random.pick(['stable', 'semver', 'absent', false, false]) },
  ];
  if (driver === 'controller') edits.push({ approval: random.chance(0.3) }, { suspend: random.chance(0.3) });
  return random.pick(edits);
}

export interface Choice<E = Event> {
  weight: number;
  /** Several, where one event is of little use without the next. */
  make(): E | E[];
}

function appChoices(random: Random, setup: Setup, { name: app, kind, writer, settings }: AppSetup): Choice[] {
  const image = (): ImageName => (settings.b && random.chance(0.4) ? 'b' : 'a');
  const back = (): number => random.pick([0, 0, 1, 1, 2]);
  const [isController, isGit] = [setup.driver === 'controller', writer !== 'live'].map(Number) as [number, number];
  const trouble = (type: AppTrouble, weight: number): Choice => ({
    weight,
    make: () => ({ type, app, seconds: random.pick([5, 20, 60, 160]) }),
  });
  const plain = (weight: number, ...events: Event[]): Choice => ({ weight, make: () => events });
  const setsDryRun = (dryRun: boolean): Event => ({ type: 'edit', app, settings: { dryRun } });
  const push = (): Event => ({
    ...{ type: 'push', app, image: image() },
    behaviour: random.pick(['good', 'good', 'good', 'good', 'slow', 'crash', 'crash', 'crashLater', 'neverReady']),
    flaw: random.chance(settings.signature ? 0.3 : 0.08) ? random.pick(['unsigned', 'wrongPlatform']) : undefined,
  });
  return [
    { weight: 16, make: push },
    { weight: 1.5, make: () => ({ type: 'moveTag', app, image: image(), back: 1 + back() }) },
    { weight: 1.5, make: () => ({ type: 'deleteImage', app, image: image(), back: back() }) },
    // Withdrawn while its pull is under way.
    plain(
      setup.limit * 2,
      { type: 'push', app, image: 'a', behaviour: 'slow' },
      { type: 'deleteImage', app, image: 'a', back: 0 },
    ),
    { weight: settings.signature ? 2 : 0, make: () => ({ type: 'sign', app, image: image(), back: 0 }) },
    { weight: 1.2, make: () => ({ type: 'hotfix', app, image: image(), back: back() }) },
    plain(0.8, { type: 'revert', app }),
    plain(1.5, { type: 'dropHotfix', app }),
    plain(2, { type: 'evict', app }),
    plain(kind === 'CronJob' ? 8 : 0, { type: 'runJob', app }),
    { weight: 2, make: () => ({ type: 'scale', app, replicas: random.pick([0, 1, 2, 2, 3]) }) },
    plain(0.7, { type: 'setting', app, missing: true }, { type: 'setting', app, missing: false }),
    plain(0.5, { type: 'setting', app, missing: false }),
    trouble('outage', 1.5),
    trouble('unschedulable', 1.5),
    trouble('admissionRefuses', 1.5),
    trouble('admissionRewrites', 0.5),
    { weight: 4, make: () => ({ type: 'edit', app, settings: editOf(random, setup) }) },
    plain(2 * isController, { type: 'suspend', app }, { type: 'unsuspend', app }),
    plain(0.2 * isController, { type: 'suspend', app }),
    plain(0.6 * isController, setsDryRun(true), setsDryRun(false)),
    plain(0.1 * isController, setsDryRun(true)),
    plain(2.5 * isController, { type: 'resume', app }),
    plain(1.5 * isController, { type: 'retry', app }),
    plain(1.5 * isController, { type: 'undo', app }),
    plain((settings.approval ? 8 : 1) * isController, { type: 'approve', app }),
    {
      weight: 0.5 * isController,
      make: () => [
        { type: 'delete', app, lingers: random.chance(0.5) },
        { type: 'recreate', app },
      ],
    },
    { weight: 20 * (1 - isController), make: () => ({ type: 'command', app, observeOnly: random.chance(0.25) }) },
    plain(writer === 'pullRequest' ? 12 : 0, { type: 'merge', app }),
    plain(writer === 'pullRequest' ? 1.5 : 0, { type: 'close', app }),
    trouble('deployerLate', 2 * isGit),
    trouble('deployerIgnores', 0.7 * isGit),
    trouble('pushQueued', 4 * isGit),
    trouble('gitDown', isGit),
    trouble('branchProtected', 0.7 * isGit),
  ];
}

function planChoices(random: Random, { name: app, plan }: AppSetup): Choice[] {
  if (!plan) return [];
  const seconds = (): number => random.pick([5, 20, 60, 160]);
  return [
    { weight: plan.pause === 'manual' ? 12 : 0, make: () => ({ type: 'promote', app }) },
    { weight: 5, make: () => ({ type: 'abort', app }) },
    { weight: 8, make: () => ({ type: 'retryAbort', app }) },
    { weight: 8, make: () => ({ type: 'badMetrics', app, seconds: seconds() }) },
    { weight: 2, make: () => ({ type: 'staleCache', kinds: 'rollouts', seconds: seconds() }) },
    {
      weight: 2,
      make: () => ({ type: 'refuseReads', kinds: 'rollouts', status: random.pick([403, 500]), seconds: seconds() }),
    },
  ];
}

export function globalChoices(random: Random, { driver }: BaseSetup): Choice<GlobalEvent>[] {
  const isController = Number(driver === 'controller');
  const seconds = (): number => random.pick([1, 5, 20, 60]);
  const crash = (): GlobalEvent => ({ type: 'crash', seconds: random.pick([0, 0, 2, 15, 60]) });
  const refuseReads = (): GlobalEvent => ({
    type: 'refuseReads',
    kinds: random.pick([
      'pods',
      'pods',
      'workloads',
      'workloads',
      'imagerollouts',
      'configmaps',
      'replicasets',
      'jobs',
      'nodes',
    ]),
    status: random.pick([403, 403, 500]),
    seconds: seconds(),
  });
  const staleCache = (): GlobalEvent => ({
    type: 'staleCache',
    kinds: random.pick([
      'pods',
      'pods',
      'workloads',
      'workloads',
      'imagerollouts',
      'configmaps',
      'replicasets',
      'jobs',
    ]),
    seconds: seconds(),
  });
  const port = (): GlobalEvent => ({
    type: 'portThrows',
    port: random.pick(['observe', 'plan', 'apply', 'prePull']),
    seconds: seconds(),
  });
  return [
    { weight: 1.5 * isController, make: () => [{ type: 'pause' }, { type: 'unpause' }] },
    { weight: 3, make: crash },
    { weight: 2, make: () => ({ type: 'loseAnswer' }) },
    { weight: 1, make: () => ({ type: 'failRequest' }) },
    { weight: 1, make: () => ({ type: 'delayAnswer' }) },
    { weight: 2 * isController, make: () => ({ type: 'loseLease', seconds: seconds() }) },
    { weight: 2.5, make: () => ({ type: 'registryDown', status: random.pick([429, 503]), seconds: 2 * seconds() }) },
    { weight: 1.5, make: refuseReads },
    // A running watch is not refused, so only a new process meets the refusal in all its reads.
    { weight: 1, make: () => [refuseReads(), { type: 'crash', seconds: 0 }] },
    { weight: 3, make: staleCache },
    { weight: 1, make: port },
  ];
}

function triggerFor(random: Random, { type }: Event): Trigger | undefined {
  const effect = random.pick([
    'read',
    'read',
    'lookup',
    'status',
    'status',
    'status',
    'write',
    'write',
    'write',
    'pull',
  ]);
  const skip = effect === 'write' ? 0 : random.pick([0, 0, 0, 1, 1, 2, 3]);
  if (type === 'loseAnswer' || type === 'delayAnswer') return { side: 'after', effect, skip };
  if (type === 'failRequest') return { side: 'before', effect, skip };
  const isTied = type !== 'command' && random.chance(type === 'crash' ? 0.7 : 0.2);
  return isTied ? { side: random.pick(['before', 'after']), effect, skip } : undefined;
}

interface Recipe<E> {
  choices: Choice<E>[];
  waits: readonly number[];
  leastEvents: number;
  triggerFor(random: Random, event: E): Trigger | undefined;
}

export function stepsOf<E>(random: Random, { choices, waits, leastEvents, triggerFor }: Recipe<E>): Step<E>[] {
  const steps: Step<E>[] = [];
  /** The later halves of pairs, which come after a few other events. */
  const due: E[] = [];
  while (steps.length < leastEvents || due.length > 0) {
    const isDue = due.length > 0 && (steps.length >= leastEvents || random.chance(0.4));
    const [event, ...later] = isDue ? due.splice(0, 1) : ([random.weighted(choices).make()].flat() as E[]);
    due.push(...later);
    if (event) steps.push({ wait: random.pick(waits), event, trigger: isDue ? undefined : triggerFor(random, event) });
  }
  return steps;
}

export function generate(seed: number): History {
  const random = new Random(seed);
  const driver = random.chance(0.12) ? 'command' : 'controller';
  const names = driver === 'controller' && random.chance(0.2) ? ['api', 'web'] : ['api'];
  const limit = names.length > 1 && random.chance(0.75) ? 1 : 0;
  const watchEveryMs = random.pick([10, 500, 1000, 1500, 1500, 1500]);
  const setup: Setup = {
    seed,
    driver,
    limit,
    watchEveryMs,
    apps: names.map((name) => withPlan({ ...appOf(random, name, driver, limit), fetchesChart: seed % 3 === 0 }, seed)),
  };
  const all: Choice[] = [
    ...globalChoices(random, setup),
    ...setup.apps.flatMap((app) => [...appChoices(random, setup, app), ...planChoices(random, app)]),
  ];
  // Swarm testing: a history that lacks some kinds of event goes deeper with the others.
  const choices = all.filter(({ weight }) => weight > 0 && (weight >= 8 || random.chance(0.6)));
  const waits = random.pick([
    [0, 0, 1, 2, 5, 10],
    [0, 0, 1, 3, 10, 20, 45],
  ]);
  return { setup, steps: stepsOf(random, { choices, waits, leastEvents, triggerFor }) };
}
