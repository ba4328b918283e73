import { standingNodeLabel } from '../../sandbox/cluster/layout.ts';
import { SimulatedNodes } from '../../sandbox/simulated/nodes.ts';
import { agentRules } from '../../scripts/generate/agent-rights.ts';
import { nodes } from '../../src/clients/kube/builtin.ts';
import { Informer } from '../../src/clients/kube/informer.ts';

export const standing = { [standingNodeLabel]: 'true' };

export const imagePull = (name: string, spec) => ({
  apiVersion: 'landfall.dev/v1alpha1',
  kind: 'ImagePull',
  metadata: { name },
  spec,
});

/** The digest that a node's runtime has under that name, asked with its own client. */
export async function heldOn(site, node: string, image: string) {
  const listing = await site.sandbox.ctr(node, ['images', 'ls', `name=="${image}"`]);
  return listing.split('\n')[1]?.split(/\s+/)[2];
}

export const heldOnAll = (site, image: string, names = site.sandbox.layout.nodes) =>
  Promise.all(names.map((node) => heldOn(site, node, image)));

/** Whether a request to a registry comes from a node, not from Landfall. */
export const isFromNode = ({ headers }) => headers['user-agent']?.startsWith('containerd');

export const isDownload = (request) => isFromNode(request) && request.url.includes('/blobs/');

/** Keeps nodes waiting for layers from a `registryProxy`. Gives the function that lets them through. */
export function holdDownloads(registry) {
  const waiting = [];
  registry.fault = (request, response) => isDownload(request) && waiting.push({ request, response });
  return () => {
    registry.fault = undefined;
    for (const { request, response } of waiting) response.writeHead(307, { location: request.url }).end();
  };
}

/** Calls back with each version of each such object in the namespace, and with all that exist at that moment. */
export async function watch(site, kind: string, onChange, scope = {}) {
  const resource = await site.resource(kind);
  const informer = new Informer(site.api, resource, { namespace: site.namespace, ...scope });
  informer.onChange((_before, after) => after && onChange(after, informer.store.all()));
  site.onClose(() => informer.stop());
  await informer.ready;
}

/** Records the pods that pull: each one's versions, and the most that existed at once. */
export async function watchPullers(site) {
  const seen = { versions: [], names: new Set(), most: 0 };
  const record = (pod, all) => {
    seen.versions.push(pod);
    seen.names.add(pod.metadata.name);
    seen.most = Math.max(seen.most, all.length);
  };
  await watch(site, 'Pod', record, { labelSelector: 'landfall.dev/puller' });
  return seen;
}

/** Tainted, so that no other test's pods land there. */
const ownNode = (site, suffix: string) => ({
  name: `${site.namespace}-${suffix}`,
  labels: { test: site.namespace },
  taints: ['test:NoSchedule'],
});

export async function addRealNode(site, suffix: string, options = {}) {
  const node = { ...ownNode(site, suffix), ...options };
  await site.sandbox.ask({ do: 'addNode', node });
  site.onClose(async () => {
    for (const part of ['kubelet', 'containerd']) await site.sandbox.ask({ do: 'kill', part: `${part}-${node.name}` });
    await site.api.delete(nodes, node);
  });
  return node.name;
}

/** `add` gives the name of a new simulated node with the label `test=NAMESPACE`. */
export function simulatedNodes(site) {
  const fleet = new SimulatedNodes(site.api);
  site.onClose(() => fleet.stop());
  return {
    kill: (name: string) => fleet.kill(name),
    async add(suffix: string, options = {}) {
      const node = { ...ownNode(site, suffix), ...options };
      site.onClose(() => site.api.delete(nodes, node));
      await fleet.start([node]);
      return node.name;
    },
  };
}

/** Starts an agent on each node, with the agent's own rights. */
export async function startAgents(site, names: string[]) {
  const KUBECONFIG = await site.account(agentRules, { everywhere: true });
  const agents = names.map((node) =>
    site.start(['agent', '--node', node, '--cri-socket', site.sandbox.criSocket(node)], { env: { KUBECONFIG } }),
  );
  await Promise.all(agents.map((agent) => agent.says('agent started')));
  return agents;
}
