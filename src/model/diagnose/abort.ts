import { groupBy } from '../../base/collections.ts';
import { second } from '../../base/duration.ts';
import { sentence } from '../../base/text.ts';
import type { Event } from '../api/objects.ts';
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

/** Not a number where a time is unknown, so that no comparison with it holds. */
const millisecondsBetween = (from = '', to = ''): number => Date.parse(to) - Date.parse(from);

/** A healthy container may fail a few probes as it starts. `isBrief` is for less than half of the wait. */
type PodWarning = Event & { isBrief: boolean };

/** Leaves out what an earlier revision began, and what a pod reports as it stops or after the abort. */
function warningsOfOnePod(events: readonly Event[], abort: Abort): PodWarning[] {
  const stoppedAt = events.find(({ message }) => message?.startsWith('Stopping container'))?.lastTimestamp;
  const beganInTheWait = ({ firstTimestamp }: Event): boolean => {
    const isBefore = millisecondsBetween(abort.since, firstTimestamp) < 0;
    const isAfter =
      millisecondsBetween(abort.at, firstTimestamp) > 0 || millisecondsBetween(stoppedAt, firstTimestamp) >= 0;
    return !isBefore && !isAfter;
  };
  const hasBegun = events.some(isOfContainer);
  return events
    .filter((event) => event.type === 'Warning' && (!hasBegun || (isOfContainer(event) && beganInTheWait(event))))
    .map((warning) => {
      const { firstTimestamp, lastTimestamp } = warning;
      const waitMs = millisecondsBetween(abort.since ?? firstTimestamp, abort.at ?? stoppedAt);
      return { ...warning, isBrief: millisecondsBetween(firstTimestamp, lastTimestamp) < waitMs / 2 };
    });
}

/** A deadline also passes for pods that never got as far as their images, and those are not to blame. */
export function withPodEvents(obstacle: Obstacle, events: readonly Event[]): Obstacle {
  const { abort } = obstacle;
  if (!abort) return obstacle;
  const own = since(events, obstacle).filter(
    ({ involvedObject: { name = '' } }) =>
      name.startsWith(abort.podsOf) && generatedSuffix.test(name.slice(abort.podsOf.length)),
  );
  // A StatefulSet's new pod has the name of the old one.
  const byPod = groupBy(own, ({ involvedObject }) => involvedObject.uid ?? involvedObject.name);
  const warnings = [...byPod.values()].flatMap((ofOne) => warningsOfOnePod(ofOne, abort));
  const ofPlacement = warnings.findLast((warning) => !isOfContainer(warning));
  const hasOtherSuspect = ofPlacement !== undefined || abort.isUnattributed;
  const ofContainer = warnings.findLast((warning) => isOfContainer(warning) && !(warning.isBrief && hasOtherSuspect));
  const { message } = ofContainer ?? ofPlacement ?? {};
  if (!message) return obstacle;
  return saying(obstacle, `The last warning of its pods: ${sentence(message)}`, {
    ...abort,
    isUnattributed: false,
    isBlameless: !ofContainer,
  });
}
