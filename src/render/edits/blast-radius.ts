import type { FilesPlan, RolloutTarget } from '../contract.ts';
import { keepsItsOwn, otherEnvironmentMoves, withListed } from './effect-messages.ts';
import { effectsOf, environmentsReached, mayMove, type PlannedEdit, type ReachedEnvironment } from './effects.ts';
import { forRollout } from './rollout-radius.ts';

/** Adds what moves in other environments to a plan, or refuses it. */

/** For a list that only informs, a deployer need not be built for each cluster that patches it. */
function asDeclared(reached: ReachedEnvironment): ReachedEnvironment {
  const { reader, buildsOnSubject } = reached;
  const { deployer } = reader.environment;
  if (!deployer || !buildsOnSubject) return reached;
  return { ...reached, reader: { ...reader, environment: { path: deployer.file, deployer } } };
}

/** Whoever names a base or a shared file means all that builds on it. */
async function forSetImage(edit: PlannedEdit): Promise<FilesPlan> {
  const { plan } = edit;
  const all = await effectsOf(edit, environmentsReached(edit).map(asDeclared));
  const moving = all.filter((effect) => mayMove(effect) && effect.role !== 'list');
  const refused = moving.filter(({ buildsOnSubject }) => !buildsOnSubject);
  if (refused.length > 0)
    throw otherEnvironmentMoves(refused, plan, `To move them all, name ${plan.files[0]?.path} itself.`);
  const [only, another] = all.filter(({ buildsOnSubject }) => buildsOnSubject);
  const isItsDeployer = only && !another && (only.reader.changesNothing || only.reader.environment.deployer);
  if (!isItsDeployer) return withListed(plan, moving);
  const kept = keepsItsOwn(only, plan);
  return kept ? { ...plan, warnings: [...plan.warnings, { ...kept, reason: 'ImageLeftAlone' }] } : plan;
}

export async function withBlastRadius(edit: PlannedEdit, target?: RolloutTarget): Promise<FilesPlan> {
  if (edit.plan.files.length === 0) return edit.plan;
  return target ? forRollout(edit, target) : forSetImage(edit);
}
