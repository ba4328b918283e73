import { unique } from '../../base/collections.ts';
import { valueAt } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import { shell } from '../../base/shell.ts';
import { listed } from '../../base/text.ts';
import type { FluxRoute } from '../../clients/flux/route.ts';
import { isFluxRelease } from '../../model/edit/kinds.ts';
import { isTarget, nameOf } from '../../model/edit/manifests.ts';
import type { FilesPlan, RolloutTarget } from '../contract.ts';
import { otherEnvironmentMoves, withListed } from '../edits/effect-messages.ts';
import { type Effect, effectsOf, environmentsReached, mayMove, type PlannedEdit } from '../edits/effects.ts';
import { isShared, readsAnotherBranch } from '../edits/rollout-radius.ts';
import { readersOf } from '../environments/find-readers.ts';
import { pathOf, type Reader, titleOf } from '../environments/readers.ts';
import { settingsFingerprint } from '../environments/references.ts';
import type { RouteFiles } from './route-files.ts';

/** Keeps an edit on a route to the environment that the route deploys. */

/** The same Kustomization in another cluster, which applies the same files in the same way, is one environment with ours. */
function twinsAmong(
  effects: readonly Effect[],
  { scope, plan }: PlannedEdit,
  files: RouteFiles,
  route: FluxRoute,
): Effect[] {
  const own = plan.files.flatMap(({ path }) => readersOf(scope.index, path)).filter((one) => files.isPart(one));
  const ways = [...own.map(({ appliedAs }) => appliedAs), settingsFingerprint(route.kustomizations[0]?.object ?? {})];
  return effects.filter(({ reader }) => reader.appliedAs !== undefined && ways.includes(reader.appliedAs));
}

/** The pods of a HelmRelease for another cluster are seen only where it is the target. */
function inAnotherCluster({ plan, subject }: PlannedEdit, target: RolloutTarget): Refusal | undefined {
  const remote = (subject.rendered?.objects ?? []).filter(
    (object) => isFluxRelease(object) && valueAt(object, ['spec', 'kubeConfig']),
  );
  const moved = remote
    .map(nameOf)
    .find(
      (release) =>
        !isTarget(release, target) &&
        plan.moves.some(({ deployedBy = [] }) => deployedBy.some((one) => isTarget(one, release))),
    );
  if (!moved) return undefined;
  const cause = `The edit would move an image of HelmRelease ${moved.name}, which deploys to another cluster.`;
  return new Refusal({
    reason: 'OtherEnvironmentMoves',
    cause,
    fix: 'Roll out each HelmRelease or workload by its own name.',
  });
}

/** Several clusters may gather one file that declares the Kustomization. They move together, as twins do. */
function withOtherClusters(
  plan: FilesPlan,
  { scope: { index } }: PlannedEdit,
  files: RouteFiles,
  target: RolloutTarget,
): FilesPlan {
  const { file } = files.environment.deployer ?? {};
  const isDeclaredThere = ({ environment }: Reader): boolean =>
    environment.deployer?.file === file && environment.path === file;
  if (!file || !plan.files.some(({ path }) => readersOf(index, path).some(isDeclaredThere))) return plan;
  const others = readersOf(index, file)
    .filter(
      (reader) => reader.environment.deployer && reader.environment.deployer.file !== file && !files.isPart(reader),
    )
    .filter((reader) => !readsAnotherBranch({ reader, buildsOnSubject: true }, target));
  if (others.length === 0) return plan;
  const cause = `The edit also moves what ${listed(others.map(({ environment }) => titleOf(environment)))} deploys, which applies ${file} too.`;
  const fix = 'Nothing, if they should move together. Else give each cluster a path or a value of its own.';
  return { ...plan, warnings: [...plan.warnings, { reason: 'AlsoChanges', cause, fix }] };
}

/** The plan with all that it moves, or why it moves too much. */
export async function withinEnvironment(
  edit: PlannedEdit,
  files: RouteFiles,
  { route, target }: { route: FluxRoute; target: RolloutTarget },
): Promise<FilesPlan | Refusal> {
  const remote = inAnotherCluster(edit, target);
  if (remote) return remote;
  const reached = environmentsReached(edit).filter((one) => !readsAnotherBranch(one, target));
  // A list that no deployer applies is spoken for by the environments in it.
  const moving = (await effectsOf(edit, reached)).filter(
    (effect) => mayMove(effect) && (effect.role !== 'list' || effect.reader.environment.deployer),
  );
  const twins = twinsAmong(moving, edit, files, route);
  const refused = moving.filter((effect) => !twins.includes(effect) && !isShared(effect, target));
  if (refused.length === 0) return withOtherClusters(withListed(edit.plan, moving), edit, files, target);
  const paths = unique(refused.map(({ reader }) => pathOf(reader.environment)));
  const fix = `Give this environment a value of its own. If they should move together: ${shell`--git-shared-with ${paths.join(',')}`}, or git.sharedWith.`;
  return otherEnvironmentMoves(refused, edit.plan, fix);
}
