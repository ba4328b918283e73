import { isWithin } from '../../base/path.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import { shell } from '../../base/shell.ts';
import { listed } from '../../base/text.ts';
import { isTarget, nameOf } from '../../model/edit/manifests.ts';
import { hasVariable, keywordsOf } from '../../model/edit/wanted.ts';
import type { FilesPlan, ImageMove, Rendered, RolloutTarget } from '../contract.ts';
import { environmentsOf, readersOf } from '../environments/find-readers.ts';
import { distinctReaders, titleOf } from '../environments/readers.ts';
import { normalPath, pathsInDeployer } from '../environments/references.ts';
import { renderEnvironment } from '../environments/render.ts';
import { placeOf } from '../proof.ts';
import type { Effect, PlannedEdit } from './effects.ts';
import { readEnvironment } from './environment-plan.ts';
import { isLabelledWith } from './own-deployer.ts';

/** Refuses an edit of files that do not run a rollout's target, as after a slip in its path. */

export const isSharedWith = ({ sharedWith = [] }: RolloutTarget, path: string): boolean =>
  sharedWith.some((shared) => isWithin(path, normalPath(shared)));

const ownFilesFix = "Name this environment's own files, with --git-path or git.path.";

const renamedFix = (files: FilesPlan['files']): string =>
  `If a deployer turns them into the target: ${shell`--git-shared-with ${files.map(({ path }) => path).join(',')}`}, or git.sharedWith.`;

const holdsTarget = ({ images }: Rendered, target: RolloutTarget): boolean =>
  images.some(({ object }) => isTarget(object, target));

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
  // An overlay may give the deployer another path.
  const environments = declared.flatMap((one) => environmentsOf(index, one));
  const readings = await Promise.all(environments.map((one) => orRefusal(readEnvironment(tree, one, scope))));
  const rendered = readings.flatMap((read) => (read instanceof Refusal ? [] : read));
  if (rendered.length < readings.length || rendered.some(({ files }) => edited.some((file) => files.reads(file))))
    return;
  const own = rendered.find((read) => holdsTarget(read.rendered, target));
  const [source] = pathsInDeployer(own?.rendered.objects[0] ?? {});
  if (!own || !source) return;
  const cause = `${target.kind} ${target.name} is deployed by ${titleOf(own.files.environment)}, from ${source}, which does not read ${listed(edited)}.`;
  const fix = `Name ${source} with --git-path or git.path, and only values files that it reads. If this cluster's ${labelled.name} is not that one: ${shell`--git-shared-with ${edited.join(',')}`}, or git.sharedWith.`;
  throw new Refusal({ reason: 'OtherEnvironmentMoves', cause, fix });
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

const mostToSearch = 30;

/** What is only like the target, as a deployer or an operator may make it so, gives way to an environment that has it. */
async function checkNoneFitsBetter(
  { tree, scope, plan, subject }: PlannedEdit,
  target: RolloutTarget,
  effects: readonly Effect[],
): Promise<void> {
  const { index } = scope;
  const above = effects.filter(({ buildsOnSubject }) => buildsOnSubject);
  const isTargetOrRelease = ({ object, deployedBy }: ImageMove): boolean =>
    isTarget({ ...object, namespace: undefined }, target) ||
    object.kind === 'HelmRelease' ||
    deployedBy?.[0]?.kind === 'HelmRelease';
  const isReached = [plan, ...above].some(({ moves }) => moves.some(isTargetOrRelease));
  if (isReached || plan.moves.length === 0 || subject.environment?.valuesFiles || target.kind === 'Application') return;
  const others = distinctReaders(
    index.mentioning(scope.images.flatMap(keywordsOf)).flatMap((file) => readersOf(index, file)),
  )
    .filter(({ isTop, environment }) => isTop && !environment.valuesFiles)
    .slice(0, mostToSearch);
  const renders = await Promise.all(
    others.map(({ environment }) => orRefusal(renderEnvironment(tree, environment, scope))),
  );
  const better =
    others[renders.findIndex((rendered) => !(rendered instanceof Refusal) && holdsTarget(rendered, target))];
  if (!better) return;
  const cause = `${target.kind} ${target.name} comes from ${titleOf(better.environment)}, and not from ${listed(plan.files.map(({ path }) => path))}.`;
  throw new Refusal({ reason: 'ImageNotInTarget', cause, fix: `${ownFilesFix} ${renamedFix(plan.files)}` });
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
  await checkNoneFitsBetter(edit, target, effects);
}
