import type { Labels } from '../../src/model/api/objects.ts';
import type { ImageRollout } from '../../src/model/api/rollout.ts';
import type { RolloutSpec } from '../../src/model/api/rollout-spec.ts';
import type { Steering } from '../history/history.ts';
import type { Cluster } from './cluster.ts';
import { timestamp } from './store.ts';

/** What people have asked of a rollout, from `at` until the next. */
export interface Intent<Settings> {
  at: number;
  /** Of the object that first stated it. */
  resourceVersion: number;
  settings: Settings;
  controls: Readonly<Labels>;
  isDeleted: boolean;
}

/** An `ImageRollout` as people keep it, and all that they have asked of it. */
export abstract class Requests<Settings = unknown> {
  readonly intents: Intent<Settings>[] = [];

  constructor(
    readonly name: string,
    protected readonly home: Cluster,
  ) {}

  protected abstract specOf(settings: Settings): RolloutSpec;

  get intent(): Intent<Settings> {
    return this.intents.at(-1) as Intent<Settings>;
  }

  get rollout(): ImageRollout | undefined {
    return this.home.store.get('imagerollouts', this.name);
  }

  /** What was asked in this copy of the rollout. */
  intentIn({ metadata }: ImageRollout): Intent<Settings> {
    const version = Number(metadata.resourceVersion);
    return this.intents.findLast(({ resourceVersion }) => resourceVersion <= version) ?? this.intent;
  }

  /** Creates or edits the `ImageRollout`. */
  ask(change: Partial<Pick<Intent<Settings>, 'settings' | 'controls' | 'isDeleted'>>): void {
    const { settings, controls, isDeleted = false } = { ...this.intent, ...change };
    const { now } = this.home.clock;
    const [before, spec] = [this.rollout, this.specOf(settings)];
    const isEdit = JSON.stringify(before?.spec) !== JSON.stringify(spec);
    const { metadata } = this.home.store.put<ImageRollout>('imagerollouts', {
      metadata: {
        name: this.name,
        generation: (before?.metadata.generation ?? 0) + Number(isEdit),
        annotations: Object.fromEntries(
          Object.entries(controls).map(([name, value]) => [`landfall.dev/${name}`, value]),
        ),
        deletionTimestamp: isDeleted ? timestamp(now) : undefined,
      },
      spec,
      status: before?.status,
    });
    this.intents.push({ at: now, resourceVersion: Number(metadata.resourceVersion), settings, controls, isDeleted });
  }

  /** `false` where the rollout is in no state for it. */
  steer(event: Steering<Settings>): boolean {
    const { controls, settings, isDeleted } = this.intent;
    if (isDeleted !== (event.type === 'recreate')) return false;
    if (event.type === 'recreate') {
      this.home.deleteWithPods('imagerollouts', this.name);
      this.ask({ controls: {}, isDeleted: false });
    } else if (event.type === 'delete') {
      this.ask({ isDeleted: true });
      if (!event.lingers) this.home.deleteWithPods('imagerollouts', this.name);
    } else if (event.type === 'edit') this.ask({ settings: { ...settings, ...event.settings } });
    else if (event.type === 'suspend') this.ask({ controls: { ...controls, suspend: 'true' } });
    else if (event.type === 'unsuspend') this.ask({ controls: { ...controls, suspend: 'false' } });
    else this.ask({ controls: { ...controls, [event.type]: `token-${this.intents.length}` } });
    return true;
  }

  approve(digests: string[]): void {
    const { controls } = this.intent;
    this.ask({ controls: { ...controls, approve: [controls.approve ?? [], digests].flat().join(',') } });
  }
}
