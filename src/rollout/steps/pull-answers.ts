import type { Problem } from '../../base/problem.ts';
import type { PullSecrets } from '../../clients/logins/pull-secrets.ts';
import { loginsFor } from '../../clients/registry/keyring.ts';
import type { Node } from '../../model/api/objects.ts';
import { howToWaive } from '../../model/api/waivers.ts';
import {
  hasReadyPodsFrom,
  hasReadyPodsOfSameSource,
  needsNoPull,
  refusedPods,
} from '../../model/diagnose/pull-evidence.ts';
import { isReady, pullSecretNames, type Slot, type WorkloadSlot } from '../../model/diagnose/workload.ts';
import { parseReference } from '../../model/image/reference.ts';
import type { LeftPod } from '../../ports/puller.ts';
import type { Move } from '../../ports/target.ts';

/** What to say of a pull that no known login can make. */

export interface PullQuestion extends WorkloadSlot {
  move: Move;
  /** Where its pods could run. */
  nodes: Node[];
  unresolved?: Problem;
}

export type PullAnswer = ({ can: 'yes'; login: string } | { can: 'no' | 'unknown' | 'trying'; problem: Problem }) & {
  /** Of the trial. */
  leftPod?: LeftPod;
};

export const neverPulls = ({ container }: Slot): boolean => container?.imagePullPolicy === 'Never';

export const noPullNeeded = 'Ready pods run this very image, so their nodes need no pull.';

interface NoTrial {
  suspected: Problem;
  /** Why there was none. */
  untried: string;
  isDryRun?: boolean;
  isWaived?: boolean;
  /** The registry neither served nor refused the pods' logins. */
  isOutOfReach?: boolean;
}

/** Where the logins were not all tried, a pod says nothing of a Secret that it lacks and a new one would get. */
function refusalOfUntried(question: PullQuestion, { names }: PullSecrets): Problem | undefined {
  const refused = refusedPods(parseReference(question.move.to), question).find(({ pod }) =>
    names.every((name) => pullSecretNames(pod.spec).includes(name)),
  );
  if (!refused) return undefined;
  return { ...refused.problem, cause: `Pod ${refused.pod.metadata.name} is being refused: ${refused.problem.cause}.` };
}

/** With no trial, only a pod that is refused now shows that the nodes have no login. */
export function withoutTrial(
  question: PullQuestion,
  secrets: PullSecrets,
  { suspected, untried, isDryRun, isWaived, isOutOfReach }: NoTrial,
): PullAnswer {
  const { move, workload, slot, nodes, unresolved } = question;
  const reference = parseReference(move.to);
  const answer = (can: 'no' | 'unknown', more: string): PullAnswer => ({
    can,
    problem: { ...suspected, cause: `${suspected.cause} ${more}` },
  });
  if (needsNoPull(move.to, question, nodes)) return answer('unknown', `${untried} ${noPullNeeded}`);
  const areLoginsUntried = secrets.incomplete || isOutOfReach;
  const [refused] = unresolved ? [] : refusedPods(reference, question);
  if (refused && !areLoginsUntried)
    return answer('no', `Its node has none either: pod ${refused.pod.metadata.name} is being refused.`);
  const problem = refused && refusalOfUntried(question, secrets);
  if (problem) return { can: 'no', problem };
  if (neverPulls(slot)) return answer('unknown', `${untried} The nodes may hold the image all the same.`);
  if (unresolved?.reason === 'TagNotFound') return answer('no', untried);
  const isFromThere = hasReadyPodsFrom(reference.registry, workload);
  if (!isFromThere && unresolved?.reason === 'RegistryUnreachable') return answer('no', untried);
  const risksOutage = !isDryRun && workload.stopsPodsFirst && workload.pods.some(isReady);
  const hasEvidence = risksOutage ? hasReadyPodsOfSameSource(reference, question) : isFromThere;
  // Pods that list a login which is refused may have used that, before it broke.
  const hasBrokenLogin = !unresolved && !areLoginsUntried && loginsFor(secrets.entries, reference).length > 0;
  if (hasEvidence && !hasBrokenLogin) {
    const so = areLoginsUntried ? 'new ones may well pull too' : 'their nodes may have a way of their own';
    return answer('unknown', `${untried} Ready pods run from that registry, so ${so}.`);
  }
  if (risksOutage) {
    const risk = 'Its pods stop before new ones start, so a guess would risk an outage.';
    if (isWaived) return answer('no', `${untried} ${risk}`);
    const given = areLoginsUntried ? 'they can pull it' : 'the nodes have a login of their own';
    return answer('no', `${untried} ${risk} If ${given}, ${howToWaive('Pull')}.`);
  }
  if (areLoginsUntried) return answer('unknown', `${untried} The pods may fail to pull.`);
  return answer('unknown', `${untried} The pods will fail, unless their nodes have a login of their own.`);
}
