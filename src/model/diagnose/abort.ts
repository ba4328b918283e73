import { groupBy } from '../../base/collections.ts';
import { second } from '../../base/duration.ts';
import { sentence } from '../../base/text.ts';
import type { Event, Pod } from '../api/objects.ts';
import type { Abort, Obstacle } from './workload.ts';

/** After an abort the new pods are gone, and only Events can say why. They are given oldest first. */

function since(events: readonly Event[], { abort }: Obstacle): Event[] {
  return events.filter(({ lastTimestamp }) => !lastTimestamp || lastTimestamp >= (abort?.since ?? ''));
}

function saying(obstacle: Obstacle, more: string, abort: Obstacle['abort']): Obstacle {
  return { ...obstacle, abort, problem: { ...obstacle.problem, cause: `${obstacle.problem.cause} ${more}` } };
}

/** In its status, an abort at the progress deadline looks like one by hand. A warning just before it tells them apart. */
export function withArgoWarnings(obstacle: Obstacle, warnings: readonly Event[]): Obstacle {
  const { abort } = obstacle;
  const deadline = warnings.findLast(
    ({ message = '', lastTimestamp = '' }) =>
      message.includes(`"${abort?.podsOf}" has timed out`) &&
      Date.parse(lastTimestamp) >= Date.parse(abort?.at ?? '') - 5 * second,
  );
  if (!abort || !deadline) return saying(obstacle, 'It gives no reason, as after an abort by hand.', abort);
  return saying(obstacle, 'It had passed its progress deadline.', { ...abort, isByDeadline: true });
}

/** Flagger's status never says why it gave up. Its warnings do, unless Kubernetes has dropped them as too many. */
export function withFlaggerWarnings(obstacle: Obstacle, warnings: readonly Event[]): Obstacle {
  const messages = since(warnings, obstacle)
    .map(({ message = '' }) => message)
    .filter((message) => !/^Canary failed!|^Post-rollout|waiting for .*approval/.test(message));
  const isCounted = messages.some((message) => message.includes('threshold reached'));
  const why = (isCounted && messages.findLast((message) => /^Halt |query failed/.test(message))) || messages.at(-1);
  if (!why || !obstacle.abort) return obstacle;
  // At its deadline Flagger only says once more what is not ready, which may be the primary.
  const isByDeadline = !isCounted && /not ready|deadline|is scaled to zero/.test(why);
  const isBlameless = isByDeadline && /^\S+-primary\.|^primary |primary deployment is/.test(why);
  return saying(obstacle, `Flagger reported: ${sentence(why)}`, { ...obstacle.abort, isByDeadline, isBlameless });
}

/** What Kubernetes appends to an owner's name is a number or has no vowels, so `api-gateway` is not one of `api`. */
const generatedSuffix = /^(-\d+|(-[b-df-hj-np-tv-z0-9]{5,10}){0,2})$/;

const isOfContainer = ({ involvedObject }: Event): boolean => Boolean(involvedObject.fieldPath);

/** False where either time is unknown. */
const isEarlier = (time = '', than = ''): boolean => Date.parse(time) < Date.parse(than);

const beganBefore = ({ firstTimestamp, eventTime }: Event, abort: Abort): boolean =>
  isEarlier(firstTimestamp ?? eventTime, abort.since);

/** What held a pod up no longer counts once its containers have begun. */
function openWarnings(events: readonly Event[]): Event[] {
  // A StatefulSet's new pod has the name of the old one.
  const byPod = groupBy(events, ({ involvedObject }) => involvedObject.uid ?? involvedObject.name);
  return [...byPod.values()].flatMap((ofOne) => {
    const hasBegun = ofOne.some(isOfContainer);
    return ofOne.filter((event) => event.type === 'Warning' && (!hasBegun || isOfContainer(event)));
  });
}

const blockingReasons = /^Failed(Scheduling|Mount|AttachVolume|MapVolume|CreatePodSandBox)$/;

/** A new pod never started, so no image would have met the deadline. */
function blocksNewPod(warning: Event, events: readonly Event[], abort: Abort): boolean {
  if (beganBefore(warning, abort)) return false;
  if (warning.reason !== 'FailedCreate') return blockingReasons.test(warning.reason ?? '');
  return !events.some(
    ({ reason, firstTimestamp }) => reason === 'Pulled' && isEarlier(warning.lastTimestamp, firstTimestamp),
  );
}

/**
 * A deadline also passes for pods that never got as far as their images, and those are not to blame. Events cannot
 * show how long a probe failed, as Kubernetes merges and drops them, and a healthy container fails a few as it starts.
 */
export function withPodEvents(obstacle: Obstacle, events: readonly Event[], pods: readonly Pod[]): Obstacle {
  const { abort } = obstacle;
  if (!abort) return obstacle;
  const own = events.filter(
    ({ involvedObject: { name = '' } }) =>
      name.startsWith(abort.podsOf) && generatedSuffix.test(name.slice(abort.podsOf.length)),
  );
  const warnings = since(openWarnings(own), obstacle);
  const ofContainers = warnings.filter(isOfContainer);
  const ofNewContainers = ofContainers.filter((warning) => !beganBefore(warning, abort));
  const decisive =
    ofNewContainers.findLast(({ reason }) => reason !== 'Unhealthy') ??
    warnings.findLast((warning) => blocksNewPod(warning, own, abort)) ??
    ofNewContainers.at(-1) ??
    ofContainers.at(-1) ??
    warnings.at(-1);
  if (!decisive?.message) return obstacle;
  // A rollout that had finished would have replaced every earlier pod.
  const wasUnfinished = pods.some(({ metadata }) => isEarlier(metadata.creationTimestamp, abort.since));
  return saying(obstacle, `The last warning of its pods: ${sentence(decisive.message)}`, {
    ...abort,
    isUnattributed: abort.isUnattributed && !(wasUnfinished && ofNewContainers.includes(decisive)),
    isBlameless: !isOfContainer(decisive),
  });
}
