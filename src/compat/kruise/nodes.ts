import { second } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { nodes } from '../../clients/kube/builtin.ts';
import type { Informer } from '../../clients/kube/informer.ts';
import type { ImagePull } from '../../model/api/image-pull.ts';
import { controllerOf, keyOf, type Node } from '../../model/api/objects.ts';
import type { NodePullState } from '../../prepull/scheduler.ts';
import type { Queue } from '../../runtime/queue.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { ImagePullJob, KruiseKinds, NodeImage } from './kinds.ts';
import { claimOf, type NodeImageReport, withClaims } from './node-image.ts';

/** The changes that many jobs make to one node within this time go in one write. */
const gatherMs = second;

/** Keeps each node's `NodeImage` in step with what Kruise's jobs have done there. */
export class NodeImages {
  /** By the UID of the job, then by node. */
  readonly #claims = new Map<string, Map<string, NodeImageReport>>();
  readonly #writtenAt = new Map<string, number>();
  #queue: Queue | undefined;
  #jobs: Informer<ImagePullJob> | undefined;

  constructor(private readonly runtime: Runtime) {
    runtime.pullObservers.push((pull, entries) => this.#hear(pull, entries));
  }

  async start(kinds: KruiseKinds, reconcile: Runtime['reconcile']): Promise<void> {
    const { cache, namespace } = this.runtime;
    const [shown, jobs] = [await cache.informer(kinds.nodeImages), await cache.informer(kinds.jobs, namespace)];
    const { queue, informer } = await reconcile(nodes, (node) => this.#show(node, shown, jobs));
    [this.#queue, this.#jobs] = [queue, jobs];
    informer.onChange((before, after) => {
      if (before && !after) this.#writtenAt.delete(before.metadata.name);
    });
    shown.onChange((before, after) => {
      if (before && before.metadata.generation !== after?.metadata.generation) queue.add(before.metadata.name);
    });
    jobs.onChange((before, after) => {
      const uid = before?.metadata.uid;
      if (!uid || uid === after?.metadata.uid) return;
      const claimed = this.#claims.get(uid)?.keys() ?? shown.store.all().map(({ metadata }) => metadata.name);
      for (const node of claimed) queue.add(node);
      this.#claims.delete(uid);
    });
  }

  #hear(pull: ImagePull, entries: readonly NodePullState[]): void {
    const job = controllerOf(pull);
    if (job?.kind !== 'ImagePullJob') return;
    // A pull outlives its job by a moment.
    if (this.#jobs && !this.#jobs.store.get(keyOf({ ...pull.metadata, name: job.name }))) return;
    const before = this.#claims.get(job.uid) ?? new Map<string, NodeImageReport>();
    const after = new Map<string, NodeImageReport>();
    for (const entry of entries) {
      const claim = claimOf(pull, entry);
      if (claim) after.set(entry.pull.node, claim);
    }
    this.#claims.set(job.uid, after);
    for (const node of new Set([...before.keys(), ...after.keys()])) {
      if (JSON.stringify(before.get(node)) !== JSON.stringify(after.get(node))) this.#queue?.add(node);
    }
  }

  async #show(node: Node, shown: Informer<NodeImage>, jobs: Informer<ImagePullJob>): Promise<number | undefined> {
    const { api, namespace: served } = this.runtime;
    const { name, labels, uid = '' } = node.metadata;
    const notBefore = (this.#writtenAt.get(name) ?? 0) + gatherMs;
    if (Date.now() < notBefore) return notBefore;
    const exists = ({ namespace, name = '', uid }: NodeImageReport['owner']): boolean =>
      jobs.store.get(keyOf({ namespace, name }))?.metadata.uid === uid;
    const claims = [...this.#claims.values()]
      .flatMap((byNode) => byNode.get(name) ?? [])
      .filter(({ owner }) => exists(owner));
    const before = shown.store.get(name);
    const stands = (owner: NodeImageReport['owner']): boolean =>
      (!!served && owner.namespace !== served) || (exists(owner) && !this.#claims.has(owner.uid ?? ''));
    const { spec, status } = withClaims(before, claims, stands);
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name, uid }];
    const wanted = { metadata: { name, ownerReferences, ...before?.metadata, labels }, spec };
    let stored = before ?? (await api.create(shown.resource, wanted));
    if (!sameJson([stored.spec ?? {}, stored.metadata.labels], [spec, labels]))
      stored = await api.replace(shown.resource, { ...stored, ...wanted });
    if (!sameJson(stored.status, status)) stored = await api.replace(shown.resource, { ...stored, status }, 'status');
    if (stored !== before) this.#writtenAt.set(name, Date.now());
    return undefined;
  }
}
