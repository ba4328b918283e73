import { unique } from '../../base/collections.ts';
import { isWithin } from '../../base/path.ts';
import { type Problem, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { isTarget } from '../../model/edit/manifests.ts';
import { sameImage, sameName, shortDigests } from '../../model/image/reference.ts';
import type { FilesPlan, RolloutTarget } from '../contract.ts';
import { pathOf, titleOf } from '../environments/readers.ts';
import { normalPath } from '../environments/references.ts';
import { placeOf } from '../proof.ts';
import {
  type Effect,
  effectsOf,
  environmentsReached,
  mayMove,
  type PlannedEdit,
  type ReachedEnvironment,
} from './effects.ts';
import { deployingTarget, isLabelledWith } from './own-deployer.ts';

/** Adds what moves in other environments to a plan, or refuses it. */

function describe({ reader, moves: [move, ...more] }: Effect): string {
  const title = titleOf(reader.environment);
  if (!move) return `${title} (perhaps: it cannot be rendered)`;
  return `${title} (${placeOf(move)} to ${shortDigests(move.to)}${more.length > 0 ? `, and ${more.length} more` : ''})`;
}

function otherEnvironmentMoves(effects: readonly Effect[], { files }: FilesPlan, fix: string): Refusal {
  const why = effects.find(({ unknown }) => unknown)?.unknown;
  const cause = `An edit of ${listed(files.map(({ path }) => path))} would move ${listed(effects.map(describe))}.${why ? ` ${why}` : ''}`;
  return new Refusal({ reason: 'OtherEnvironmentMoves', cause, fix });
}

function withListed(plan: FilesPlan, effects: readonly Effect[]): FilesPlan {
  if (effects.length === 0) return plan;
  const moves = effects.flatMap(({ reader, moves: own }) =>
    own.map((move) => ({ ...move, isUnasked: undefined, environment: titleOf(reader.environment) })),
  );
  const warning: Problem = {
    reason: 'AlsoChanges',
    cause: `The edit also moves ${listed(effects.map(describe))}.`,
    fix: "Nothing, if they should move together. Else name one environment's own overlay or values file.",
  };
  return { ...plan, moves: [...plan.moves, ...moves], warnings: [...plan.warnings, warning] };
}

/** For a list that only informs, a deployer need not be built for each cluster that patches it. */
function asWritten(reached: ReachedEnvironment): ReachedEnvironment {
  const { reader, buildsOnSubject } = reached;
  const { deployer } = reader.environment;
  if (!deployer || !buildsOnSubject) return reached;
  return { ...reached, reader: { ...reader, environment: { path: deployer.file, deployer } } };
}

/** A deployer that has a version of its own for the image. */
function keepsItsOwn({ reader, before, moves }: Effect, { moves: made }: FilesPlan): Problem | undefined {
  const kept = before?.images.find(({ image }) => made.some(({ to }) => sameName(to, image) && !sameImage(to, image)));
  if (!kept || moves.length > 0) return undefined;
  const { environment } = reader;
  const cause = `${titleOf(environment)} sets the image too, so ${placeOf(kept)} would still have ${shortDigests(kept.image)}.`;
  return {
    reason: 'WriteHasNoEffect',
    cause,
    fix: `Name ${environment.deployer?.file ?? environment.path} as the path, or remove the image there.`,
  };
}

/** Whoever names a base or a shared file means all that builds on it. */
async function forSetImage(edit: PlannedEdit): Promise<FilesPlan> {
  const { plan } = edit;
  const all = await effectsOf(edit, environmentsReached(edit).map(asWritten));
  const moving = all.filter(mayMove);
  const refused = moving.filter(({ buildsOnSubject }) => !buildsOnSubject);
  if (refused.length > 0)
    throw otherEnvironmentMoves(refused, plan, `To move them all, name ${plan.files[0]?.path} itself.`);
  const [only, another] = all.filter(({ buildsOnSubject }) => buildsOnSubject);
  const isItsDeployer = only && !another && (only.reader.changesNothing || only.reader.environment.deployer);
  if (!isItsDeployer) return withListed(plan, moving);
  const kept = keepsItsOwn(only, plan);
  return kept ? { ...plan, warnings: [...plan.warnings, { ...kept, reason: 'ImageLeftAlone' }] } : plan;
}

/** Only Flux, or a kustomization above, can put an object into another namespace than the one that it states. */
function checkNamespace({ moves, files }: FilesPlan, target: RolloutTarget, effects: readonly Effect[]): void {
  const namesakes = moves.filter(({ object }) => isTarget({ ...object, namespace: undefined }, target));
  const mayBeMoved =
    target.deployers?.some(({ kind }) => kind === 'Kustomization') ||
    effects.some(({ reader, buildsOnSubject }) => buildsOnSubject && reader.namespace === target.namespace);
  const elsewhere = namesakes.find(({ object }) => !isTarget(object, target));
  if (elsewhere?.isUnasked) {
    const cause = `The edit would also move ${placeOf(elsewhere)} in namespace ${elsewhere.object.namespace}.`;
    throw new Refusal({ reason: 'OtherEnvironmentMoves', cause, fix: 'Give each namespace a value of its own.' });
  }
  if (!elsewhere || namesakes.some(({ object }) => isTarget(object, target)) || mayBeMoved) return;
  const cause = `${listed(files.map(({ path }) => path))} is for ${target.kind} ${target.name} in namespace ${elsewhere.object.namespace}, not ${target.namespace}.`;
  const fix = "Name this environment's own files, with --git-path or git.path. For a chart, check git.helm.namespace.";
  throw new Refusal({ reason: 'ImageNotInTarget', cause, fix });
}

/** A rollout is for one environment. */
async function forRollout(edit: PlannedEdit, target: RolloutTarget): Promise<FilesPlan> {
  const { plan, subject } = edit;
  const all = await effectsOf(edit, environmentsReached(edit));
  checkNamespace(plan, target, all);
  const isEvident = ({ reader, buildsOnSubject }: Effect): boolean =>
    buildsOnSubject &&
    reader.environment.deployer !== undefined &&
    (isLabelledWith(target, reader) || reader.namespace === target.namespace);
  const [evident, another] = subject.environment?.deployer ? [] : all.filter(isEvident);
  const hidden = evident && !another ? keepsItsOwn(evident, plan) : undefined;
  if (hidden) throw new Refusal(hidden);
  const moving = all.filter(mayMove);
  const deploying = deployingTarget(moving, edit, target);
  const isShared = ({ reader }: Effect): boolean =>
    (target.sharedWith ?? []).some((path) => isWithin(pathOf(reader.environment), normalPath(path)));
  const refused = moving.filter((effect) => !deploying.includes(effect) && !isShared(effect));
  if (refused.length > 0) {
    const paths = unique(refused.map(({ reader }) => pathOf(reader.environment)));
    const fix =
      "Name this environment's own overlay or values file: --git-path or --git-values, or git.path or git.helm.valuesFiles. " +
      `If they should move together: --git-shared-with ${paths.join(',')}, or git.sharedWith.`;
    throw otherEnvironmentMoves(refused, plan, fix);
  }
  // That a kustomization which no deployer names is the target's own is only likely, so it is listed too.
  const hasNamespace = plan.moves.some(({ object }) => object.namespace !== undefined);
  const [own] = deploying.filter(({ reader }) => reader.environment.deployer || reader.namespace || hasNamespace);
  return withListed(
    plan,
    moving.filter((effect) => effect !== own),
  );
}

export async function withBlastRadius(edit: PlannedEdit, target?: RolloutTarget): Promise<FilesPlan> {
  if (edit.plan.files.length === 0) return edit.plan;
  return target ? forRollout(edit, target) : forSetImage(edit);
}
