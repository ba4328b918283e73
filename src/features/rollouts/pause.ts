import { Gauge } from 'prom-client';
import { pauseName } from '../../base/names.ts';
import { sentence } from '../../base/text.ts';
import { configMaps } from '../../clients/kube/builtin.ts';
import { Informer } from '../../clients/kube/informer.ts';
import { type ConfigMap, keyOf } from '../../model/api/objects.ts';
import { waiting } from '../../rollout/gates/hold.ts';
import type { Gate } from '../../rollout/ports.ts';
import type { Hold } from '../../rollout/state.ts';
import type { Runtime } from '../../runtime/runtime.ts';

const topic = 'pause switch';

/** `watched` gives the switch's ConfigMap as a watch has it. */
export function pauseGate(namespace: string, watched: () => ConfigMap | undefined): Gate {
  const holdFor = (pause: ConfigMap | undefined): Hold | undefined => {
    if (!pause) return undefined;
    const why = pause.data?.reason ? `: ${sentence(pause.data.reason)}` : '.';
    const fix = `When they may go on: landfall resume --all -n ${namespace}`;
    return waiting({ reason: 'Paused', cause: `All rollouts are paused${why}`, fix });
  };
  let underWay: Promise<unknown> = Promise.resolve();
  let next: Promise<ConfigMap | undefined> | undefined;
  return {
    async check({ ports, request }) {
      ports.cluster.listener?.follow(topic);
      return request.spec.dryRun ? undefined : holdFor(watched());
    },
    // Those who ask while a read is under way share the next one, so that a fleet's writes cost few.
    async recheck({ ports }) {
      next ??= underWay.then(() => {
        const read = ports.cluster.api.get(configMaps, { namespace, name: pauseName });
        [next, underWay] = [undefined, read.catch(() => undefined)];
        return read;
      });
      return holdFor(await next);
    },
  };
}

/** The one switch that holds every rollout. Its right is among the `homeRules`. */
export async function addPauseGate(runtime: Runtime): Promise<void> {
  const { log, signals } = runtime.services;
  const namespace = runtime.home;
  const scope = { namespace, fieldSelector: `metadata.name=${pauseName}` };
  const informer = new Informer(runtime.api, configMaps, scope, { log });
  runtime.onStop(() => informer.stop());
  await informer.ready;
  const key = keyOf({ namespace, name: pauseName });
  const gauge = new Gauge({
    name: 'landfall_paused',
    help: '1 while the switch that pauses all rollouts is on.',
    registers: [runtime.metrics],
  });
  gauge.set(informer.store.get(key) ? 1 : 0);
  informer.onChange((_before, after) => {
    log.info({ paused: after !== undefined }, 'pause switch changed');
    gauge.set(after ? 1 : 0);
    signals.publish(topic);
  });
  runtime.gates.push(pauseGate(namespace, () => informer.store.get(key)));
}
