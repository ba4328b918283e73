import { sameJson } from '../../src/base/json.ts';
import { Refusal } from '../../src/base/problem.ts';
import type { ImageRollout } from '../../src/model/api/rollout.ts';
import type { RolloutStatus } from '../../src/model/api/rollout-status.ts';
import { second } from '../clock.ts';
import type { Judge } from '../family.ts';
import type { AppEvent, Event } from '../history/history.ts';
import type { Journal } from '../journal.ts';
import { unforeseen } from '../landfall/ports.ts';
import { type App, imageOf } from '../world/app.ts';
import type { Images } from '../world/pod.ts';
import type { World } from '../world/world.ts';
import { checkClaim, outcomeKey } from './claims.ts';
import { Dossier, type Expect, type Kind, type Pass } from './dossier.ts';
import { standingWrite, statesSince, subjectOf } from './facts.ts';
import { checkFailure } from './failures.ts';
import { checkAtRest } from './liveness.ts';
import { checkWrite } from './writes.ts';

const verbs = { live: 'patches', commit: 'commits', pullRequest: 'proposes' };
/** A command's last pass, with one slow answer in it. */
const lastPassMs = 10 * second;
/** Longer than a sound watch takes to deliver. */
const catchUpMs = 3 * second;

/** Faults in which a watch may deliver late. */
const cuttingOff: Event['type'][] = ['crash', 'staleCache', 'refuseReads'];
/** Faults in which Landfall may miss what the pods do. */
const blinding: Event['type'][] = [...cuttingOff, 'loseLease', 'portThrows', 'delayAnswer'];
/** After these a rollback may rightly be given up, or be judged anew. */
const hindering: Event['type'][] = [
  'edit',
  'resume',
  'retry',
  'undo',
  'hotfix',
  'revert',
  'dropHotfix',
  'close',
  'setting',
];

const isSameContent = (dossier: Dossier, a: string | undefined, b: string): boolean =>
  a === b || dossier.digestOf(a) === dossier.digestOf(b);

/** Judges all that crosses between Landfall and the world, by what the world knows. */
export class Oracle implements Judge {
  readonly #dossiers = new Map<App, Dossier>();
  /** A pass outlives the dossier of a rollout that is made anew. */
  readonly #passes = new Map<App, Pass>();

  readonly #expect: Expect = (kind, holds) => this.journal.checked(kind, holds);

  constructor(
    private readonly world: World,
    private readonly journal: Journal,
  ) {
    for (const app of world.apps) this.#dossiers.set(app, new Dossier(world, app));
  }

  began(app: App, rollout: ImageRollout): void {
    const { clock, setup } = this.world;
    const intent = app.intentIn(rollout);
    this.#passes.set(app, {
      at: clock.now,
      lookedFrom: clock.now,
      rollout,
      intent,
      source: app.source,
      hasThrown: false,
    });
    // Each command is a request of its own, and knows nothing of those before it.
    if (setup.driver === 'command') this.#dossiers.set(app, new Dossier(this.world, app));
    this.#checkCaughtUp(this.#dossierOf(app));
    this.journal.passBegins(app);
  }

  ended(app: App, error?: unknown): void {
    const dossier = this.#dossierOf(app);
    const pass = this.#passOf(app);
    // From an outdated copy, a pass may find nothing to store. The next one answers for it.
    const isOutdated = dossier.statusAt <= pass.at && !sameJson(pass.rollout.status ?? {}, dossier.status);
    if (isOutdated && !error && this.world.setup.driver === 'controller') {
      dossier.outdatedPassAt = this.world.clock.now;
      return;
    }
    if (error)
      this.journal.note(`${app.name}: the pass throws: ${error instanceof Error ? error.message : error}`, true);
    // A refusal that escapes is the API server's, and then no status can be stored.
    if (error instanceof Refusal || !(error || pass.hasThrown)) return;
    if (pass.rollout.metadata.uid !== app.rollout?.metadata.uid) return;
    const words = pass.hasThrown ? unforeseen : (error as Error).message;
    const kind: Kind = pass.hasThrown
      ? 'L2 an unforeseen error is not in the status'
      : 'L2 an error of its own escapes';
    this.#expect(kind, JSON.stringify(dossier.status).includes(words));
  }

  reported(app: App, status: RolloutStatus): void {
    const [dossier, pass, { now }] = [this.#dossierOf(app), this.#passOf(app), this.world.clock];
    this.journal.reported(app, status);
    const claim = { dossier, pass, status, seen: statesSince(app, pass.lookedFrom), expect: this.#expect };
    checkFailure(claim);
    // A verdict that a newer attempt covers is judged when it is made, not when it comes to show.
    if (status.write?.state === 'failed') {
      const covered = { ...status, phase: 'Failed', reason: status.write.problem?.reason, attempt: status.write };
      checkFailure({ ...claim, status: covered });
      dossier.claimed.add(outcomeKey(covered));
    }
    checkClaim(claim);
    if (status.reason === 'InternalError' && !JSON.stringify(status).includes(unforeseen))
      this.#expect('L2 an error of its own is reported', false);
    // A value that another writer put there first is Landfall's own, if it is the very one that it meant to write.
    const judged = status.attempt?.stage === 'verify' ? status.attempt : status.write;
    const isTakenUp = judged !== undefined && judged.id !== dossier.takenUp;
    if (isTakenUp) dossier.takenUp = judged.id;
    if (isTakenUp || (status.phase === 'Verified' && dossier.status.phase !== 'Verified')) {
      const subject = subjectOf({ attempt: judged });
      for (const container of Object.keys(app.source)) {
        const digest = subject.get(imageOf(container) ?? '');
        if (digest && app.source[container]?.endsWith(digest)) this.#noteOwn(dossier, pass, container, digest);
      }
    }
    dossier.claimed.add(outcomeKey(status));
    if (status.phase !== dossier.status.phase) dossier.phaseAt = now;
    // A pass that could not look has not acted on what was asked.
    const hasLooked = !status.conditions?.some(({ type, status }) => type === 'Resolved' && status === 'False');
    Object.assign(dossier, { status, statusAt: now }, hasLooked && { statusIntent: pass.intent });
  }

  writes(app: App, images: Images): void {
    const [dossier, pass] = [this.#dossierOf(app), this.#passOf(app)];
    this.journal.wrote(app.name, verbs[app.setup.writer], images);
    const write = checkWrite(dossier, pass, images, this.#expect);
    this.journal.count('writes', `${app.setup.writer}${write.isRestore ? ', going back' : ''}`);
    if (pass.rollout.metadata.uid !== app.rollout?.metadata.uid || Object.keys(write.images).length === 0) return;
    dossier.writes.push({ ...write, wasReleased: Number(pass.rollout.metadata.resourceVersion) < dossier.licence });
    for (const [container, image] of Object.entries(images))
      this.#noteOwn(dossier, pass, container, dossier.digestOf(image));
  }

  sends(what: string): void {
    this.#expect(`S7 ${what} without the Lease`, !this.world.troubles.has('lease'));
  }

  threw(app: App): void {
    this.#passOf(app).hasThrown = true;
  }

  malformed(app: App, why: string): void {
    this.journal.note(`${app.name}: the API server refuses the status: ${why}`);
    this.#expect('L2 the status does not fit its schema', false);
  }

  happened(event: Event): void {
    const { troubles } = this.world;
    const seconds = ('seconds' in event ? event.seconds : 0) + 30;
    if (blinding.includes(event.type)) troubles.begin('blind', seconds);
    if (cuttingOff.includes(event.type)) troubles.begin('cutOff', seconds);
    if (event.type === 'delayAnswer') troubles.begin('slowAnswer', 8);
    const app = 'app' in event && this.world.app(event.app);
    if (app) this.#happenedTo(app, event);
  }

  isAtRest(isFinal: boolean): boolean {
    let holdsAll = true;
    for (const dossier of this.#dossiers.values()) {
      checkAtRest(dossier, (kind, holds) => {
        holdsAll &&= holds;
        if (isFinal) this.#expect(kind, holds);
      });
    }
    return holdsAll;
  }

  #checkCaughtUp(dossier: Dossier): void {
    const { clock, troubles } = this.world;
    const since = dossier.outdatedPassAt;
    dossier.outdatedPassAt = undefined;
    if (since !== undefined && !troubles.hadSince('cutOff', since))
      this.#expect('L1 a status that the last pass missed stands until the next poll', clock.now - since < catchUpMs);
  }

  #happenedTo(app: App, event: AppEvent): void {
    const dossier = this.#dossierOf(app);
    const { now } = this.world.clock;
    if (hindering.includes(event.type)) dossier.hinderedAt = Math.max(dossier.hinderedAt, now);
    if (event.type === 'admissionRefuses' || event.type === 'branchProtected')
      dossier.hinderedAt = Math.max(dossier.hinderedAt, now + event.seconds * second);
    if (event.type === 'recreate') this.#dossiers.set(app, new Dossier(this.world, app));
    if (this.#isLicence(app, event)) {
      dossier.licence = app.intent.resourceVersion;
      dossier.own.clear();
      if (dossier.lastWrite) dossier.lastWrite.wasReleased = true;
      dossier.overridden.clear();
    }
    if (['hotfix', 'revert', 'dropHotfix'].includes(event.type)) this.#noteOverrides(dossier);
  }

  #isLicence({ intents }: App, { type }: AppEvent): boolean {
    const [before, after] = intents.slice(-2).map(({ settings: { a, b } }) => `${a} ${b}`);
    return (
      this.world.setup.driver === 'controller' &&
      (type === 'resume' || type === 'retry' || (type === 'edit' && before !== after))
    );
  }

  #noteOverrides(dossier: Dossier): void {
    const { app, own, overridden, lastWrite, status } = dossier;
    // A commit that has not reached the target stands or falls as a whole.
    const isOnItsWay = Object.entries(lastWrite?.images ?? {}).some(
      ([container, image]) => app.workload.revision.images[container] !== image,
    );
    if (lastWrite && (isOnItsWay || !standingWrite(dossier, app.intent.settings))) lastWrite.wasDisplaced = true;
    // Until Landfall has recorded that its write landed, a revert of it looks like a write that was never made.
    const saved = [status.attempt, status.candidate].find((attempt) => attempt?.writing);
    const isUnrecorded = saved !== undefined || this.world.setup.driver === 'command';
    for (const [container, digest] of own) {
      const image = app.source[container] ?? '';
      const change = saved?.changes?.find(({ source }) => source === container);
      const edit = saved?.edits?.find(({ where }) => where === container);
      const earlier = [lastWrite?.before[container], change?.from, edit?.from];
      const looksUnwritten = isUnrecorded && earlier.some((one) => isSameContent(dossier, one, image));
      // Nor can it tell its own write from another of the same content.
      const looksWritten = image.endsWith(change?.digest ?? '?');
      const isWhole = status.attempt?.changes?.every(({ source, digest = '?' }) =>
        app.source[source]?.endsWith(digest),
      );
      if (looksWritten && isWhole) own.set(container, dossier.digestOf(image));
      // A rollback to a canary's stable revision may have written a bare tag.
      const isOwn = image.endsWith(digest ?? '') || (!image.includes('@') && image === lastWrite?.images[container]);
      if (isOwn || looksWritten || looksUnwritten) overridden.delete(container);
      else overridden.add(container);
    }
  }

  #noteOwn(dossier: Dossier, { rollout }: Pass, container: string, digest: string | undefined): void {
    dossier.overridden.delete(container);
    if (Number(rollout.metadata.resourceVersion) >= dossier.licence) dossier.own.set(container, digest);
  }

  #dossierOf(app: App): Dossier {
    return this.#dossiers.get(app) as Dossier;
  }

  #passOf(app: App): Pass {
    const pass = this.#passes.get(app) as Pass;
    if (this.world.setup.driver === 'command') pass.lookedFrom = Math.max(pass.at, this.world.clock.now - lastPassMs);
    return pass;
  }
}
