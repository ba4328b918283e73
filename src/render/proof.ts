import { unique } from '../base/collections.ts';
import { type Problem, Refusal } from '../base/problem.ts';
import { didYouMean, listed } from '../base/text.ts';
import { isUseOf, type ObjectName, type WantedImage } from '../model/edit/wanted.ts';
import { sameImage, shortDigests, splitReference } from '../model/image/reference.ts';
import type { Rendered, RenderedImage } from './contract.ts';
import { Rejected } from './run.ts';
import { newFaults } from './validity.ts';

export const nameIn = (image: string): string => splitReference(image).name;

export function placeOf({ object, container }: RenderedImage): string {
  return `${container ? `container ${container} of ` : ''}${object.kind} ${shortDigests(object.name)}`;
}

/** A chart may drop the tag where there is a digest, but may not put another beside it. */
function yields({ image: wanted }: WantedImage, { image }: RenderedImage): boolean {
  const [want, got] = [splitReference(wanted), splitReference(image)];
  return sameImage(wanted, image) && (!want.tag || !got.tag || want.tag === got.tag);
}

const preferring = <T>(items: T[], test: (item: T) => boolean): T[] => (items.some(test) ? items.filter(test) : items);

/** The rendered images that must become the wanted one. */
export function aimedAt({ images }: Rendered, wanted: WantedImage, target?: ObjectName): RenderedImage[] {
  if (wanted.uses) return images.filter(({ id }) => wanted.uses?.includes(id));
  const containers = wanted.at?.containers;
  const named = wanted.at?.kustomize?.name;
  const uses = images.filter(({ container, image }) =>
    containers ? containers.includes(container ?? '') : isUseOf(wanted, image) || nameIn(image) === named,
  );
  const isOwn = ({ object }: RenderedImage): boolean =>
    object.kind.toLowerCase() === target?.kind.toLowerCase() && object.name === target.name;
  return preferring(preferring(uses, isOwn), ({ isTest }) => !isTest);
}

export function isSettled(rendered: Rendered, wanted: WantedImage, target?: ObjectName): boolean {
  const targeted = aimedAt(rendered, wanted, target);
  return targeted.length > 0 && targeted.every((use) => yields(wanted, use));
}

/** The same image in another render. Its object's name may hold the tag, as a migration Job's often does. */
export function counterpart(use: RenderedImage, before: Rendered, after: Rendered): RenderedImage | undefined {
  const twins = before.images.filter(({ id }) => id === use.id);
  const same = after.images.filter(({ id }) => id === use.id)[twins.indexOf(use)];
  if (same) return same;
  const renamed = (from: Rendered, to: Rendered): RenderedImage[] =>
    from.images.filter(
      ({ id, object, container }) =>
        object.kind === use.object.kind && container === use.container && !to.images.some((other) => other.id === id),
    );
  return renamed(after, before)[renamed(before, after).indexOf(use)];
}

export function notRendered({ images }: Rendered, wanted: WantedImage): Refusal {
  const containers = wanted.at?.containers;
  const present = unique(images.flatMap(({ container, image }) => (containers ? (container ?? []) : nameIn(image))));
  const [sought = ''] = containers ?? [nameIn(wanted.image)];
  const others = present.length > 0 ? ` There ${present.length > 1 ? 'are' : 'is'} ${listed(present, 5)}.` : '';
  const cause = `Nothing that is rendered ${containers ? `has a container ${listed(containers)}` : `uses ${sought}`}.${others}${didYouMean(sought, present)}`;
  const fix = 'Correct the image or the path, or name the values files that turn its workload on.';
  return new Refusal({ reason: 'ImageNotInTarget', cause, fix });
}

export function conflict(images: readonly { image: string }[], where: string): Refusal {
  const cause = `${listed(unique(images.map(({ image }) => shortDigests(image))))} are targeted at one value, ${where}.`;
  const fix = 'Give each image a value of its own, or ask for the same tag with pin: false.';
  return new Refusal({ reason: 'TargetConflict', cause, fix });
}

const pinFix = 'Give the chart a value for the digest, or write the tag alone: pin: false, or --no-pin.';

export function invalid(what: string, images: readonly WantedImage[]): Refusal {
  const isPinned = images.some(({ image }) => image.includes('@'));
  const fix = isPinned ? pinFix : 'Change the template so that it takes this tag, or use another tag.';
  return new Refusal({ reason: 'RenderInvalid', cause: `With the new image, ${what.replace(/\.$/, '')}.`, fix });
}

/** What rendered before an edit and does not after it is the edit's fault. */
export async function renderedAfter(render: Promise<Rendered>, images: readonly WantedImage[]): Promise<Rendered> {
  return render.catch((error: unknown) => {
    throw error instanceof Rejected ? invalid(`rendering fails. ${error.problem.cause}`, images) : error;
  });
}

function requireEffect(
  before: Rendered,
  after: Rendered,
  wanted: WantedImage,
  all: readonly WantedImage[],
  target?: ObjectName,
): RenderedImage[] {
  const earlier = aimedAt(before, wanted, target);
  const pairs =
    earlier.length > 0
      ? earlier.map((use) => ({ use, now: counterpart(use, before, after) }))
      : aimedAt(after, wanted, target).map((use) => ({ use, now: use }));
  if (pairs.length === 0) throw notRendered(after, wanted);
  for (const { use, now } of pairs) {
    if (now && yields(wanted, now)) continue;
    const rival = now && all.find((other) => yields(other, now) && now.image !== use.image);
    if (rival) throw conflict([wanted, rival], `the one that feeds ${placeOf(use)}`);
    const result = now
      ? `would ${now.image === use.image ? 'still ' : ''}have ${shortDigests(now.image)}`
      : 'would be gone';
    const cause = `After the edit, ${placeOf(use)} ${result}, and not ${shortDigests(wanted.image)}.`;
    const fix = 'Write where the image is set last, or remove what overrides it.';
    throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
  }
  return pairs.flatMap(({ now }) => now ?? []);
}

/** What becomes of the images that an edit moves although nobody asked for that. */
function bystanders(before: Rendered, after: Rendered, moved: readonly RenderedImage[]): RenderedImage[] {
  return before.images.flatMap((from) => {
    const to = counterpart(from, before, after);
    return to && to.image !== from.image && !moved.includes(to) ? to : [];
  });
}

/** Holds a render to the wanted images, and checks all else that changed. Gives warnings, or refuses. */
export function prove(
  before: Rendered,
  after: Rendered,
  images: readonly WantedImage[],
  target?: ObjectName,
): Problem[] {
  const moved = images.flatMap((wanted) => requireEffect(before, after, wanted, images, target));
  const [fault, ...more] = newFaults(before, after);
  if (fault) throw invalid(more.length > 0 ? `${fault} (and ${more.length} more like it)` : fault, images);
  const others = bystanders(before, after, moved);
  for (const other of others) {
    const { digest } = splitReference(other.image);
    const owners = images.filter(({ image }) => digest && splitReference(image).digest === digest);
    if (owners.length === 0 || owners.some((owner) => isUseOf(owner, other.image))) continue;
    throw invalid(`${placeOf(other)} would get ${shortDigests(other.image)}, whose digest is another image's`, images);
  }
  const named = others
    .filter(({ isTest }) => !isTest)
    .map((other) => `${placeOf(other)} to ${shortDigests(other.image)}`);
  if (named.length === 0) return [];
  const fix = 'Nothing, if they should move together. Else give them a value of their own.';
  return [{ reason: 'AlsoChanges', cause: `The edit also moves ${listed(named)}.`, fix }];
}

/** The warning for an edit that nothing could render. */
export function unproved({ cause, fix }: Pick<Problem, 'cause' | 'fix'>): Problem {
  return { reason: 'RenderUnavailable', cause: `The edit is not proved by rendering. ${cause}`, fix };
}
