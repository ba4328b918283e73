import type { WorkloadObject } from '../../src/model/api/objects.ts';
import type { ArgoRollout } from '../../src/model/api/progressive.ts';
import { second } from '../clock.ts';
import type { Plan } from '../history/history.ts';
import type { ModelPod, Revision } from './pod.ts';
import { timestamp } from './store.ts';
import { ownerOf, type PlanFacts, Workload, type WorkloadParts } from './workload.ts';

const hashLabel = 'rollouts-pod-template-hash';

/** A canary has one new pod for its pause, and only new ones for its analysis. Blue-green has both sets for each. */
const steps = ['firstPods', 'pause', 'allPods', 'analysis'] as const;

/** After a blue-green switch, the old pods stay this long with no traffic. */
const scaleDownDelayMs = 150 * second;

/** A Deployment with no pods, and an Argo Rollout that takes its template, promotes it in steps, and may abort. */
export class Stepwise extends Workload {
  readonly #plan = this.setup.plan as Plan;
  /** The revision that the controller last saw, and the one that it has promoted. */
  #current = this.revision;
  #stable = this.revision;
  #step = 0;
  #stepAt = 0;
  #abort: 'analysis' | 'person' | undefined;
  /** Until when the pods of each earlier revision are kept. */
  readonly #retired = new Map<Revision, number>();
  #rolloutGeneration = 1;
  #status: ArgoRollout['status'];

  override scale(replicas: number): void {
    this.replicas = replicas;
    this.#rolloutGeneration++;
    this.#storeRollout();
    this.changed();
  }

  /** What a person does with the deployer's own command. Says whether there was anything to do. */
  steer(command: 'promote' | 'abort' | 'retryAbort'): boolean {
    const { state } = this.plan();
    if (command === 'promote' && state === 'awaitsPerson') this.#goTo(this.#step + 1);
    else if (command === 'abort' && state !== 'promoted' && !this.#abort) this.#abort = 'person';
    else if (command === 'retryAbort' && this.#abort) this.#begin();
    else return false;
    this.#storeStatus();
    this.changed();
    return true;
  }

  protected override plan(): PlanFacts {
    const [revisions, step] = [{ current: this.#current, stable: this.#stable }, steps[this.#step]];
    if (this.#current === this.#stable) return { ...revisions, state: 'promoted' };
    if (this.#abort) return { ...revisions, state: 'aborted' };
    if (step === 'pause' && this.#plan.pause === 'manual') return { ...revisions, state: 'awaitsPerson' };
    return { ...revisions, state: step === 'pause' || step === 'analysis' ? 'waits' : 'moves' };
  }

  protected override serving(): ModelPod[] {
    const isActive = ({ plan: { revision } }: ModelPod): boolean =>
      revision === this.#current || revision === this.#stable;
    return this.live().filter((pod) => !this.#plan.blueGreen || isActive(pod));
  }

  protected control(): void {
    if (this.#current !== this.revision) {
      this.#current = this.revision;
      this.#begin();
    }
    if (!this.#status) this.#storeRollout();
    this.#advance();
    const revisions = new Set([this.#stable, this.#current, ...this.live().map(({ plan }) => plan.revision)]);
    for (const revision of revisions) this.#scaleTo(revision, this.#wanted(revision));
    this.#storeStatus();
  }

  protected parts(): WorkloadParts {
    const spec = {
      replicas: 0,
      selector: { matchLabels: { app: this.setup.name } },
      template: this.templateOf(this.revision),
    };
    return { spec, status: { observedGeneration: this.observedGeneration } };
  }

  #begin(): void {
    this.#abort = undefined;
    this.#goTo(0);
  }

  #lengthMs(): number | undefined {
    const seconds = { pause: this.#plan.pause, analysis: this.#plan.analysis }[String(steps[this.#step])];
    return typeof seconds === 'number' ? seconds * second : undefined;
  }

  #goTo(step: number): void {
    [this.#step, this.#stepAt] = [step, this.cluster.clock.now];
    this.cluster.clock.after(this.#lengthMs() ?? 0, () => this.changed());
  }

  #ready(revision: Revision): number {
    return this.live(revision).filter(({ isReady }) => isReady).length;
  }

  #advance(): void {
    const { state } = this.plan();
    const { clock } = this.cluster;
    const hasPods = this.#ready(this.#current) >= this.#wanted(this.#current);
    const isOver =
      state === 'moves' ? hasPods : state === 'waits' && clock.now >= this.#stepAt + (this.#lengthMs() ?? 0);
    if (!isOver) return;
    if (steps[this.#step] === 'analysis' && this.troubles.has('badMetrics')) this.#abort = 'analysis';
    else if (this.#step < steps.length) this.#goTo(this.#step + 1);
    else {
      if (this.#plan.blueGreen) this.#retired.set(this.#stable, clock.now + scaleDownDelayMs);
      this.#stable = this.#current;
      clock.after(scaleDownDelayMs, () => this.changed());
    }
  }

  #wanted(revision: Revision): number {
    const { replicas } = this;
    const { blueGreen } = this.#plan;
    const isAllNew = this.#step >= steps.indexOf('allPods');
    if (revision === this.#stable) {
      const isReplaced =
        revision !== this.#current && !blueGreen && !this.#abort && this.#step > steps.indexOf('allPods');
      return isReplaced ? 0 : replicas;
    }
    if (revision === this.#current) return this.#abort ? 0 : blueGreen || isAllNew ? replicas : Math.min(1, replicas);
    return (this.#retired.get(revision) ?? 0) > this.cluster.clock.now
      ? Math.min(replicas, this.live(revision).length)
      : 0;
  }

  #scaleTo(revision: Revision, wanted: number): void {
    const labels = { app: this.setup.name, [hashLabel]: revision.hash };
    const rollout = this.cluster.store.get('rollouts', this.setup.name) as WorkloadObject;
    const set = this.store('replicasets', {
      metadata: { name: `${this.setup.name}-${revision.hash}`, labels, ownerReferences: [ownerOf('Rollout', rollout)] },
      spec: { selector: { matchLabels: labels } },
    });
    while (this.live(revision).length < wanted)
      this.addPod(`${set.metadata.name}-${this.made}`, revision, ownerOf('ReplicaSet', set), labels);
    for (const pod of this.live(revision).slice(wanted)) pod.delete();
  }

  #storeStatus(): void {
    const { state } = this.plan();
    const step = state === 'waits' || state === 'awaitsPerson' ? steps[this.#step] : undefined;
    const why = this.#abort === 'analysis' ? ': Metric "errors" assessed Failed' : '';
    const aborted = {
      type: 'Progressing',
      status: 'False',
      reason: 'RolloutAborted',
      message: `Rollout aborted update to revision 2${why}`,
    };
    const pause = {
      reason: this.#plan.blueGreen ? 'BlueGreenPause' : 'CanaryPauseStep',
      startTime: timestamp(this.#stepAt),
    };
    const run = step === 'analysis' ? { name: 'analysis', status: 'Running' } : undefined;
    const isHealthy = state === 'promoted' && this.#ready(this.#stable) >= this.replicas;
    this.#status = {
      observedGeneration: String(this.#rolloutGeneration),
      workloadObservedGeneration: String(this.observedGeneration),
      phase: state === 'aborted' ? 'Degraded' : step === 'pause' ? 'Paused' : isHealthy ? 'Healthy' : 'Progressing',
      ...{ currentPodHash: this.#current.hash, stableRS: this.#stable.hash },
      ...(state === 'aborted' && { abort: true, conditions: [aborted] }),
      ...(step === 'pause' && { pauseConditions: [pause] }),
      ...(this.#plan.blueGreen
        ? { blueGreen: { activeSelector: this.#stable.hash, prePromotionAnalysisRunStatus: run } }
        : { currentStepIndex: this.#step, canary: { currentStepAnalysisRunStatus: run } }),
    };
    this.#storeRollout();
  }

  #storeRollout(): void {
    const { name } = this.setup;
    const duration = this.#plan.pause === 'manual' ? undefined : this.#plan.pause;
    const strategy = this.#plan.blueGreen
      ? { blueGreen: { autoPromotionEnabled: duration !== undefined, autoPromotionSeconds: duration } }
      : { canary: { steps: [{}, { pause: { duration } }, {}, { analysis: {} }] } };
    this.store<ArgoRollout>('rollouts', {
      metadata: { name, generation: this.#rolloutGeneration },
      spec: { replicas: this.replicas, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name }, strategy },
      status: this.#status,
    });
  }
}
