import type { Gates } from '../../../src/model/api/gates.ts';
import type { CheckSpec } from '../../../src/model/api/release-spec.ts';
import type { RolloutSpec } from '../../../src/model/api/rollout-spec.ts';
import { second } from '../../clock.ts';
import type { AppTrouble, ImageName } from '../../history/history.ts';
import type { Place } from '../../world/base-world.ts';
import { Deployment } from '../../world/deployment.ts';
import { OneByOne } from '../../world/one-by-one.ts';
import type { Images } from '../../world/pod.ts';
import { type Build, registryHost, versionTag } from '../../world/registry.ts';
import { Requests } from '../../world/requests.ts';
import { namespace } from '../../world/store.ts';
import { Troubles } from '../../world/troubles.ts';
import type { Snapshot, Workload } from '../../world/workload.ts';
import type { Check, MemberName, StageSettings, StageSetup, StageTrouble } from '../history.ts';
import type { StepJob } from './step-job.ts';
import type { ReleaseWorld } from './world.ts';

/** What is true of a stage's members, from `at` until its next moment. */
export interface Moment {
  at: number;
  members: Snapshot[];
  /** Those of them that have joined since Landfall last patched them. */
  newcomers: Snapshot[];
}

/** What a check's server told Landfall. */
export interface Answered {
  at: number;
  kind: Check['kind'];
  answer: 'good' | 'bad' | 'none';
}

const imagesOfMembers: Record<MemberName, ImageName[]> = { api: ['a'], web: ['b'], worker: ['a'] };

/** A workload. Each container has the name of its image. */
export class Member implements Place {
  readonly name: string;
  readonly troubles: Troubles<AppTrouble>;
  readonly workload: Workload;
  displaced: Images | undefined;
  isInside = false;
  isNew = false;

  constructor(
    readonly stage: Stage,
    role: MemberName,
  ) {
    const { world, setup } = stage;
    this.name = `${stage.name}-${role}`;
    this.troubles = new Troubles(world.clock);
    const names: ImageName[] = setup.isGroup ? imagesOfMembers[role] : ['a', 'b'];
    const images = Object.fromEntries(names.map((name) => [name, stage.referenceTo(world.repository(name).back(0))]));
    const kind = role === 'web' && setup.hasDaemonSet ? 'DaemonSet' : 'Deployment';
    const Kind = kind === 'DaemonSet' ? OneByOne : Deployment;
    this.workload = new Kind(
      { name: this.name, kind, replicas: 1, probe: setup.probe },
      world.home,
      this.troubles,
      images,
    );
    this.workload.start();
  }

  get source(): Images {
    return this.workload.revision.images;
  }

  setSource(images: Images): void {
    this.workload.setImages(images);
  }
}

function checkSpecOf(stage: string, { kind, noData, seconds }: Check): CheckSpec {
  if (kind === 'job') return { name: kind, job: { fromCronJob: `${stage}-smoke` }, timeout: `${seconds}s` };
  if (kind === 'http') return { name: kind, http: { url: 'http://api.test/healthz', ...(noData && { noData }) } };
  const query = { address: 'http://prometheus.test', query: 'errors', max: 0.01, for: `${seconds}s` };
  return { name: kind, prometheus: { ...query, ...(noData && { noData }) } };
}

/** The workloads of one environment, the rollout that people keep for them, and a record of what happened there. */
export class Stage extends Requests<StageSettings> {
  readonly troubles: Troubles<StageTrouble>;
  /** What the pods of its Jobs meet. */
  readonly jobTroubles: Troubles<AppTrouble>;
  readonly workloads: Member[];
  readonly moments: Moment[] = [];
  readonly answers: Answered[] = [];
  readonly jobs: StepJob[] = [];
  readonly freezes: { from: number; to: number }[] = [];
  readonly images: ImageName[];
  /** A later stage pulls from a mirror of its own, so that its requests are told from the others'. */
  readonly host: string;

  constructor(
    readonly world: ReleaseWorld,
    readonly setup: StageSetup,
  ) {
    super(setup.name, world.home);
    this.troubles = new Troubles(world.clock);
    this.jobTroubles = new Troubles(world.clock);
    this.images = setup.takesOnlyA ? ['a'] : ['a', 'b'];
    this.host = setup.from.length > 0 ? `${setup.name}.${registryHost}` : registryHost;
    const roles: MemberName[] = setup.isGroup ? ['api', 'web', 'worker'] : ['api'];
    this.workloads = roles
      .filter((role) => role !== 'worker' || setup.worker !== 'none')
      .map((role) => new Member(this, role));
    for (const member of this.workloads) {
      member.workload.onSnapshot = () => this.#record();
      this.setInside(member, member.name !== `${this.name}-worker` || setup.worker === 'inside');
    }
    for (const task of ['schema', 'data', 'smoke']) this.#addCronJob(task);
    this.ask({ settings: setup.settings, controls: {} });
  }

  get members(): Member[] {
    return this.workloads.filter(({ isInside }) => isInside);
  }

  get upstreams(): Stage[] {
    return this.setup.from.flatMap(({ name }) => this.world.stage(name) ?? []);
  }

  get latest(): Moment {
    return this.moments.at(-1) as Moment;
  }

  referenceTo(build: Build): string {
    const tag = this.world.setup.follow === 'stable' ? 'stable' : versionTag(build);
    return `${this.host}/${build.path}:${tag}@${build.digest}`;
  }

  setInside(member: Member, isInside: boolean): void {
    member.isInside = isInside;
    member.isNew = this.intents.length > 0;
    member.workload.setLabels(isInside ? { stage: this.name } : {});
    this.#record();
  }

  /** It chooses the stage by its members' label, and ends by itself. */
  freeze(seconds: number): void {
    const { now } = this.world.clock;
    const to = now + seconds * second;
    const selector = { matchLabels: { stage: this.name } };
    this.freezes.push({ from: now, to });
    this.home.store.put('rolloutfreezes', {
      metadata: { name: `${this.name}-${this.freezes.length}` },
      spec: { reason: 'Sale', selector, until: new Date(to).toISOString() },
    });
  }

  protected specOf(settings: StageSettings): RolloutSpec {
    const { interval, timeout, soak, rollBack, before, checks, verifiedFor, approval, minAge } = settings;
    const { name, isGroup, from } = this.setup;
    const follow = from.length > 0 ? undefined : this.world.setup.follow;
    const upstreams = from.map((upstream) => ({
      name: upstream.name,
      verifiedFor: `${verifiedFor}s`,
      ...(upstream.afar && { kubeconfigSecretRef: { name: 'afar' } }),
    }));
    const migrations = before.map((step) => ({
      name: step.name,
      job: { fromCronJob: `${name}-${step.name}` },
      reversible: step.reversible,
      ...(step.timeout > 0 && { timeout: `${step.timeout}s` }),
    }));
    const gates: Gates = { ...(approval && { approval: 'Manual' }), ...(minAge > 0 && { minAge: `${minAge}s` }) };
    return {
      target: isGroup ? { selector: { matchLabels: { stage: name } } } : { kind: 'Deployment', name: `${name}-api` },
      images: this.images.map((image) => ({
        name: image,
        image: `${this.host}/${this.world.repository(image).path}${follow === 'stable' ? ':stable' : ''}`,
        ...(follow && follow !== 'stable' && { select: { semver: '^1' } }),
      })),
      interval: `${interval}s`,
      verify: {
        timeout: `${timeout}s`,
        ...(soak > 0 && { soak: `${soak}s` }),
        onFailure: rollBack ? 'RollBack' : 'Hold',
        ...(checks.length > 0 && { checks: checks.map((check) => checkSpecOf(name, check)) }),
      },
      ...(follow === 'sameTag' && { sameTag: true }),
      ...(from.length > 0 && { from: upstreams }),
      ...(before.length > 0 && { before: migrations }),
      ...(settings.promotes && { promoteTo: [namespace] }),
      ...((approval || minAge > 0) && { gates }),
      ...(settings.prePull && { prePull: { nodes: 'Running' } }),
      ...(settings.suspend && { suspend: true }),
    };
  }

  /** It has a container for each image, so that a Job shows which release it is for. */
  #addCronJob(task: string): void {
    const containers = this.images.map((name) => ({
      name,
      image: `${this.host}/${this.world.repository(name).path}:1.1.0`,
    }));
    const jobTemplate = { spec: { template: { metadata: {}, spec: { containers, restartPolicy: 'OnFailure' } } } };
    this.home.store.put('cronjobs', {
      metadata: { name: `${this.name}-${task}` },
      spec: { suspend: true, jobTemplate },
    });
  }

  #record(): void {
    const latestOf = (members: Member[]): Snapshot[] => members.map(({ workload }) => workload.latest);
    const { members } = this;
    const moment = {
      at: this.world.clock.now,
      members: latestOf(members),
      newcomers: latestOf(members.filter(({ isNew }) => isNew)),
    };
    // Nobody can see what was true for no time at all.
    if (this.moments.at(-1)?.at === moment.at) this.moments.pop();
    this.moments.push(moment);
  }
}
