import { deployment, imageRollout } from './manifests.ts';

export const reached = (phase, digest) => (status) =>
  status.phase === phase && status.attempt.images[0].digest === digest;
export const failed = (text) => (status) => status.phase === 'Failed' && status.cause.includes(text);

/** A Verified Deployment for each name, each with a repository of its own. Gives what they run. */
export async function verified(site, specs, controller = {}) {
  const good = {};
  for (const [name, spec] of Object.entries(specs)) {
    good[name] = await site.push(site.image(`${name}:dev`), 'good');
    await site.create(deployment(name, good[name].pinned), imageRollout(name, site.image(`${name}:dev`), spec));
  }
  await site.controller(controller);
  for (const name of Object.keys(specs)) await site.statusOf(name, 'Verified');
  return good;
}

export const because = (reason) => (status) => status.reason === reason;
export const condition = (status, type) => status.conditions.find((one) => one.type === type);
