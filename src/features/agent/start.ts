import { agentPuller } from '../../adapters/pullers/agent-puller.ts';
import { nodeImageSets } from '../../clients/kube/landfall-kinds.ts';
import type { Runtime } from '../../runtime/runtime.ts';

export async function useAgents(runtime: Runtime, agentNamespaces: string[] | undefined): Promise<void> {
  const { api, namespace, services } = runtime;
  const namespaces = agentNamespaces ?? (namespace ? [namespace] : []);
  if (namespaces.length === 0)
    services.log.warn({ fix: 'Pass --agent-namespaces.' }, 'agents serve no namespace, so pods make every pull');
  runtime.puller = agentPuller({
    api,
    namespaces,
    signals: services.signals,
    sets: await runtime.cache.informer(nodeImageSets),
    owns: (other) => !namespace || other === namespace,
  });
}
