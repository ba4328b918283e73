import { createHash } from 'node:crypto';
import type { Checkout } from './checkout.ts';
import { objectsWithImages, sitesIn } from './images.ts';
import { nextTag, type Reference, sameImage, sameRepository, showReference } from './reference.ts';
import type { Subject } from './subject.ts';

/** `helmRelease` is for an image that only the values of a HelmRelease spell, with no chart to prove it by. */
export type Group = 'rendered' | 'helmRelease';

export interface Case {
  subject: Subject;
  group: Group;
  from: Reference;
  to: Reference;
}

const digest = `sha256:${createHash('sha256').update('a new image').digest('hex')}`;

/** For each distinct image, a new tag, and that tag with a digest. */
export function casesOf(subject: Subject, checkout: Checkout): Case[] {
  const running = objectsWithImages(checkout.before(subject))
    .flatMap((object) => sitesIn(object, checkout.hasChart))
    .flatMap(({ image, role }) => (image && role !== 'bystander' ? [{ image, role }] : []));
  return running.flatMap(({ image: from }, index) => {
    if (running.findIndex(({ image }) => sameImage(image, from)) !== index) return [];
    const isRendered = running.some(({ image, role }) => role === 'rendered' && sameImage(image, from));
    const group: Group = isRendered ? 'rendered' : 'helmRelease';
    const taken = new Set(running.filter(({ image }) => sameRepository(image, from)).map(({ image }) => image.tag));
    let tag = nextTag(from.tag);
    while (taken.delete(tag)) tag = nextTag(tag);
    return ['', digest].map((pin) => ({ subject, group, from, to: { ...from, tag, digest: pin } }));
  });
}

export const argumentsFor = ({ subject: { path, values }, to }: Case): string[] => [
  ...['set-image', path, showReference(to)],
  ...(values ? ['-f', values] : []),
];

/** `count` of the items, evenly spread. */
export function sample<T>(items: readonly T[], count: number): T[] {
  const chosen = new Set(Array.from({ length: count }, (_, n) => Math.floor(((n + 0.5) * items.length) / count)));
  return items.filter((_, index) => chosen.has(index));
}
