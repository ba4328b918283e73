import type { Problem } from '../../base/problem.ts';
import type { Node, Pod } from '../api/objects.ts';
import { parseImageId } from '../image/content.ts';
import { type Reference, sameRepository, tryParseReference } from '../image/reference.ts';
import { diagnosePull, isLoginFault, isPullFailure } from './pull-error.ts';
import {
  isReady,
  pullSecretNames,
  slotInPod,
  slotsOf,
  statusOf,
  type Workload,
  type WorkloadSlot,
} from './workload.ts';

/** They got their images somehow. If no Secret of theirs works, that may have been with the node's own login. */
export function hasReadyPodsFrom(registry: string, { pods }: Workload): boolean {
  const isFromThere = ({ image }: { image: string }): boolean => tryParseReference(image)?.registry === registry;
  return pods.some((pod) => isReady(pod) && slotsOf(pod.spec).some(isFromThere));
}

/** Closer evidence. Another container's image from the same registry, such as busybox, may well be public. */
export function hasReadyPodsOfSameSource(reference: Reference, { workload, slot }: WorkloadSlot): boolean {
  const isAlike = (pod: Pod): boolean =>
    tryParseReference(slotInPod(pod, slot)?.image ?? '')?.registry === reference.registry ||
    slotsOf(pod.spec).some(({ image }) => sameRepository(image, reference));
  return workload.pods.filter(isReady).some(isAlike);
}

/** The pods that the repository refuses now. The kubelet has tried the node's own logins for them too. */
export function refusedPods(reference: Reference, { workload, slot }: WorkloadSlot): { pod: Pod; problem: Problem }[] {
  return workload.pods.flatMap((pod) => {
    const image = slotInPod(pod, slot)?.image ?? '';
    const { reason, message = '' } = statusOf(pod, slot)?.state?.waiting ?? {};
    if (!isPullFailure(reason) || !sameRepository(image, reference)) return [];
    const { problem } = diagnosePull({
      image,
      message,
      secrets: pullSecretNames(pod.spec),
      namespace: workload.namespace,
    });
    return isLoginFault(problem) ? [{ pod, problem }] : [];
  });
}

/** New pods ask no registry: they join Ready ones of an earlier revision with this image, or each node holds it. */
export function needsNoPull(image: string, { workload, slot }: WorkloadSlot, nodes: readonly Node[]): boolean {
  const digest = tryParseReference(image)?.digest;
  if (!digest || slot.container?.imagePullPolicy !== 'IfNotPresent') return false;
  const ready = workload.pods.filter(isReady);
  const holders = ready.filter((pod) => parseImageId(statusOf(pod, slot)?.imageID)?.digest === digest);
  const holds = ({ metadata }: Node): boolean => holders.some(({ spec }) => spec.nodeName === metadata.name);
  return ready.some((pod) => slotInPod(pod, slot)?.image === image) || (nodes.length > 0 && nodes.every(holds));
}
