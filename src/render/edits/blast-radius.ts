import { unique, uniqueBy } from '../../base/collections.ts';
import { sameJson } from '../../base/json.ts';
import { orRefusal, type Problem, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { isUnder } from '../../model/edit/listing.ts';
import { isTarget, nameOf } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { shortDigests } from '../../model/image/reference.ts';
import type { Environment, FilesPlan, ImageMove, Rendered, RolloutTarget } from '../contract.ts';
import { keyOf, pathOf, type Reader, readersOf, titleOf } from '../environments/readers.ts';
import { normalPath } from '../environments/references.ts';
import { changedUnseen, renderBoth } from '../environments/render.ts';
import type { RenderScope } from '../environments/scope.ts';
import { movesBetween, placeOf } from '../proof.ts';

/** What an edit moves in the repository's other environments. */

/** What an edit was made for. */
export interface Named {
  environment?: Environment;
  rendered?: Rendered;
  /** It is that, or part of it. */
  isPart(reader: Reader): boolean;
  /** If a reader takes in all of that, how it does so. */
  above(reader: Reader): Reader | undefined;
}

interface Effect {
  reader: Reader;
  isAbove: boolean;
  moves: ImageMove[];
  before?: Rendered;
  /** Why it is not known whether anything moves. */
  unknown?: string;
}

interface Edit {
  tree: Tree;
  scope: RenderScope;
  plan: FilesPlan;
  named: Named;
}

async function effectOn(
  { reader, isAbove }: Pick<Effect, 'reader' | 'isAbove'>,
  edited: Tree,
  { tree, scope, plan, named }: Edit,
): Promise<Effect> {
  if (isAbove && reader.isAsIs) return { reader, isAbove, moves: plan.moves };
  const both = await orRefusal(renderBoth([tree, edited], reader.environment, scope));
  if (refusedWith(both, 'TempFolderUnusable')) throw both;
  if (both instanceof Refusal) return { reader, isAbove, moves: [], unknown: both.problem.cause };
  const own = isAbove ? named.environment?.deployer : undefined;
  const isOwn = ({ deployedBy = [] }: ImageMove): boolean =>
    deployedBy.some((one) => isTarget(one, own && { ...own, namespace: undefined }));
  const moves = movesBetween(...both).filter((move) => !move.isTest && !isOwn(move));
  const [unseen] = moves.length === 0 && !own ? changedUnseen(...both) : [];
  return { reader, isAbove, moves, before: both[0], unknown: unseen?.whyNotRendered?.cause };
}

/** For a list that only informs, a deployer need not be built for each cluster that patches it. */
function asWritten(reader: Reader): Reader {
  const { deployer } = reader.environment;
  return deployer ? { ...reader, environment: { path: deployer.file, deployer } } : reader;
}

async function effectsOf(edit: Edit, isForRollout: boolean): Promise<Effect[]> {
  const { tree, scope, plan, named } = edit;
  const edited = tree.fork();
  edited.accept(plan.files);
  const all = plan.files.flatMap(({ path }) => readersOf(scope.index, path));
  const reached = all.flatMap((reader) => {
    const above = named.above(reader);
    // Of a chain that builds on what was named, the top is what is deployed.
    if (named.isPart(reader) || (above && !reader.isTop)) return [];
    return above ? { reader: isForRollout ? above : asWritten(above), isAbove: true } : { reader, isAbove: false };
  });
  const distinct = uniqueBy(reached, ({ reader }) => keyOf(reader.environment));
  const effects = await Promise.all(distinct.map((one) => effectOn(one, edited, edit)));
  return effects.filter(
    ({ moves, unknown, isAbove, reader }) => moves.length > 0 || unknown !== undefined || (isAbove && reader.isAsIs),
  );
}

export const isLabelledWith = ({ deployers = [] }: RolloutTarget, { environment: { deployer } }: Reader): boolean =>
  deployers.some((one) => deployer !== undefined && isTarget(deployer, one));

export const fitsNamespace = (target: RolloutTarget, { namespace }: Reader): boolean =>
  !namespace || !target.namespace || namespace === target.namespace;

/** An overlay over what was named may only gather it, or may make another environment of it. */
function couldDeployTarget({ reader, isAbove, before }: Effect, { rendered }: Named, target: RolloutTarget): boolean {
  // A rollout names the values files that it is deployed with.
  if (!isAbove || reader.environment.valuesFiles?.length || !fitsNamespace(target, reader)) return false;
  const targetIn = (some?: Rendered): Rendered['objects'][number] | undefined =>
    some?.objects.find((object) => isTarget(nameOf(object), target));
  const [own, theirs] = [targetIn(rendered), targetIn(before)];
  if (!own || !before) return true;
  const isWholeAlready = nameOf(own).namespace !== undefined && !reader.environment.deployer;
  return theirs !== undefined && (!isWholeAlready || sameJson(own.spec, theirs.spec));
}

/** Those that are the way by which the target is deployed, and no other environment. */
function deployingTarget(effects: readonly Effect[], named: Named, target: RolloutTarget): Effect[] {
  if (named.environment?.deployer) return [];
  const possible = effects.filter((effect) => couldDeployTarget(effect, named, target));
  const labelled = possible.filter(({ reader }) => isLabelledWith(target, reader));
  const [first, ...more] = labelled.length > 0 ? labelled : possible;
  const isTwin = ({ reader }: Effect): boolean =>
    reader.appliedAs !== undefined && reader.appliedAs === first?.reader.appliedAs;
  if (!first || !more.every(isTwin)) return [];
  return unique([first, ...possible.filter(isTwin)]);
}

function describe({ reader, moves: [move, ...more], unknown }: Effect): string {
  const title = titleOf(reader.environment);
  if (unknown !== undefined) return `${title} (perhaps: it cannot be rendered)`;
  if (!move) return title;
  return `${title} (${placeOf(move)} to ${shortDigests(move.to)}${more.length > 0 ? `, and ${more.length} more` : ''})`;
}

function otherEnvironmentMoves(effects: readonly Effect[], { files }: FilesPlan, target?: RolloutTarget): Refusal {
  const paths = unique(effects.map(({ reader }) => pathOf(reader.environment)));
  const why = effects.find(({ unknown }) => unknown)?.unknown;
  const cause = `An edit of ${listed(files.map(({ path }) => path))} would move ${listed(effects.map(describe))}.${why ? ` ${why}` : ''}`;
  const fix = target
    ? "Name this environment's own overlay or values file: --git-path or --git-values, or git.path or git.helm.valuesFiles. " +
      `If they should move together: --git-shared-with ${paths.join(',')}, or git.sharedWith.`
    : `To move them all, name ${files[0]?.path} itself.`;
  return new Refusal({ reason: 'OtherEnvironmentMoves', cause, fix });
}

function alsoMoves(effects: readonly Effect[]): Problem[] {
  const cause = `The edit also moves ${listed(effects.map(describe))}.`;
  const fix = "Nothing, if they should move together. Else name one environment's own overlay or values file.";
  return effects.length > 0 ? [{ reason: 'AlsoChanges', cause, fix }] : [];
}

/**
 * Adds what moves elsewhere to a plan, or refuses it. Whoever names a base or a shared file to `set-image` means all
 * that builds on it. A rollout is for one environment.
 */
export async function withBlastRadius(edit: Edit, target?: RolloutTarget): Promise<FilesPlan> {
  const { plan, named } = edit;
  const effects = plan.files.length > 0 ? await effectsOf(edit, target !== undefined) : [];
  const [first, second] = effects;
  const isItsDeployer = !second && first?.isAbove && (first.reader.isAsIs || first.reader.environment.deployer);
  const deploying = target ? deployingTarget(effects, named, target) : [];
  const own = !target && isItsDeployer ? first : deploying[0];
  const isAllowed = (effect: Effect): boolean => {
    if (!target) return effect.isAbove;
    const isShared = target.sharedWith?.some((path) => isUnder(pathOf(effect.reader.environment), normalPath(path)));
    return isShared || deploying.includes(effect);
  };
  const refused = effects.filter((effect) => !isAllowed(effect));
  if (refused.length > 0) throw otherEnvironmentMoves(refused, plan, target);
  const others = effects.filter((effect) => effect !== own);
  const moves = others.flatMap((effect) =>
    effect.moves.map((move) => ({ ...move, isUnasked: undefined, environment: titleOf(effect.reader.environment) })),
  );
  return { ...plan, moves: [...plan.moves, ...moves], warnings: [...plan.warnings, ...alsoMoves(others)] };
}
