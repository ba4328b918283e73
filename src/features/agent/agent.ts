import { type KeyPair, newKeyPair } from '../../adapters/pullers/sealing.ts';
import { Alarm } from '../../base/alarm.ts';
import { backoff, second } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import type { Log } from '../../base/log.ts';
import { ifAvailable, messageOf, Refusal } from '../../base/problem.ts';
import { version } from '../../base/version.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { nodes } from '../../clients/kube/builtin.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { Informer } from '../../clients/kube/informer.ts';
import { nodeImageSets } from '../../clients/kube/landfall-kinds.ts';
import type { NodeImageSet } from '../../model/api/node-image-set.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import type { ContainerRuntime } from './pull.ts';
import { Worklist } from './worklist.ts';

export interface AgentOptions {
  api: KubeApi;
  node: string;
  runtime: ContainerRuntime;
  maxPulls: number;
  log: Log;
}

/** Serves one node's `NodeImageSet`. While there is nothing to pull, it writes nothing. */
export class Agent {
  readonly #alarm = new Alarm();
  readonly #work: Worklist;
  #keys: KeyPair = newKeyPair();
  /** The key that it last reported. */
  #published: string | undefined;
  #standsBy = false;

  constructor(private readonly options: AgentOptions) {
    this.#work = new Worklist(options.runtime, options.maxPulls, options.log, this.#alarm.ring);
  }

  /** Runs until the signal. A fault before the first report ends it; a later one is waited out. */
  async run(signal: AbortSignal): Promise<void> {
    const { api, node, runtime, log } = this.options;
    const informer = new Informer(api, nodeImageSets, { fieldSelector: `metadata.name=${node}` }, { log });
    informer.onChange(this.#alarm.ring);
    signal.addEventListener('abort', this.#alarm.ring);
    try {
      await informer.ready;
      for (let failures = 0, hasStarted = false; !signal.aborted; ) {
        let wakeAt: number;
        try {
          wakeAt = await this.#sync(informer);
          if (!hasStarted) log.info({ node, socket: runtime.socket }, 'agent started');
          [failures, hasStarted] = [0, true];
        } catch (error) {
          if (!(error instanceof Refusal) || (!hasStarted && error.retryAt === undefined)) throw error;
          log[hasStatus(error, 409) ? 'debug' : 'warn']({ error: messageOf(error) }, 'report failed');
          wakeAt = Date.now() + backoff(++failures, 200, 30 * second);
        }
        await this.#alarm.sleep(wakeAt);
      }
      await this.#signOff(informer.store.get(node));
    } finally {
      informer.stop();
      this.#work.stop();
    }
  }

  async #sync(informer: Informer<NodeImageSet>): Promise<number> {
    const { api, node, runtime } = this.options;
    const set = informer.store.get(node) ?? (await this.#register());
    if (this.#yieldsTo(set.status?.agent?.key)) return Number.POSITIVE_INFINITY;
    this.#work.take(set, this.#keys, Date.now());
    const { results, wakeAt } = this.#work.report(Date.now());
    // Dropping the key with the last report leaves nothing in the set that anyone can open, at no further write.
    const isSpent = Object.values(set.spec.tasks ?? {}).some(({ sealed }) => sealed?.to === this.#keys.key);
    if (isSpent && this.#work.isIdle) this.#keys = newKeyPair();
    const agent = { version, socket: runtime.socket, key: this.#keys.key };
    const isNews = Object.entries(results).some(([id, result]) => !sameJson(result, set.status?.results?.[id]));
    if (isNews || !sameJson(agent, set.status?.agent))
      informer.offer(await api.replace(nodeImageSets, { ...set, status: { agent, results } }, 'status'));
    this.#published = agent.key;
    return wakeAt;
  }

  /** Of two agents on one node the later one serves, until it stops. Otherwise they would overwrite each other. */
  #yieldsTo(key: string | undefined): boolean {
    const isOthers = !!key && !!this.#published && key !== this.#published && key !== this.#keys.key;
    if (isOthers && !this.#standsBy) this.options.log.warn({ node: this.options.node }, 'another agent took over');
    if (isOthers) this.#work.stop();
    this.#standsBy = isOthers;
    return isOthers;
  }

  async #register(): Promise<NodeImageSet> {
    const { api, node: name } = this.options;
    const node = await api.get(nodes, { name });
    if (!node) {
      const fix = `Pass one of these names as --node: ${kubectl.listNodes()}`;
      throw new Refusal({ reason: 'NodeNotFound', cause: `Node ${name} does not exist.`, fix });
    }
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name, uid: node.metadata.uid ?? '' }];
    const set = { metadata: { name, ownerReferences }, spec: {} };
    return api.create(nodeImageSets, set);
  }

  /** Tells the controller to use pods on this node from now on, unless a successor has already reported. */
  async #signOff(set: NodeImageSet | undefined): Promise<void> {
    if (set?.status?.agent?.key !== this.#keys.key) return;
    const status = { results: set.status.results };
    await ifAvailable(this.options.api.replace(nodeImageSets, { ...set, status }, 'status'));
  }
}
