import type { AppEvent, Event, ImageName } from '../history/history.ts';
import { type App, imageOf } from './app.ts';
import type { Outcome } from './base-world.ts';
import { CronJob } from './cron-job.ts';
import type { Images } from './pod.ts';
import { labelOf, referenceTo } from './registry.ts';
import { Stepwise } from './stepwise.ts';
import type { World } from './world.ts';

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
  if (app.intent.isDeleted) return false;
  const images = Object.keys(app.source).flatMap((container): ImageName | [] => imageOf(container) ?? []);
  const builds = [...new Set(images)].flatMap((image) => app.meant(image) ?? []);
  app.approve(builds.map(({ digest }) => digest));
  return builds.map(labelOf).join(' and ');
}

function applyToApp(app: App, event: AppEvent): Outcome {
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
    case 'approve':
      return approve(app);
    default:
      return app.steer(event);
  }
}

/** Makes an event happen, if it is one of the world's. Those that act on Landfall's process are not. */
export function applyEvent(world: World, event: Event): Outcome {
  if (!('app' in event)) return world.applyGlobal(event);
  const app = world.app(event.app);
  return app !== undefined && applyToApp(app, event);
}
