import type { ImageRollout } from '../../src/model/api/rollout.ts';
import type { RolloutStatus } from '../../src/model/api/rollout-status.ts';
import { Clock } from '../clock.ts';
import type { Setup } from '../history/history.ts';
import { App } from './app.ts';
import { Cluster } from './cluster.ts';
import type { Images } from './pod.ts';
import { Registry } from './registry.ts';
import { Troubles } from './troubles.ts';

/** Is told what crosses between Landfall and the world. */
export interface Witness {
  /** A pass, or a whole command, begins from this copy of the rollout. */
  began(app: App, rollout: ImageRollout): void;
  ended(app: App, error?: unknown): void;
  /** Landfall has stored a status, or a command has ended with it. */
  reported(app: App, status: RolloutStatus): void;
  /** Landfall is about to change these images, by a patch, a commit or a pull request. */
  writes(app: App, images: Images): void;
  /** Landfall sends any request that changes something. */
  sends(what: string): void;
  /** A port throws an error that nobody foresaw. */
  threw(app: App): void;
  /** The API server refuses a status for its shape. */
  malformed(app: App, why: string): void;
}

/** All that is outside Landfall. */
export class World {
  readonly clock = new Clock();
  readonly registry = new Registry(this.clock);
  readonly home = new Cluster(this.clock, this.registry, 'https://home.test');
  readonly remote = new Cluster(this.clock, this.registry, 'https://remote.test');
  readonly troubles = new Troubles(this.clock);
  readonly apps: App[];
  /** Since when all rollouts are paused. */
  pausedAt: number | undefined;

  constructor(readonly setup: Setup) {
    this.apps = setup.apps.map((app) => new App(app, this.home, app.remote ? this.remote : this.home));
  }

  app(name: string): App | undefined {
    return this.apps.find((app) => app.name === name);
  }

  /** Ends every fault. What people have asked for, and what was pushed, stays. */
  calm(): void {
    this.troubles.endAll();
    for (const { troubles, git } of this.apps) {
      troubles.endAll();
      git?.sync();
    }
  }
}
