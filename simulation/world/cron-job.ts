import type { Condition, WorkloadObject } from '../../src/model/api/objects.ts';
import { second } from '../clock.ts';
import type { ModelPod, Revision } from './pod.ts';
import { timestamp } from './store.ts';
import { type JobFacts, ownerOf, Workload, type WorkloadParts } from './workload.ts';

interface Job extends Omit<JobFacts, 'pod'> {
  name: string;
  pod: ModelPod;
}

const periodMs = 120 * second;
const deadlineMs = 100 * second;
const keptJobs = 2;

/** Runs one Job at a time, with one pod and no retry. With no replicas it is suspended. */
export class CronJob extends Workload {
  #jobs: Job[] = [];

  override start(): void {
    super.start();
    const onSchedule = (): void => {
      if (this.replicas > 0) this.runJob();
      this.cluster.clock.after(periodMs, onSchedule);
    };
    onSchedule();
  }

  runJob(): boolean {
    const { clock } = this.cluster;
    // Names and creation times, which are whole seconds, must both tell which Job is the newer.
    const isBusy = this.#jobs.some(({ state, createdAt }) => state === 'running' || clock.now - createdAt < second);
    if (isBusy) return false;
    const name = `${this.setup.name}-${1000 + this.made}`;
    const owner = ownerOf('Job', this.#publish(name, this.revision));
    const pod = this.addPod(`${name}-x`, this.revision, owner, { 'batch.kubernetes.io/job-name': name });
    const job: Job = { name, pod, createdAt: clock.now, state: 'running' };
    this.#jobs.push(job);
    this.changed();
    clock.after(deadlineMs, () => {
      if (job.state !== 'running') return;
      this.#end(job, 'DeadlineExceeded', 'Job was active longer than specified deadline');
      pod.delete();
    });
    return true;
  }

  protected override jobs(): JobFacts[] {
    return this.#jobs.map(({ createdAt, endedAt, state, pod }) => ({ createdAt, endedAt, state, pod: pod.facts() }));
  }

  protected control(): void {
    for (const job of this.#jobs.filter(({ state }) => state === 'running')) {
      if (job.pod.phase === 'Succeeded') this.#end(job);
      if (job.pod.phase === 'Failed')
        this.#end(job, 'BackoffLimitExceeded', 'Job has reached the specified backoff limit');
    }
    const spare = (state: Job['state']): Job[] => this.#jobs.filter((job) => job.state === state).slice(0, -keptJobs);
    for (const job of [...spare('succeeded'), ...spare('failed')]) {
      this.#jobs = this.#jobs.filter((other) => other !== job);
      this.cluster.store.remove('jobs', job.name);
      job.pod.delete();
    }
  }

  protected parts(): WorkloadParts {
    return {
      spec: { suspend: this.replicas === 0, jobTemplate: { spec: { template: this.templateOf(this.revision) } } },
    };
  }

  #end(job: Job, reason?: string, message?: string): void {
    const { now } = this.cluster.clock;
    Object.assign(job, { state: reason ? 'failed' : 'succeeded', endedAt: now });
    const type = reason ? 'Failed' : 'Complete';
    this.#publish(job.name, job.pod.plan.revision, {
      type,
      status: 'True',
      reason,
      message,
      lastTransitionTime: timestamp(now),
    });
    this.changed();
  }

  #publish(name: string, revision: Revision, ending?: Condition): WorkloadObject {
    const labels = { 'batch.kubernetes.io/job-name': name };
    return this.store('jobs', {
      metadata: { name, labels, ownerReferences: [ownerOf('CronJob', this.object)] },
      spec: { selector: { matchLabels: labels }, template: this.templateOf(revision, labels) },
      status: { conditions: ending && [ending] },
    });
  }
}
