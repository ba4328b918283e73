import { Refusal } from '../../../src/base/problem.ts';
import type { ImageRollout } from '../../../src/model/api/rollout.ts';
import type { RolloutStatus } from '../../../src/model/api/rollout-status.ts';
import { second } from '../../clock.ts';
import type { Judge } from '../../family.ts';
import type { Journal } from '../../journal.ts';
import { unforeseen } from '../../landfall/ports.ts';
import type { Expect } from '../../oracle/dossier.ts';
import type { Images } from '../../world/pod.ts';
import type { MemberEvent, ReleaseEvent, StageEvent } from '../history.ts';
import type { Member, Stage } from '../world/stage.ts';
import type { StepJob } from '../world/step-job.ts';
import type { JobWitness, ReleaseWorld } from '../world/world.ts';
import { checkClaim } from './claims.ts';
import { Dossier, type Pass } from './dossier.ts';
import { isSame, nextIn, releaseOf, writtenIn } from './facts.ts';
import { checkStart, checkStop } from './jobs.ts';
import { checkAtRest } from './liveness.ts';
import { Sight } from './sight.ts';
import { checkPatch } from './writes.ts';

/** After these a rollback may rightly be given up, or be judged anew. */
const hindering: ReleaseEvent['type'][] = [
  'edit',
  'resume',
  'retry',
  'undo',
  'hotfix',
  'dropHotfix',
  'join',
  'leave',
  'scale',
  'admissionRefuses',
  'admissionRefusesLate',
];

const isIdle = (status: RolloutStatus): boolean =>
  writtenIn(status)?.state === 'verified' && (!nextIn(status) || status.reason === 'AwaitingUpstream');

/** Judges all that crosses between Landfall and the stages, by what the world knows. */
export class ReleaseOracle implements Judge, JobWitness {
  readonly #dossiers = new Map<Stage, Dossier>();
  /** A pass outlives the dossier of a rollout that is made anew. */
  readonly #passes = new Map<Stage, { pass: Pass; dossier: Dossier }>();
  readonly #sight = new Sight();
  readonly #expect: Expect = (kind, holds) => this.journal.checked(kind, holds);

  constructor(
    private readonly world: ReleaseWorld,
    private readonly journal: Journal,
  ) {
    for (const stage of world.subjects) this.#openDossier(stage);
  }

  began(stage: Stage, rollout: ImageRollout): void {
    const pass = {
      at: this.world.clock.now,
      rollout,
      intent: stage.intentIn(rollout),
      hasThrown: false,
      hasLookedUp: false,
    };
    const isOfEarlier = rollout.metadata.uid !== stage.rollout?.metadata.uid;
    const dossier = (isOfEarlier && this.#passes.get(stage)?.dossier) || this.#dossierOf(stage);
    this.#passes.set(stage, { pass, dossier });
    this.journal.passBegins(stage);
  }

  ended(stage: Stage, error?: unknown): void {
    const { pass, dossier } = this.#passOf(stage);
    if (error)
      this.journal.note(`${stage.name}: the pass throws: ${error instanceof Error ? error.message : error}`, true);
    // A refusal that escapes is the API server's, and then no status can be stored.
    if (error) this.#expect('L2 an error of its own escapes', error instanceof Refusal);
    const { status = {}, metadata } = pass.rollout;
    const isAsBefore = !error && metadata.resourceVersion === stage.rollout?.metadata.resourceVersion;
    if (
      isAsBefore &&
      isIdle(status) &&
      dossier.upstreams.length > 0 &&
      !this.#sight.wasBlindSince(pass.at - 5 * second)
    )
      this.#expect('L1 an idle downstream asks a registry', !pass.hasLookedUp);
  }

  looksUp(host: string): void {
    for (const [stage, { pass }] of this.#passes) if (stage.host === host) pass.hasLookedUp = true;
  }

  reported(stage: Stage, status: RolloutStatus): void {
    const { pass, dossier } = this.#passOf(stage);
    this.journal.reported(stage, status);
    checkClaim({ dossier, pass, status, expect: this.#expect });
    if (status.reason === 'InternalError')
      this.#expect('L2 an error of its own is reported', JSON.stringify(status).includes(unforeseen));
    for (const { reason } of status.warnings ?? [])
      if (reason === 'ProofWithdrawn') this.journal.count('warnings', reason);
    // An attempt is over once it is written, or once another release is wanted.
    const [next, written] = [nextIn(status), writtenIn(status)];
    if (next?.writing && !next.rejects) {
      const images = next.changes?.flatMap(({ from, to }) => (from === to ? [] : to)) ?? [];
      dossier.announced.push({ at: dossier.now, release: releaseOf(next), images });
    }
    const isDisplaced = written?.state === 'overridden' || written?.state === 'reverted';
    const wanted = next?.images ? next : next || isDisplaced ? undefined : written;
    for (const job of wanted ? dossier.spent.keys() : [])
      if (!isSame(job.digests, releaseOf(wanted)) || wanted === written) dossier.spent.delete(job);
    Object.assign(dossier, { status, statusAt: dossier.now });
  }

  writes(member: Member, given: Images): void {
    const images = Object.fromEntries(Object.entries(given).filter(([name, image]) => member.source[name] !== image));
    this.journal.wrote(member.name, 'patches', images);
    member.isNew = false;
    const kind = checkPatch({ ...this.#passOf(member.stage), member, images, expect: this.#expect });
    this.journal.count('writes', `${member.stage.upstreams.length > 0 ? 'later' : 'first'} stage, ${kind}`);
  }

  madeJob(job: StepJob): void {
    const { name, digests, role, stage } = job;
    const { pass, dossier } = this.#passOf(stage);
    if (role === 'before') dossier.spent.set(job, pass.intent);
    this.journal.note(`  Landfall makes Job ${name} for ${Object.values(digests).join(' and ')}`);
  }

  startsJob(job: StepJob): void {
    const { pass, dossier } = this.#passOf(job.stage);
    this.journal.note(`  Landfall starts Job ${job.name}`);
    if (job.role === 'before') checkStart(dossier, pass, job, this.#expect);
  }

  stopsJob(job: StepJob): void {
    if (job.isRunning) this.journal.note(`  Landfall stops Job ${job.name}`);
    if (job.role === 'before') checkStop(this.#passOf(job.stage).dossier, job, this.#expect);
  }

  jobEnded({ name, role, outcome }: StepJob): void {
    this.journal.count('Jobs', `${role} ${outcome}`);
    this.journal.note(`  Job ${name}: ${outcome}`);
  }

  sends(what: string): void {
    this.#expect(`S7 ${what} without the Lease`, !this.world.troubles.has('lease'));
  }

  threw(stage: Stage): void {
    this.#passOf(stage).pass.hasThrown = true;
  }

  malformed(stage: Stage, why: string): void {
    this.journal.note(`${stage.name}: the API server refuses the status: ${why}`);
    this.#expect('L2 the status does not fit its schema', false);
  }

  happened(event: ReleaseEvent): void {
    this.#sight.note(event, this.world.clock.now);
    if (event.type === 'delayAnswer') this.world.troubles.begin('slowAnswer', 8);
    const stage = 'stage' in event && this.world.stage(event.stage);
    if (stage) this.#happenedTo(stage, event);
  }

  isAtRest(isFinal: boolean): boolean {
    let holdsAll = true;
    const expect: Expect = (kind, holds) => {
      holdsAll &&= holds;
      if (isFinal) this.#expect(kind, holds);
    };
    expect('L1 a pull pod is left', this.world.home.pullPods().length === 0);
    for (const dossier of this.#dossiers.values()) checkAtRest(dossier, expect);
    return holdsAll;
  }

  #happenedTo(stage: Stage, event: StageEvent | MemberEvent): void {
    const dossier = this.#dossierOf(stage);
    const { now } = dossier;
    if (hindering.includes(event.type))
      dossier.hinderedAt = Math.max(dossier.hinderedAt, now + ('seconds' in event ? event.seconds * second : 0));
    dossier.hasOtherWriter ||= ['hotfix', 'dropHotfix', 'join'].includes(event.type);
    if (event.type === 'recreate') this.#openDossier(stage);
    if (event.type === 'leave') for (const member of stage.workloads) if (!member.isInside) dossier.own.delete(member);
    if (event.type !== 'resume' && event.type !== 'retry') return;
    dossier.resumes.push(now);
    dossier.own.clear();
  }

  #openDossier(stage: Stage): void {
    this.#dossiers.set(stage, new Dossier(stage, this.#sight, this.world.clock.now, this.#dossiers));
  }

  #dossierOf(stage: Stage): Dossier {
    return this.#dossiers.get(stage) as Dossier;
  }

  #passOf(stage: Stage): { pass: Pass; dossier: Dossier } {
    return this.#passes.get(stage) as { pass: Pass; dossier: Dossier };
  }
}
