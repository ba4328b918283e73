import { spend } from '../base/budget.ts';
import { getOrCreate, groupBy, preferring, unique } from '../base/collections.ts';
import { sameJson } from '../base/json.ts';
import { formatPath } from '../base/path.ts';
import { type Problem, Refusal } from '../base/problem.ts';
import { didYouMean, listed } from '../base/text.ts';
import type { MoveSummary } from '../model/api/rollout-status.ts';
import { onlyDescribesImages } from '../model/edit/kinds.ts';
import { isTarget, nameOf } from '../model/edit/manifests.ts';
import {
  eachExcludingOtherTags,
  isUseOf,
  namesRepository,
  type ObjectName,
  otherLinesLeft,
  type WantedImage,
} from '../model/edit/wanted.ts';
import { sameImage, shortDigests, splitReference } from '../model/image/reference.ts';
import { isSameFlavour } from '../model/image/tag-lines.ts';
import type { ImageMove, Proof, Rendered, RenderedImage, Values } from './contract.ts';
import { idOf } from './images.ts';
import { Rejected } from './run.ts';
import { lostVariable, newFaults } from './validity.ts';

export const nameIn = (image: string): string => splitReference(image).name;

const tagIn = (image: string): string | undefined => splitReference(image).tag;

export function placeOf({ object, container, path }: Pick<RenderedImage, 'object' | 'container' | 'path'>): string {
  return `${container ? `container ${container}` : formatPath(path)} of ${object.kind} ${shortDigests(object.name)}`;
}

/** A chart may drop the tag where there is a digest, but may not put another beside it. */
function yields({ image: wanted }: WantedImage, { image }: RenderedImage): boolean {
  const [want, got] = [splitReference(wanted), splitReference(image)];
  return sameImage(wanted, image) && (!want.tag || !got.tag || want.tag === got.tag);
}

/** The rendered images that must become the wanted one. */
export function aimedAt({ images }: Rendered, wanted: WantedImage, target?: ObjectName): RenderedImage[] {
  spend(200 * images.length, rendering);
  const ids = wanted.uses && new Set(wanted.uses);
  if (ids) return images.filter(({ id }) => ids.has(id));
  const containers = wanted.at?.containers;
  const named = wanted.at?.kustomize?.name;
  const uses = images.filter(({ container, image }) =>
    containers ? containers.includes(container ?? '') : isUseOf(wanted, image) || nameIn(image) === named,
  );
  const isOwn = ({ object, deployedBy = [] }: RenderedImage): boolean =>
    [object, ...deployedBy].some((one) => isTarget(one, target));
  return preferring(preferring(uses, isOwn), ({ isTest }) => !isTest);
}

/** The images, each told apart from the other flavours of its repository that are rendered. */
export function excludingOtherTagsIn(
  rendered: Rendered,
  images: readonly WantedImage[],
  target?: ObjectName,
): WantedImage[] {
  const inUse = (wanted: WantedImage): string[] => aimedAt(rendered, wanted, target).map(({ image }) => image);
  return eachExcludingOtherTags(images, inUse, 'inOneEnvironment');
}

export function isSettled(rendered: Rendered, wanted: WantedImage, target?: ObjectName): boolean {
  const targeted = aimedAt(rendered, wanted, target);
  return targeted.length > 0 && targeted.every((use) => yields(wanted, use));
}

const rendering = 'The list of rendered images';
const byId = new WeakMap<RenderedImage[], Map<string, RenderedImage[]>>();
const imagesById = ({ images }: Rendered): Map<string, RenderedImage[]> =>
  getOrCreate(byId, images, () => groupBy(images, ({ id }) => id));

/** The same image in another render. Its object's name may hold the tag, as a migration Job's often does. */
export function counterpart(use: RenderedImage, before: Rendered, after: Rendered): RenderedImage | undefined {
  const twins = imagesById(before).get(use.id) ?? [];
  spend(twins.length, rendering);
  const same = imagesById(after).get(use.id)?.[twins.indexOf(use)];
  if (same) return same;
  spend(10 * (before.images.length + after.images.length), rendering);
  const renamed = (from: Rendered, to: Rendered): RenderedImage[] =>
    from.images.filter(
      ({ id, object, container }) =>
        object.kind === use.object.kind && container === use.container && !imagesById(to).has(id),
    );
  return renamed(after, before)[renamed(before, after).indexOf(use)];
}

/** A controller may read an image from its settings, as Knative does its sidecar's. A rollout is about what runs. */
export function onlyDescribed({ objects }: Rendered, { image, running }: WantedImage): Refusal | undefined {
  if (running) return undefined;
  const sought = nameIn(image);
  const namesIt = (object: Values): boolean => {
    const text = JSON.stringify(object);
    return text.includes(`"${sought}:`) || text.includes(`"${sought}@`);
  };
  const names = objects.filter((object) => onlyDescribesImages(object) && namesIt(object)).map(nameOf);
  if (names.length === 0) return undefined;
  const cause = `No container that is rendered runs ${sought}. It is only named by ${listed(names.map(({ kind, name }) => `${kind} ${name}`))}.`;
  return new Refusal({
    reason: 'ImageLeftAlone',
    cause,
    fix: 'To edit it there, give the file that holds it as the path.',
  });
}

export function notRendered({ images, releases = [] }: Rendered, wanted: WantedImage): Refusal {
  const containers = wanted.at?.containers;
  const present = unique(images.flatMap(({ container, image }) => (containers ? (container ?? []) : nameIn(image))));
  const [sought = ''] = containers ?? [nameIn(wanted.image)];
  const others = present.length > 0 ? ` There ${present.length > 1 ? 'are' : 'is'} ${listed(present, 5)}.` : '';
  const unseen = releases.find(({ whyNotRendered }) => whyNotRendered)?.whyNotRendered;
  if (unseen) {
    const cause = `${sought} is not in what could be rendered, and no values spell it out. ${unseen.cause}${others}`;
    return new Refusal({
      reason: 'ImageNotInTarget',
      cause,
      fix: `${unseen.fix} Or name the value: --path, or at.helm.`,
    });
  }
  const cause = `Nothing that is rendered ${containers ? `has a container ${listed(containers)}` : `uses ${sought}`}.${others}${didYouMean(sought, present)}`;
  const fix = 'Correct the image or the path, or name the values files that turn its workload on.';
  return new Refusal({ reason: 'ImageNotInTarget', cause, fix });
}

type AskedImage = Pick<WantedImage, 'image' | 'howToUnpin'>;

const unpinning = (images: readonly AskedImage[]): string =>
  images[0]?.howToUnpin ?? 'name the image without its digest';

export function conflict(images: readonly AskedImage[], where: string): Refusal {
  const cause = `${listed(unique(images.map(({ image }) => shortDigests(image))))} are targeted at one value, ${where}.`;
  const fix = `Give each image a value of its own, or ask for the same tag and write it alone: ${unpinning(images)}.`;
  return new Refusal({ reason: 'TargetConflict', cause, fix });
}

export const pinFix = (images: readonly AskedImage[]): string =>
  `Give the chart a value for the digest, or write the tag alone: ${unpinning(images)}.`;

export function invalid(what: string, images: readonly WantedImage[]): Refusal {
  const isPinned = images.some(({ image }) => image.includes('@'));
  const fix = isPinned ? pinFix(images) : 'Change the template so that it takes this tag, or use another tag.';
  return new Refusal({ reason: 'RenderInvalid', cause: `With the new image, ${what.replace(/\.$/, '')}.`, fix });
}

/** What rendered before an edit and does not after it is the edit's fault. */
export async function renderedAfter<T>(render: Promise<T>, images: readonly WantedImage[]): Promise<T> {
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

/** Every image that differs between two renders. */
export function movesBetween(before: Rendered, after: Rendered, asked?: readonly RenderedImage[]): ImageMove[] {
  const [unchanged, isAsked] = [new Set(after.images), new Set(asked)];
  return before.images.flatMap((use) => {
    const now = unchanged.has(use) ? undefined : counterpart(use, before, after);
    if (!now || now.image === use.image) return [];
    const { object, container, path, isTest, deployedBy } = now;
    const isUnasked = asked && !isAsked.has(now);
    return [{ object, container, path, isTest, deployedBy, from: use.image, to: now.image, isUnasked }];
  });
}

/** Refuses what an image that nobody asked for must never become. */
function checkUnasked(move: ImageMove, images: readonly WantedImage[], moves: readonly ImageMove[]): void {
  const { from, to } = move;
  const asked = moves.filter(({ isUnasked }) => !isUnasked);
  spend(4 * moves.length + 500 * asked.length, rendering);
  const isTwin = asked.some((other) => sameImage(other.from, from));
  const merger = images.find((wanted) => namesRepository(wanted, to) && tagIn(to) === tagIn(wanted.image));
  const isOtherImage = !isSameFlavour(tagIn(from), tagIn(to)) || merger?.otherTags?.includes(tagIn(from) ?? '');
  if (merger && isOtherImage && !isTwin && !move.isTest)
    throw conflict([merger, { image: from }], `the one that feeds ${placeOf(move)}`);
  // Once two versions are one, no rollback could part them again.
  const joined = asked.filter((other) => tagIn(other.to) === tagIn(to) && tagIn(to) !== undefined);
  if (joined[0] && !move.isTest && !joined.some((other) => tagIn(other.from) === tagIn(from))) {
    const cause = `${placeOf(move)} has ${shortDigests(from)}, and the edit would put it on the version of ${shortDigests(joined[0].to)}.`;
    throw new Refusal({
      reason: 'TargetConflict',
      cause,
      fix: 'Give each image a value of its own, or first set the shared one by hand.',
    });
  }
  const { digest } = splitReference(to);
  const owners = images.filter(({ image }) => digest && splitReference(image).digest === digest);
  const isOwner = (owner: WantedImage): boolean =>
    namesRepository(owner, to) && (!tagIn(to) || !tagIn(owner.image) || tagIn(to) === tagIn(owner.image));
  if (owners.length > 0 && !owners.some(isOwner))
    throw invalid(`${placeOf(move)} would get ${shortDigests(to)}, whose digest is another image's`, images);
}

function summaryOf({ object, container, path, from, to, environment }: ImageMove): MoveSummary {
  return { ...object, container, field: container ? undefined : formatPath(path), from, to, environment };
}

export const summariesOf = (moves: readonly ImageMove[]): MoveSummary[] =>
  moves.filter(({ isTest }) => !isTest).map(summaryOf);

/** For a writer's plan. */
export const reachOf = (moves: readonly ImageMove[]): { moves: MoveSummary[]; unasked: MoveSummary[] } => ({
  moves: summariesOf(moves),
  unasked: summariesOf(unaskedMoves(moves)),
});

/** Those that run, and that nobody asked for. */
const unaskedMoves = (moves: readonly ImageMove[]): ImageMove[] =>
  moves.filter(({ isUnasked, isTest }) => isUnasked && !isTest);

/** Whether an edit moves only what was asked for, and other containers of the very same image in that namespace. */
export function isContained({ moves, changesDescriptions }: Proof, wanted: WantedImage): boolean {
  const asked = moves.filter(({ isUnasked }) => !isUnasked);
  const isTwin = ({ from, object }: ImageMove): boolean =>
    asked.some((other) => sameImage(other.from, from) && other.object.namespace === object.namespace);
  return !changesDescriptions && unaskedMoves(moves).every((move) => !wanted.at?.containers && isTwin(move));
}

const ownValueFix = 'Nothing, if they should move together. Else give them a value of their own.';

export function neighbourWarnings(unasked: readonly MoveSummary[]): Problem[] {
  const named = unasked.map(
    ({ kind, name, container, field, to }) =>
      `${container ? `container ${container}` : field} of ${kind} ${shortDigests(name)} to ${shortDigests(to)}`,
  );
  const cause = `The edit also moves ${listed(named)}.`;
  return named.length > 0 ? [{ reason: 'AlsoChanges', cause, fix: ownValueFix }] : [];
}

/** For a caller that joins several plans, and so knows better what was asked for. */
export const isAboutNeighbours = ({ fix }: Problem): boolean => fix === ownValueFix;

/** Kustomize takes the containers in a policy's pattern for ones that run. Settings may well follow from a tag. */
function changedDescriptions(before: Rendered, after: Rendered): Problem[] {
  const earlier = groupBy(before.objects, idOf);
  const isChanged = (object: Values): boolean => {
    const namesakes = earlier.get(idOf(object)) ?? [];
    spend(200 * namesakes.length, 'The list of rendered objects');
    return !namesakes.some((old) => sameJson(old, object));
  };
  const isPolicy = (object: Values): boolean =>
    onlyDescribesImages(object) && !/^(ConfigMap|Secret|CustomResourceDefinition)$/.test(nameOf(object).kind);
  const names = after.objects
    .filter((object) => isPolicy(object) && isChanged(object))
    .map(nameOf)
    .map(({ kind, name }) => `${kind} ${name}`);
  const fix = 'Nothing, if it should follow the image.';
  return names.length > 0 ? [{ reason: 'AlsoChanges', cause: `The edit also changes ${listed(names)}.`, fix }] : [];
}

/** A rollout says this of its target itself. */
function leftAlone(after: Rendered, images: readonly WantedImage[]): Problem[] {
  const isLeft = (use: RenderedImage): boolean =>
    images.some((wanted) => !wanted.running && namesRepository(wanted, use.image) && !isUseOf(wanted, use.image)) &&
    !images.some((wanted) => yields(wanted, use));
  return otherLinesLeft(after.images.filter((use) => !use.isTest && isLeft(use)).map(({ image }) => image));
}

/** Holds a render to the wanted images, and checks all else that changed. Refuses what does not hold. */
export function prove(before: Rendered, after: Rendered, given: readonly WantedImage[], target?: ObjectName): Proof {
  const images = excludingOtherTagsIn(before, given, target);
  const asked = images.flatMap((wanted) => requireEffect(before, after, wanted, images, target));
  const variable = lostVariable(before, after);
  if (variable) {
    const cause = `The edit would put text in place of the variable ${variable}.`;
    throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix: `Change ${variable} where it is set.` });
  }
  const [fault, ...more] = newFaults(before, after);
  if (fault) throw invalid(more.length > 0 ? `${fault} (and ${more.length} more like it)` : fault, images);
  const moves = movesBetween(before, after, asked);
  for (const move of moves) if (move.isUnasked) checkUnasked(move, images, moves);
  const described = changedDescriptions(before, after);
  const warnings = [
    ...unprovedAmong(asked),
    ...neighbourWarnings(summariesOf(unaskedMoves(moves))),
    ...described,
    ...leftAlone(after, images),
  ];
  return { moves, warnings, changesDescriptions: described.length > 0 || undefined };
}

export function unprovedAmong(images: readonly RenderedImage[]): Problem[] {
  return unique(images.flatMap((use) => use.unproved ?? [])).map(unproved);
}

export const isUnproved = (warnings: readonly Problem[]): boolean =>
  warnings.some(({ reason }) => reason === 'RenderUnavailable');

/** The warning for an edit that nothing could render. */
export function unproved({ cause, fix }: Pick<Problem, 'cause' | 'fix'>): Problem {
  return { reason: 'RenderUnavailable', cause: `The edit is not proved by rendering. ${cause}`, fix };
}
