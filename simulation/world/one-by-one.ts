import { nodeNames } from './cluster.ts';
import type { ModelPod } from './pod.ts';
import { ownerOf, Workload, type WorkloadParts } from './workload.ts';

/**
 * A StatefulSet or a DaemonSet: a pod for each place, which is stopped before the next starts there. A StatefulSet is
 * ordered, so it replaces no pod while one is not Ready, even a broken one.
 */
export class OneByOne extends Workload {
  readonly #places = new Map<number, ModelPod>();
  readonly #isOrdered = this.setup.kind === 'StatefulSet';
  /** The revisions that it has had in turn. A DaemonSet counts them, and labels each pod with the count. */
  readonly #templates = [this.revision];

  protected control(): void {
    if (this.#templates.at(-1) !== this.revision) this.#templates.push(this.revision);
    for (const [place, pod] of this.#places) {
      if (pod.isGone) this.#places.delete(place);
      else if (place >= this.replicas || pod.phase === 'Failed') pod.delete();
    }
    const isAvailable = (pod: ModelPod | undefined): boolean => !!pod?.isLive && pod.isReady;
    for (let place = 0; place < this.replicas; place++) {
      if (!this.#places.has(place)) this.#fill(place);
      if (this.#isOrdered && !isAvailable(this.#places.get(place))) return;
    }
    const outdated = this.live().filter((pod) => pod.plan.revision !== this.revision);
    for (const pod of outdated) if (!pod.isReady) pod.delete();
    if ([...this.#places.values()].every(isAvailable)) outdated.at(-1)?.delete();
  }

  protected parts(): WorkloadParts {
    const { revision, replicas, observedGeneration } = this;
    const spec = { selector: { matchLabels: { app: this.setup.name } }, template: this.templateOf(revision) };
    const [updated, ready] = [this.live(revision).length, this.live().filter(({ isReady }) => isReady).length];
    if (!this.#isOrdered) {
      const counts = { desiredNumberScheduled: replicas, updatedNumberScheduled: updated, numberAvailable: ready };
      const annotations = { 'deprecated.daemonset.template.generation': String(this.#templates.length) };
      return { spec, annotations, status: { observedGeneration, ...counts } };
    }
    const counts = { replicas: this.live().length, updatedReplicas: updated, readyReplicas: ready };
    return {
      spec: { ...spec, replicas },
      status: { observedGeneration, ...counts, availableReplicas: ready, updateRevision: revision.hash },
    };
  }

  #fill(place: number): void {
    const { name, kind } = this.setup;
    const labels = {
      'controller-revision-hash': this.revision.hash,
      ...(!this.#isOrdered && { 'pod-template-generation': String(this.#templates.length) }),
    };
    const podName = `${name}-${this.#isOrdered ? place : `x${this.made++}`}`;
    this.#places.set(place, this.addPod(podName, this.revision, ownerOf(kind, this.object), labels, nodeNames[place]));
  }
}
