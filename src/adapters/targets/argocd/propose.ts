import { groupBy } from '../../../base/collections.ts';
import { orRefusal, type Problem, Refusal } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import { type NamedValue, sourcesOf, titleOf } from '../../../clients/argocd/application.ts';
import { namedKeys } from '../../../model/edit/uses.ts';
import { excludingOtherTags, type WantedImage } from '../../../model/edit/wanted.ts';
import { splitReference } from '../../../model/image/reference.ts';
import type { Move } from '../../../ports/target.ts';
import type { SourceOverrides } from '../../../render/argocd/overrides.ts';
import { chartOf, helmOptions, kustomizeOptions, renderView } from '../../../render/argocd/source.ts';
import type { Proof, Rendered } from '../../../render/contract.ts';
import { helmSubject, parameterName } from '../../../render/helm.ts';
import { planHelmValues } from '../../../render/helm-plan.ts';
import { planImageOverrides } from '../../../render/image-entries.ts';
import { conflict, prove, unproved } from '../../../render/proof.ts';
import { runningTags } from '../../moves.ts';
import { type ApplicationContext, type DeclaredSource, renderContext } from './checkouts.ts';
import { declaredImage, helmKeys, imageIn, valuesFor } from './declared.ts';
import { desiredObjects } from './desired.ts';
import { traceNamedValues } from './named-values.ts';
import { type ImagePlace, placeId } from './places.ts';
import type { SourceView } from './source-view.ts';

/** Works out what one source needs, wherever that is then written. */

export interface ProposedOverrides {
  overrides: SourceOverrides;
  warnings: Problem[];
}

/** A source, and the images that it should yield. */
export interface SourceRequest {
  view: SourceView;
  /** What the source renders as it stands. */
  now: Rendered | Refusal;
  images: PlacedImage[];
}

/** Which source each move belongs to. It is never guessed. */
export function movesBySource(appContext: ApplicationContext, moves: readonly Move[]): Map<DeclaredSource, Move[]> {
  const { app } = appContext;
  const sources = sourcesOf(app).map((declared, index) => ({ appContext, index, declared }));
  const count = sources.length;
  return groupBy(moves, ({ spec, source }) => {
    const index = (source as ImagePlace).sourceIndex ?? spec.at?.source ?? (count === 1 ? 0 : -1);
    if (sources[index]) return sources[index];
    const cause = `${titleOf(app)} has ${count} sources, and Landfall cannot tell which of them deploys ${splitReference(spec.image).name}.`;
    throw new Refusal({ reason: 'ImageNotInTarget', cause, fix: `Name it with at.source, from 0 to ${count - 1}.` });
  });
}

export interface PlacedImage extends WantedImage {
  /** It goes into named values that no container takes, so there is no rendered image to prove it by. */
  loose?: boolean;
}

const isLoose = ({ source }: Move): boolean => (source as ImagePlace).loose === true;

export function wantedImages(moves: readonly Move[]): PlacedImage[] {
  return [...groupBy(moves, (move) => JSON.stringify([move.spec, move.to, isLoose(move)])).values()].map((group) => {
    const [{ to: image, spec }] = group;
    const places = group.map(({ source }) => source as ImagePlace);
    // Named values may feed only some uses of the repository. A Job's id does not last, as its name changes.
    const isNarrowed = spec.at?.helm && places.every(({ renderedId, object }) => renderedId && object?.kind !== 'Job');
    const uses = isNarrowed ? places.flatMap(({ renderedId }) => renderedId ?? []) : undefined;
    return { image, replaces: spec.replaces, at: spec.at, uses, running: runningTags(group), loose: isLoose(group[0]) };
  });
}

async function holdsLoose(view: SourceView, { image, at }: WantedImage): Promise<boolean> {
  const named = at?.helm && (await traceNamedValues(view, [at.helm]));
  return at?.helm !== undefined && imageIn(named?.held, at.helm, image) === image;
}

/** The moves that the source does not yield yet. */
export async function outstanding(view: SourceView, now: Rendered | Refusal, moves: readonly Move[]): Promise<Move[]> {
  const { app } = view.appContext;
  if (now instanceof Refusal)
    return moves.filter(({ spec, from, to }) => declaredImage(view.source, spec.at, from) !== to);
  const stated = desiredObjects(now, app.spec.destination?.namespace ?? '').flatMap((object) =>
    object.images.map(({ image, container }) => ({ id: placeId({ object, container, image }, app), image })),
  );
  const isHeld = (move: Move): boolean | Promise<boolean> =>
    isLoose(move)
      ? holdsLoose(view, { image: move.to, at: move.spec.at })
      : stated.find(({ id }) => id === move.source.id)?.image === move.to;
  const held = await Promise.all(moves.map(isHeld));
  return moves.filter((_move, position) => !held[position]);
}

function namedValues(images: readonly WantedImage[], valuesOf: (image: WantedImage) => NamedValue[]): NamedValue[] {
  const all = images.flatMap((image) => valuesOf(image).map((item) => ({ item, image: image.image })));
  return [...groupBy(all, ({ item }) => item.name).values()].map((rivals) => {
    const [{ item }] = rivals;
    if (rivals.every((rival) => rival.item.value === item.value)) return item;
    const cause = `${listed(rivals.map(({ image }) => splitReference(image).name))} are all aimed at ${item.name}.`;
    throw new Refusal({ reason: 'TargetConflict', cause, fix: 'Give each image names of its own.' });
  });
}

const unprovedIf = (now: Rendered | Refusal): Problem[] => (now instanceof Refusal ? [unproved(now.problem)] : []);

async function helmProposal({ view, now, images }: SourceRequest): Promise<ProposedOverrides> {
  // Without forceString, Helm reads a tag such as 40718265 as a number.
  const parameters = (items: NamedValue[], warnings: Problem[]): ProposedOverrides => ({
    overrides: { block: 'helm', list: 'parameters', items: items.map((item) => ({ ...item, forceString: true })) },
    warnings,
  });
  if (now instanceof Refusal) {
    const items = namedValues(images, ({ image, at }) => {
      // Refuses a value that was typed where its name belongs.
      namedKeys({ image, at });
      const keys = helmKeys(view.source, at, image);
      if (keys) return valuesFor(keys, image);
      const fix = `${now.problem.fix} Or name the values: at.helm, or the helm.image-name and helm.image-tag annotations.`;
      throw now.problem.reason === 'RenderUnavailable' ? now : new Refusal({ ...now.problem, fix });
    });
    return parameters(items, [unproved(now.problem)]);
  }
  const subject = helmSubject(await chartOf(view), helmOptions(view));
  const [rendered, loose] = [images.filter((image) => !image.loose), images.filter((image) => image.loose)];
  const { settings, warnings } = await planHelmValues(subject, rendered);
  const named = namedValues(loose, ({ image, at }) => valuesFor(at?.helm ?? {}, image));
  return parameters([...settings.map(({ path, value }) => ({ name: parameterName(path), value })), ...named], warnings);
}

/** An override is for every tag of a repository, and with no render nothing else would notice. */
function checkOneLine(images: readonly WantedImage[], inUse: readonly string[]): void {
  for (const wanted of images) {
    const [other] = excludingOtherTags(wanted, inUse, 'inOneEnvironment').otherTags ?? [];
    if (other)
      throw conflict(
        [wanted, { image: `${splitReference(wanted.image).name}:${other}` }],
        'its item of kustomize.images',
      );
  }
}

async function kustomizeProposal({ view, now, images }: SourceRequest): Promise<ProposedOverrides> {
  const { tree, folder, appContext } = view;
  const where = { block: 'kustomize', list: 'images' } as const;
  if (now instanceof Refusal || !tree) {
    checkOneLine(images, appContext.app.status?.summary?.images ?? []);
    const override = ({ image, at, replaces }: WantedImage): string =>
      [at?.kustomize?.name ?? replaces ?? [], image].flat().join('=');
    return { overrides: { ...where, items: images.map(override) }, warnings: unprovedIf(now) };
  }
  const plan = await planImageOverrides(tree, folder, kustomizeOptions(view), images, renderContext(appContext));
  return { overrides: { ...where, items: plan.overrides }, warnings: plan.warnings };
}

function pluginProposal({ view: { appContext }, now, images }: SourceRequest): ProposedOverrides {
  const items = namedValues(images, ({ image, at }) => {
    if (at?.plugin?.image || at?.plugin?.tag) return valuesFor(at.plugin, image);
    const cause = `A plugin generates the manifests of ${titleOf(appContext.app)}, and nothing says which of its variables takes ${splitReference(image).name}.`;
    const fix = 'Name it: at: {plugin: {image: VARIABLE}}, or manifestTargets.plugin in an ImageUpdater.';
    throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
  });
  return { overrides: { block: 'plugin', list: 'env', items }, warnings: unprovedIf(now) };
}

export async function propose(request: SourceRequest): Promise<ProposedOverrides> {
  const { type, appContext } = request.view;
  // Image Updater lets Helm's names stand for a plugin that wraps Helm and reads the override file.
  if (type === 'helm' || (type === 'plugin' && request.images.every(({ at }) => at?.helm && !at.plugin)))
    return helmProposal(request);
  if (type === 'kustomize') return kustomizeProposal(request);
  if (type === 'plugin') return pluginProposal(request);
  const cause = `${titleOf(appContext.app)} deploys plain manifests, and no field of an Application overrides their images.`;
  const fix = 'Write to Git: --git, spec.git, or write-back-method: git.';
  throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
}

/** Renders the source with the write in its real place, where something stronger may hide it. */
export async function proveWritten(
  { now, images }: SourceRequest,
  written: SourceView,
  explain: (problem: Problem) => Problem = (problem) => problem,
): Promise<Proof> {
  if (now instanceof Refusal) return { moves: [], warnings: [] };
  for (const wanted of images) {
    if (!wanted.loose || (await holdsLoose(written, wanted))) continue;
    const cause = `The chart's values still do not hold ${wanted.image}.`;
    throw new Refusal(explain({ reason: 'WriteHasNoEffect', cause, fix: 'Remove whatever else sets them.' }));
  }
  const rendered = images.filter(({ loose }) => !loose);
  const proof = await orRefusal(renderView(written).then((after) => prove(now, after, rendered)));
  if (!(proof instanceof Refusal)) return proof;
  throw proof.problem.reason === 'WriteHasNoEffect' ? new Refusal(explain(proof.problem)) : proof;
}
