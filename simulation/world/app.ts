import type { ImageSpec, RolloutSpec } from '../../src/model/api/rollout-spec.ts';
import type { AppSetup, AppTrouble, Follow, ImageName, Settings } from '../history/history.ts';
import type { Cluster } from './cluster.ts';
import { CronJob } from './cron-job.ts';
import { Deployment } from './deployment.ts';
import { Git } from './git.ts';
import { OneByOne } from './one-by-one.ts';
import type { Images } from './pod.ts';
import { type Build, type Repository, referenceTo, registryHost } from './registry.ts';
import { type Intent as AnyIntent, Requests } from './requests.ts';
import { Stepwise } from './stepwise.ts';
import { Troubles } from './troubles.ts';
import type { Workload } from './workload.ts';

export type Intent = AnyIntent<Settings>;

const kinds = { Deployment, StatefulSet: OneByOne, DaemonSet: OneByOne, CronJob };

/** Open for the first two minutes of every four. */
const window = { schedule: '*/4 * * * *', duration: '2m' };
export const isWindowOpen = (time: number): boolean => new Date(time).getUTCMinutes() % 4 < 2;

/** The image that a container uses. The proxy's is in no spec. */
export const imageOf = (container: string): ImageName | undefined =>
  (({ a: 'a', twin: 'a', b: 'b' }) as Record<string, ImageName>)[container];

/** A workload, its repositories, and the `ImageRollout` that people keep for it. */
export class App extends Requests<Settings> {
  readonly troubles: Troubles<AppTrouble>;
  readonly workload: Workload;
  readonly git: Git | undefined;
  /** What the images were before their last change, and before another writer's. */
  earlier: Images | undefined;
  displaced: Images | undefined;

  constructor(
    readonly setup: AppSetup,
    home: Cluster,
    cluster: Cluster,
  ) {
    super(setup.name, home);
    this.troubles = new Troubles(home.clock);
    const first = (image: string): string => {
      const reference = referenceTo(
        this.repository(image).back(0),
        setup.settings.a === 'semver' ? undefined : 'stable',
      );
      return setup.pinned || image === 'proxy' ? reference : reference.replace(/@.*/, '');
    };
    const images = { a: first('a'), ...(setup.twin && { twin: first('a') }), b: first('b'), proxy: first('proxy') };
    this.workload = new (setup.plan ? Stepwise : kinds[setup.kind])(setup, cluster, this.troubles, images);
    this.workload.start();
    if (setup.writer !== 'live')
      this.git = new Git(home.clock, this.troubles, images, (applied) => this.workload.setImages(applied));
    this.ask({ settings: setup.settings, controls: {} });
  }

  /** The images in the place that Landfall writes to. */
  get source(): Images {
    return this.git?.tip.images ?? this.workload.revision.images;
  }

  repository(image: string): Repository {
    return this.home.registry.repository(`shop/${this.name}-${image}`);
  }

  /** What an entry of the spec stands for now, if the registry has it. */
  meant(image: ImageName, settings = this.intent.settings): Build | undefined {
    const { tags, builds } = this.repository(image);
    const follow = settings[image];
    if (follow === 'digest') return builds[0]?.deletedAt ? undefined : builds[0];
    if (follow !== 'semver') return follow ? tags.get(follow) : undefined;
    return builds.findLast((build) => build.fitsNodes && tags.has(`1.${build.number}.0`));
  }

  setSource(images: Images): void {
    this.earlier = this.source;
    if (this.git) this.git.commit(images);
    else this.workload.setImages(images);
  }

  #imageSpec(name: ImageName, follow: Follow): ImageSpec {
    const { path, builds } = this.repository(name);
    const image = `${registryHost}/${path}`;
    if (follow === 'semver') return { name, image, select: { semver: '^1' } };
    return { name, image: follow === 'digest' ? `${image}@${builds[0]?.digest}` : `${image}:${follow}` };
  }

  protected specOf(settings: Settings): RolloutSpec {
    const { a, b, independent, interval, timeout, soak, rollBack, minAge, approval, signature } = settings;
    const { kind, name, writer, plan } = this.setup;
    const gates = {
      ...(minAge > 0 && { minAge: `${minAge}s` }),
      ...(approval && { approval: 'Manual' as const }),
      ...(settings.window && { windows: [window] }),
      ...(signature && { signature: { keys: [{ secretRef: { name: 'cosign' } }] } }),
    };
    const repository = 'https://git.test/deploy.git';
    return {
      target: { kind: plan?.isNamed ? 'Rollout' : kind, name },
      images: [this.#imageSpec('a', a), ...(b ? [this.#imageSpec('b', b)] : [])],
      interval: `${interval}s`,
      verify: {
        timeout: `${timeout}s`,
        ...(soak > 0 && { soak: `${soak}s` }),
        onFailure: rollBack ? 'RollBack' : 'Hold',
      },
      ...(independent && { independent }),
      ...(Object.keys(gates).length > 0 && { gates }),
      ...(settings.prePull && { prePull: { nodes: 'Running' } }),
      ...(settings.suspend && { suspend: true }),
      ...(settings.dryRun && { dryRun: true }),
      ...(writer !== 'live' && { git: { repository, ...(writer === 'pullRequest' && { pullRequest: {} }) } }),
    };
  }
}
