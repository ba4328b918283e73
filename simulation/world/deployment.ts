import type { WorkloadObject } from '../../src/model/api/objects.ts';
import type { Revision } from './pod.ts';
import { ownerOf, Workload, type WorkloadParts } from './workload.ts';

const revisionAnnotation = 'deployment.kubernetes.io/revision';

/** Rolls with a surge of all its replicas, and with none unavailable. */
export class Deployment extends Workload {
  /** The number of each revision that has a ReplicaSet. One that comes back gets a new number. */
  readonly #numbers = new Map<Revision, number>();
  #latest = 0;

  protected control(): void {
    const { revision, replicas } = this;
    if (this.#numbers.get(revision) !== this.#latest) this.#numbers.set(revision, ++this.#latest);
    const owner = ownerOf('ReplicaSet', this.#replicaSet(revision));
    const labels = { 'pod-template-hash': revision.hash };
    while (this.live(revision).length < replicas) this.addPod(`${owner.name}-${this.made}`, revision, owner, labels);
    for (const pod of this.live(revision).slice(replicas)) pod.delete();
    const needed = replicas - this.live(revision).filter(({ isReady }) => isReady).length;
    const old = this.live().filter((pod) => pod.plan.revision !== revision);
    // Old pods stay, broken ones too, for as long as new ones are not available in their place.
    for (const pod of old.sort((a, b) => Number(b.isReady) - Number(a.isReady)).slice(needed)) pod.delete();
    for (const known of this.#numbers.keys()) {
      const { name } = this.#replicaSet(known).metadata;
      if (known === revision || this.pods.some(({ plan }) => plan.revision === known)) continue;
      this.cluster.store.remove('replicasets', name);
      this.#numbers.delete(known);
    }
  }

  protected parts(): WorkloadParts {
    const { revision, replicas, observedGeneration } = this;
    return {
      annotations: { [revisionAnnotation]: String(this.#latest) },
      spec: { replicas, selector: { matchLabels: { app: this.setup.name } }, template: this.templateOf(revision) },
      status: { observedGeneration, ...this.#counts(), updatedReplicas: this.live(revision).length },
    };
  }

  #counts(revision?: Revision): WorkloadObject['status'] {
    const pods = this.live(revision);
    const ready = pods.filter(({ isReady }) => isReady).length;
    return { replicas: pods.length, readyReplicas: ready, availableReplicas: ready };
  }

  #replicaSet(revision: Revision): WorkloadObject {
    const labels = { app: this.setup.name, 'pod-template-hash': revision.hash };
    return this.store('replicasets', {
      metadata: {
        name: `${this.setup.name}-${revision.hash}`,
        labels,
        annotations: { [revisionAnnotation]: String(this.#numbers.get(revision)) },
        ownerReferences: [ownerOf('Deployment', this.object)],
      },
      spec: {
        replicas: revision === this.revision ? this.replicas : this.live(revision).length,
        selector: { matchLabels: labels },
        template: this.templateOf(revision, labels),
      },
      status: this.#counts(revision),
    });
  }
}
