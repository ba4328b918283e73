import { setFlagsFromString } from 'node:v8';
import { camelCase } from '../../base/flags.ts';
import { jsonLog } from '../../base/log.ts';
import { invalidArgument } from '../../base/problem.ts';
import { KubeApi } from '../../clients/kube/api.ts';
import { unattended } from '../../clients/kube/exec-plugin.ts';
import { loadConnection } from '../../clients/kube/kubeconfig.ts';
import { createServices } from '../../clients/services.ts';
import type { UpdaterFlags } from '../../compat/image-updater/settings.ts';
import { type ControllerOptions, homeOf, runController } from '../../controller/controller.ts';
import { chosenFeatures, features } from '../../controller/features.ts';
import type { Feature, Launch } from '../../runtime/feature.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { loadConfig, onInterrupt } from '../session.ts';

function refuseStrayFlags(flags: object, chosen: readonly Feature[]): void {
  for (const feature of features) {
    const stray = feature.flagsNeedingSwitch?.find((flag) => camelCase(flag) in flags);
    if (!stray || !feature.switch || chosen.includes(feature)) continue;
    const { flag, name } = feature.switch;
    throw invalidArgument(`--${stray} works only with --${flag} ${name}.`, 'Add that, or drop the flag.');
  }
}

/**
 * V8 sizes its heap by the machine, and on a large one lets garbage grow to three times what is live. A controller's
 * caches are steady, so collecting sooner costs it little. Both flags are read at each collection.
 */
function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=40');
  setFlagsFromString('--semi-space-growth-factor=1');
}

type Flags = ClusterOptions & OutputOptions & ControllerOptions & UpdaterFlags;

export async function controller(_args: [], flags: Flags): Promise<number> {
  const chosen = chosenFeatures(flags);
  refuseStrayFlags(flags, chosen);
  const signal = onInterrupt();
  const connection = await loadConnection(flags, unattended);
  const api = new KubeApi(connection);
  let launch: Launch<object> = { api, log: jsonLog(flags.logLevel), flags, config: await loadConfig(flags.config) };
  for (const feature of chosen) launch = (await feature.configure?.(launch)) ?? launch;
  const options = { ...flags, ...launch.flags };
  const log = jsonLog(options.logLevel);
  api.onWarning((warning) => log.warn({ warning }, 'the API server warns'));
  const services = createServices({ actor: 'controller', config: launch.config, log, inCluster: connection.inCluster });
  const { imageUpdater: settings, namespace } = options;
  if (settings && settings.mode !== 'serve') {
    const { onePass } = await import('./image-updater.ts');
    return onePass({ api, services, settings, namespace, home: homeOf(api, options), signal }, options);
  }
  keepHeapSmall();
  await runController(api, services, options, signal);
  return 0;
}
