import { setTimeout as sleep } from 'node:timers/promises';
import { second } from '../base/duration.ts';
import type { Log } from '../base/log.ts';
import { leaseLabel } from '../base/names.ts';
import { ifAvailable, messageOf, Refusal } from '../base/problem.ts';
import type { KubeApi } from '../clients/kube/api.ts';
import { type Lease, leases } from '../clients/kube/builtin.ts';
import { ApiError, hasStatus, unlessStatus } from '../clients/kube/errors.ts';
import { pathOf } from '../clients/kube/resource.ts';
import type { Holder } from './holder.ts';

export interface ElectionOptions {
  namespace: string;
  name: string;
  durationMs: number;
  holder: Holder;
  log: Log;
}

/** A Lease wants microseconds. */
const microTime = (): string => new Date().toISOString().replace('Z', '000Z');

/** Time since the call, by whichever clock says more: one stands still while a machine sleeps, the other can be set back. */
function stopwatch(): () => number {
  const [wall, steady] = [Date.now(), performance.now()];
  return () => Math.max(Date.now() - wall, performance.now() - steady);
}

/**
 * Leader election on a Lease. No two clocks are compared: a standby takes over once it has seen no change for the
 * whole duration, and a leader stops writing when two thirds of it have passed since it sent its last renewal.
 */
export class Election {
  /** The Lease as last seen, and when it was first seen so. */
  #seen: { lease: Lease; at: number } | undefined;
  #sinceRenewal: (() => number) | undefined;

  /** `api` is its own, so that renewals neither queue behind other requests nor meet the fence. */
  constructor(
    private readonly api: Pick<KubeApi, 'json'>,
    private readonly options: ElectionOptions,
  ) {}

  get mayWrite(): boolean {
    return this.#sinceRenewal !== undefined && this.#sinceRenewal() < (this.options.durationMs * 2) / 3;
  }

  /** Resolves with whether it leads; false once the signal has ended the wait. */
  async acquire(signal: AbortSignal, onStandby: (leader: string | undefined) => void): Promise<boolean> {
    for (let tries = 0; !signal.aborted; tries++) {
      try {
        const lease = await this.#read();
        if (this.#isFree()) {
          await this.#claim(lease);
          return true;
        }
      } catch (error) {
        // A missing right or a wrong address should stop the start, not be retried in silence.
        if (tries === 0 && !hasStatus(error, 409)) throw error;
        this.#noteFailure(error);
      }
      onStandby(this.#seen?.lease.spec?.holderIdentity);
      await this.#pause(signal);
    }
    return false;
  }

  /** Renews until the signal. An outage only stops the writes; it throws once another replica has held the Lease. */
  async hold(signal: AbortSignal): Promise<void> {
    const { holder, namespace, name } = this.options;
    for (let isCurrent = true; await this.#pause(signal); ) {
      try {
        const lease = isCurrent ? this.#seen?.lease : await this.#read();
        if (lease && lease.spec?.holderIdentity !== holder.identity) break;
        await this.#claim(lease);
        isCurrent = true;
      } catch (error) {
        isCurrent = false;
        this.#noteFailure(error);
      }
    }
    if (signal.aborted) return;
    this.#sinceRenewal = undefined;
    const cause = `Lease ${namespace}/${name} has passed to ${this.#seen?.lease.spec?.holderIdentity || 'another replica'}.`;
    throw new Refusal({ reason: 'LeaseLost', cause, fix: 'Start this replica again, and it will stand by.' });
  }

  /** Ends the writes, then lets a standby take over at once. */
  async release(): Promise<void> {
    if (!this.#sinceRenewal) return;
    this.#sinceRenewal = undefined;
    const lease = await ifAvailable(this.#read());
    if (lease?.spec?.holderIdentity !== this.options.holder.identity) return;
    await ifAvailable(this.#send('update', { ...lease, spec: { ...lease.spec, holderIdentity: undefined } }));
  }

  /** A Lease that was deleted is waited out like any other, as its holder may not know yet. */
  #isFree(): boolean {
    const { holder, durationMs } = this.options;
    const { holderIdentity, leaseDurationSeconds = durationMs / second } = this.#seen?.lease.spec ?? {};
    if (!this.#seen || !holderIdentity || holderIdentity === holder.identity) return true;
    return holder.knowsEnded(holderIdentity) || performance.now() - this.#seen.at >= leaseDurationSeconds * second;
  }

  #read(): Promise<Lease | undefined> {
    return unlessStatus(this.#send('get'), 404);
  }

  /** Fails with 409 unless the Lease is still as it was read. */
  async #claim(lease: Lease | undefined): Promise<void> {
    const { namespace, name, durationMs, holder } = this.options;
    const renewTime = microTime();
    const takeover = { acquireTime: renewTime, leaseTransitions: lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0 };
    const spec = {
      ...(lease?.spec?.holderIdentity === holder.identity ? lease.spec : takeover),
      ...{ holderIdentity: holder.identity, leaseDurationSeconds: Math.ceil(durationMs / second), renewTime },
    };
    const labels = { ...lease?.metadata.labels, [leaseLabel]: 'true' };
    const metadata = { namespace, name, ...lease?.metadata, labels };
    const sinceSent = stopwatch();
    await this.#send(lease ? 'update' : 'create', { apiVersion: leases.apiVersion, kind: leases.kind, metadata, spec });
    this.#sinceRenewal = sinceSent;
  }

  async #send(verb: 'get' | 'create' | 'update', body?: Lease): Promise<Lease> {
    const { namespace, name, durationMs } = this.options;
    const lease = await this.api.json<Lease>({
      ...{ verb, resource: leases, namespace, body },
      method: { get: 'GET', create: 'POST', update: 'PUT' }[verb],
      path: pathOf(leases, namespace, verb === 'create' ? undefined : name),
      // The first request may have a login program to wait for.
      signal: this.#seen && AbortSignal.timeout(Math.ceil(durationMs / 3)),
    });
    const isNews = lease.metadata.resourceVersion !== this.#seen?.lease.metadata.resourceVersion;
    if (isNews) this.#seen = { lease, at: performance.now() };
    return lease;
  }

  #noteFailure(error: unknown): void {
    if (!(error instanceof ApiError)) throw error;
    const level = hasStatus(error, 409) ? 'debug' : 'warn';
    this.options.log[level]({ error: messageOf(error), mayWrite: this.mayWrite }, 'lease request failed');
  }

  /** Resolves with whether to go on. */
  #pause(signal: AbortSignal): Promise<boolean> {
    return sleep(this.options.durationMs / 7.5, true, { signal }).catch(() => false);
  }
}
