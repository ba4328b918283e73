import { setTimeout as sleep } from 'node:timers/promises';
import { getOrCreate } from '../../../base/collections.ts';
import { backoff, earliest, second } from '../../../base/duration.ts';
import { messageOf, type Problem, problemOf, Refusal } from '../../../base/problem.ts';
import { asTenant } from '../../../base/tenant.ts';
import { hasStatus, isPassingFault } from '../../../clients/kube/errors.ts';
import { controllerOf } from '../../../model/api/objects.ts';
import type { GeneratedRollouts, OwnerName } from '../../../runtime/generated-rollouts.ts';
import { Queue } from '../../../runtime/queue.ts';
import type { Runtime } from '../../../runtime/runtime.ts';
import type { KeelOptions } from '../environment.ts';
import { ignored } from '../problems.ts';
import { defaultSchedule } from '../schedule.ts';
import { type Followed, nextDeadline, nextState } from './next-state.ts';
import { type Edit, Poller } from './poller.ts';
import { type RunningKeels, recheckMs } from './running-keel.ts';
import { type Sources, type Subject, subjectOf } from './subjects.ts';

const mostTries = 8;
const pollingOff = ignored('No registry is polled, as the controller has POLL=false.', 'Remove that variable.');

const keyOf = ({ kind, namespace, name }: OwnerName): string => `${kind} ${namespace} ${name}`;

function ownerOf(key: string): OwnerName {
  const [kind = '', namespace, name = ''] = key.split(' ');
  return { kind, namespace, name };
}

type Polling = Pick<KeelOptions, 'polls' | 'usualSchedule'>;

/** The controller's variables have the last word on when a registry is asked. */
export function withPolling(subject: Subject, { polls, usualSchedule }: Polling): Subject {
  const { settings, notes } = subject;
  if (!settings || settings instanceof Refusal || !settings.schedule) return subject;
  if (!polls) return { ...subject, settings: { ...settings, schedule: undefined }, notes: [...notes, pollingOff] };
  const schedule = settings.schedule === defaultSchedule ? usualSchedule : settings.schedule;
  return { ...subject, settings: { ...settings, schedule } };
}

/**
 * Keeps one rollout for each subject. Registries are asked beside the queue, so that a slow one never keeps a rollout
 * from following its workload.
 */
export class KeelGenerator {
  readonly queue: Queue;
  /** By key, as each was last stored. */
  readonly followed = new Map<string, Followed>();
  readonly #pollers = new Map<string, Poller>();
  /** By key, the last of the changes that wait for each other. */
  readonly #changes = new Map<string, Promise<unknown>>();

  constructor(
    private readonly runtime: Runtime,
    private readonly rollouts: GeneratedRollouts,
    private readonly sources: Sources,
    private readonly keels: RunningKeels,
    private readonly options: Polling,
  ) {
    this.queue = new Queue(
      (key) => asTenant(ownerOf(key).namespace ?? '', () => this.#reconcile(key)),
      (key, error) => this.#failed(key, error),
    );
  }

  wake(owner: OwnerName): void {
    this.queue.add(keyOf(owner));
  }

  /** Resolves once the edits are stored, so that they outlast a restart. */
  async change(key: string, edits: readonly Edit[]): Promise<Followed | undefined> {
    try {
      await this.#storeInTurn(key, edits);
    } catch (error) {
      this.#failed(key, error);
      throw error;
    }
    this.queue.add(key);
    return this.followed.get(key);
  }

  async #reconcile(key: string): Promise<number | undefined> {
    const recheckAt = await this.#storeInTurn(key, []);
    const followed = this.followed.get(key);
    if (!followed) return recheckAt;
    const poller = getOrCreate(this.#pollers, key, () => new Poller(this.runtime, (...told) => this.#tell(...told)));
    const dueAt = poller.dueAt(followed.subject, followed.settings, followed.state);
    if (!poller.isPolling && dueAt !== undefined && dueAt <= Date.now()) void this.#poll(key, poller, followed);
    return earliest(poller.isPolling ? undefined : dueAt, nextDeadline(followed), recheckAt);
  }

  async #poll(key: string, poller: Poller, { subject, settings, state }: Followed): Promise<void> {
    poller.isPolling = true;
    try {
      const edits = await asTenant(subject.namespace, () => poller.poll(subject, settings, state));
      if (this.runtime.state !== 'stopping') await this.#storeInTurn(key, edits);
    } catch (error) {
      poller.askAgainSoon();
      this.#failed(key, error);
    }
    poller.isPolling = false;
    this.queue.add(key);
  }

  #storeInTurn(key: string, edits: readonly Edit[]): Promise<number | undefined> {
    const store = async (): Promise<number | undefined> => {
      // The rollout's own saves of its status come in between.
      for (let tries = 1; ; tries++) {
        try {
          return await this.#store(key, edits);
        } catch (error) {
          if (!hasStatus(error, 404, 409) || tries === mostTries) throw error;
          await sleep(backoff(tries, 10, second / 2));
        }
      }
    };
    const turn = (this.#changes.get(key) ?? Promise.resolve()).then(store, store);
    this.#changes.set(key, turn);
    return turn.finally(() => this.#changes.get(key) === turn && this.#changes.delete(key));
  }

  #subject(key: string): Subject | 'unread' | undefined {
    const subject = subjectOf(ownerOf(key), this.sources);
    if (typeof subject !== 'object') return subject;
    const successor = subject.settings && this.sources.written.successorOf(subject);
    if (successor) return { ...subject, settings: undefined, images: [], notes: [successor] };
    return withPolling(subject, this.options);
  }

  async #rivalOf(key: string): Promise<Problem | undefined> {
    const subject = this.keels.mayExist ? this.#subject(key) : undefined;
    const workload = typeof subject === 'object' ? subject.images[0]?.containers[0] : undefined;
    return workload && this.keels.rivalFor(workload);
  }

  /** Gives when something that nobody will announce may have changed. */
  async #store(key: string, edits: readonly Edit[]): Promise<number | undefined> {
    const rival = await this.#rivalOf(key);
    // Nothing waits from here to the write, which so holds only for the version of the rollout that was read.
    const [subject, now] = [this.#subject(key), Date.now()];
    if (subject === 'unread') {
      if (edits.length > 0) throw new Error('its Helm release has not been read yet');
      return now + 5 * second;
    }
    if (!subject) return this.#forget(key);
    const { resource, owner } = subject;
    const rollout = this.rollouts.of(resource, owner).find((one) => controllerOf(one)?.uid === owner.metadata.uid);
    const troublesOf = ({ settings, state }: Followed): Problem[] =>
      this.#pollers.get(key)?.troubles(settings, state) ?? [];
    const next = nextState({ subject, rollout, edits, rival, troublesOf, now });
    if (!next.canWait) await this.rollouts.keep(resource, owner, next.wanted ? [next.wanted] : []);
    this.rollouts.report(resource, owner, next.problems);
    if (!next.followed) return this.#forget(key);
    this.followed.set(key, next.followed);
    return earliest(
      next.canWait ? now + second / 2 : undefined,
      next.recheckAt,
      this.keels.mayExist ? now + recheckMs : undefined,
    );
  }

  #forget(key: string): undefined {
    this.followed.delete(key);
    this.#pollers.delete(key);
    return undefined;
  }

  #tell({ resource, owner }: Subject, { reason, cause, fix }: Problem): void {
    this.runtime.recordEvent(resource, owner, { type: 'Warning', reason, message: `${cause} ${fix}`, change: cause });
  }

  #failed(key: string, error: unknown): void {
    const subject = this.#subject(key);
    const mayPass = isPassingFault(error) || hasStatus(error, 404, 409);
    if (typeof subject === 'object' && !mayPass)
      this.rollouts.report(subject.resource, subject.owner, [problemOf(error)]);
    else this.runtime.services.log.debug({ key, error: messageOf(error) }, 'reconcile failed');
  }
}
