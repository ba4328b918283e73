import { groupBy } from '../../../base/collections.ts';
import { orRefusal, type Problem, Refusal } from '../../../base/problem.ts';
import { sourcesOf, titleOf } from '../../../clients/argocd/application.ts';
import type { Place } from '../../../model/api/place.ts';
import { excludingOtherTags, type WantedImage } from '../../../model/edit/wanted.ts';
import { sameName, splitReference } from '../../../model/image/reference.ts';
import type { Move } from '../../../ports/target.ts';
import { kustomizeOptions, renderView } from '../../../render/argocd/source.ts';
import type { Proof, Rendered } from '../../../render/contract.ts';
import { planImageOverrides } from '../../../render/image-entries.ts';
import { conflict, prove } from '../../../render/proof.ts';
import { runningTags } from '../../moves.ts';
import { type ApplicationContext, type DeclaredSource, renderContext } from './checkouts.ts';
import { declaredImage, imageIn, valuesFor } from './declared.ts';
import { desiredObjects } from './desired.ts';
import { helmProposal } from './helm-proposal.ts';
import { traceNamedValues } from './named-values.ts';
import { type ImagePlace, placeId } from './places.ts';
import { namedValues, type PlacedImage, type ProposedOverrides, type SourceRequest, unprovedIf } from './request.ts';
import type { SourceView } from './source-view.ts';

/** Works out what one source needs, wherever that is then written. */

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

const isLoose = ({ source }: Move): boolean => (source as ImagePlace).loose === true;
/** A container that the fallback moved to another repository goes back by it too. */
function aimOf({ spec, source, from, to }: Move): Place | undefined {
  const isRenamed = !spec.at && !spec.replaces && !sameName(from, to);
  return (source as ImagePlace).through ?? (isRenamed ? spec.fallback : spec.at);
}

export function wantedImages(moves: readonly Move[]): PlacedImage[] {
  return [...groupBy(moves, (move) => JSON.stringify([move.spec, move.to, isLoose(move)])).values()].map((group) => {
    const [{ to: image, spec }] = group;
    const places = group.map(({ source }) => source as ImagePlace);
    const at = aimOf(group[0]);
    // Named values may feed only some uses of the repository. A Job's id does not last, as its name changes.
    const isNarrowed = at?.helm && places.every(({ renderedId, object }) => renderedId && object?.kind !== 'Job');
    const uses = isNarrowed ? places.flatMap(({ renderedId }) => renderedId ?? []) : undefined;
    const { replaces, fallback } = spec;
    return { image, replaces, at, fallback, uses, running: runningTags(group), loose: isLoose(group[0]) };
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
    return moves.filter((move) => declaredImage(view.source, aimOf(move), move.from) !== move.to);
  const stated = desiredObjects(now, app.spec.destination?.namespace ?? '').flatMap((object) =>
    object.images.map(({ image, container }) => ({ id: placeId({ object, container, image }, app), image })),
  );
  const isHeld = (move: Move): boolean | Promise<boolean> =>
    isLoose(move)
      ? holdsLoose(view, { image: move.to, at: aimOf(move) })
      : stated.find(({ id }) => id === move.source.id)?.image === move.to;
  const held = await Promise.all(moves.map(isHeld));
  return moves.filter((_move, position) => !held[position]);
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
    const fix =
      'Name it: at: {plugin: {image: VARIABLE}}, or manifestTargets.plugin in an ImageUpdater. Or write to the values file or kustomization that it reads: git.file, or write-back-target.';
    throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
  });
  return { overrides: { block: 'plugin', list: 'env', items }, warnings: unprovedIf(now) };
}

export async function propose(request: SourceRequest): Promise<ProposedOverrides> {
  const { type, appContext } = request.view;
  // A plugin may wrap Helm. Its parameters would give the source a second type, which Argo CD refuses.
  if (type === 'helm' || (type === 'plugin' && request.valuesFile)) return helmProposal(request);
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
