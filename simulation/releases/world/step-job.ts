import type { Condition, KubeObject, PodTemplate } from '../../../src/model/api/objects.ts';
import { second } from '../../clock.ts';
import { ModelPod, type PodPlan } from '../../world/pod.ts';
import type { Build } from '../../world/registry.ts';
import { timestamp } from '../../world/store.ts';
import { ownerOf } from '../../world/workload.ts';
import type { Stage } from './stage.ts';

export interface JobSpec {
  suspend?: boolean;
  activeDeadlineSeconds?: number;
  template: PodTemplate;
}

export type JobObject = KubeObject & { spec: JobSpec };

/** The Job controller lags, and so does the garbage collector. */
const lagMs = 100;

/** A Job that Landfall has made for a migration or a check, with the controller that runs it: one pod, and no retry. */
export class StepJob {
  readonly name: string;
  readonly role: string;
  readonly step: string;
  readonly createdAt: number;
  /** By container. */
  readonly digests: Record<string, string> = {};
  startedAt: number | undefined;
  endedAt: number | undefined;
  deletedAt: number | undefined;
  outcome: 'completed' | 'failed' | 'evicted' | 'stopped' | 'deleted' | undefined;
  /** A container of it has run. */
  hasRun = false;
  isDeletedByPerson = false;
  object: JobObject;
  #pod: ModelPod | undefined;

  constructor(
    readonly stage: Stage,
    given: JobObject,
  ) {
    const { name, labels = {} } = given.metadata;
    this.name = name;
    this.role = labels['landfall.dev/role'] ?? '';
    this.step = labels['landfall.dev/step'] ?? '';
    this.createdAt = stage.world.clock.now;
    for (const container of given.spec.template.spec.containers)
      this.digests[container.name] = container.image?.split('@')[1] ?? '';
    const selector = { matchLabels: { 'batch.kubernetes.io/controller-uid': `${name}-${stage.jobs.length}` } };
    this.object = stage.world.home.store.put('jobs', { ...given, spec: { ...given.spec, selector }, status: {} });
  }

  get isRunning(): boolean {
    return this.startedAt !== undefined && this.outcome === undefined;
  }

  /** A container of it is at work just now. */
  get isWorking(): boolean {
    return this.isRunning && this.#pod?.hasRunningContainer === true;
  }

  /** It can no longer complete, though another container may keep it from ending. */
  get hasFailed(): boolean {
    return this.outcome === 'failed' || this.#pod?.hasFailedContainer === true;
  }

  patch(change: Partial<JobSpec>): void {
    const { clock } = this.stage.world;
    this.#store({ spec: { ...this.object.spec, ...change } });
    const { suspend, activeDeadlineSeconds } = this.object.spec;
    if (suspend) return;
    if (this.startedAt === undefined) clock.after(lagMs, () => this.#addPod());
    this.startedAt ??= clock.now;
    if (activeDeadlineSeconds)
      clock.after(Math.max(2 * lagMs, this.startedAt + activeDeadlineSeconds * second - clock.now), () => this.#stop());
  }

  delete(isByPerson = false): void {
    this.isDeletedByPerson = isByPerson;
    const { clock, home } = this.stage.world;
    this.deletedAt = clock.now;
    this.#settle('deleted');
    home.store.remove('jobs', this.name);
    clock.after(lagMs, () => this.#pod?.delete());
  }

  evict(): boolean {
    if (!this.isRunning || this.#pod?.phase !== 'Running') return false;
    this.#settle('evicted');
    this.#pod.evict();
    this.#tellEnd(lagMs, 'BackoffLimitExceeded');
    return true;
  }

  #task(build: Build): ReturnType<NonNullable<PodPlan['task']>> {
    const { world, troubles } = this.stage;
    const defect = world.defects.get(build);
    const [fails, hangs] = this.role === 'before' ? ['migrationFails', 'migrationHangs'] : ['errors', 'smokeHangs'];
    this.hasRun = true;
    if (defect === hangs) return { exitCode: 0 };
    const seconds = this.role === 'before' && defect === 'migrationIsSlow' ? 40 : 4;
    return { seconds, exitCode: Number(defect === fails || troubles.has('jobsFail')) };
  }

  #addPod(): void {
    if (this.outcome) return;
    const { world, jobTroubles, jobs } = this.stage;
    const uid = `${this.name}-${jobs.indexOf(this)}`;
    const { spec } = this.object.spec.template;
    this.#pod = new ModelPod({
      name: uid,
      node: 'n1',
      revision: { hash: '', images: {}, lacksSetting: false, spec },
      labels: { 'batch.kubernetes.io/controller-uid': uid },
      owner: ownerOf('Job', this.object),
      cluster: world.home,
      troubles: jobTroubles,
      task: (build) => this.#task(build),
      onChange: () => this.#follow(),
    });
  }

  #follow(): void {
    const phase = this.#pod?.phase;
    if (phase === 'Succeeded' && this.#settle('completed')) this.#tellEnd(lagMs);
    if (phase === 'Failed' && this.#settle('failed')) this.#tellEnd(lagMs, 'BackoffLimitExceeded');
  }

  /** It has failed only once its pod is gone. */
  #stop(): void {
    if (!this.#settle('stopped')) return;
    this.#pod?.delete();
    this.#tellEnd(second + lagMs, 'DeadlineExceeded');
  }

  #settle(outcome: StepJob['outcome']): boolean {
    if (this.outcome) return false;
    this.outcome = outcome;
    this.endedAt = this.stage.world.clock.now;
    this.stage.world.jobWitness?.jobEnded(this);
    return true;
  }

  #tellEnd(afterMs: number, reason?: string): void {
    const { clock } = this.stage.world;
    clock.after(afterMs, () => {
      const end: Condition = {
        type: reason ? 'Failed' : 'Complete',
        status: 'True',
        reason,
        lastTransitionTime: timestamp(clock.now),
      };
      this.#store({ status: { conditions: [end] } });
    });
  }

  #store(change: object): void {
    if (!this.deletedAt) this.object = this.stage.world.home.store.put('jobs', { ...this.object, ...change });
  }
}
