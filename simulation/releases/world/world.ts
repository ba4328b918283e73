import { valueAt } from '../../../src/base/json.ts';
import type { ApiRequest } from '../../../src/clients/kube/api.ts';
import { apiError } from '../../../src/clients/kube/errors.ts';
import { BaseWorld, homeFromAfar } from '../../world/base-world.ts';
import type { Build, Repository } from '../../world/registry.ts';
import type { Defect, ReleaseSetup } from '../history.ts';
import { type Member, Stage } from './stage.ts';
import { type JobObject, StepJob } from './step-job.ts';

/** Is told just before Landfall starts or ends a Job, and once any Job is made or has ended. */
export interface JobWitness {
  madeJob(job: StepJob): void;
  startsJob(job: StepJob): void;
  stopsJob(job: StepJob): void;
  jobEnded(job: StepJob): void;
}

const kubeconfig = JSON.stringify({
  'current-context': 'afar',
  contexts: [{ name: 'afar', context: { cluster: 'afar', user: 'afar' } }],
  clusters: [{ name: 'afar', cluster: { server: homeFromAfar } }],
  users: [{ name: 'afar', user: { token: 'promotion' } }],
});

/** Stages in one namespace, which take the same two images. */
export class ReleaseWorld extends BaseWorld {
  readonly defects = new Map<Build, Defect>();
  readonly subjects: Stage[];
  readonly places: Member[];
  jobWitness: JobWitness | undefined;

  constructor(readonly setup: ReleaseSetup) {
    super();
    this.home.store.put('secrets', {
      metadata: { name: 'afar' },
      data: { kubeconfig: Buffer.from(kubeconfig).toString('base64') },
    });
    this.subjects = setup.stages.map((stage) => new Stage(this, stage));
    this.places = this.subjects.flatMap(({ workloads }) => workloads);
  }

  stage(name: string): Stage | undefined {
    return this.subjects.find((stage) => stage.name === name);
  }

  repository(image: string): Repository {
    return this.registry.repository(`shop/${image}`);
  }

  override calm(): void {
    super.calm();
    for (const { troubles, jobTroubles } of this.subjects) {
      troubles.endAll();
      jobTroubles.endAll();
    }
  }

  /** As the garbage collector does once their owner is gone. */
  collectJobs({ jobs, rollout }: Stage): void {
    const isOrphan = ({ object }: StepJob): boolean =>
      object.metadata.ownerReferences?.[0]?.uid !== rollout?.metadata.uid;
    for (const job of jobs) if (!job.deletedAt && isOrphan(job)) job.delete();
  }

  override writeJob(request: ApiRequest, named: string): object | undefined {
    const given = request.body as JobObject;
    const name = request.method === 'POST' ? given.metadata.name : named;
    const stage = this.subjects.find((one) => name.startsWith(`${one.name}-`));
    if (!stage) return undefined;
    const job = stage.jobs.find((one) => one.name === name && !one.deletedAt);
    if (request.method === 'POST') {
      if (job) throw apiError(409, `jobs.batch "${name}" already exists`, request);
      return request.query?.dryRun ? given : this.#makeJob(stage, given);
    }
    if (!job) throw apiError(404, `jobs.batch "${name}" not found`, request);
    const uid = valueAt(given, [request.method === 'DELETE' ? 'preconditions' : 'metadata', 'uid']);
    if (uid && uid !== job.object.metadata.uid) throw apiError(409, 'Precondition failed: the UID differs', request);
    if (request.method === 'DELETE' || given.spec.activeDeadlineSeconds) this.jobWitness?.stopsJob(job);
    else if (job.startedAt === undefined) this.jobWitness?.startsJob(job);
    if (request.method === 'DELETE') job.delete();
    else job.patch(given.spec);
    return job.object;
  }

  #makeJob(stage: Stage, given: JobObject): JobObject {
    const job = new StepJob(stage, given);
    stage.jobs.push(job);
    this.jobWitness?.madeJob(job);
    if (!given.spec.suspend) {
      this.jobWitness?.startsJob(job);
      job.patch({});
    }
    this.collectJobs(stage);
    return job.object;
  }
}
