import { type Choice, globalChoices, stepsOf } from '../history/generate.ts';
import type { Effect, History, ImageName, Trigger } from '../history/history.ts';
import { Random } from '../random.ts';
import type {
  Check,
  MemberName,
  MemberTrouble,
  Migration,
  ReleaseEvent,
  ReleaseSetup,
  StageSettings,
  StageSetup,
  StageTrouble,
} from './history.ts';

/** Fewer than for a single rollout, as each one is felt by several stages and workloads. */
const leastEvents = 30;

/** By stage, its upstreams. */
const chains: { weight: number; stages: Record<string, string[]> }[] = [
  { weight: 8, stages: { prod: [] } },
  { weight: 9, stages: { staging: [], prod: ['staging'] } },
  { weight: 1.5, stages: { dev: [], staging: ['dev'], prod: ['staging'] } },
  { weight: 1.5, stages: { east: [], west: [], prod: ['east', 'west'] } },
];

function migrationsOf(random: Random): Migration[] {
  const names = random.pick<Migration['name'][]>([['schema'], ['schema'], ['schema', 'data']]);
  return names.map((name) => ({ name, reversible: random.chance(0.55), timeout: random.pick([0, 20, 60]) }));
}

function checksOf(random: Random): Check[] {
  const noData = (): Check['noData'] => random.pick([undefined, undefined, 'Pass', 'Fail']);
  const all: Check[] = [
    { kind: 'job', seconds: random.pick([20, 60]) },
    { kind: 'http', noData: noData(), seconds: 0 },
    { kind: 'prometheus', noData: noData(), seconds: random.pick([0, 4, 4, 40]) },
  ];
  return all.filter(() => random.chance(0.5));
}

function stageOf(random: Random, name: string, upstreams: string[], count: number): StageSetup {
  const isGroup = random.chance(count > 1 ? 0.55 : 0.9);
  return {
    name,
    isGroup,
    worker: isGroup ? random.pick(['none', 'inside', 'outside']) : 'none',
    hasDaemonSet: isGroup && random.chance(0.15),
    probe: random.chance(0.85),
    takesOnlyA: name === 'prod' && random.chance(0.08),
    from: upstreams.map((upstream) => ({ name: upstream, afar: random.chance(0.3) })),
    settings: {
      interval: random.pick([15, 30]),
      timeout: 45,
      soak: random.pick([0, 0, 0, 10]),
      rollBack: random.chance(0.75),
      approval: random.chance(0.12),
      minAge: random.chance(0.1) ? 20 : 0,
      prePull: random.chance(0.05),
      suspend: false,
      before: random.chance(count > 1 ? 0.4 : 0.8) ? migrationsOf(random) : [],
      checks: random.chance(0.6) ? checksOf(random) : [],
      verifiedFor: upstreams.length > 0 ? random.pick([0, 15, 15, 50]) : 0,
      promotes: name !== 'prod',
    },
  };
}

function registryChoices(random: Random): Choice<ReleaseEvent>[] {
  const both = (): ImageName[] =>
    random.pick<ImageName[]>([
      ['a', 'b'],
      ['b', 'a'],
    ]);
  const release = (images: ImageName[]): ReleaseEvent => {
    if (random.chance(0.6)) return { type: 'release', images, behaviour: 'good' };
    if (random.chance(0.35))
      return {
        type: 'release',
        images,
        behaviour: random.pick(['slow', 'crash', 'crash', 'crashLater', 'neverReady']),
      };
    const defect = random.pick([
      'migrationFails',
      'migrationHangs',
      'migrationIsSlow',
      'errors',
      'errors',
      'smokeHangs',
      'noMetrics',
    ]);
    return { type: 'release', images, behaviour: 'good', defect };
  };
  return [
    { weight: 6, make: () => release(both()) },
    { weight: 2.5, make: () => both().map((image) => release([image])) },
    { weight: 0.7, make: () => release(both().slice(1)) },
    { weight: 1.2, make: () => ({ type: 'moveTagsBack', images: both() }) },
    { weight: 0.6, make: () => ({ type: 'deleteNewest', images: both().slice(1) }) },
  ];
}

function editOf(random: Random, { from }: StageSetup): Partial<StageSettings> {
  return random.pick<Partial<StageSettings>>([
    { timeout: random.pick([45, 60]) },
    { soak: random.pick([0, 10]) },
    { rollBack: random.chance(0.7) },
    { interval: random.pick([15, 30]) },
    { approval: random.chance(0.3) },
    { checks: checksOf(random) },
    { before: random.chance(0.7) ? migrationsOf(random) : [] },
    from.length > 0 ? { verifiedFor: random.pick([0, 15, 50]) } : { suspend: random.chance(0.3) },
  ]);
}

function stageChoices(random: Random, setup: StageSetup): Choice<ReleaseEvent>[] {
  const { name: stage, isGroup, worker, from, settings } = setup;
  const members: MemberName[] = !isGroup ? ['api'] : worker === 'none' ? ['api', 'web'] : ['api', 'web', 'worker'];
  const someone = (): { stage: string; member: MemberName } => ({ stage, member: random.pick(members) });
  const seconds = (): number => random.pick([5, 20, 60]);
  const plain = (weight: number, ...events: ReleaseEvent[]): Choice<ReleaseEvent> => ({ weight, make: () => events });
  const ofMember = (type: MemberTrouble, weight: number): Choice<ReleaseEvent> => ({
    weight,
    make: () => ({ type, ...someone(), seconds: seconds() }),
  });
  const ofStage = (type: StageTrouble | 'freeze', weight: number): Choice<ReleaseEvent> => ({
    weight,
    make: () => ({ type, stage, seconds: seconds() }),
  });
  const [migrates, checks, follows] = [settings.before, settings.checks, from].map(({ length }) =>
    Math.min(1, length),
  ) as [number, number, number];
  const promotes = (value: boolean): ReleaseEvent => ({ type: 'edit', stage, settings: { promotes: value } });
  const hotfix = (): ReleaseEvent[] => {
    const whose = someone();
    const made: ReleaseEvent = { type: 'hotfix', ...whose, back: random.pick([0, 1, 2]) };
    return random.pick([[made], [made, { type: 'dropHotfix', ...whose }], [made, { type: 'resume', stage }]]);
  };
  return [
    plain(worker === 'none' ? 0 : 2.5, { type: 'join', stage, member: 'worker' }),
    plain(worker === 'none' ? 0 : 2, { type: 'leave', stage, member: 'worker' }),
    plain(isGroup ? 0.4 : 0, { type: 'leave', stage, member: 'web' }, { type: 'join', stage, member: 'web' }),
    { weight: 1.5, make: hotfix },
    { weight: 1.5, make: () => ({ type: 'evict', ...someone() }) },
    { weight: settings.promotes ? 3 : 0.7, make: () => ({ type: 'crashOnce', ...someone() }) },
    { weight: 1.5, make: () => ({ type: 'scale', ...someone(), replicas: random.pick([0, 1, 1, 2]) }) },
    ofMember('admissionRefuses', 1.5),
    ofMember('admissionRefusesLate', 2),
    ofMember('outage', 0.5),
    ofMember('unschedulable', 0.7),
    ofStage('freeze', 1.5),
    ofStage('jobsFail', migrates + checks / 2),
    ofStage('jobsCannotPull', (migrates + checks) / 2),
    ofStage('jobsLackRoom', (migrates + checks) / 2),
    ofStage('serverDown', 1.5 * checks),
    ofStage('noData', 1.5 * checks),
    ofStage('badAnswers', checks),
    plain(2 * migrates, { type: 'deleteJob', stage, role: 'before' }),
    plain(migrates, { type: 'evictJob', stage, role: 'before' }),
    plain(checks, { type: 'deleteJob', stage, role: 'check' }),
    plain(checks, { type: 'evictJob', stage, role: 'check' }),
    { weight: 3, make: () => ({ type: 'edit', stage, settings: editOf(random, setup) }) },
    plain(settings.promotes ? 1.2 : 0, promotes(false), promotes(true)),
    plain(settings.promotes ? 0.2 : 0, promotes(false)),
    { weight: 5 * follows, make: () => ({ type: 'promoteRelease', stage, force: random.chance(0.4) }) },
    plain(2, { type: 'suspend', stage }, { type: 'unsuspend', stage }),
    plain(0.2, { type: 'suspend', stage }),
    plain(2.5, { type: 'resume', stage }),
    plain(1, { type: 'retry', stage }),
    plain(1.5, { type: 'undo', stage }),
    plain(settings.approval ? 12 : 0.5, { type: 'approve', stage }),
    {
      weight: 0.4,
      make: () => [
        { type: 'delete', stage, lingers: random.chance(0.5) },
        { type: 'recreate', stage },
      ],
    },
  ];
}

const effects: Effect[] = [
  'read',
  'lookup',
  'status',
  'status',
  'write',
  'write',
  'write',
  'makeJob',
  'patchJob',
  'patchJob',
  'ask',
];

function triggerFor(random: Random, { type }: ReleaseEvent): Trigger | undefined {
  const effect = random.pick(effects);
  // A group's write is a dry run for each member, and then a patch for each.
  const skip = effect.endsWith('Job') ? random.pick([0, 0, 1]) : random.pick([0, 1, 2, 2, 3, 4, 5]);
  if (type === 'loseAnswer' || type === 'delayAnswer') return { side: 'after', effect, skip };
  if (type === 'failRequest') return { side: 'before', effect, skip };
  const isTied = random.chance(type === 'crash' ? 0.85 : type === 'release' ? 0.1 : 0.45);
  return isTied ? { side: random.pick(['before', 'after']), effect, skip } : undefined;
}

export function generate(seed: number): History<ReleaseSetup, ReleaseEvent> {
  const random = new Random(seed);
  const chain = Object.entries(random.weighted(chains).stages);
  const setup: ReleaseSetup = {
    seed,
    driver: 'controller',
    limit: chain.length > 1 && random.chance(0.1) ? 1 : 0,
    watchEveryMs: random.pick([10, 1000, 1500, 1500, 1500, 1500]),
    follow: random.pick(['stable', 'semver', 'sameTag']),
    stages: chain.map(([name, upstreams]) => stageOf(random, name, upstreams, chain.length)),
  };
  const isAfar = setup.stages.some(({ from }) => from.some(({ afar }) => afar));
  const shared = (choice: Choice<ReleaseEvent>): Choice<ReleaseEvent> => ({
    ...choice,
    weight: choice.weight / Math.sqrt(chain.length),
  });
  const all: Choice<ReleaseEvent>[] = [
    ...globalChoices(random, setup).map((choice) => ({ ...choice, weight: choice.weight * 0.7 })),
    { weight: 3, make: () => ({ type: 'crash', seconds: 0 }) },
    { weight: isAfar ? 3 : 0, make: () => ({ type: 'cutOffUpstreams', seconds: random.pick([5, 20, 60]) }) },
    ...registryChoices(random),
    ...setup.stages.flatMap((stage) => stageChoices(random, stage).map(shared)),
  ];
  // Swarm testing: a history that lacks some kinds of event goes deeper with the others.
  const choices = all.filter(({ weight }) => weight > 0 && (weight >= 6 || random.chance(0.55)));
  const waits = random.pick([
    [0, 0, 0, 1, 3, 5, 15],
    [0, 0, 0, 1, 2, 6],
  ]);
  return { setup, steps: stepsOf(random, { choices, waits, leastEvents, triggerFor }) };
}
