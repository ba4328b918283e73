import { parseJson, valueAt } from '../../../base/json.ts';
import type { Pod } from '../../../model/api/objects.ts';
import * as kubectl from '../../../model/commands/kubectl.ts';
import {
  hasImageOf,
  isOutdated,
  isReady,
  type Obstacle,
  type Slot,
  slotsOf,
  statusOf,
  type Workload,
} from '../../../model/diagnose/workload.ts';
import { splitReference } from '../../../model/image/reference.ts';

function runsPinOf(pod: Pod, slot: Slot): boolean {
  const { digest } = splitReference(slot.image);
  return digest !== undefined && statusOf(pod, slot)?.imageID?.endsWith(`@${digest}`) === true;
}

/** The controller ends an update in place when the image's ID changes. Pinning what the pod ran already never does that. */
function neverFinishes(pod: Pod): boolean {
  const [, record = ''] =
    Object.entries(pod.metadata.annotations ?? {}).find(([key]) => key.endsWith('/inplace-update-state')) ?? [];
  return slotsOf(pod.spec).some((slot) => {
    const { image, imageID } = statusOf(pod, slot) ?? {};
    const before = valueAt(parseJson(record), ['lastContainerStatuses', slot.name, 'imageID']);
    return runsPinOf(pod, slot) && before === imageID && image !== slot.image;
  });
}

const ordinalOf = ({ metadata }: Pod): number => Number(metadata.name.split('-').at(-1));

/** Fluid's AdvancedStatefulSet updates from the last pod down, and touches no sound pod while another is unfinished. */
export function stalledUpdate(workload: Workload): Obstacle | undefined {
  const { kind, name, namespace, pods, template } = workload;
  if (kind !== 'AdvancedStatefulSet') return undefined;
  const lacksImages = (pod: Pod): boolean =>
    slotsOf(template.spec).some((slot) => !hasImageOf(pod, slot) && !runsPinOf(pod, slot));
  const [next] = pods.filter((pod) => isOutdated(pod, workload)).sort((a, b) => ordinalOf(b) - ordinalOf(a));
  const blocker = pods.find(neverFinishes)?.metadata.name;
  if (!blocker || !next || !isReady(next) || neverFinishes(next) || !pods.some(lacksImages)) return undefined;
  const cause = `Pod ${blocker} was updated in place to the content that it ran already. ${kind} ${name} never counts that as finished, and updates no other pod until it is deleted.`;
  const fix = kubectl.remove(namespace, 'pod', [blocker]);
  return { weight: 'held', problem: { reason: 'RolloutStuck', cause, fix } };
}
