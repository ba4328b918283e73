import { assemblePorts } from '../../src/rollout/assemble.ts';
import type { Family } from '../family.ts';
import { Journal } from '../journal.ts';
import type { Effects } from '../landfall/effects.ts';
import { withFaults } from '../landfall/ports.ts';
import { describeEvent, describeSetup } from './describe.ts';
import { generate } from './generate.ts';
import type { ReleaseEvent, ReleaseSetup, StageSettings, StageSetup } from './history.ts';
import { ReleaseOracle } from './oracle/oracle.ts';
import { applyEvent } from './world/events.ts';
import { askServer } from './world/servers.ts';
import type { Stage } from './world/stage.ts';
import { ReleaseWorld } from './world/world.ts';

const plainStage: Partial<StageSetup> = { worker: 'none', hasDaemonSet: false, probe: true, takesOnlyA: false };
const plainSettings: Partial<StageSettings> = {
  interval: 15,
  soak: 0,
  rollBack: false,
  approval: false,
  minAge: 0,
  prePull: false,
  verifiedFor: 0,
};

function simplerStages(stage: StageSetup): StageSetup[] {
  const { from, settings } = stage;
  const changes: Partial<StageSettings>[] = [
    ...Object.entries(plainSettings).map(([name, value]) => ({ [name]: value })),
    ...[0, 1].map((at) => ({ before: settings.before.toSpliced(at, 1) })),
    ...[0, 1, 2].map((at) => ({ checks: settings.checks.toSpliced(at, 1) })),
  ];
  return [
    ...Object.entries(plainStage).map(([name, value]) => ({ ...stage, [name]: value })),
    { ...stage, isGroup: false, worker: 'none', hasDaemonSet: false },
    { ...stage, from: from.map(({ name }) => ({ name, afar: false })) },
    ...changes.map((change) => ({ ...stage, settings: { ...settings, ...change } })),
  ];
}

function without(stages: StageSetup[], gone: StageSetup): StageSetup[] {
  const others = stages.filter((stage) => stage !== gone);
  return others.map((stage) => ({ ...stage, from: stage.from.filter(({ name }) => name !== gone.name) }));
}

/** The real ports, but for the socket to a check's server. */
function assembler(effects: Effects, world: ReleaseWorld): typeof assemblePorts {
  return async (request, environment) => {
    const stage = world.stage(request.owner?.name ?? '') as Stage;
    const ports = await assemblePorts(request, environment);
    return withFaults(effects, stage, { ...ports, askServer: (check) => askServer(effects, stage, check) });
  };
}

/** Groups, Jobs, checks and chains of stages. */
export const releases: Family<ReleaseSetup, ReleaseEvent> = {
  name: 'releases',
  generate,
  describeSetup,
  describeEvent,
  open(setup, options) {
    const world = new ReleaseWorld(setup);
    const journal = new Journal(world, options);
    const oracle = new ReleaseOracle(world, journal);
    world.jobWitness = oracle;
    return {
      world,
      journal,
      oracle,
      assembler: (effects) => assembler(effects, world),
      apply: (event: ReleaseEvent) => applyEvent(world, event),
    };
  },
  simplerSetups(setup) {
    const { stages } = setup;
    const fewer = stages.length > 1 ? stages.map((stage) => without(stages, stage)) : [];
    const simpler = stages.flatMap((stage, at) => simplerStages(stage).map((one) => stages.with(at, one)));
    return [...[...fewer, ...simpler].map((some) => ({ ...setup, stages: some })), { ...setup, follow: 'stable' }];
  },
  simplerEvents: (event) => (event.type === 'release' ? [{ ...event, behaviour: 'good', defect: undefined }] : []),
};
