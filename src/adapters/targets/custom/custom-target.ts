import { unique } from '../../../base/collections.ts';
import { valueAt } from '../../../base/json.ts';
import { formatPath } from '../../../base/path.ts';
import { type Problem, Refusal } from '../../../base/problem.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import type { Resource } from '../../../clients/kube/resource.ts';
import { optOutOf } from '../../../model/api/flux.ts';
import type { TargetPreset } from '../../../model/api/target-preset.ts';
import { isWaived } from '../../../model/api/waivers.ts';
import { nameOf } from '../../../model/diagnose/workload.ts';
import { checkOwners } from '../../../observe/owners/index.ts';
import type { LivePlan, Move, Source, Target, TargetContext } from '../../../ports/target.ts';
import { managersOf, mergePatch } from '../../object-fields.ts';
import { requireObject } from '../missing.ts';
import { servedResource } from '../served.ts';
import { isFor, leftBehind, refuseIfIgnored, soleUsers } from './creation-only.ts';
import { assignmentsFor, feeds, type ImageField, textAt } from './fields.ts';
import { type Inspection, inspect } from './inspect.ts';
import { lagOf, lagOfField } from './lag.ts';
import { fieldsInPlay, isAt, withGivenFields } from './select-fields.ts';

function sourceOf({ object, fields }: Inspection, field: ImageField): Source {
  const managers = managersOf(object, field.tagPath ?? field.path).map(({ manager }) => manager);
  return {
    id: field.id,
    image: field.image,
    writtenBy: managers.at(-1),
    managers,
    fluxOptOut: optOutOf(object),
    isAt: (at) => isAt(field, at),
    feeds: (workload, slot) => feeds(field, fields, workload, slot),
  };
}

/** Why a workload lacks what the field asks for. */
export function notPassedOn(inspection: Inspection, field: ImageField): Problem | undefined {
  return lagOfField(inspection, field)?.problem;
}

async function planWrite(
  { cluster, spec }: TargetContext,
  resource: Resource,
  inspection: Inspection,
  moves: readonly Move[],
): Promise<LivePlan> {
  const { object, fields } = inspection;
  const assignments = fields.flatMap((field) => {
    const move = moves.find(({ source }) => source.id === field.id);
    if (!move || (move.from === move.to && field.states !== 'half')) return [];
    return assignmentsFor(field, move.to).map((assignment) => ({ ...assignment, element: field.container }));
  });
  const changed = assignments.filter(({ path, value }) => valueAt(object, path) !== value);
  if (changed.length === 0) return { edits: [], warnings: [] };
  refuseIfIgnored(inspection, moves);
  const written = changed.map(({ path, element }) => ({ path, element, managers: managersOf(object, path) }));
  const claims = await checkOwners({ cluster, resource, object, fields: written }, isWaived(spec, 'Owner'));
  const title = nameOf({ kind: resource.kind, name: object.metadata.name });
  return {
    warnings: [...claims, ...(spec.images.some(({ image }) => image) ? leftBehind(inspection, moves) : [])],
    patch: { resource, object, type: 'merge', body: mergePatch(object, assignments) },
    edits: changed.map(({ path, value }) => ({
      where: `${title} ${formatPath(path)}`,
      from: textAt(object, path),
      to: value,
    })),
  };
}

/** A custom resource: each field that holds an image is a source, and its operator carries the write to the pods. */
export async function customTarget(preset: TargetPreset, context: TargetContext): Promise<Target> {
  const { namespace, spec, services } = context;
  const resource = await servedResource(context.cluster.api, preset);
  if (!resource) {
    const cause = `The cluster does not serve ${preset.plural}.${preset.group}.`;
    throw new Refusal({ reason: 'UnknownKind', cause, fix: 'Install its operator, or check the context.' });
  }
  let observed: Inspection | undefined;
  const look = async (cluster: Cluster): Promise<Inspection> => {
    const object = await requireObject(cluster, resource, { namespace, name: spec.target.name });
    return withGivenFields(await inspect(cluster, services, preset, object), spec.images);
  };
  return {
    resource,
    async observe(cluster) {
      const inspection = await look(cluster);
      observed = inspection;
      const inPlay = unique([...fieldsInPlay(inspection, spec.images), ...soleUsers(inspection, spec.images)]);
      const named = inPlay.filter((field) => spec.images.some((image) => isFor(field, image)));
      return {
        uid: inspection.object.metadata.uid ?? '',
        sources: inPlay.map((field) => sourceOf(inspection, field)),
        workloads: inspection.workloads,
        cluster,
        lag: lagOf(inspection, named),
      };
    },
    planLive: async (moves) => planWrite(context, resource, observed ?? (await look(context.cluster)), moves),
  };
}
