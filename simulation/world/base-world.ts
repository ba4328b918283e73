import type { ApiRequest } from '../../src/clients/kube/api.ts';
import type { ImageRollout } from '../../src/model/api/rollout.ts';
import type { RolloutStatus } from '../../src/model/api/rollout-status.ts';
import { Clock } from '../clock.ts';
import type { AppTrouble, BaseSetup, GlobalEvent } from '../history/history.ts';
import { Cluster } from './cluster.ts';
import type { Images } from './pod.ts';
import { Registry } from './registry.ts';
import type { Requests } from './requests.ts';
import { Troubles } from './troubles.ts';
import type { Workload } from './workload.ts';

/** What an event turned out to concern, if it needs naming; `false` where there was nothing for it to do. */
export type Outcome = string | boolean;

/** A workload as its writers meet it. */
export interface Place {
  readonly name: string;
  readonly workload: Workload;
  readonly troubles: Troubles<AppTrouble>;
  /** What its images were before another writer's change. */
  displaced: Images | undefined;
  setSource(images: Images): void;
}

/** Is told what crosses between Landfall and the world. */
export interface Witness {
  /** A pass, or a whole command, begins from this copy of the rollout. */
  began(subject: Requests, rollout: ImageRollout): void;
  ended(subject: Requests, error?: unknown): void;
  /** Landfall has stored a status, or a command has ended with it. */
  reported(subject: Requests, status: RolloutStatus): void;
  /** Landfall is about to change these images, by a patch, a commit or a pull request. */
  writes(place: Place, images: Images): void;
  /** Landfall sends any request that changes something. */
  sends(what: string): void;
  /** Landfall sends a request to the registry of this name. */
  looksUp?(host: string): void;
  /** A port throws an error that nobody foresaw. */
  threw(subject: Requests): void;
  /** The API server refuses a status for its shape. */
  malformed(subject: Requests, why: string): void;
}

/** The home cluster, at the address by which another cluster's controller would reach it. */
export const homeFromAfar = 'https://afar.test';

/** All that is outside Landfall, as far as every family of histories has it. */
export abstract class BaseWorld {
  readonly clock = new Clock();
  readonly registry = new Registry(this.clock);
  readonly home = new Cluster(this.clock, this.registry, 'https://home.test');
  readonly remote = new Cluster(this.clock, this.registry, 'https://remote.test');
  readonly troubles = new Troubles(this.clock);
  /** Since when all rollouts are paused. */
  pausedAt: number | undefined;
  abstract readonly setup: BaseSetup;
  abstract readonly subjects: readonly Requests<{ interval: number }>[];
  abstract readonly places: readonly Place[];

  /** Answers a request that changes the Job of a step. `undefined` for any other Job. */
  writeJob?(request: ApiRequest, name: string): object | undefined;

  subject(name: string): Requests | undefined {
    return this.subjects.find((subject) => subject.name === name);
  }

  /** Ends every fault. What people have asked for, and what was pushed, stays. */
  calm(): void {
    for (const { troubles } of [this, ...this.places]) troubles.endAll();
  }

  /** Those that act on Landfall's process are not the world's. */
  applyGlobal(event: GlobalEvent): boolean {
    const { troubles, home, clock } = this;
    if (event.type === 'pause') {
      this.pausedAt ??= clock.now;
      home.store.put('configmaps', { metadata: { name: 'landfall-pause' } });
    } else if (event.type === 'unpause') {
      this.pausedAt = undefined;
      home.store.remove('configmaps', 'landfall-pause');
    } else if (event.type === 'loseLease') troubles.begin('lease', event.seconds);
    else if (event.type === 'registryDown') troubles.begin(`registry ${event.status}`, event.seconds);
    else if (event.type === 'refuseReads') troubles.begin(`refuse ${event.kinds} ${event.status}`, event.seconds);
    else if (event.type === 'staleCache') troubles.begin(`stale ${event.kinds}`, event.seconds);
    else if (event.type === 'portThrows') troubles.begin(`throw ${event.port}`, event.seconds);
    else if (event.type === 'cutOffUpstreams') troubles.begin(homeFromAfar, event.seconds);
    else return false;
    return true;
  }
}
