import { valueAt } from '../../../base/json.ts';
import { formatPath } from '../../../base/path.ts';
import { type Problem, Refusal } from '../../../base/problem.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import type { Resource } from '../../../clients/kube/resource.ts';
import type { TargetPreset } from '../../../model/api/target-preset.ts';
import { nameOf, type Obstacle } from '../../../model/diagnose/workload.ts';
import { sameRepository, shortDigests } from '../../../model/image/reference.ts';
import { checkOwners } from '../../../observe/owners/index.ts';
import type { LivePlan, Move, Source, Target, TargetContext } from '../../../ports/target.ts';
import { requireObject } from '../missing.ts';
import { assignmentsFor, feeds, type ImageField, managersOf, mergePatch, textAt } from './fields.ts';
import { type Inspection, inspect, laggingSlots } from './inspect.ts';
import { fieldsInPlay, isAt, withGivenFields } from './select-fields.ts';
import { servedResource } from './served.ts';

function sourceOf({ object, fields }: Inspection, field: ImageField): Source {
  return {
    id: field.id,
    image: field.image,
    writtenBy: managersOf(object, field.tagPath ?? field.path).at(-1)?.manager,
    isAt: (at) => isAt(field, at),
    feeds: (workload, slot) => feeds(field, fields, workload, slot),
  };
}

/** Why a workload lacks what the field asks for. */
export function notPassedOn(inspection: Inspection, field: ImageField): Problem | undefined {
  const [lagging] = laggingSlots(inspection, field);
  if (!lagging) return undefined;
  const { preset, object } = inspection;
  const { name, namespace } = object.metadata;
  const workload = nameOf(lagging.workload);
  const cause = shortDigests(
    `${field.id} of ${preset.kind} ${name} holds ${field.image}, but ${workload} still has ${lagging.slot.image}.`,
  );
  if (!field.creationOnly) {
    const fix = `Check that its operator runs, and what it reports: kubectl -n ${namespace} describe ${nameOf({ kind: preset.kind, name })}`;
    return { reason: 'NotPropagated', cause, fix };
  }
  const fix = `Make the ${preset.kind} again, or set the image on the workload too: landfall rollout -n ${namespace} ${workload} -c ${lagging.slot.name} ${field.image} --force-live`;
  const why = 'The operator reads that field only when it creates the workload.';
  return { reason: 'NotPropagated', cause: `${cause} ${why}`, fix };
}

/** The observation has one lag for all sources, so it is given only where it cannot be about another. */
function lagOf(inspection: Inspection, inPlay: readonly ImageField[]): Obstacle | undefined {
  const { preset, object, workloads } = inspection;
  if (workloads.length === 0) {
    const cause = `${preset.kind} ${object.metadata.name} has no workload or pod that can be found.`;
    const fix =
      'Check that its operator runs. If it sets no owner references, give its kind podLabels under targetKinds.';
    return { weight: 'stuck', problem: { reason: 'NotPropagated', cause, fix } };
  }
  const [field, another] = inPlay.filter((one) => laggingSlots(inspection, one).length > 0);
  const problem = field && !another && notPassedOn(inspection, field);
  return problem ? { weight: field.creationOnly ? 'failing' : 'stuck', problem } : undefined;
}

/** An image that is named with no place is meant for every component that uses it. */
function leftBehind({ preset, object, fields }: Inspection, moves: readonly Move[]): Problem[] {
  const isMoved = ({ image }: ImageField): boolean =>
    moves.some(({ spec, to }) => !spec.at && sameRepository(to, image));
  return fields
    .filter((field) => field.creationOnly && isMoved(field) && !moves.some(({ source }) => source.id === field.id))
    .map(({ id, image }) => ({
      reason: 'NotPropagated',
      cause: `${id} of ${preset.kind} ${object.metadata.name} keeps ${shortDigests(image)}, as the operator reads that field only at creation.`,
      fix: `To write it all the same, pass --component ${id}.`,
    }));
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
  const written = changed.map(({ path, element }) => ({ path, element, managers: managersOf(object, path) }));
  const claims = await checkOwners({ cluster, resource, object, fields: written }, spec.forceLive);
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
      const inPlay = fieldsInPlay(inspection, spec.images);
      const named = inPlay.filter((field) => spec.images.some(({ at }) => !at || isAt(field, at) !== false));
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
