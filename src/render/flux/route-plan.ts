import { valueAt } from '../../base/json.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { FluxRoute } from '../../clients/flux/route.ts';
import { isFluxRelease } from '../../model/edit/kinds.ts';
import { isTarget, nameOf } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { hasVariable, type WantedImage } from '../../model/edit/wanted.ts';
import { shortDigests } from '../../model/image/reference.ts';
import type { FilesPlan, RenderContext, Rendered, RenderedImage, RolloutTarget } from '../contract.ts';
import { otherEnvironmentMoves, withListed } from '../edits/effect-messages.ts';
import { type Effect, effectsOf, environmentsReached, mayMove, type PlannedEdit } from '../edits/effects.ts';
import { planEnvironment } from '../edits/environment-plan.ts';
import { type Reading, readFor } from '../edits/one-environment.ts';
import { isShared, readsAnotherBranch } from '../edits/rollout-radius.ts';
import { isSharedWith } from '../edits/wrong-environment.ts';
import { readersOf } from '../environments/find-readers.ts';
import { pathOf } from '../environments/readers.ts';
import { settingsFingerprint } from '../environments/references.ts';
import { renderEnvironment } from '../environments/render.ts';
import { scopeOf } from '../environments/scope.ts';
import { aimedAt, excludingOtherTagsIn, isSettled, notRendered, placeOf, unproved } from '../proof.ts';
import { asDeclared, knownObjects } from './route.ts';
import { folderOf, RouteFiles } from './route-files.ts';

/** Plans for a target whose way from the repository is known from Flux's own objects, so that nothing is guessed. */

export interface RouteRequest {
  route: FluxRoute;
  images: readonly WantedImage[];
  target: RolloutTarget;
}

async function readRouteFiles(tree: Tree, request: RouteRequest, context: RenderContext): Promise<Reading> {
  const { route, images, target } = request;
  const scope = await scopeOf(tree, request, undefined, context);
  return readFor({ tree, scope, images, target }, { path: folderOf(route), route });
}

/** A chart that was not rendered shows no workload, and only its release. */
function targetUses(rendered: Rendered, wanted: WantedImage, target: RolloutTarget): RenderedImage[] {
  const releases = target.deployers?.filter(({ kind }) => kind === 'HelmRelease') ?? [];
  return aimedAt(rendered, wanted, target).filter(({ object, deployedBy = [] }) =>
    [object, ...deployedBy].some((one) => isTarget(one, target) || releases.some((own) => isTarget(object, own))),
  );
}

/** What else the Kustomization applies may use the image too, and must not be taken for the target. */
function requireTarget({ rendered }: Reading, { route, images, target }: RouteRequest): void {
  for (const wanted of images) {
    if (targetUses(rendered, wanted, target).length > 0) continue;
    const [other] = aimedAt(rendered, wanted);
    if (!other) throw notRendered(rendered, wanted);
    const cause = `In ${folderOf(route)}, ${placeOf(other)} uses the image, and nothing that is rendered for ${target.kind} ${target.name} does.`;
    const unseen = rendered.releases?.find(({ whyNotRendered }) => whyNotRendered)?.whyNotRendered;
    const fix = unseen?.fix ?? 'Check that Flux has applied the branch as it is now.';
    throw new Refusal({ reason: 'ImageNotInTarget', cause: [cause, unseen?.cause ?? []].flat().join(' '), fix });
  }
}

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

/** The plan with all that it moves, or why it moves too much. */
async function withinEnvironment(
  edit: PlannedEdit,
  files: RouteFiles,
  { route, target }: RouteRequest,
): Promise<FilesPlan | Refusal> {
  const reached = environmentsReached(edit).filter((one) => !readsAnotherBranch(one, target));
  // A list that no deployer applies is spoken for by the environments in it.
  const moving = (await effectsOf(edit, reached)).filter(
    (effect) => mayMove(effect) && (effect.role !== 'list' || effect.reader.environment.deployer),
  );
  const twins = twinsAmong(moving, edit, files, route);
  const refused = moving.filter((effect) => !twins.includes(effect) && !isShared(effect, target));
  if (refused.length === 0) return withListed(edit.plan, moving);
  const paths = [...new Set(refused.map(({ reader }) => pathOf(reader.environment)))];
  const fix = `Give this environment a value of its own. If they should move together: --git-shared-with ${paths.join(',')}, or git.sharedWith.`;
  return otherEnvironmentMoves(refused, edit.plan, fix);
}

function withSourceWarning(plan: FilesPlan, { applied, kustomizations }: FluxRoute): FilesPlan {
  if (!applied || plan.files.length === 0) return plan;
  const { name } = nameOf(kustomizations.at(-1)?.object);
  const cause = `The source of Kustomization ${name} was not read, so the edit was tried on the objects that it has applied.`;
  return { ...plan, warnings: [...plan.warnings, unproved({ cause, fix: 'Nothing: the pods decide.' })] };
}

/** Edits where the image is set. Where that moves another environment too, it looks for a place that is this one's alone. */
export async function planRoute(tree: Tree, asked: RouteRequest, context: RenderContext): Promise<FilesPlan> {
  const read = await readRouteFiles(tree, asked, context);
  const { request, rendered } = read;
  const { scope } = request;
  const given = { ...asked, route: await asDeclared(tree, asked.route, scope) };
  requireTarget(read, given);
  const shared: string[] = [];
  let firstRefusal: Refusal | undefined;
  for (;;) {
    const files = new RouteFiles(scope.index, given.route, read.files.all, [...shared]);
    const { environment } = files;
    const plan = await orRefusal(planEnvironment({ ...request, environment }, { rendered, files }));
    if (plan instanceof Refusal) throw firstRefusal ?? plan;
    const subject = { rendered, isPart: files.isPart.bind(files), above: files.above.bind(files) };
    const edit = { tree, scope, plan, subject };
    const checked = inAnotherCluster(edit, given.target) ?? (await withinEnvironment(edit, files, given));
    if (!(checked instanceof Refusal)) return withSourceWarning(checked, given.route);
    firstRefusal ??= checked;
    const edited = plan.files.map(({ path }) => path).filter((path) => !shared.includes(path));
    if (edited.length === 0) throw firstRefusal;
    shared.push(...edited);
  }
}

/** Refuses an edit of files that the user named, where the route shows that it would not reach the target. */
export async function checkReachesTarget(
  tree: Tree,
  plan: FilesPlan,
  given: RouteRequest,
  context: RenderContext,
): Promise<void> {
  const { route, target } = given;
  if (plan.files.some(({ path }) => isSharedWith(target, path))) return;
  const read = await orRefusal(readRouteFiles(tree, given, context));
  if (refusedWith(read, 'TempFolderUnusable')) throw read;
  if (read instanceof Refusal) return;
  const edited = tree.fork();
  edited.accept(plan.files);
  const after = await orRefusal(renderEnvironment(edited, read.files.environment, read.request.scope));
  // A ConfigMap that was taken from the cluster may come from the edited files.
  const usesLiveSettings = knownObjects(read.request.scope.index, route).some(({ folder, file }) => folder && !file);
  if (after instanceof Refusal || usesLiveSettings) return;
  for (const wanted of excludingOtherTagsIn(read.rendered, given.images, target)) {
    const [use] = targetUses(after, wanted, target);
    if (!use || use.unproved || hasVariable(use.image) || isSettled(after, wanted, target)) continue;
    const what = plan.files.length > 0 ? `After an edit of ${listed(plan.files.map(({ path }) => path))}, ` : '';
    const cause = `Flux deploys ${target.kind} ${target.name} from ${folderOf(route)}. ${what}${placeOf(use)} would still have ${shortDigests(use.image)}.`;
    throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix: leaveItToFlux });
  }
}

export const leaveItToFlux = "Name no path, file or chart: Landfall then follows Flux's own objects.";
