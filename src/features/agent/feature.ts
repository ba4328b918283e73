import { agentPuller } from '../../adapters/pullers/agent-puller.ts';
import { nodeImageSets } from '../../clients/kube/pull-kinds.ts';
import { type Feature, reads, rule } from '../../runtime/feature.ts';

/** Must start before anything that pulls. */
export const agentFeature: Feature = {
  switch: { flag: 'enable', name: 'agent' },
  rules: [rule('landfall.dev', ['nodeimagesets'], [...reads, 'patch'])],

  async start(runtime) {
    const { api, namespace, services } = runtime;
    const namespaces = (runtime.flags.agentNamespaces as string[] | undefined) ?? (namespace ? [namespace] : []);
    if (namespaces.length === 0)
      services.log.warn({ fix: 'Pass --agent-namespaces.' }, 'agents serve no namespace, so pods make every pull');
    runtime.puller = agentPuller({
      ...{ api, namespaces, signals: services.signals },
      sets: await runtime.cache.informer(nodeImageSets),
      owns: (other) => !namespace || other === namespace,
    });
  },
};
