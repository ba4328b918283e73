import { jsonLog, logLevels } from '../base/log.ts';
import { invalidArgument } from '../base/problem.ts';
import { findRuntime } from '../clients/cri/find.ts';
import { KubeApi } from '../clients/kube/api.ts';
import { unattended } from '../clients/kube/exec-plugin.ts';
import { type ClusterFlags, loadConnection } from '../clients/kube/kubeconfig.ts';
import { Agent } from '../features/agent/agent.ts';

export interface AgentFlags extends ClusterFlags {
  node?: string;
  criSocket?: string;
  hostRoot?: string;
  maxPulls?: string;
  logLevel?: string;
}

export async function agent(_args: [], flags: AgentFlags): Promise<number> {
  const { node, maxPulls = '3', logLevel = 'info' } = flags;
  if (!node) throw invalidArgument('The agent does not know its node.', 'Pass --node NAME, or set NODE_NAME.');
  if (!/^[1-9][0-9]*$/.test(maxPulls))
    throw invalidArgument(`--max-pulls does not take "${maxPulls}".`, 'Give a whole number from 1 up.');
  if (!logLevels.includes(logLevel))
    throw invalidArgument(`--log-level does not take "${logLevel}".`, 'Give debug, info, warn or error.');
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const) process.once(name, () => stop.abort());
  const api = new KubeApi(await loadConnection(flags, unattended));
  const runtime = await findRuntime(flags.criSocket, flags.hostRoot);
  await new Agent({ api, node, runtime, maxPulls: Number(maxPulls), log: jsonLog(logLevel) }).run(stop.signal);
  return 0;
}
