import PQueue from 'p-queue';
import { canonicalKind } from '../../adapters/targets/kinds.ts';
import { pauseName } from '../../base/names.ts';
import { type Problem, Refusal } from '../../base/problem.ts';
import { type Application, applications } from '../../clients/argocd/application.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { configMaps } from '../../clients/kube/builtin.ts';
import { serves } from '../../clients/kube/discovery.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import type { Services } from '../../clients/services.ts';
import { formatFindings } from '../../model/api/findings.ts';
import { keyOf } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import type { RolloutSpec } from '../../model/api/rollout-spec.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { commandFreezeGate } from '../../rollout/gates/command-freezes.ts';
import type { Gate } from '../../rollout/ports.ts';
import { runToOutcome } from '../../rollout/run.ts';
import { isGenerated } from './generated.ts';
import { selectorOf } from './refs.ts';
import { imageUpdaters } from './resource.ts';
import type { UpdaterSettings } from './settings.ts';
import { type Translation, translate } from './translate.ts';

/** `--dry-run` and `--once`: every Application goes through the pipeline in memory, and no rollout is stored. */

export interface PassOptions {
  api: KubeApi;
  services: Services;
  settings: UpdaterSettings;
  namespace?: string;
  /** Where the pause switch is. */
  home: string;
  signal: AbortSignal;
}

export interface ApplicationResult extends Translation {
  namespace: string;
  name: string;
  status: RolloutStatus;
}

export interface PassResult {
  results: ApplicationResult[];
  /** Of `ImageUpdater`s that select nothing. */
  faults: Problem[];
}

/** Each holds watches of its own. A write mostly waits, and those that are under way together share a push. */
const atOnce = { 'dry-run': 10, once: 100, serve: 1 };

function ownerOf({ metadata }: Application, rollouts: readonly ImageRollout[]): Problem | undefined {
  const { name, namespace } = metadata;
  const owner = rollouts
    .filter((rollout) => rollout.metadata.namespace === namespace && !rollout.spec.dryRun)
    .find(({ spec: { target } }) => target.name === name && canonicalKind(target) === canonicalKind(applications));
  if (!owner) return undefined;
  const cause = `ImageRollout ${owner.metadata.name} already owns application/${name}.`;
  return { reason: 'TargetConflict', cause, fix: 'Leave it to the controller, or delete that rollout.' };
}

function runOne(
  options: PassOptions & { gates: Gate[] },
  namespace: string,
  translation: Translation,
  spec: RolloutSpec,
): Promise<RolloutStatus> {
  const { refused, notes } = translation;
  const request = {
    namespace,
    spec: { ...spec, dryRun: spec.dryRun || options.settings.mode === 'dry-run' },
    controls: { findings: formatFindings({ refused, notes }) },
  };
  return runToOutcome(request, options);
}

export async function runOnePass(options: PassOptions): Promise<PassResult> {
  const { api, settings, namespace: scope } = options;
  if (settings.mode !== 'dry-run' && (await api.get(configMaps, { namespace: options.home, name: pauseName }))) {
    const fix = `When they may go on: ${landfall.steerAll(options.home, 'resume')}`;
    throw new Refusal({ reason: 'Paused', cause: 'All rollouts are paused.', fix });
  }
  const apps = (await api.list(applications, { namespace: scope })).items.filter(settings.serves);
  const updaters = (await serves(api, imageUpdaters))
    ? (await api.list(imageUpdaters, { namespace: scope })).items
    : [];
  const stored = (await serves(api, imageRollouts)) ? (await api.list(imageRollouts, { namespace: scope })).items : [];
  const rivals = stored.filter((rollout) => settings.mode === 'once' || !isGenerated(rollout));
  const selectors = updaters.map(selectorOf);
  const warn = (warning: string): void => options.services.log.warn({ warning }, 'freezes not applied');
  const gates = [commandFreezeGate({ ...options, homeFlag: '--lease-namespace', lacksHotfixes: true, warn })];
  const queue = new PQueue({ concurrency: atOnce[settings.mode] });
  const results = await queue.addAll(
    apps.map((app) => async (): Promise<ApplicationResult[]> => {
      const { name, namespace = '' } = app.metadata;
      const near = selectors.filter(({ updater }) => updater.metadata.namespace === namespace);
      const translation = translate(app, near, settings.defaults);
      const { spec, notes } = translation;
      if (!spec) return notes.length > 0 ? [{ ...translation, namespace, name, status: { warnings: notes } }] : [];
      const owner = ownerOf(app, rivals);
      const status = owner
        ? { phase: 'Blocked', ...owner }
        : await runOne({ ...options, gates }, namespace, translation, spec);
      return [{ ...translation, namespace, name, status }];
    }),
  );
  return {
    results: results.flat().sort((a, b) => keyOf(a).localeCompare(keyOf(b))),
    faults: selectors.flatMap(({ fault }) => fault ?? []),
  };
}
