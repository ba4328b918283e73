import { deployment, imageRollout, workload } from './manifests.ts';

/** What the tests of groups share. The group is `part-of=shop`. */

export const partOfShop = { 'part-of': 'shop' };
export const shop = ['-l', 'part-of=shop'];

export const inShop = (object) => ({
  ...object,
  metadata: { ...object.metadata, labels: { ...object.metadata.labels, ...partOfShop } },
});

export const member = (name: string, image: string, options = {}) => inShop(deployment(name, image, options));
export const idleMember = (name: string, image: string, kind = 'Deployment') =>
  inShop(workload(kind, name, image, kind === 'CronJob' ? {} : { replicas: 0 }));

/** `images` maps each entry's name to its image. */
export function groupRollout(name: string, images, spec = {}) {
  const entries = Object.entries(images).map(([entry, image]) => ({ name: entry, image }));
  return imageRollout(name, '', { target: { selector: { matchLabels: partOfShop } }, images: entries, ...spec });
}

/** Pushes each, such as `api:1`, with its name in /version. */
export async function pushAll(site, ...names: string[]) {
  const pushed = await Promise.all(names.map((name) => site.push(site.image(name), name)));
  return Object.fromEntries(names.map((name, position) => [name, pushed[position]]));
}

export const imagesOf = (site, ...names: string[]) => Promise.all(names.map((name) => site.imageOf(name)));
