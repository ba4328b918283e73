import type { KubeObject, Labels, OwnerReference, PodTemplate, WorkloadObject } from '../../src/model/api/objects.ts';
import { second } from '../clock.ts';
import type { AppSetup, AppTrouble } from '../history/history.ts';
import { type Cluster, nodeNames } from './cluster.ts';
import { type Images, ModelPod, type PodFacts, type Revision } from './pod.ts';
import type { Troubles } from './troubles.ts';

export interface JobFacts {
  createdAt: number;
  endedAt?: number;
  state: 'running' | 'succeeded' | 'failed';
  pod: PodFacts;
}

/** Where a deployer that promotes in steps has got to. It `waits` in a timed pause or an analysis. */
export interface PlanFacts {
  current: Revision;
  stable: Revision;
  state: 'moves' | 'waits' | 'awaitsPerson' | 'aborted' | 'promoted';
}

/** What is true of a workload, from `at` until its next snapshot. */
export interface Snapshot {
  at: number;
  revision: Revision;
  replicas: number;
  /** Those that are neither terminating, finished nor kept aside with no traffic. */
  pods: PodFacts[];
  /** Oldest first. */
  jobs: JobFacts[];
  plan?: PlanFacts;
}

export type WorkloadParts = Pick<WorkloadObject, 'spec' | 'status'> & { annotations?: Labels };

/** Long enough for Landfall to see a spec that the workload's controller has not. */
const controllerLagMs = 100;

export function ownerOf(kind: string, { metadata }: KubeObject): OwnerReference {
  const apiVersion = kind.endsWith('Job') ? 'batch/v1' : 'apps/v1';
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? '', controller: true };
}

/** What the kinds of workload share: a template with revisions, pods, and a record of what was true when. */
export abstract class Workload {
  readonly snapshots: Snapshot[] = [];
  readonly plural: string;
  /** Is told of each new snapshot. */
  onSnapshot: (() => void) | undefined;
  #labels: Labels | undefined;
  revision: Revision;
  replicas: number;
  protected pods: ModelPod[] = [];
  protected observedGeneration = 0;
  protected made = 0;
  #generation = 1;
  #restarts = 0;
  #isDue = false;
  readonly #revisions = new Map<string, Revision>();
  readonly #stored = new Map<string, string>();

  constructor(
    readonly setup: Pick<AppSetup, 'name' | 'kind' | 'replicas' | 'probe' | 'plan'>,
    readonly cluster: Cluster,
    protected readonly troubles: Troubles<AppTrouble>,
    images: Images,
  ) {
    this.plural = `${setup.kind.toLowerCase()}s`;
    this.replicas = setup.replicas;
    this.revision = this.#revisionOf(images, false);
  }

  /** One turn of the kind's controller. */
  protected abstract control(): void;
  protected abstract parts(): WorkloadParts;

  get object(): WorkloadObject {
    return this.cluster.store.get(this.plural, this.setup.name) as WorkloadObject;
  }

  get latest(): Snapshot {
    return this.snapshots.at(-1) as Snapshot;
  }

  start(): void {
    this.#publish();
    this.changed();
  }

  setImages(images: Images): void {
    this.#revise(this.#revisionOf({ ...this.revision.images, ...images }, this.revision.lacksSetting));
  }

  /** A new revision with the same images. */
  setSetting(isMissing: boolean): void {
    this.#restarts++;
    this.#revise(this.#revisionOf(this.revision.images, isMissing));
  }

  setLabels(labels: Labels): void {
    this.#labels = labels;
    this.#publish(this.object);
  }

  /** Once, in a container that is otherwise sound. */
  crash(): boolean {
    return this.live().some((pod) => pod.crash());
  }

  scale(replicas: number): void {
    // The API server stores nothing for an update that changes nothing.
    if (replicas === this.replicas) return;
    this.replicas = replicas;
    this.#specChanged();
  }

  evict(): boolean {
    const pod = this.live().find(({ phase }) => phase === 'Running');
    pod?.evict();
    this.cluster.clock.after(20 * second, () => pod?.delete());
    return pod !== undefined;
  }

  protected jobs(): JobFacts[] {
    return [];
  }

  protected plan(): PlanFacts | undefined {
    return undefined;
  }

  protected serving(): ModelPod[] {
    return this.live();
  }

  protected live(revision?: Revision): ModelPod[] {
    return this.pods.filter((pod) => pod.isLive && (!revision || pod.plan.revision === revision));
  }

  protected templateOf({ spec }: Revision, labels?: Labels): PodTemplate {
    return { metadata: { labels: { app: this.setup.name, ...labels } }, spec };
  }

  protected addPod(name: string, revision: Revision, owner: OwnerReference, more: Labels, node?: string): ModelPod {
    const { cluster, troubles } = this;
    const pod = new ModelPod({
      ...{ name, revision, owner, cluster, troubles },
      node: node ?? nodeNames[this.made++ % nodeNames.length] ?? '',
      labels: { app: this.setup.name, ...more },
      onChange: () => this.changed(),
    });
    this.pods.push(pod);
    this.changed();
    return pod;
  }

  /** Stores the object unless it is as before, as the API server does. */
  protected store<T extends KubeObject = WorkloadObject>(plural: string, object: T): T {
    const [key, text] = [`${plural} ${object.metadata.name}`, JSON.stringify(object)];
    const known = this.#stored.get(key) === text && this.cluster.store.get<T>(plural, object.metadata.name);
    this.#stored.set(key, text);
    return known || this.cluster.store.put(plural, object);
  }

  protected changed(): void {
    this.#snapshot();
    if (this.#isDue) return;
    this.#isDue = true;
    this.cluster.clock.after(controllerLagMs, () => {
      this.#isDue = false;
      this.pods = this.pods.filter(({ isGone }) => !isGone);
      this.observedGeneration = this.#generation;
      this.control();
      this.#publish();
      this.#snapshot();
    });
  }

  #snapshot(): void {
    const { revision, replicas } = this;
    const pods = this.serving().map((pod) => pod.facts());
    this.snapshots.push({ at: this.cluster.clock.now, revision, replicas, pods, jobs: this.jobs(), plan: this.plan() });
    this.onSnapshot?.();
  }

  #revise(revision: Revision): void {
    if (revision === this.revision) return;
    this.revision = revision;
    this.#specChanged();
  }

  #specChanged(): void {
    this.#generation++;
    // The status is the controller's to bring up to date.
    this.#publish(this.object);
    this.changed();
  }

  #publish(before?: WorkloadObject): void {
    const { spec, status, annotations } = this.parts();
    const metadata = { name: this.setup.name, generation: this.#generation, labels: this.#labels };
    this.store(this.plural, {
      metadata: { ...metadata, annotations: before ? before.metadata.annotations : annotations },
      spec,
      status: before ? before.status : status,
    });
  }

  #revisionOf(images: Images, lacksSetting: boolean): Revision {
    const key = JSON.stringify([images, this.#restarts]);
    const isJob = this.setup.kind === 'CronJob';
    const readinessProbe = this.setup.probe && !isJob ? { periodSeconds: 5, failureThreshold: 3 } : undefined;
    const env = [{ name: 'SETTINGS', value: String(this.#restarts) }];
    const containers = Object.entries(images).map(([name, image]) => ({ name, image, readinessProbe, env }));
    const spec = { containers, restartPolicy: isJob ? 'Never' : 'Always' };
    const revision = this.#revisions.get(key) ?? { hash: `r${this.#revisions.size + 1}`, images, lacksSetting, spec };
    this.#revisions.set(key, revision);
    return revision;
  }
}
