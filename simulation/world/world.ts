import type { Setup } from '../history/history.ts';
import { App } from './app.ts';
import { BaseWorld } from './base-world.ts';

/** Workloads that each have a rollout of their own. */
export class World extends BaseWorld {
  readonly apps: App[];

  constructor(readonly setup: Setup) {
    super();
    this.apps = setup.apps.map((app) => new App(app, this.home, app.remote ? this.remote : this.home));
  }

  get subjects(): App[] {
    return this.apps;
  }

  get places(): App[] {
    return this.apps;
  }

  app(name: string): App | undefined {
    return this.apps.find((app) => app.name === name);
  }

  override calm(): void {
    super.calm();
    for (const { git } of this.apps) git?.sync();
  }
}
