import { ifAvailable } from '../../src/base/problem.ts';
import type { KubeApi } from '../../src/clients/kube/api.ts';
import { defineResource, nodes, pods } from '../../src/clients/kube/builtin.ts';
import { directCluster } from '../../src/clients/kube/cluster.ts';
import { Informer } from '../../src/clients/kube/informer.ts';
import { type KubeObject, keyOf, type Pod } from '../../src/model/api/objects.ts';
import { isFinished, slotsOf } from '../../src/model/diagnose/workload.ts';
import { Queue } from '../../src/runtime/queue.ts';
import type { NodeOptions } from '../cluster/layout.ts';
import { hostArchitecture } from '../images/push.ts';
import { SimulatedRuntime } from './runtime.ts';
import { podStatus } from './status.ts';

export type SimulatedNode = Omit<NodeOptions, 'registryConfig'> & { architecture?: string };

const wholePods = defineResource<Pod>('v1', 'Pod');
const leases = defineResource<KubeObject>('coordination.k8s.io/v1', 'Lease');
const heartbeatMs = 20_000;
const pullRetryMs = 3000;

function nodeObject({
  name,
  labels,
  taints = [],
  architecture = hostArchitecture,
}: SimulatedNode): KubeObject & Record<string, unknown> {
  const capacity = { cpu: '64', memory: '256Gi', pods: '1000' };
  const now = new Date().toISOString();
  return {
    metadata: {
      name,
      labels: {
        'kubernetes.io/hostname': name,
        'kubernetes.io/os': 'linux',
        'kubernetes.io/arch': architecture,
        ...labels,
      },
    },
    spec: { taints: taints.map((taint) => /^(?<key>[^=:]+)(?:=(?<value>[^:]*))?:(?<effect>\w+)$/.exec(taint)?.groups) },
    status: {
      capacity,
      allocatable: capacity,
      nodeInfo: { operatingSystem: 'linux', architecture, kubeletVersion: 'simulated' },
      conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: now, lastTransitionTime: now }],
    },
  };
}

/** Nodes with no kubelet behind them: they pull from the real registry and report pods' states, but run nothing. */
export class SimulatedNodes {
  readonly #runtimes = new Map<string, SimulatedRuntime>();
  /** The images that each pod was last started with, by its UID. */
  readonly #started = new Map<string, string>();
  readonly #queue = new Queue(
    (key) => this.#sync(key),
    () => undefined,
  );
  #informer: Informer<Pod> | undefined;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(private readonly api: KubeApi) {}

  async start(added: readonly SimulatedNode[]): Promise<this> {
    const cluster = directCluster(this.api);
    for (const { name, architecture = hostArchitecture } of added)
      this.#runtimes.set(name, new SimulatedRuntime(cluster, architecture));
    await Promise.all(added.map((node) => this.api.create(nodes, nodeObject(node))));
    await this.#beat();
    this.#heartbeat ??= setInterval(() => void this.#beat(), heartbeatMs).unref();
    if (!this.#informer) {
      this.#informer = new Informer(this.api, wholePods, {});
      this.#informer.onChange((before, after) => {
        if (!after) this.#started.delete(before?.metadata.uid ?? '');
        else if (this.#runtimes.has(after.spec.nodeName ?? '')) this.#queue.add(keyOf(after.metadata));
      });
    }
    await this.#informer.ready;
    return this;
  }

  /** The node stops reporting, and is marked as the control plane would mark it a minute later. */
  async kill(name: string): Promise<void> {
    this.#runtimes.delete(name);
    await this.api.patch(
      nodes,
      { name },
      { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } },
      { type: 'strategic', subresource: 'status' },
    );
  }

  /** Removes the nodes that are alive. */
  async stop(): Promise<void> {
    clearInterval(this.#heartbeat);
    this.#informer?.stop();
    await this.#queue.stop();
    await Promise.all([...this.#runtimes.keys()].map((name) => this.api.delete(nodes, { name })));
  }

  async #beat(): Promise<void> {
    // A Lease wants microseconds.
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const renew = (name: string): Promise<unknown> => {
      const lease = {
        apiVersion: leases.apiVersion,
        kind: leases.kind,
        metadata: { name },
        spec: { holderIdentity: name, leaseDurationSeconds: 40, renewTime },
      };
      return ifAvailable(
        this.api.patch(leases, { namespace: 'kube-node-lease', name }, lease, { type: 'apply', force: true }),
      );
    };
    await Promise.all([...this.#runtimes.keys()].map(renew));
  }

  async #sync(key: string): Promise<number | undefined> {
    const pod = this.#informer?.store.get(key);
    const runtime = this.#runtimes.get(pod?.spec.nodeName ?? '');
    if (!pod || !runtime) return undefined;
    const { uid = '', deletionTimestamp } = pod.metadata;
    if (deletionTimestamp) return void (await this.api.delete(pods, pod.metadata, 0));
    const slots = slotsOf(pod.spec);
    const images = slots.map(({ image }) => image).join(' ');
    if (isFinished(pod) || this.#started.get(uid) === images) return undefined;
    const pulls = await Promise.all(slots.map(async (slot) => ({ slot, result: await runtime.pull(pod, slot) })));
    const failed = pulls.some(({ result }) => typeof result === 'string');
    const status = podStatus(pod, pulls, failed ? (pod.metadata.creationTimestamp ?? '') : new Date().toISOString());
    await this.api.patch(pods, pod.metadata, { status }, { type: 'merge', subresource: 'status' });
    if (failed) return Date.now() + pullRetryMs;
    this.#started.set(uid, images);
    return undefined;
  }
}
