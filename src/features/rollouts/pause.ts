import { fingerprint, sameJson } from '../../base/json.ts';
import { pauseName } from '../../base/names.ts';
import { SharedRead } from '../../base/shared-read.ts';
import { sentence } from '../../base/text.ts';
import { type PauseSwitch, pauseSwitches } from '../../clients/kube/control-kinds.ts';
import { Informer } from '../../clients/kube/informer.ts';
import { keyOf } from '../../model/api/objects.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { pauseRestriction } from '../../model/gates/freeze.ts';
import { waiting } from '../../rollout/gates/hold.ts';
import type { Pass } from '../../rollout/ports.ts';
import type { Hold } from '../../rollout/state.ts';
import { gauge } from '../../runtime/metrics.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { reportRequest } from './requests.ts';
import { RemovalLog, type RestrictingGate } from './restricting-gate.ts';

const topic = 'pause switch';

/** `watched` gives the switch's ConfigMap as a watch has it. */
function pauseGate(
  { api, home: namespace }: Runtime,
  watched: () => PauseSwitch | undefined,
  removals: RemovalLog,
): RestrictingGate {
  const holdFor = (pause: PauseSwitch | undefined): Hold | undefined => {
    if (!pause) return undefined;
    const why = pause.data?.reason ? `: ${sentence(pause.data.reason)}` : '.';
    const fix = `When they may go on: ${landfall.steerAll(namespace, 'resume')}`;
    return waiting({ reason: 'Paused', cause: `All rollouts are paused${why}`, fix });
  };
  // Those who ask while a read is under way share the next one, so that a fleet's writes cost few.
  const fresh = new SharedRead(() => api.get(pauseSwitches, { namespace, name: pauseName }));
  const check = async ({ ports, request }: Pass): Promise<Hold | undefined> => {
    ports.cluster.listener?.follow(topic);
    return request.spec.dryRun ? undefined : holdFor(watched());
  };
  return {
    holdsAnyWriter: true,
    check,
    checkMerge: check,
    recheck: async () => holdFor(await fresh.get(0)),
    removals,

    async restrictions(_rollout, { listener }) {
      listener?.follow(topic);
      const pause = watched();
      return pause ? [pauseRestriction(pause)] : [];
    },
  };
}

function reportChange(runtime: Runtime, removals: RemovalLog, before?: PauseSwitch, after?: PauseSwitch): void {
  if (before && before.metadata.uid !== after?.metadata.uid)
    reportRequest(runtime, pauseSwitches, before, { id: 'unpause', event: 'unpause', by: removals.note(before) });
  if (!after) return;
  const pause = pauseRestriction(after);
  if (before && sameJson(pause, pauseRestriction(before))) return;
  reportRequest(runtime, pauseSwitches, after, { ...pause, id: fingerprint(pause), event: 'pause' });
}

/** The one switch that holds every rollout. Its right is among the `homeRules`. */
export async function addPauseGate(runtime: Runtime): Promise<void> {
  const { log, signals } = runtime.services;
  const namespace = runtime.home;
  const scope = { namespace, fieldSelector: `metadata.name=${pauseName}` };
  const informer = new Informer(runtime.api, pauseSwitches, scope, { log });
  runtime.onStop(() => informer.stop());
  await informer.ready;
  const key = keyOf({ namespace, name: pauseName });
  const help = '1 while the switch that pauses all rollouts is on.';
  gauge(runtime.metrics, 'landfall_paused', help, [], () => [[{}, informer.store.get(key) ? 1 : 0]]);
  const removals = new RemovalLog();
  informer.onChange((before, after) => {
    reportChange(runtime, removals, before, after);
    log.info({ paused: after !== undefined }, 'pause switch changed');
    signals.publish(topic);
  });
  runtime.gates.push(pauseGate(runtime, () => informer.store.get(key), removals));
}
