import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { withinBudget } from '../../../base/budget.ts';
import { deployerKinds } from '../../../clients/flux/kinds.ts';
import { asManifest, readRoute } from '../../../clients/flux/route.ts';
import { discard, scratchFolder } from '../../../clients/git/scratch.ts';
import { whole } from '../../../clients/kube/resource.ts';
import type { FluxDeployer } from '../../../model/api/flux.ts';
import { isWaived } from '../../../model/api/waivers.ts';
import { nameOf } from '../../../model/diagnose/workload.ts';
import { readYaml } from '../../../model/edit/document.ts';
import { Tree } from '../../../model/edit/tree.ts';
import { checkOwners } from '../../../observe/owners/index.ts';
import type { LivePlan, Move, TargetContext } from '../../../ports/target.ts';
import type { FilesPlan } from '../../../render/contract.ts';
import { planRoute } from '../../../render/flux/route-plan.ts';
import { namingMissingPrograms } from '../../../render/missing-programs.ts';
import { reachOf } from '../../../render/proof.ts';
import { renderContextOf } from '../../flux-context.ts';
import { withUnplacedAsUnasked } from '../../flux-places.ts';
import { wantedImages } from '../../moves.ts';
import { differences, managersOf, mergePatch } from '../../object-fields.ts';

/** Sets images in the spec of a live HelmRelease or Kustomization. It is planned and proved as a file that holds it would be. */

const file = 'live/object.yaml';
const applier = { apiVersion: deployerKinds.Kustomization.apiVersion, kind: 'Kustomization', metadata: { name: '' } };

export async function planLive(
  context: TargetContext,
  deployer: FluxDeployer,
  moves: readonly Move[],
): Promise<LivePlan> {
  const { cluster, spec } = context;
  const resource = deployerKinds[deployer.kind];
  const object = (await cluster.api.get(whole(resource), deployer.metadata)) ?? deployer;
  const { route, chartSources } = await readRoute(cluster, [{ deployer: object }], () => false);
  const outermost = { object: { ...applier, spec: { path: 'live' } }, readsRepository: true };
  const target = { kind: object.kind, name: object.metadata.name, namespace: object.metadata.namespace };
  const request = {
    route: { ...route, kustomizations: [outermost, ...route.kustomizations] },
    images: wantedImages(moves),
    target,
  };
  const folder = scratchFolder();
  const before = asManifest(resource, object);
  await mkdir(join(folder, 'live'));
  await writeFile(join(folder, file), stringify(before, { version: '1.1', lineWidth: 0 }));
  const tree = new Tree(folder);
  const planning = (): Promise<FilesPlan> => planRoute(tree, request, renderContextOf(context, chartSources));
  const plan = await withinBudget(() => namingMissingPrograms(planning)).finally(() => discard(folder));
  if (plan.files.length === 0) return { edits: [], warnings: [] };
  const edited = tree.fork();
  edited.accept(plan.files);
  const changes = differences(before, readYaml(edited, file)[0]);
  const fields = changes.map(({ path }) => ({ path, managers: managersOf(object, path) }));
  const claims = await checkOwners({ cluster, resource, object, fields }, isWaived(spec, 'Owner'));
  return {
    ...reachOf(withUnplacedAsUnasked(plan, target, moves).moves),
    warnings: [...plan.warnings, ...claims],
    patch: { resource, object, type: 'merge', body: mergePatch(object, changes) },
    edits: plan.edits.map(({ path, from, to }) => ({
      where: `${nameOf(target)} ${path}`,
      from: from || undefined,
      to,
    })),
  };
}
