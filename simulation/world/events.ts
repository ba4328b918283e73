import type { AppEvent, Event, ImageName } from '../history/history.ts';
import { type App, imageOf } from './app.ts';
import { CronJob } from './cron-job.ts';
import type { Images } from './pod.ts';
import { labelOf, referenceTo } from './registry.ts';
import { Stepwise } from './stepwise.ts';
import type { World } from './world.ts';

/** What the event turned out to concern, if it needs naming; `false` where there was nothing for it to do. */
type Outcome = string | boolean;

function overwrite(app: App, images: Images | undefined): boolean {
  if (!images || Object.entries(images).every(([name, image]) => app.source[name] === image)) return false;
  app.displaced ??= app.source;
  app.setSource(images);
  return true;
}

function changeImage(app: App, event: Extract<AppEvent, { back: number }>): Outcome {
  const repository = app.repository(event.image);
  const build = repository.back(event.back);
  if (event.type === 'moveTag') repository.moveTags(build);
  else if (event.type === 'deleteImage') repository.delete(build);
  else if (event.type === 'sign') repository.sign(build);
  else if (!overwrite(app, { [event.image]: referenceTo(build) })) return false;
  return labelOf(build);
}

function approve(app: App): Outcome {
  const { controls } = app.intent;
  const images = Object.keys(app.source).flatMap((container): ImageName | [] => imageOf(container) ?? []);
  const builds = [...new Set(images)].flatMap((image) => app.meant(image) ?? []);
  const digests = [controls.approve ?? [], builds.map(({ digest }) => digest)].flat();
  app.ask({ controls: { ...controls, approve: digests.join(',') } });
  return builds.map(labelOf).join(' and ');
}

function steer({ home }: World, app: App, event: AppEvent): Outcome {
  const { controls, settings, isDeleted } = app.intent;
  if (isDeleted !== (event.type === 'recreate')) return false;
  if (event.type === 'approve') return approve(app);
  if (event.type === 'recreate') {
    home.deleteWithPods('imagerollouts', app.name);
    app.ask({ controls: {}, isDeleted: false });
  } else if (event.type === 'delete') {
    app.ask({ isDeleted: true });
    if (!event.lingers) home.deleteWithPods('imagerollouts', app.name);
  } else if (event.type === 'edit') app.ask({ settings: { ...settings, ...event.settings } });
  else if (event.type === 'suspend') app.ask({ controls: { ...controls, suspend: 'true' } });
  else if (event.type === 'unsuspend') app.ask({ controls: { ...controls, suspend: 'false' } });
  else app.ask({ controls: { ...controls, [event.type]: `token-${app.intents.length}` } });
  return true;
}

function applyToApp(world: World, app: App, event: AppEvent): Outcome {
  const { workload, git } = app;
  if ('back' in event) return changeImage(app, event);
  if ('seconds' in event) {
    app.troubles.begin(event.type, event.seconds);
    return true;
  }
  switch (event.type) {
    case 'push':
      return labelOf(app.repository(event.image).push(event.behaviour, event.flaw));
    case 'revert':
      return overwrite(app, app.earlier);
    case 'dropHotfix': {
      const isDropped = overwrite(app, app.displaced);
      app.displaced = undefined;
      return isDropped;
    }
    case 'evict':
      return workload.evict();
    case 'runJob':
      return workload instanceof CronJob && workload.runJob();
    case 'promote':
    case 'abort':
    case 'retryAbort':
      return workload instanceof Stepwise && workload.steer(event.type);
    case 'scale':
      workload.scale(event.replicas);
      return true;
    case 'setting':
      workload.setSetting(event.missing);
      return true;
    case 'merge':
    case 'close': {
      const request = git?.openRequest;
      if (!request) return false;
      if (event.type === 'close') request.state = 'closed';
      else {
        [app.earlier, app.displaced] = [app.source, undefined];
        git.merge(request);
      }
      return true;
    }
    case 'command':
      return false;
    default:
      return steer(world, app, event);
  }
}

/** Makes an event happen, if it is one of the world's. Those that act on Landfall's process are not. */
export function applyEvent(world: World, event: Event): Outcome {
  const { troubles, home, clock } = world;
  if ('app' in event) {
    const app = world.app(event.app);
    return app !== undefined && applyToApp(world, app, event);
  }
  if (event.type === 'pause') {
    world.pausedAt ??= clock.now;
    home.store.put('configmaps', { metadata: { name: 'landfall-pause' } });
  } else if (event.type === 'unpause') {
    world.pausedAt = undefined;
    home.store.remove('configmaps', 'landfall-pause');
  } else if (event.type === 'loseLease') troubles.begin('lease', event.seconds);
  else if (event.type === 'registryDown') troubles.begin(`registry ${event.status}`, event.seconds);
  else if (event.type === 'refuseReads') troubles.begin(`refuse ${event.kinds} ${event.status}`, event.seconds);
  else if (event.type === 'staleCache') troubles.begin(`stale ${event.kinds}`, event.seconds);
  else if (event.type === 'portThrows') troubles.begin(`throw ${event.port}`, event.seconds);
  else return false;
  return true;
}
