import { withinBudget } from '../../../base/budget.ts';
import { sameJson } from '../../../base/json.ts';
import { formatPath } from '../../../base/path.ts';
import { orRefusal, type Problem, Refusal } from '../../../base/problem.ts';
import {
  type Application,
  applications,
  type NamedValue,
  refreshAnnotation,
  sourcePath,
  sourcesOf,
  titleOf,
} from '../../../clients/argocd/application.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import type { EditSummary } from '../../../model/api/rollout-status.ts';
import { parseOverride } from '../../../model/edit/kustomization.ts';
import type { WrittenField } from '../../../observe/owners/claim.ts';
import type { LivePlan, Move } from '../../../ports/target.ts';
import { fileHiding, mergedOverrides, type SourceOverrides, withOverrides } from '../../../render/argocd/overrides.ts';
import { renderView, type SourceFiles } from '../../../render/argocd/source.ts';
import type { ImageMove, Proof } from '../../../render/contract.ts';
import { reachOf } from '../../../render/proof.ts';
import { type ApplicationContext, type DeclaredSource, withSourceFiles } from './checkouts.ts';
import { movesBySource, propose, proveWritten, wantedImages } from './propose.ts';
import type { ProposedOverrides } from './request.ts';
import { checkReverters } from './reverters.ts';
import { viewOf } from './source-view.ts';

const keyOf = (item: string | NamedValue): string => (typeof item === 'string' ? parseOverride(item).name : item.name);
const textOf = (item: string | NamedValue | undefined): string | undefined =>
  typeof item === 'string' ? item : item?.value;

async function planSource(
  source: DeclaredSource,
  moves: Move[],
  tracked: readonly Move[],
): Promise<ProposedOverrides & Proof> {
  const { appContext, declared } = source;
  let isCheckedOut = false;
  const planWith = async (files: DeclaredSource & SourceFiles, fault?: Refusal): Promise<ProposedOverrides & Proof> => {
    isCheckedOut = true;
    const view = viewOf(files);
    const request = { view, tracked, now: fault ?? (await orRefusal(renderView(view))), images: wantedImages(moves) };
    const { overrides, warnings } = await propose(request);
    const hiding = view.tree && fileHiding(declared, view.tree, view.instance, overrides);
    if (hiding) {
      const cause = `${hiding} in Git sets ${overrides.block}.${overrides.list}, and that hides the whole list in ${titleOf(appContext.app)}.`;
      const fix = 'Write to Git (--git, spec.git, or write-back-method: git), or remove the list from that file.';
      throw new Refusal({ reason: 'WriteHasNoEffect', cause, fix });
    }
    const written = viewOf({ ...files, declared: withOverrides(declared, overrides) });
    const proof = await proveWritten(request, written);
    return { overrides, moves: proof.moves, warnings: [...warnings, ...proof.warnings] };
  };
  const planned = await orRefusal(withSourceFiles(source, planWith));
  if (!(planned instanceof Refusal)) return planned;
  if (isCheckedOut) throw planned;
  // Argo CD may reach a repository that Landfall cannot.
  return withinBudget(() => planWith({ ...source, refs: new Map() }, planned));
}

/** A merge patch replaces a list whole, so with several sources all are sent, as they were read. */
function specPatch(app: Application, planned: Map<number, SourceOverrides>): Record<string, unknown> {
  const sources = sourcesOf(app).map((source, index) => {
    const overrides = planned.get(index);
    return overrides ? withOverrides(source, overrides) : source;
  });
  const [only, [source]] = [planned.get(0), sourcesOf(app)];
  if (!only || !source || sourcePath(app, 0).includes('sources')) return { sources };
  const block = { [only.block]: { [only.list]: mergedOverrides(source, only).items } };
  return app.spec.sourceHydrator ? { sourceHydrator: { drySource: block } } : { source: block };
}

/** Rendering takes a while, and Argo CD writes the status all the time. That alone must not fail the write. */
async function withLatestStatus({ api }: Cluster, app: Application): Promise<Application> {
  const latest = await api.get(applications, app.metadata);
  const judged = ({ spec, metadata: { uid, ownerReferences } }: Application): unknown => [spec, uid, ownerReferences];
  return latest && sameJson(judged(latest), judged(app)) ? latest : app;
}

/** Sets the overrides in the Application's own spec. */
export async function planLive(
  appContext: ApplicationContext,
  cluster: Cluster,
  all: readonly Move[],
  force?: boolean,
): Promise<LivePlan> {
  const { app, installation } = appContext;
  const planned = new Map<number, SourceOverrides>();
  const [edits, fields, warnings]: [EditSummary[], WrittenField[], Problem[]] = [[], [], []];
  const moved: ImageMove[] = [];
  const changing = all.filter(({ from, to }) => from !== to);
  for (const [source, moves] of movesBySource(appContext, changing)) {
    const { index, declared } = source;
    const { overrides, moves: rendered, warnings: noticed } = await planSource(source, moves, all);
    const list = [...sourcePath(app, index), overrides.block, overrides.list];
    const before: (string | NamedValue)[] = mergedOverrides(declared, { ...overrides, items: [] }).items;
    const after: (string | NamedValue)[] = mergedOverrides(declared, overrides).items;
    for (const item of overrides.items) {
      const element = keyOf(item);
      const from = textOf(before.findLast((old) => keyOf(old) === element));
      edits.push({ where: `application/${app.metadata.name} ${formatPath(list)}[${element}]`, from, to: textOf(item) });
      fields.push({ path: [...list, after.findIndex((one) => keyOf(one) === element)], element, managers: [] });
    }
    planned.set(index, overrides);
    warnings.push(...noticed);
    moved.push(...rendered);
  }
  if (edits.length === 0) return { edits, warnings };
  warnings.push(...(await checkReverters({ cluster, installation, app }, fields, force)));
  const body = { metadata: { annotations: { [refreshAnnotation]: 'normal' } }, spec: specPatch(app, planned) };
  const object = await withLatestStatus(cluster, app);
  return { edits, warnings, ...reachOf(moved), patch: { resource: applications, object, type: 'merge', body } };
}
