import { type Problem, problemOf, Refusal } from '../base/problem.ts';
import { isPassingFault } from '../clients/kube/errors.ts';
import { lookupFor } from '../clients/lookups.ts';
import type { Lookup, Poll } from '../clients/registry/lookup.ts';
import type { ImageSpec } from '../model/api/rollout-spec.ts';
import type { ImageStatus, RolloutStatus } from '../model/api/rollout-status.ts';
import type { Observation } from '../ports/target.ts';
import { withObservations } from './conditions.ts';
import type { Facts, ObservedTarget } from './facts.ts';
import { intervalOf } from './interval.ts';
import type { Pass, Ports, Prospect, RolloutRequest } from './ports.ts';
import { isMove } from './rules/earlier-versions.ts';
import type { RolloutState } from './state.ts';
import { stateFrom } from './stored-state.ts';

/** All that changes during one `step`. The steps see it as a `Pass`. */
export class PassInProgress implements Pass {
  state: RolloutState;
  readonly facts: Facts;
  readonly polls: Poll[] = [];
  dueAt = Number.POSITIVE_INFINITY;
  readonly #warnings: Problem[] = [];
  #ports: Ports | undefined;
  #saveError: unknown;

  constructor(
    readonly request: RolloutRequest,
    private stored: RolloutStatus,
  ) {
    this.state = stateFrom(stored);
    this.facts = { request, isSpecNew: stored.observedGeneration !== request.generation, now: Date.now() };
  }

  async open(ports: Ports | Promise<Ports>): Promise<void> {
    this.#ports = await ports;
  }

  get ports(): Ports {
    if (!this.#ports) throw new Error('The ports are not open.');
    return this.#ports;
  }

  get observation(): ObservedTarget {
    const { target } = this.facts;
    if (!target || target instanceof Refusal) throw new Error('The target has not been observed.');
    return target;
  }

  get now(): number {
    return this.facts.now;
  }

  wakeAt(time: number): void {
    this.dueAt = Math.min(this.dueAt, time);
  }

  warn(problem: Problem): void {
    this.#warnings.push(problem);
  }

  imageStatus(name: string): ImageStatus {
    return this.state.images.find((image) => image.name === name) ?? { name };
  }

  noteImage(name: string, learnt: Partial<ImageStatus>): void {
    const images = this.state.images.map((image) => (image.name === name ? { ...image, ...learnt } : image));
    this.state = { ...this.state, images };
  }

  lookup(
    { credentials, isFresh }: Pick<ImageSpec, 'credentials'> & { isFresh?: boolean },
    { cluster, workloads }: Observation = this.observation,
  ): Lookup {
    const { request, ports, polls } = this;
    const pods = workloads.map(({ namespace, template }) => ({ cluster, namespace, identity: template.spec }));
    const maxAgeMs = request.deadline ? Number.POSITIVE_INFINITY : intervalOf(request);
    const home = { cluster: ports.cluster, namespace: request.namespace };
    return lookupFor(ports.services, { home, credentials, pods, ...(isFresh ? { maxAgeMs: 0 } : { maxAgeMs, polls }) });
  }

  /** The same pass, for steps that should see more workloads than the target's. */
  seeing(observation: Observation): Pass {
    return {
      request: this.request,
      ports: this.ports,
      now: this.now,
      observation,
      wakeAt: (time) => this.wakeAt(time),
      warn: (problem) => this.warn(problem),
      imageStatus: (name) => this.imageStatus(name),
      noteImage: (name, learnt) => this.noteImage(name, learnt),
      lookup: (image) => this.lookup(image, observation),
    };
  }

  status(): RolloutStatus {
    return withObservations(this.state, this.facts, this.#warnings, this.stored);
  }

  prospect(): Prospect | undefined {
    const { target, tracked } = this.facts;
    if (!target || target instanceof Refusal) return undefined;
    const { candidate, write } = this.state;
    const waiting = candidate?.changes?.filter(isMove).map(({ source }) => source) ?? [];
    if (waiting.length > 0) return { view: this, sourceIds: waiting, neighbours: candidate?.neighbours };
    const images = !tracked || tracked instanceof Refusal ? [] : tracked.images;
    const followed = images.flatMap(({ sources }) => sources.map(({ id }) => id));
    const written = write?.changes?.map(({ source }) => source) ?? [];
    return { view: this, sourceIds: [...followed, ...written], neighbours: write?.neighbours };
  }

  async save(): Promise<Problem | undefined> {
    this.stored = this.status();
    return this.ports.save(this.stored, this.prospect()).catch((error: unknown) => {
      this.#saveError = error;
      throw error;
    });
  }

  /** An error that nobody foresaw becomes a fact like any other refusal, and so reaches the status. */
  refusalFor(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    const { write, candidate } = this.state;
    // A command that has done nothing has no status to keep.
    if (this.request.deadline && !write && !candidate) throw error;
    const stack = error instanceof Error ? error.stack : undefined;
    this.#ports?.services.log.error({ owner: this.request.owner?.name, stack }, 'unforeseen error');
    // A later refusal may take its place as the cause.
    this.warn(problemOf(error));
    return new Refusal(problemOf(error), { cause: error, retryAt: 0 });
  }

  /** Only a passing fault of the API server, or a status that could not be stored, is left to the driver. */
  async orRefusal<T>(work: Promise<T>): Promise<T | Refusal> {
    try {
      return await work;
    } catch (error) {
      if (isPassingFault(error) || error === this.#saveError) throw error;
      return this.refusalFor(error);
    }
  }

  end(): void {
    this.#ports?.prePull?.endPass(this.request);
  }
}
