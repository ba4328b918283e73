import { unique } from '../../base/collections.ts';
import { type Problem, Refusal } from '../../base/problem.ts';
import { shell } from '../../base/shell.ts';
import type { FilesPlan, RolloutTarget } from '../contract.ts';
import { isOverlay } from '../environments/deployed.ts';
import { pathOf } from '../environments/readers.ts';
import { keepsItsOwn, otherEnvironmentMoves, withListed } from './effect-messages.ts';
import {
  type Effect,
  effectsOf,
  environmentsReached,
  mayMove,
  type PlannedEdit,
  type ReachedEnvironment,
} from './effects.ts';
import { deployingTarget, isLabelledWith, isLabelledWithAnother, isOnWayToTarget, likelyOwn } from './own-deployer.ts';
import { checkEditIsForTarget, isSharedWith } from './wrong-environment.ts';

/** Keeps a rollout's edit to the one environment that runs its target. */

const ownFilesFix =
  "Name this environment's own overlay or values file: --git-path or --git-values, or git.path or git.helm.valuesFiles.";

export function readsAnotherBranch(
  { reader: { revisions = [] } }: ReachedEnvironment,
  { branch }: RolloutTarget,
): boolean {
  return branch !== undefined && revisions.length > 0 && !revisions.includes(branch);
}

export function isShared({ reader: { environment, takesIn = [] } }: Effect, target: RolloutTarget): boolean {
  const paths = [pathOf(environment), ...(environment.deployer ? takesIn : [])];
  return paths.some((path) => isSharedWith(target, path));
}

/** Refuses an edit that is overridden in each environment that may be the target's. */
function checkEffect(effects: readonly Effect[], edit: PlannedEdit, target: RolloutTarget): void {
  const likely = edit.subject.environment?.deployer ? [] : likelyOwn(effects, edit, target);
  // A file that a kustomization reads is not deployed by itself.
  const isEvident = ({ reader }: Effect): boolean =>
    !edit.subject.environment || isLabelledWith(target, reader) || reader.namespace === target.namespace;
  const overridden = likely.map((effect) => (isEvident(effect) ? keepsItsOwn(effect, edit.plan) : undefined));
  const [first, another] = overridden;
  if (!first || overridden.includes(undefined)) return;
  throw new Refusal(another ? { ...first, fix: ownFilesFix } : first);
}

/** A base or a chart may be deployed as it is, so that it is overridden wherever it is used is only a warning. */
function overriddenEverywhere(effects: readonly Effect[], { subject, scope, plan }: PlannedEdit): Problem[] {
  const { environment } = subject;
  const above = effects.filter(({ buildsOnSubject }) => buildsOnSubject);
  const isBase =
    environment &&
    !environment.deployer &&
    !environment.valuesFiles?.length &&
    !isOverlay(scope.index, environment.path);
  const kept = isBase && above[0] && !above.some(mayMove) ? keepsItsOwn(above[0], plan) : undefined;
  return kept
    ? [
        {
          ...kept,
          reason: 'ImageLeftAlone',
          fix: `Nothing, if ${environment?.path} is deployed as it is. ${kept.fix.replace('Name', 'Else name')}`,
        },
      ]
    : [];
}

export async function forRollout(edit: PlannedEdit, target: RolloutTarget): Promise<FilesPlan> {
  const { plan } = edit;
  const reached = environmentsReached(edit).filter((one) => !readsAnotherBranch(one, target));
  const all = await effectsOf(edit, reached);
  await checkEditIsForTarget(edit, target, all);
  const usingImage = all.filter(
    (effect) => (mayMove(effect) || keepsItsOwn(effect, plan)) && !isOnWayToTarget(effect, edit),
  );
  checkEffect(usingImage, edit, target);
  // The environments in a list speak for it.
  const environments = usingImage.filter(
    ({ role, reader }) => role !== 'list' || isLabelledWithAnother(target, reader),
  );
  const deploying = deployingTarget(environments, edit, target);
  const moving = environments.filter(mayMove);
  const refused = moving.filter((effect) => !deploying.all.includes(effect) && !isShared(effect, target));
  if (refused.length > 0) {
    const paths = unique(refused.map(({ reader }) => pathOf(reader.environment)));
    const fix = `${ownFilesFix} If they should move together: ${shell`--git-shared-with ${paths.join(',')}`}, or git.sharedWith.`;
    throw otherEnvironmentMoves(refused, plan, fix);
  }
  return withListed(
    { ...plan, warnings: [...plan.warnings, ...overriddenEverywhere(usingImage, edit)] },
    moving.filter((effect) => effect !== deploying.certain),
  );
}
