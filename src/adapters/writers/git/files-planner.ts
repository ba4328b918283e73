import { posix } from 'node:path';
import { unique } from '../../../base/collections.ts';
import { invalidArgument, orRefusal, Refusal, refusedWith } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import type { FluxRoute } from '../../../clients/flux/route.ts';
import type { FileChange } from '../../../clients/git/types.ts';
import type { GitSpec } from '../../../model/api/git.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import type { FilePlan, FilePlanner } from '../../../ports/git.ts';
import type { Move } from '../../../ports/target.ts';
import type { FilesPlan, FilesRequest, RenderContext, RolloutTarget } from '../../../render/contract.ts';
import { folderOf } from '../../../render/flux/route-files.ts';
import { checkReachesTarget, leaveItToFlux, planRoute } from '../../../render/flux/route-plan.ts';
import { namingMissingPrograms } from '../../../render/missing-programs.ts';
import { planFiles } from '../../../render/plan.ts';
import { placeOf, reachOf } from '../../../render/proof.ts';
import { isPlaceOf, withUnplacedAsUnasked } from '../../flux-places.ts';
import { wantedImages } from '../../moves.ts';

/** Works out a rollout's edits: of the files that its spec names, or of those that Flux's objects lead to. */

export interface FluxPlanning {
  route: FluxRoute;
  context: RenderContext;
}

type Request = FilesRequest & { target: RolloutTarget };

/** A repository's environments often use the same names, and one rollout must not move them all by default. */
function checkOneFolder(files: readonly FileChange[]): void {
  const folders = unique(files.map(({ path }) => posix.dirname(path)));
  if (folders.length < 2) return;
  const cause = `The image is in ${listed(folders, 5)}, and nothing says which of them is deployed here.`;
  throw invalidArgument(cause, 'Name the folder with --git-path, or git.path. To edit them all, give the path ".".');
}

async function planNamedFiles(tree: Tree, request: Request, git: GitSpec, context: RenderContext): Promise<FilesPlan> {
  const plan = await planFiles(tree, request, context);
  if (git.path === undefined && !plan.provedBy) checkOneFolder(plan.files);
  return plan;
}

/** Other tenants' workloads may share the Kustomization, and a value in it. */
function checkLentReach({ moves }: FilesPlan, target: RolloutTarget, asked: readonly Move[]): void {
  const own = [
    target.namespace,
    ...moves.filter((move) => isPlaceOf(asked, move, target)).map(({ object }) => object.namespace),
  ];
  const foreign = moves.find(({ object }) => !object.namespace || !own.includes(object.namespace));
  if (!foreign) return;
  if (foreign.object.kind === 'HelmRelease') {
    const cause = `The chart of HelmRelease ${foreign.object.name} cannot be rendered, so nothing shows that the edit moves this target alone, as a lent login requires.`;
    const fix = "Lend the login of the chart's source too, or give the rollout its own in git.secretRef.";
    throw new Refusal({ reason: 'RenderUnavailable', cause, fix });
  }
  const cause = `The edit would move ${placeOf(foreign)} in namespace ${foreign.object.namespace}, with a login that is lent for this target alone.`;
  throw new Refusal({ reason: 'OtherEnvironmentMoves', cause, fix: 'Give each namespace a value of its own.' });
}

async function planWithFlux(
  tree: Tree,
  request: Request,
  git: GitSpec,
  { route, context }: FluxPlanning,
): Promise<FilesPlan> {
  const onRoute = { ...request, route };
  if (git.path ?? git.file ?? git.helm) {
    const plan = await orRefusal(planNamedFiles(tree, request, git, context));
    if (refusedWith(plan, 'OtherEnvironmentMoves', 'ImageNotInTarget', 'InvalidArgument', 'WriteHasNoEffect'))
      throw new Refusal({ ...plan.problem, fix: `${leaveItToFlux} Or: ${plan.problem.fix}` });
    if (plan instanceof Refusal) throw plan;
    await checkReachesTarget(tree, plan, onRoute, context);
    return plan;
  }
  const plan = await orRefusal(planRoute(tree, onRoute, context));
  // A kustomization that cannot be built can still be given an entry, with a warning.
  if (refusedWith(plan, 'RenderUnavailable') && !route.isLent && !route.applied)
    return planFiles(tree, { ...request, path: folderOf(route) }, context);
  if (plan instanceof Refusal) throw plan;
  return plan;
}

function asFilePlan({ files, edits, moves, warnings, provedBy }: FilesPlan): FilePlan {
  return {
    files,
    warnings,
    ...reachOf(moves),
    edits: edits.map(({ file, path, from, to }) => ({ where: `${file} ${path}`, from, to })),
    evidence: provedBy ? [`Rendered with ${provedBy}, the edited files yield the wanted reference.`] : [],
  };
}

export function filesPlanner(
  given: Omit<Request, 'images'>,
  git: GitSpec,
  planning: FluxPlanning | { route?: undefined; context: RenderContext },
): FilePlanner {
  return {
    key: [given, git.path, git.helm, planning.route],
    async plan(tree, moves: readonly Move[], branch) {
      const request = { ...given, images: wantedImages(moves), target: { ...given.target, branch } };
      const plan = planning.route
        ? await namingMissingPrograms(() => planWithFlux(tree, request, git, planning))
        : await planNamedFiles(tree, request, git, planning.context);
      if (planning.route?.isLent) checkLentReach(plan, request.target, moves);
      return asFilePlan(withUnplacedAsUnasked(plan, request.target, moves));
    },
  };
}
