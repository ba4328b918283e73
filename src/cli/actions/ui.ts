import { once } from 'node:events';
import { invalidArgument, orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { requireNamespace } from '../../check/check.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { pods } from '../../clients/kube/builtin.ts';
import { directCluster } from '../../clients/kube/cluster.ts';
import { WatchCache } from '../../clients/kube/watch-cache.ts';
import { serveDashboard } from '../../features/dashboard/serve.ts';
import type { ClusterOptions } from '../define.ts';
import { onInterrupt, openSession } from '../session.ts';
import { printLines } from '../views/print.ts';

interface UiOptions extends ClusterOptions {
  port?: string;
  readOnly?: boolean;
}

/** Also shows, before a port is opened, that the cluster answers and that its pods may be read. */
async function chooseScope(api: KubeApi, flags: UiOptions, ofContext: string): Promise<string | undefined> {
  const probe = (namespace?: string): Promise<unknown> =>
    api.list(pods, { namespace, fieldSelector: 'metadata.name=landfall-probe' });
  if (flags.allNamespaces || !flags.namespace) {
    const answer = await orRefusal(probe());
    if (!(answer instanceof Refusal)) return undefined;
    if (flags.allNamespaces || !refusedWith(answer, 'Forbidden')) throw answer;
  }
  await Promise.all([probe(ofContext), requireNamespace(directCluster(api), ofContext)]);
  return ofContext;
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
