import { notPassedOn } from '../adapters/targets/custom/custom-target.ts';
import type { ImageField } from '../adapters/targets/custom/fields.ts';
import { type Inspection, inspect, laggingSlots } from '../adapters/targets/custom/inspect.ts';
import { presetFor, presetsOf } from '../adapters/targets/kinds.ts';
import { servedResource } from '../adapters/targets/served.ts';
import { orRefusal, type Problem, Refusal } from '../base/problem.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { KubeObject } from '../model/api/objects.ts';
import type { TargetRef } from '../model/api/target.ts';
import type { TargetPreset } from '../model/api/target-preset.ts';
import * as landfall from '../model/commands/landfall.ts';
import { nameOf, statusOf } from '../model/diagnose/workload.ts';
import { parseImageId } from '../model/image/content.ts';
import type { CheckItem, CheckRequest } from './audit.ts';
import { isExcludedImage, isIncluded } from './exclusions.ts';

function ignoredHalf({ preset, object }: Inspection, field: ImageField, has: string): Problem {
  const { name, namespace } = object.metadata;
  const target = nameOf({ kind: preset.kind, name });
  const command = (...images: string[]): string =>
    landfall.rollout(namespace, target, { images, component: field.component });
  const ignored = `${field.id} of ${preset.kind} ${name} states half a version, which was ignored: ${has}.`;
  return field.problem
    ? { reason: 'IncompleteVersion', cause: `${ignored} ${field.problem.cause}`, fix: command('REPOSITORY:TAG') }
    : { reason: 'IncompleteVersion', cause: `${ignored} With its class, it means ${field.image}.`, fix: command() };
}

function itemsOf(inspection: Inspection): CheckItem[] {
  const { name, namespace = '' } = inspection.object.metadata;
  return inspection.fields.flatMap((field): CheckItem[] => {
    const lagging = field.states === 'nothing' || field.isStream ? [] : laggingSlots(inspection, field);
    const [first] = lagging;
    if (!first) return [];
    const has = `${nameOf(first.workload)} has ${first.slot.image}`;
    const problem = field.states === 'half' ? ignoredHalf(inspection, field, has) : notPassedOn(inspection, field);
    const pods = lagging.flatMap(({ workload, slot }) =>
      workload.pods.map((pod) => {
        const digest = parseImageId(statusOf(pod, slot)?.imageID)?.digest;
        return { name: pod.metadata.name, node: pod.spec.nodeName, digest, verdict: 'Stale' };
      }),
    );
    const place = { namespace, kind: inspection.preset.kind, name, container: field.id };
    return [{ ...place, role: 'container', image: field.image, verdict: 'Stale', ...problem, pods }];
  });
}

async function objectsOf(
  { api, read }: Cluster,
  preset: TargetPreset,
  namespace?: string,
  name?: string,
): Promise<KubeObject[]> {
  const resource = await servedResource(api, preset);
  if (!resource) return [];
  return name ? [(await read.get(resource, { namespace, name })) ?? []].flat() : read.list(resource, namespace);
}

/**
 * Images that custom resources ask for and their workloads lack, which no look at a workload can show. Without a
 * target, every kind with a preset is read. `notes` says what could not be.
 */
export async function ignoredImageFields(
  { cluster, services, exclusions = {} }: CheckRequest,
  namespace: string | undefined,
  target?: TargetRef,
): Promise<{ items: CheckItem[]; notes: string[] }> {
  const presets = target ? [presetFor(services, target) ?? []].flat() : presetsOf(services);
  const report = { items: [] as CheckItem[], notes: [] as string[] };
  const checkKind = async (preset: TargetPreset): Promise<void> => {
    const objects = await orRefusal(objectsOf(cluster, preset, namespace, target?.name));
    // Most people have no right to the kinds of operators that they do not use.
    if (objects instanceof Refusal && objects.problem.reason === 'Forbidden') return;
    if (objects instanceof Refusal)
      return void report.notes.push(`${preset.plural} were not checked: ${objects.problem.cause}`);
    for (const object of objects) {
      const { name, namespace = '' } = object.metadata;
      const workload = { kind: preset.kind, name, namespace, template: { spec: { containers: [] } } };
      if (!target && !isIncluded({ workload, object }, exclusions)) continue;
      const inspection = await orRefusal(inspect(cluster, services, preset, object));
      if (inspection instanceof Refusal)
        report.notes.push(`${nameOf(workload)} was not checked: ${inspection.problem.cause}`);
      else report.items.push(...itemsOf(inspection).filter(({ image }) => !isExcludedImage(image, exclusions)));
    }
  };
  // An app reports on its own version, and a resource with its own template has nothing to pass on.
  await Promise.all(presets.filter(({ images }) => images).map(checkKind));
  return report;
}
