import type { Path } from '../../base/json.ts';
import { formatPath } from '../../base/path.ts';
import { Refusal } from '../../base/problem.ts';
import { canaries } from '../../clients/kube/progressive-kinds.ts';
import { groupOf } from '../../clients/kube/resource.ts';
import { optOutOf } from '../../model/api/flux.ts';
import { controllerOf, type ImageManager, type WorkloadObject } from '../../model/api/objects.ts';
import { isWaived } from '../../model/api/waivers.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { nameOf, type Slot, slotId, slotsOf } from '../../model/diagnose/workload.ts';
import { checkOwners } from '../../observe/owners/index.ts';
import { servingWorkloads } from '../../observe/progressive/serving.ts';
import { templateOf, type WorkloadKind } from '../../observe/workloads.ts';
import type { LivePlan, Move, Source, Target, TargetContext } from '../../ports/target.ts';
import { requireObject } from './missing.ts';

function managersOf({ imageManagers = [] }: WorkloadObject, slot: Slot): ImageManager[] {
  return imageManagers.filter(({ list, name }) => list === slot.path[0] && name === slot.name);
}

function sourceOf(object: WorkloadObject, slot: Slot): Source {
  const managers = managersOf(object, slot).map(({ manager }) => manager);
  return {
    id: slotId(slot),
    image: slot.image,
    writtenBy: managers.at(-1),
    managers,
    fluxOptOut: optOutOf(object),
    isAt: ({ containers }) => containers?.includes(slot.name),
    feeds: (_workload, candidate) => slotId(candidate) === slotId(slot),
  };
}

/** A strategic merge patch finds containers and volumes by name, and touches nothing else. */
function imagePatch(podSpecPath: Path, changes: { slot: Slot; to: string }[]): Record<string, unknown> {
  const podSpec: Record<string, unknown[]> = {};
  for (const { slot, to } of changes) {
    const list = String(slot.path[0]);
    podSpec[list] ??= [];
    podSpec[list].push({ name: slot.name, image: slot.role === 'volume' ? { reference: to } : to });
  }
  return podSpecPath.reduceRight<Record<string, unknown>>((inner, key) => ({ [key]: inner }), podSpec);
}

function refuseFlaggersCopy(kind: string, object: WorkloadObject, changes: { slot: Slot; to: string }[]): void {
  const owner = controllerOf(object);
  if (owner?.kind !== canaries.kind || groupOf(owner) !== groupOf(canaries)) return;
  const { name, namespace } = object.metadata;
  const cause = `${kind} ${name} is the copy that Canary ${owner.name} promotes to. A write would skip the analysis, and the next promotion would undo it.`;
  const images = changes.map(({ slot, to }) => `${slot.name}=${to}`);
  throw new Refusal({
    reason: 'OwnedByOperator',
    cause,
    fix: landfall.rollout(namespace, nameOf(owner), { images }),
  });
}

/** A Deployment, StatefulSet, DaemonSet or CronJob: each slot of its template is a source. */
export function workloadTarget(kind: WorkloadKind, context: TargetContext, name = context.spec.target.name): Target {
  const { resource } = kind;
  const named = { namespace: context.namespace, name };
  let observed: WorkloadObject | undefined;
  return {
    resource,
    name,

    async observe(cluster) {
      const object = await requireObject(cluster, resource, named);
      observed = object;
      const sources = slotsOf(templateOf(object).spec).map((slot) => sourceOf(object, slot));
      const cached = cluster.api === context.cluster.api ? context.cluster.read : cluster.read;
      return {
        uid: object.metadata.uid ?? '',
        sources,
        workloads: await servingWorkloads(cluster, kind, object, cached),
        cluster,
      };
    },

    async planLive(moves: readonly Move[]): Promise<LivePlan> {
      const object = observed ?? (await requireObject(context.cluster, resource, named));
      const podSpecPath = [...kind.templatePath, 'spec'];
      const changes = slotsOf(templateOf(object).spec).flatMap((slot) => {
        const move = moves.find(({ source }) => source.id === slotId(slot));
        return move && move.to !== slot.image ? [{ slot, to: move.to }] : [];
      });
      if (changes.length === 0) return { edits: [], warnings: [] };
      if (!isWaived(context.spec, 'Owner')) refuseFlaggersCopy(resource.kind, object, changes);
      const fields = changes.map(({ slot }) => ({
        path: [...podSpecPath, ...slot.path],
        element: slot.name,
        managers: managersOf(object, slot).filter(({ manager }) => !(context.keepsHelmRelease && manager === 'helm')),
      }));
      const title = nameOf({ kind: resource.kind, name: named.name });
      return {
        warnings: await checkOwners(
          { cluster: context.cluster, resource, object, fields },
          isWaived(context.spec, 'Owner'),
        ),
        patch: { resource, object, type: 'strategic', body: imagePatch(podSpecPath, changes) },
        edits: changes.map(({ slot, to }) => ({
          where: `${title} ${formatPath([...podSpecPath, String(slot.path[0])])}[${slot.name}]`,
          from: slot.image,
          to,
        })),
      };
    },
  };
}
