import { isWithin } from '../../base/path.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { isTarget, nameOf } from '../../model/edit/manifests.ts';
import { hasVariable } from '../../model/edit/wanted.ts';
import type { FilesPlan, ImageMove, RolloutTarget } from '../contract.ts';
import { readersOf, titleOf } from '../environments/readers.ts';
import { normalPath, pathsInDeployer } from '../environments/references.ts';
import { renderEnvironment } from '../environments/render.ts';
import { placeOf } from '../proof.ts';
import type { Effect, PlannedEdit } from './effects.ts';
import { isLabelledWith } from './own-deployer.ts';

/** Refuses an edit of files that do not run a rollout's target, as after a slip in its path. */

export const isSharedWith = ({ sharedWith = [] }: RolloutTarget, path: string): boolean =>
  sharedWith.some((shared) => isWithin(path, normalPath(shared)));

const ownFilesFix = "Name this environment's own files, with --git-path or git.path.";

const renamedFix = (files: FilesPlan['files']): string =>
  `If a deployer turns them into the target: --git-shared-with ${files.map(({ path }) => path).join(',')}, or git.sharedWith.`;

/** The target's labels name its deployer. Where the files show that one to deploy it from elsewhere, the edit is not for it. */
async function checkDeployer({ tree, scope, plan, subject }: PlannedEdit, target: RolloutTarget): Promise<void> {
  const { index } = scope;
  const labelled = target.deployers?.find(({ kind }) => kind !== 'HelmRelease');
  const edited = plan.files.map(({ path }) => path);
  if (!labelled || subject.environment?.deployer?.kind === 'HelmRelease') return;
  if (plan.moves.some(({ deployedBy = [] }) => deployedBy.some((one) => isTarget(one, labelled)))) return;
  if (edited.some((file) => readersOf(index, file).some((reader) => isLabelledWith(target, reader)))) return;
  const declared = index
    .filesDeclaring(labelled.kind, labelled.name)
    .flatMap((file) => index.deployersIn(file))
    .filter(({ object }) => isTarget(nameOf(object), labelled));
  for (const { file, object } of declared) {
    const environment = { path: file, deployer: { ...nameOf(object), file } };
    const rendered = await orRefusal(renderEnvironment(tree, environment, scope));
    const [source] = pathsInDeployer(object);
    if (rendered instanceof Refusal || !source || !rendered.images.some((use) => isTarget(use.object, target)))
      continue;
    const cause = `${target.kind} ${target.name} is deployed by ${titleOf(environment)}, from ${source}, which does not read ${listed(edited)}.`;
    const fix = `Name ${source} with --git-path or git.path, and only values files that it reads. If this cluster's ${labelled.name} is not that one: --git-shared-with ${edited.join(',')}, or git.sharedWith.`;
    throw new Refusal({ reason: 'OtherEnvironmentMoves', cause, fix });
  }
}

/** Only Flux, or a kustomization above, can put an object into another namespace than the one that it states. */
function checkNamespace({ moves, files }: FilesPlan, target: RolloutTarget, effects: readonly Effect[]): void {
  const namesakes = moves.filter(({ object }) => isTarget({ ...object, namespace: undefined }, target));
  const mayBeMoved =
    target.hasNamespaceFromDeployer ||
    effects.some(({ reader, buildsOnSubject }) => buildsOnSubject && reader.namespace === target.namespace);
  const elsewhere = namesakes.find(({ object }) => !isTarget(object, target));
  if (elsewhere?.isUnasked) {
    const cause = `The edit would also move ${placeOf(elsewhere)} in namespace ${elsewhere.object.namespace}.`;
    throw new Refusal({ reason: 'OtherEnvironmentMoves', cause, fix: 'Give each namespace a value of its own.' });
  }
  if (!elsewhere || namesakes.some(({ object }) => isTarget(object, target)) || mayBeMoved) return;
  const cause = `${listed(files.map(({ path }) => path))} is for ${target.kind} ${target.name} in namespace ${elsewhere.object.namespace}, not ${target.namespace}.`;
  const fix = `${ownFilesFix} For a chart, check git.helm.namespace. ${renamedFix(files)}`;
  throw new Refusal({ reason: 'ImageNotInTarget', cause, fix });
}

/** A chart may name its objects after a release, and a deployer elsewhere may only add a prefix or a suffix. */
function checkName(
  { plan: { moves, files }, subject }: PlannedEdit,
  target: RolloutTarget,
  effects: readonly Effect[],
): void {
  const mayBeTarget = ({ object: { kind, name }, deployedBy = [] }: ImageMove): boolean =>
    kind !== target.kind ||
    target.name.includes(name) ||
    hasVariable(name) ||
    deployedBy.some((one) => one.kind !== 'Kustomization');
  const [move] = moves;
  const isChart = subject.environment?.valuesFiles !== undefined;
  if (
    !move ||
    isChart ||
    moves.some(mayBeTarget) ||
    effects.some((one) => one.buildsOnSubject && one.moves.some(mayBeTarget))
  )
    return;
  const cause = `${listed(files.map(({ path }) => path))} is for ${target.kind} ${move.object.name}, not ${target.name}.`;
  throw new Refusal({ reason: 'ImageNotInTarget', cause, fix: `${ownFilesFix} ${renamedFix(files)}` });
}

export async function checkEditIsForTarget(
  edit: PlannedEdit,
  target: RolloutTarget,
  effects: readonly Effect[],
): Promise<void> {
  // Whoever shares the edited files means them, whatever they run.
  if (edit.plan.files.every(({ path }) => isSharedWith(target, path))) return;
  await checkDeployer(edit, target);
  checkNamespace(edit.plan, target, effects);
  checkName(edit, target, effects);
}
