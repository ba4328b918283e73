import { pino } from 'pino';
import { invalidArgument } from '../../base/problem.ts';
import { KubeApi } from '../../clients/kube/api.ts';
import { loadConnection } from '../../clients/kube/kubeconfig.ts';
import { createServices } from '../../clients/services.ts';
import { imageUpdaterFlagIn } from '../../compat/image-updater/flags.ts';
import { type ControllerOptions, runController } from '../../controller/controller.ts';
import { keepHeapSmall } from '../../controller/heap.ts';
import type { ClusterOptions } from '../define.ts';
import { loadConfig, onInterrupt } from '../session.ts';

export async function controller(
  _args: [],
  flags: ClusterOptions & ControllerOptions & { logLevel: string },
): Promise<number> {
  const compat = flags.compat?.includes('image-updater') ? await import('./image-updater.ts') : undefined;
  const stray = compat ? undefined : imageUpdaterFlagIn(flags);
  if (stray) throw invalidArgument(`--${stray} works only with --compat image-updater.`, 'Add that, or drop the flag.');
  const signal = onInterrupt();
  const log = pino(
    {
      level: flags.logLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    process.stderr,
  );
  const connection = await loadConnection(flags);
  const api = new KubeApi(connection);
  const own = await loadConfig(flags.config);
  const adapted = await compat?.adaptToImageUpdater(api, { ...flags }, own, log);
  const [config, settings] = [adapted?.config ?? own, adapted?.settings];
  const options = { ...flags, ...adapted?.flags, imageUpdater: settings };
  log.level = options.logLevel;
  const services = createServices({ actor: 'controller', config, log, inCluster: connection.inCluster });
  if (compat && settings && settings.mode !== 'serve')
    return compat.onePass({ api, services, settings, namespace: flags.namespace, signal }, options);
  keepHeapSmall();
  await runController(api, services, options, signal);
  return 0;
}
