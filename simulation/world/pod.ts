import type { ContainerStatus, Labels, OwnerReference, Pod, PodSpec } from '../../src/model/api/objects.ts';
import { second } from '../clock.ts';
import type { AppTrouble, Behaviour } from '../history/history.ts';
import { type Cluster, notFound } from './cluster.ts';
import { type Build, partsOf, registryHost } from './registry.ts';
import { timestamp } from './store.ts';
import type { Troubles } from './troubles.ts';

/** Images by container. */
export type Images = Readonly<Record<string, string>>;

export interface Revision {
  hash: string;
  images: Images;
  lacksSetting: boolean;
  spec: PodSpec;
}

export interface ContainerFacts {
  /** What it runs, or last ran. */
  build?: Build;
  fault?: 'crash' | 'pull' | 'unready';
  /** When it last exited with an error. */
  crashedAt?: number;
}

/** What is true of a pod, whatever its object says. */
export interface PodFacts {
  revision: Revision;
  scheduledAt?: number;
  readySince?: number;
  /** It has been Ready, and is so no longer. */
  hasRelapsed: boolean;
  containers: Record<string, ContainerFacts>;
}

export interface PodPlan {
  name: string;
  node: string;
  revision: Revision;
  labels: Labels;
  owner: OwnerReference;
  cluster: Cluster;
  troubles: Troubles<AppTrouble>;
  /** For a Job's container that does other work than the build's own. With no `seconds`, it hangs. */
  task?(build: Build): { seconds?: number; exitCode: number };
  onChange(): void;
}

interface Container extends ContainerFacts {
  image: string;
  hasProbe: boolean;
  status: ContainerStatus;
}

const readyAfter: Partial<Record<Behaviour, number>> = { good: 2, slow: 35, crashLater: 2 };
const exitsAfter: Partial<Record<Behaviour, number>> = { crash: 1, crashLater: 40 };
const succeedsAfter: Partial<Record<Behaviour, number>> = { good: 14, slow: 70 };

/** A pod, with the scheduler and the kubelet that drive it. */
export class ModelPod {
  phase: 'Pending' | 'Running' | 'Succeeded' | 'Failed' = 'Pending';
  isTerminating = false;
  isGone = false;
  readySince: number | undefined;
  #scheduledAt: number | undefined;
  #isEvicted = false;
  #wasReady = false;
  #transitionAt: number;
  readonly #containers: Container[];

  constructor(readonly plan: PodPlan) {
    const { revision, cluster, troubles } = plan;
    this.#transitionAt = cluster.clock.now;
    const rewritten = (image: string): string => `mirror.test/${partsOf(image).path}:1.1.0`;
    this.#containers = revision.spec.containers.map(({ name, image: given = '', readinessProbe }) => {
      const image = troubles.has('admissionRewrites') ? rewritten(given) : given;
      const state = { waiting: { reason: 'ContainerCreating' } };
      return { image, hasProbe: !!readinessProbe, status: { name, image, ready: false, restartCount: 0, state } };
    });
    this.#schedule();
    this.#store();
  }

  get isLive(): boolean {
    return !this.isTerminating && (this.phase === 'Pending' || this.phase === 'Running');
  }

  get isReady(): boolean {
    return this.readySince !== undefined;
  }

  get hasRunningContainer(): boolean {
    return this.#containers.some(({ status }) => status.state?.running);
  }

  get hasFailedContainer(): boolean {
    return this.#containers.some(({ fault }) => fault === 'crash');
  }

  get #isScheduled(): boolean {
    return this.#scheduledAt !== undefined;
  }

  facts(): PodFacts {
    const containers: PodFacts['containers'] = {};
    for (const { status, build, fault, crashedAt } of this.#containers)
      containers[status.name] = { build, fault, crashedAt };
    const { readySince } = this;
    const hasRelapsed = this.#wasReady && !this.isReady;
    return { revision: this.plan.revision, readySince, hasRelapsed, scheduledAt: this.#scheduledAt, containers };
  }

  crash(): boolean {
    const container = this.#containers.find(({ build, status }) => build?.behaviour === 'good' && status.ready);
    if (!container) return false;
    this.#exit(container, 1);
    this.#publish();
    return true;
  }

  delete(): void {
    if (this.isTerminating) return;
    this.isTerminating = true;
    this.#publish();
    this.plan.cluster.clock.after(second, () => {
      this.isGone = true;
      this.plan.cluster.store.remove('pods', this.plan.name);
      this.plan.onChange();
    });
  }

  /** By the kubelet, which leaves the pod's object behind for a while. */
  evict(): void {
    this.phase = 'Failed';
    this.#isEvicted = true;
    for (const container of this.#containers) {
      const terminated = { exitCode: 137, reason: 'ContainerStatusUnknown' };
      container.status = { ...container.status, ready: false, state: { terminated } };
    }
    this.#publish();
  }

  #later(seconds: number, run: () => void): void {
    this.plan.cluster.clock.after(seconds * second, () => {
      if (!this.isLive) return;
      run();
      this.#publish();
    });
  }

  /** Tries again with no change to the pod. */
  #retry(seconds: number, isDue: () => boolean, run: () => void): void {
    this.plan.cluster.clock.after(seconds * second, () => {
      if (this.isLive && !isDue()) this.#retry(seconds, isDue, run);
      else this.#later(0, run);
    });
  }

  #schedule(): void {
    const hasRoom = (): boolean => !this.plan.troubles.has('unschedulable');
    if (!hasRoom()) {
      this.#retry(5, hasRoom, () => this.#schedule());
      return;
    }
    this.#scheduledAt = this.plan.cluster.clock.now;
    this.#later(1, () => {
      for (const container of this.#containers) this.#start(container);
    });
  }

  #start(container: Container): void {
    const { cluster, node, revision, troubles } = this.plan;
    const { image, status } = container;
    const pull = (): Build | undefined =>
      container.build ?? (troubles.has('pullFails') ? undefined : cluster.pull(node, image));
    const build = pull();
    if (!build) {
      const waiting = { reason: 'ImagePullBackOff', message: `Back-off pulling image "${image}": ${notFound(image)}` };
      Object.assign(container, { fault: 'pull', status: { ...status, state: { waiting } } });
      this.#retry(
        20,
        () => pull() !== undefined,
        () => this.#start(container),
      );
      return;
    }
    const isJob = revision.spec.restartPolicy === 'Never';
    // The proxy is nobody's image to roll out, and needs neither the setting nor the service.
    const isStarved = status.name !== 'proxy' && (revision.lacksSetting || troubles.has('outage'));
    const behaviour = isStarved ? 'crash' : build.behaviour;
    const ready = !container.hasProbe;
    container.build = build;
    container.fault = ready && !(isJob && behaviour === 'neverReady') ? undefined : 'unready';
    container.status = {
      ...status,
      ready,
      restartCount: (status.restartCount ?? 0) + (status.lastState ? 1 : 0),
      imageID: `${image.startsWith('mirror.') ? registryHost : image.split('/')[0]}/${build.path}@${build.digest}`,
      state: { running: { startedAt: timestamp(cluster.clock.now) } },
    };
    this.phase = 'Running';
    const task = this.plan.task?.(build);
    if (task) {
      if (task.seconds) this.#later(task.seconds, () => this.#exit(container, task.exitCode));
      return;
    }
    const [readyIn, exitsIn, succeedsIn] = [readyAfter, exitsAfter, succeedsAfter].map((times) => times[behaviour]);
    if (!ready && readyIn)
      this.#later(readyIn, () =>
        Object.assign(container, { fault: undefined, status: { ...container.status, ready: true } }),
      );
    if (exitsIn) this.#later(exitsIn, () => this.#exit(container, 1));
    else if (isJob && succeedsIn) this.#later(succeedsIn, () => this.#exit(container, 0));
  }

  #exit(container: Container, exitCode: number): void {
    const { status } = container;
    const times = { startedAt: status.state?.running?.startedAt, finishedAt: timestamp(this.plan.cluster.clock.now) };
    const ended = { terminated: { exitCode, reason: exitCode ? 'Error' : 'Completed', ...times } };
    container.fault = exitCode ? 'crash' : undefined;
    if (exitCode) container.crashedAt = this.plan.cluster.clock.now;
    if (this.plan.revision.spec.restartPolicy === 'Never') {
      container.status = { ...status, ready: false, state: ended };
      if (this.#containers.every((one) => one.status.state?.terminated))
        this.phase = this.#containers.some(({ fault }) => fault) ? 'Failed' : 'Succeeded';
      return;
    }
    container.status = {
      ...status,
      ready: false,
      lastState: ended,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
    };
    const { restartCount = 0 } = status;
    this.#later(restartCount === 0 ? 1 : Math.min(300, 5 * 2 ** restartCount), () => this.#start(container));
  }

  #publish(): void {
    const { now } = this.plan.cluster.clock;
    const isReady = this.phase === 'Running' && this.#containers.every(({ status }) => status.ready);
    if (isReady !== this.isReady) [this.readySince, this.#transitionAt] = [isReady ? now : undefined, now];
    this.#wasReady ||= isReady;
    this.#store();
    this.plan.onChange();
  }

  #store(): void {
    const { name, node, revision, labels, owner, cluster } = this.plan;
    const lastTransitionTime = timestamp(this.#transitionAt);
    const condition = this.#isScheduled
      ? { type: 'Ready', status: this.isReady ? 'True' : 'False', lastTransitionTime }
      : { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: '0/3 nodes are available.' };
    const deletionTimestamp = this.isTerminating ? timestamp(cluster.clock.now + 30 * second) : undefined;
    cluster.store.put<Pod>('pods', {
      metadata: { name, labels, generation: 1, ownerReferences: [owner], deletionTimestamp },
      spec: {
        ...revision.spec,
        containers: revision.spec.containers.map((container, at) => ({
          ...container,
          image: this.#containers[at]?.image,
        })),
        nodeName: this.#isScheduled ? node : undefined,
      },
      status: {
        phase: this.phase,
        reason: this.#isEvicted ? 'Evicted' : undefined,
        conditions: [condition],
        containerStatuses: this.#isScheduled ? this.#containers.map(({ status }) => status) : undefined,
      },
    });
  }
}
