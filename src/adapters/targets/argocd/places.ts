import { unique, uniqueBy } from '../../../base/collections.ts';
import { Refusal } from '../../../base/problem.ts';
import { type Application, isInGit, type NamedValue, sourcesOf } from '../../../clients/argocd/application.ts';
import type { Place } from '../../../model/api/place.ts';
import type { ImageSpec } from '../../../model/api/rollout-spec.ts';
import { nameOf, type Slot, slotsOf, type Workload } from '../../../model/diagnose/workload.ts';
import { baseNameOf, sameName, splitReference } from '../../../model/image/reference.ts';
import type { Source } from '../../../ports/target.ts';
import { declaredImage, imageIn, statedValues } from './declared.ts';
import type { DesiredSource, DesiredSources, ObjectId } from './desired.ts';
import { versionKey } from './named-values.ts';
import { likelyWriter } from './reverters.ts';

/** One image of one object that the Application deploys. */
export interface ImagePlace extends Source, Pick<FoundImage, 'sourceIndex' | 'object' | 'renderedId'> {
  /** It is a named value that no container takes as its image, so no pod can confirm it. */
  loose?: boolean;
  /** The image's `fallback`, where that is what leads here. */
  through?: Place;
}

/** An object that the Application deploys, and the workloads that it is or that it makes. */
export interface DeployedObject {
  object: ObjectId;
  workloads: Workload[];
}

interface FoundImage {
  image: string;
  object?: ObjectId;
  container?: string;
  renderedId?: string;
  /** Which of the Application's sources it comes from, where that is known. */
  sourceIndex?: number;
  /** The named values that its version comes from. */
  fedBy?: string[];
  /** The named value, where no container takes it. */
  looseKey?: string;
}

export const objectKey = ({ kind, namespace, name }: ObjectId): string => `${namespace} ${kind} ${name}`;

/** `deployment/api:app`. A Job goes without its name, which often changes with the image. */
export function placeId({ object, container, image, looseKey }: FoundImage, app: Application): string {
  if (looseKey) return `value:${looseKey}`;
  const { name } = splitReference(image);
  if (!object) return name;
  const elsewhere = object.namespace === app.spec.destination?.namespace ? '' : `${object.namespace}/`;
  const last = baseNameOf(image);
  if (object.kind === 'Job') return `${elsewhere}job:${container}:${last}`;
  return `${elsewhere}${nameOf(object)}:${container ?? last}`;
}

export const isImageOf = ({ image, replaces = '' }: ImageSpec, text: string): boolean =>
  sameName(image, text) || sameName(replaces, text);

function foundIn({ objects, named }: DesiredSource, sourceIndex: number): FoundImage[] {
  return (objects instanceof Refusal ? [] : objects).flatMap((object) =>
    object.images.map(({ id, image, container }) => {
      const fedBy = [...(named?.reach ?? [])].filter(([, ids]) => ids.includes(id)).map(([name]) => name);
      return { image, container, object, sourceIndex, fedBy, renderedId: id };
    }),
  );
}

const isInSource = ({ source }: Place = {}, { sourceIndex }: Pick<FoundImage, 'sourceIndex'>): boolean =>
  source === undefined || sourceIndex === undefined || source === sourceIndex;

/**
 * Where an image's named values lead. Among the uses of its repository they pick some; they move a container to the
 * repository only where none uses it yet. Empty where they lead nowhere, which the plan then explains.
 */
function reachedBy(spec: ImageSpec, all: readonly FoundImage[], desired: DesiredSources = []): FoundImage[] {
  const { helm, plugin } = spec.at ?? {};
  const key = versionKey(helm ?? plugin) ?? '';
  const candidates = all.filter((found) => isInSource(spec.at, found));
  const fed = candidates.filter(({ fedBy }) => fedBy?.includes(key));
  const own = candidates.filter(({ image, looseKey }) => !looseKey && isImageOf(spec, image));
  if (own.length > 0) return own.filter((found) => fed.includes(found));
  // A source that was not rendered may be the one that has the image.
  const mayFallBack =
    desired.every(({ objects }) => !(objects instanceof Refusal)) &&
    desired.some(({ named }) => named?.held.some(({ name, value }) => name === helm?.repository && value));
  // One that is optional is listed for many Applications, whose charts may all have the same keys.
  const mayMove =
    !spec.optional &&
    (spec.at !== spec.fallback || mayFallBack) &&
    (helm?.image ?? helm?.repository) &&
    unique(fed.map(({ sourceIndex }) => sourceIndex)).length === 1;
  return [...(mayMove ? fed : []), ...candidates.filter(({ looseKey }) => looseKey === key)];
}

/** The image aimed at its fallback, where it must be written and nothing in the Application has its repository. */
function fallingBack(spec: ImageSpec, used: readonly FoundImage[]): ImageSpec | undefined {
  const isNeeded =
    spec.fallback && !spec.optional && !spec.at?.helm && !used.some(({ image }) => isImageOf(spec, image));
  return isNeeded ? { ...spec, at: spec.fallback } : undefined;
}

/** A named value that is no container's image: one that an operator is handed in a variable, say. */
function foundLoose(spec: ImageSpec, facts: PlaceFacts, others: readonly FoundImage[]): FoundImage[] {
  const { helm, plugin } = spec.at ?? {};
  const [keys, looseKey] = [helm ?? plugin, versionKey(helm ?? plugin)];
  const isUsed = others.some(({ image }) => isImageOf(spec, image));
  if (!keys || !looseKey || !spec.image || (plugin && isUsed)) return [];
  const { name } = splitReference(spec.image);
  const heldIn = ({ named, effective, objects, type }: DesiredSource): NamedValue[] | undefined => {
    if (!helm) return effective?.plugin && (effective.plugin.env ?? []);
    // A fallback is no word from the user that these values are this image's.
    const isOthers = spec.at === spec.fallback && !isImageOf(spec, named?.spelled.get(looseKey) ?? '');
    if (named) return named.reach.get(looseKey)?.length === 0 && !isOthers ? named.held : undefined;
    const isUnrenderable = type === 'helm' && objects instanceof Refusal && objects.retryAt === undefined;
    // Without a render, a value shows only where the Application or its override file states it.
    const isStated = effective && (!facts.inGit || (!facts.file && isInGit(effective)));
    return isUnrenderable && isStated && !isUsed ? statedValues(effective, keys) : undefined;
  };
  const found = (facts.desired ?? []).flatMap((source, sourceIndex) => {
    const held = isInSource(spec.at, { sourceIndex }) ? heldIn(source) : undefined;
    return held ? [{ image: imageIn(held, keys, name) ?? name, looseKey, sourceIndex }] : [];
  });
  return found.length === 1 ? found : [];
}

function placeOf(found: FoundImage, facts: PlaceFacts, reached: Map<Place | undefined, FoundImage[]>): ImagePlace {
  const { app, deployed = [] } = facts;
  const { image, object, container, sourceIndex, looseKey, renderedId } = found;
  const made = deployed.find((entry) => object && objectKey(entry.object) === objectKey(object))?.workloads ?? [];
  const fits = (slot: Slot): boolean => (container ? slot.name === container : sameName(slot.image, image));
  const stated = facts.desired?.[sourceIndex ?? -1]?.objects;
  return {
    guessed: stated instanceof Refusal && stated.retryAt !== undefined && app.status?.sync?.status !== 'Synced',
    ...{ id: placeId(found, app), image, object, sourceIndex, renderedId, loose: looseKey !== undefined },
    namespace: object?.namespace ?? app.spec.destination?.namespace,
    through: facts.images.find(({ fallback }) => fallback && reached.get(fallback)?.includes(found))?.fallback,
    writtenBy: likelyWriter(app, sourceIndex ?? 0, facts.inGit),
    isAt(at: Place): boolean | undefined {
      if (!isInSource(at, found)) return false;
      if (at.containers) return at.containers.includes(container ?? '');
      if (reached.get(at)?.length) return reached.get(at)?.includes(found);
      if (looseKey) return false;
      return at.kustomize?.name && sameName(at.kustomize.name, image) ? true : undefined;
    },
    // A later look makes new objects, so workloads are matched by name.
    feeds: (workload, slot) => fits(slot) && made.some((one) => objectKey(one) === objectKey(workload)),
  };
}

export interface PlaceFacts {
  app: Application;
  /** Absent where nothing is to be written, so that nothing was rendered. */
  desired?: DesiredSources;
  /** Absent where the destination cannot be read. */
  deployed?: DeployedObject[];
  images: readonly ImageSpec[];
  /** The rollout writes to Git, where a file may beat what the Application itself states. */
  inGit?: boolean;
  /** The file there that it names. */
  file?: string;
}

/** What no rendering accounts for is taken from the workloads, or else from Argo CD's list of the pods' images. */
function foundRunning({ app, deployed }: PlaceFacts, rendered: readonly FoundImage[]): FoundImage[] {
  if (!deployed) {
    const images = (app.status?.summary?.images ?? []).toSorted().reverse();
    return images.filter((image) => !rendered.some((one) => sameName(one.image, image))).map((image) => ({ image }));
  }
  const known = new Set(rendered.map(({ object }) => object && objectKey(object)));
  return deployed
    .filter(({ object }) => !known.has(objectKey(object)))
    .flatMap(({ object, workloads }) =>
      workloads
        .flatMap(({ template }) => slotsOf(template.spec))
        .map(({ name, image }) => ({ object, container: name, image })),
    );
}

/** Every image that the Application states, and where. */
export function placesOf(facts: PlaceFacts): ImagePlace[] {
  const { app, desired, images, inGit } = facts;
  const sources = sourcesOf(app);
  // Of two sources that render one object, Argo CD applies the later.
  const rendered = (desired ?? []).map(foundIn).reverse().flat();
  const unknown = [...sources.keys()].filter((index) => !desired || desired[index]?.objects instanceof Refusal);
  const inferred = (unknown.length > 0 ? foundRunning(facts, rendered) : []).map((found): FoundImage => {
    const { at } = images.find((spec) => isImageOf(spec, found.image)) ?? {};
    const sourceIndex = unknown.length === 1 ? unknown[0] : unknown.find((index) => index === at?.source);
    const source = desired?.[sourceIndex ?? -1]?.effective ?? (desired && !inGit && sources[sourceIndex ?? -1]);
    return { ...found, sourceIndex, image: source ? declaredImage(source, at, found.image) : found.image };
  });
  const used = [...rendered, ...inferred];
  const aimed = images.map((spec) => fallingBack(spec, used) ?? spec);
  const loose = aimed
    .filter((spec) => !spec.optional || app.status?.summary?.images?.some((image) => isImageOf(spec, image)))
    .flatMap((spec) => foundLoose(spec, facts, used));
  const all = uniqueBy([...used, ...loose], (found) => placeId(found, app));
  const reached = new Map(aimed.map((spec) => [spec.at, reachedBy(spec, all, desired)]));
  return all.map((found) => placeOf(found, facts, reached));
}
