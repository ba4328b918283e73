import { listenAt } from '../../runtime/listen.ts';
import { counter } from '../../runtime/metrics.ts';
import { publicServer } from '../../runtime/public-server.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { toLeader } from '../../runtime/to-leader.ts';
import type { KeelGenerator } from './controller/generator.ts';
import { startGenerator } from './controller/start.ts';
import { type KeelFlags, keelOptions } from './environment.ts';
import { keelHandler } from './http/handler.ts';

/** The port is served from the start. The generator comes once the replica leads, and its rollouts are in step. */
const leadership = (): { generator?: KeelGenerator } => ({});

export async function serveKeel(runtime: Runtime, flags: KeelFlags): Promise<void> {
  const { log } = runtime.services;
  const options = keelOptions(flags, process.env);
  const help = "Requests to Keel's port, by path and status.";
  const requests = counter(runtime.metrics, 'landfall_keel_requests_total', help, ['path', 'code']);
  const handler = keelHandler({
    options,
    log,
    store: () => runtime.services.shared(leadership).generator,
    forwarder: () => (runtime.state === 'standby' ? forward : undefined),
    onResponse: (path, code) => requests.inc({ path, code }),
  });
  const { port, close } = await listenAt('--keel-address', options.address, publicServer(handler));
  const forward = toLeader(runtime, { port, isSecure: false });
  runtime.onStop(close);
  for (const setting of options.ignored) log.warn({ setting }, 'setting has no effect');
  log.info({ port, approvals: options.login !== undefined, login: options.webhooksNeedLogin }, "serving Keel's port");
}

export async function leadKeel(runtime: Runtime, flags: KeelFlags): Promise<void> {
  runtime.services.shared(leadership).generator = await startGenerator(runtime, keelOptions(flags, process.env));
}
