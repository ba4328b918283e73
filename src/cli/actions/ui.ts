import { once } from 'node:events';
import { invalidArgument } from '../../base/problem.ts';
import { WatchCache } from '../../clients/kube/watch-cache.ts';
import { chooseScope } from '../../features/dashboard/scope.ts';
import { serveDashboard } from '../../features/dashboard/serve.ts';
import type { ClusterOptions } from '../define.ts';
import { onInterrupt, openSession } from '../session.ts';
import { printLines } from '../views/print.ts';

interface UiOptions extends ClusterOptions {
  port?: string;
  readOnly?: boolean;
}

export async function ui(_args: [], flags: UiOptions): Promise<number> {
  const { port: asked = '7428', readOnly = false } = flags;
  if (!/^[0-9]{1,5}$/.test(asked) || Number(asked) > 65_535)
    throw invalidArgument(`--port does not take "${asked}".`, 'Give a number up to 65535.');
  const { api, services, namespace: ofContext } = await openSession(flags);
  const namespace = await chooseScope(api, flags, ofContext);
  const cache = new WatchCache(api, services.signals, namespace ? 'namespace' : 'cluster');
  const interrupted = once(onInterrupt(), 'abort');
  const options = { flag: '--port', address: `127.0.0.1:${asked}`, hosts: [], readOnly };
  const { port, close } = await serveDashboard({ api, cache, services, namespace }, options);
  printLines([`http://127.0.0.1:${port}/`]);
  process.stderr.write(`Showing ${namespace ? `namespace ${namespace}` : 'every namespace'}. Ctrl-C ends it.\n`);
  await interrupted;
  await close();
  cache.stop();
  return 0;
}
