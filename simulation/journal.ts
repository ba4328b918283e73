import type { RolloutStatus } from '../src/model/api/rollout-status.ts';
import { epoch } from './clock.ts';
import type { BaseWorld } from './world/base-world.ts';
import type { Images } from './world/pod.ts';
import { labelOf } from './world/registry.ts';
import type { Requests } from './world/requests.ts';
import type { Snapshot } from './world/workload.ts';

/** Counts by group and name, such as `phases` and `Blocked TagNotFound`. */
export type Coverage = Record<string, Record<string, number>>;

export interface JournalOptions {
  /** Counts go into this, which many histories may share. */
  coverage?: Coverage;
  /** Only violations of this kind count, and the history ends at the first. */
  stopAt?: string;
  /** `verbose` adds each status whole, and each pass and the error that ends it. */
  story?: 'brief' | 'verbose';
}

/** Far more than any history needs. */
const mostPasses = 3000;

function timeText(time: number): string {
  const seconds = (time - epoch) / 1000;
  return `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(2).padStart(5, '0')}`.padStart(8);
}

function podsText({ pods, jobs }: Snapshot): string {
  const all = jobs.length > 0 ? jobs : pods.map((pod) => ({ pod, state: pod.readySince ? 'Ready' : 'not Ready' }));
  const texts = all.map(({ pod, state }) => {
    const containers = Object.entries(pod.containers)
      .filter(([name]) => name !== 'proxy')
      .map(([name, { build, fault }]) => `${name}=${build ? `v${build.number}` : '-'}${fault ? ` ${fault}` : ''}`);
    return `[${pod.revision.hash} ${pod.scheduledAt ? state : `${state}, unscheduled`}: ${containers.join(', ')}]`;
  });
  return texts.join(' ') || 'none';
}

/** What one history showed: its violations, what it covered and, if asked for, its story. */
export class Journal {
  readonly violations = new Set<string>();
  readonly story: string[] = [];
  passes = 0;
  readonly #lastSaid = new Map<Requests, string>();

  constructor(
    private readonly world: BaseWorld,
    private readonly options: JournalOptions,
  ) {}

  get isTelling(): boolean {
    return this.options.story !== undefined;
  }

  get isOver(): boolean {
    return this.violations.has(this.options.stopAt ?? '');
  }

  count(group: string, name: string): void {
    const { coverage } = this.options;
    if (!coverage) return;
    coverage[group] ??= {};
    coverage[group][name] = (coverage[group][name] ?? 0) + 1;
  }

  note(text: string, isDetail = false): void {
    if (!this.isTelling || this.isOver || (isDetail && this.options.story !== 'verbose')) return;
    this.story.push(`${timeText(this.world.clock.now)}  ${this.#withVersions(text)}`);
  }

  /** Halts a history whose passes never stop. */
  passBegins({ name }: Requests): void {
    this.count('passes', 'begun');
    this.note(`${name}: a pass begins.`, true);
    if (++this.passes < mostPasses) return;
    this.checked('L1 passes never stop', false);
    this.world.clock.halt();
  }

  checked(kind: string, holds: boolean): void {
    this.count('checks', kind);
    if (holds || this.violations.has(kind) || kind !== (this.options.stopAt ?? kind)) return;
    this.note(`VIOLATION: ${kind}`);
    for (const { name, workload } of this.isTelling ? this.world.places : [])
      this.note(
        `  ${name} is at ${workload.revision.hash} (${this.#imagesText(workload.revision.images)}). Pods: ${podsText(workload.latest)}`,
      );
    this.violations.add(kind);
    if (this.isOver) this.world.clock.halt();
  }

  reported(app: Requests, status: RolloutStatus): void {
    const { phase, reason, cause, attempt } = status;
    this.count('phases', reason ? `${phase} ${reason}` : `${phase}`);
    if (!this.isTelling) return;
    const subject = this.#imagesText(
      Object.fromEntries(attempt?.images?.map(({ name, image }) => [name, image]) ?? []),
    );
    const said = `${phase}${reason ? `, ${reason}` : ''} (${subject || 'no image'})`;
    if (said !== this.#lastSaid.get(app))
      this.note(`  ${app.name} is ${said}${cause && phase !== 'Progressing' ? `: ${cause}` : ''}`);
    this.#lastSaid.set(app, said);
    this.note(`  ${JSON.stringify(status)}`, true);
  }

  wrote(name: string, verb: string, images: Images): void {
    if (this.isTelling) this.note(`  Landfall ${verb} ${name}: ${this.#imagesText(images)}`);
  }

  #imagesText(images: Images): string {
    const shown = Object.entries(images).filter(([name]) => name !== 'proxy');
    const versionOf = (image: string): string =>
      image.includes('@') ? `v${this.world.registry.resolve(image)?.number}` : image.replace(/.*:/, '');
    return shown.map(([name, image]) => `${name}=${versionOf(image)}`).join(', ');
  }

  /** Digests, whole or shortened, as the names of their builds. */
  #withVersions(text: string): string {
    return text.replace(/sha256:[0-9a-f]+…?/g, (digest) => {
      const build = this.world.registry.builds().find((one) => one.digest.startsWith(digest.replace('…', '')));
      return build ? `<${labelOf(build)}>` : digest;
    });
  }
}
