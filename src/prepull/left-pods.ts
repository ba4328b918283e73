import { groupBy } from '../base/collections.ts';
import type { Problem } from '../base/problem.ts';
import { listed } from '../base/text.ts';
import * as kubectl from '../model/commands/kubectl.ts';
import type { LeftPod } from '../ports/puller.ts';

/** A status must not grow with the number of nodes. */
const mostNamed = 20;

/** One warning for each namespace in which pulls have left their pods. */
export function leftPodWarnings(pulls: readonly { leftPod?: LeftPod }[]): Problem[] {
  const left = pulls.flatMap(({ leftPod }) => leftPod ?? []);
  return [...groupBy(left, ({ namespace }) => namespace)].map(([namespace, pods]) => {
    const names = pods.map(({ name }) => name);
    const cause = `Landfall may not delete pods in ${namespace}, so its pulls left ${listed(names)} behind.`;
    const remove = kubectl.remove(namespace, 'pod', names.slice(0, mostNamed));
    // The rights may have been granted since, and then their command fails.
    return { reason: 'Forbidden', cause, fix: `${pods[0]?.fix}; ${remove}` };
  });
}
