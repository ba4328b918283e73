import { posix } from 'node:path';
import { preferring } from '../../base/collections.ts';
import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { kustomizationIn } from '../../model/edit/kustomization.ts';
import { hasVariable, type WantedImage } from '../../model/edit/wanted.ts';
import { planChart } from '../chart-plan.ts';
import type { Environment, FilesPlan, FilesRequest, Rendered } from '../contract.ts';
import { readersOver } from '../environments/find-readers.ts';
import { titleOf } from '../environments/readers.ts';
import { pathsInDeployer } from '../environments/references.ts';
import { aimedAt } from '../proof.ts';
import { withBlastRadius } from './blast-radius.ts';
import type { EditSubject } from './effects.ts';
import { planEnvironment, type RenderedEnvironment, readEnvironment } from './environment-plan.ts';
import { narrowedFor } from './own-deployer.ts';
import { EnvironmentFiles } from './ownership.ts';
import { planUnbuilt } from './unbuilt-plan.ts';
import type { EnvironmentRequest } from './ways.ts';

/** Plans for one environment: the kustomization or chart that was named, or the one that runs a rollout's target. */

export interface PlanRequest
  extends Omit<EnvironmentRequest, 'environment' | 'target'>,
    Pick<FilesRequest, 'target' | 'helm' | 'hasOwnDeployer'> {}

function subjectOf(files: EnvironmentFiles, rendered?: Rendered): EditSubject {
  return {
    environment: files.environment,
    rendered,
    reads: (path) => files.reads(path),
    isPart: (reader) => files.isPart(reader),
    above: (reader) => files.above(reader),
  };
}

const showsPlainly = (rendered: Rendered, wanted: WantedImage): boolean => {
  const uses = aimedAt(rendered, wanted);
  return uses.length > 0 && !uses.some(({ image }) => hasVariable(image));
};

const mostChartsToSearch = 20;

/** An image that only a chart's defaults name is found once the charts that seemed not to matter are fetched too. */
export async function readFor(
  request: PlanRequest,
  environment: Environment,
): Promise<RenderedEnvironment & { request: PlanRequest }> {
  const { tree, scope, images } = request;
  const read = await readEnvironment(tree, environment, scope);
  const isSeen = images.every((wanted) => aimedAt(read.rendered, wanted).length > 0);
  const unseen = (read.rendered.releases ?? []).filter(({ subject }) => !subject);
  if (isSeen || !scope.context.services || unseen.length === 0 || unseen.length > mostChartsToSearch)
    return { ...read, request };
  const wider = { ...scope, isWorthFetching: () => true };
  return { ...(await readEnvironment(tree, environment, wider)), request: { ...request, scope: wider } };
}

export function planChartFor(request: PlanRequest, { path, valuesFiles = [] }: Environment): Promise<FilesPlan> {
  const edited = valuesFiles.at(-1) ?? posix.join(path, 'values.yaml');
  const release = { folder: path, edited, valuesFiles: valuesFiles.length > 0 ? valuesFiles : [edited] };
  return planChart({ ...request, path, release }, request.scope.context);
}

export function checkChartPlan(request: PlanRequest, environment: Environment, plan: FilesPlan): Promise<FilesPlan> {
  const { tree, scope, target } = request;
  const { path, valuesFiles = [] } = environment;
  const files = new EnvironmentFiles(scope.index, environment, [posix.join(path, 'Chart.yaml'), ...valuesFiles]);
  return withBlastRadius({ tree, scope, plan, subject: subjectOf(files) }, target);
}

/** With nothing rendered, its bases are not known, and each counts as another environment if its files are edited. */
export function planWithoutBuild(request: PlanRequest, folder: string, why: Refusal): Promise<FilesPlan> {
  const { tree, scope, target, file } = request;
  const plan = planUnbuilt({ ...request, folder, file }, why);
  const files = new EnvironmentFiles(scope.index, { path: folder }, [kustomizationIn(tree, folder) ?? folder]);
  return withBlastRadius({ tree, scope, plan, subject: subjectOf(files) }, target);
}

export type Reading = Awaited<ReturnType<typeof readFor>>;

export async function planRead({ request, ...read }: Reading): Promise<FilesPlan> {
  const { tree, scope, target, file } = request;
  const plan = await planEnvironment({ ...request, environment: read.files.environment }, read);
  const subject = subjectOf(read.files, read.rendered);
  // To name a file is to name all that reads it.
  if (file && !target) subject.above = (reader) => read.files.above(reader) ?? { ...reader, changesNothing: false };
  return withBlastRadius({ tree, scope, plan, subject }, target);
}

/** A rollout's proof is of what its deployer applies. `set-image` turns to a deployer only for a variable's value. */
export async function planKustomization(request: PlanRequest, folder: string): Promise<FilesPlan> {
  const { scope, images, target, hasOwnDeployer } = request;
  const readers = hasOwnDeployer
    ? []
    : readersOver(scope.index, folder).filter(({ environment }) => environment.deployer);
  const meant = preferring(readers, ({ environment }) => environment.deployer?.file === request.file);
  const [deployer, another] = narrowedFor(target, meant);
  const sole = deployer && !another && !deployer.changesNothing ? deployer.environment : undefined;
  const throughDeployer = async (): Promise<Reading | undefined> => {
    const read = sole && (await orRefusal(readFor(request, sole)));
    return read && !(read instanceof Refusal) && images.every((wanted) => aimedAt(read.rendered, wanted).length > 0)
      ? read
      : undefined;
  };
  const isDirect = scope.index
    .deployersOf(folder)
    .some(({ file, object }) => file === sole?.deployer?.file && pathsInDeployer(object)[0] === folder);
  const deployed = target && isDirect ? await throughDeployer() : undefined;
  if (deployed) return planRead(deployed);
  const bare = await orRefusal(readFor(request, { path: folder }));
  if (refusedWith(bare, 'RenderUnavailable')) return planWithoutBuild(request, folder, bare);
  if (bare instanceof Refusal) throw bare;
  if (images.every((wanted) => wanted.value || showsPlainly(bare.rendered, wanted))) return planRead(bare);
  const filled = await throughDeployer();
  if (filled || !another || !bare.rendered.images.some(({ image }) => hasVariable(image)))
    return planRead(filled ?? bare);
  const titles = readers.map(({ environment }) => titleOf(environment));
  const cause = `The images of ${folder} have variables, which each of ${listed(titles)} fills in its own way.`;
  const fix = `Give the folder of the one that is meant as the path, such as ${posix.dirname(deployer?.environment.deployer?.file ?? '')}.`;
  throw new Refusal({ reason: 'TargetConflict', cause, fix });
}
