// The process that holds a sandbox. Where it is PID 1 of its namespaces, the kernel ends all else when it ends.
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer, type Server } from 'node:net';
import { json } from 'node:stream/consumers';
import { messageOf } from '../../src/base/problem.ts';
import { KubeApi } from '../../src/clients/kube/api.ts';
import { nodes, serviceAccounts } from '../../src/clients/kube/builtin.ts';
import { loadConnection } from '../../src/clients/kube/kubeconfig.ts';
import { isTrue } from '../../src/model/api/objects.ts';
import { exec, listenOnLoopback, until } from '../exec.ts';
import { pushImage } from '../images/push.ts';
import { SimulatedNodes } from '../simulated/nodes.ts';
import { apiIsReady, insideApiPort, startControlPlane } from './control-plane.ts';
import {
  apiServiceAddress,
  files,
  gatewayAddress,
  type Layout,
  type NodeOptions,
  type Request,
  standingNodeLabel,
} from './layout.ts';
import { pauseImage, startNode } from './node.ts';
import { Parts } from './parts.ts';
import { startRegistries } from './registries.ts';
import { relayTo } from './relay.ts';

const [folder = '', lifetime] = process.argv.slice(2);
const layout = JSON.parse(readFileSync(files(folder).layout, 'utf8')) as Layout;
const parts = new Parts(files(folder).logs);
const api = new KubeApi(await loadConnection({ kubeconfig: files(folder).kubeconfig }));
const bridges = new Map<number, Server>();
let nodesAdded = 0;

async function shutDown(code: number): Promise<never> {
  await parts.killAll();
  process.exit(code);
}

async function addNode(node: NodeOptions): Promise<void> {
  await startNode(layout, parts, ++nodesAdded, node);
  await until(`node ${node.name}`, async () => isTrue((await api.get(nodes, node))?.status.conditions, 'Ready'));
}

async function serve(request: Request): Promise<void> {
  if (request.do === 'addNode') await addNode(request.node);
  else if (request.do === 'kill') await parts.kill(request.part);
  else if (request.do === 'shutDown') setImmediate(() => void shutDown(0));
  else if (request.do === 'bridge') {
    bridges.get(request.port)?.close();
    const bridge = createServer(relayTo({ path: request.socket }));
    bridges.set(request.port, bridge);
    await new Promise<void>((resolve, reject) => bridge.once('error', reject).listen(request.port, resolve));
  } else {
    await parts.start(request.part);
    await apiIsReady(api);
  }
}

/** The network has no route out. The launcher hands over sockets that listen on the machine's loopback. */
async function setUpNetwork(): Promise<void> {
  const commands = ['link set lo up', 'link add sandbox0 type bridge', 'link set sandbox0 up'];
  const addresses = [gatewayAddress, apiServiceAddress].map((address) => `addr add ${address}/32 dev sandbox0`);
  await exec('ip', ['-batch', '-'], { input: [...commands, ...addresses, ''].join('\n') });
  // Servers here take the port that they have on the machine, so outgoing connections must keep out of its range.
  writeFileSync('/proc/sys/net/ipv4/ip_local_port_range', '2000 10000');
  await listenOnLoopback(createServer(relayTo({ host: '127.0.0.1', port: insideApiPort(layout) })), layout.ports.api);
}

process.on('message', (port: number, listener: Server) => {
  listener.on(
    'connection',
    relayTo({ host: '127.0.0.1', port: port === layout.ports.api ? insideApiPort(layout) : port }),
  );
});
// A sandbox ends with its launcher, unless it was asked to stay.
if (lifetime !== 'keep') process.on('disconnect', () => void shutDown(0));
for (const signal of ['SIGTERM', 'SIGINT'] as const) process.on(signal, () => void shutDown(0));

try {
  process.send?.('listening');
  if (layout.isolated) await setUpNetwork();
  await Promise.all([
    startRegistries(layout, parts).then(() => pushImage(pauseImage(layout), { version: 'pause' })),
    startControlPlane(layout, parts, api),
  ]);
  const standing = layout.nodes.map((name) => ({ name, labels: { [standingNodeLabel]: 'true' } }));
  if (layout.realNodes) await Promise.all(standing.map(addNode));
  else if (standing.length > 0) await new SimulatedNodes(api).start(standing);
  await until('the default ServiceAccount', () => api.get(serviceAccounts, { namespace: 'default', name: 'default' }));
  const control = createHttpServer((request, response) => {
    json(request)
      .then((body) => serve(body as Request))
      .then(
        () => response.end(),
        (error: unknown) => response.writeHead(500).end(messageOf(error)),
      );
  });
  control.listen(files(folder).control, () => process.send?.('ready'));
} catch (error) {
  console.error(error);
  await shutDown(1);
}
