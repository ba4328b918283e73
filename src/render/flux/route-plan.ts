import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { FluxRoute } from '../../clients/flux/route.ts';
import { isTarget, nameOf } from '../../model/edit/manifests.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { hasVariable, type WantedImage } from '../../model/edit/wanted.ts';
import { shortDigests } from '../../model/image/reference.ts';
import type { FilesPlan, RenderContext, Rendered, RenderedImage, RolloutTarget } from '../contract.ts';
import { planEnvironment } from '../edits/environment-plan.ts';
import { type Reading, readFor } from '../edits/one-environment.ts';
import { isSharedWith } from '../edits/wrong-environment.ts';
import { listAt, textAt } from '../environments/references.ts';
import { renderEnvironment } from '../environments/render.ts';
import { scopeOf } from '../environments/scope.ts';
import { aimedAt, excludingOtherTagsIn, isSettled, notRendered, placeOf, unproved } from '../proof.ts';
import { asDeclared, knownObjects } from './route.ts';
import { folderOf, RouteFiles } from './route-files.ts';
import { withinEnvironment } from './route-radius.ts';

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

/** A Secret is not read, but a `targetPath` shows which value it sets above all others. */
function checkNoSecretOverrides({ edits, moves }: FilesPlan, { releases = [] }: Rendered): void {
  const moved = releases.filter(({ object }) =>
    moves.some(({ deployedBy = [] }) => deployedBy.some((one) => isTarget(one, nameOf(object)))),
  );
  for (const reference of moved.flatMap(({ object }) => listAt(object, 'spec', 'valuesFrom'))) {
    const [kind, name, path] = ['kind', 'name', 'targetPath'].map((key) => textAt(reference, key));
    if (kind !== 'Secret' || !path || !edits.some((edit) => edit.path.endsWith(`values.${path}`))) continue;
    const cause = `Secret ${name} sets ${path} through valuesFrom, above the value that would be written.`;
    throw new Refusal({
      reason: 'WriteHasNoEffect',
      cause,
      fix: 'Move that value out of the Secret, into the values.',
    });
  }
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
    checkNoSecretOverrides(plan, rendered);
    const checked = await withinEnvironment({ tree, scope, plan, subject }, files, given);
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
