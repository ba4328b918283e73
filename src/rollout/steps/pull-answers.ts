import type { Problem } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { nameToCreate, type PullSecrets } from '../../clients/logins/pull-secrets.ts';
import { loginsFor } from '../../clients/registry/keyring.ts';
import type { Login } from '../../clients/registry/login.ts';
import type { Node } from '../../model/api/objects.ts';
import { howToWaive } from '../../model/api/waivers.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { hasReadyPodsFrom, refusedPod } from '../../model/diagnose/pull-evidence.ts';
import { isReady, nameOf, type Slot, type WorkloadSlot } from '../../model/diagnose/workload.ts';
import { parseReference, repositoryName } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';

/** What to say of a pull that no known login can make. */

export interface PullQuestion extends WorkloadSlot {
  move: Move;
  /** Where its pods could run. */
  nodes: Node[];
  unresolved?: Problem;
}

export type PullAnswer = { can: 'yes'; login: string } | { can: 'no' | 'unknown' | 'trying'; problem: Problem };

export const neverPulls = ({ container }: Slot): boolean => container?.imagePullPolicy === 'Never';

export function noLoginProblem({ move, workload }: PullQuestion, secrets: PullSecrets, logins: Login[]): Problem {
  const { namespace, template } = workload;
  const repository = repositoryName(parseReference(move.to));
  const pods = `the pods of ${nameOf(workload)}`;
  if (logins.length > 0) {
    const cause = `${repository} refuses every login of ${pods}: ${listed(logins.map(({ label }) => label))}.`;
    return { reason: 'PullDenied', cause, fix: 'Renew that Secret, or give its account pull access.' };
  }
  const create = kubectl.createPullSecret(namespace, nameToCreate(secrets), move.to);
  if (secrets.missing.length > 0) {
    const cause = `${repository} wants a login, and the pull secret ${listed(secrets.missing)} of ${pods} does not exist.`;
    return { reason: 'PullSecretMissing', cause, fix: create };
  }
  const has = secrets.names.length > 0 ? `have none for it in ${listed(secrets.names)}` : 'have no pull secret';
  const patch = kubectl.giveAccountPullSecret(
    namespace,
    template.spec.serviceAccountName ?? 'default',
    nameToCreate(secrets),
  );
  const fix = secrets.names.length > 0 ? `Add a Secret to their imagePullSecrets: ${create}` : `${create} && ${patch}`;
  return { reason: 'PullSecretMissing', cause: `${repository} wants a login, and ${pods} ${has}.`, fix };
}

interface NoTrial {
  suspected: Problem;
  /** Why there was none. */
  untried: string;
  isDryRun?: boolean;
}

/** With no trial, only a pod that is refused now shows that the nodes have no login. */
export function withoutTrial(
  question: PullQuestion,
  secrets: PullSecrets,
  { suspected, untried, isDryRun }: NoTrial,
): PullAnswer {
  const { move, workload, slot, unresolved } = question;
  const reference = parseReference(move.to);
  if (secrets.incomplete && !unresolved) {
    const cause = `The pull secrets of ${nameOf(workload)} may not be read, so its pods may fail to pull. ${untried}`;
    return {
      can: 'unknown',
      problem: { reason: 'Forbidden', cause, fix: 'Grant get on secrets and serviceaccounts.' },
    };
  }
  const answer = (can: 'no' | 'unknown', more: string): PullAnswer => ({
    can,
    problem: { ...suspected, cause: `${suspected.cause} ${more}` },
  });
  const refused = refusedPod(reference, question);
  if (refused && !unresolved)
    return answer('no', `Its node has none either: pod ${refused.metadata.name} is being refused.`);
  if (neverPulls(slot)) return answer('unknown', `${untried} The nodes may hold the image all the same.`);
  if (unresolved?.reason === 'TagNotFound') return answer('no', untried);
  const isFromThere = hasReadyPodsFrom(reference.registry, workload);
  // Pods that list a login for it may have used that, before it broke.
  if (isFromThere && (unresolved || loginsFor(secrets.entries, reference).length === 0))
    return answer(
      'unknown',
      `${untried} Ready pods run from that registry, so their nodes may have a way of their own.`,
    );
  if (unresolved?.reason === 'RegistryUnreachable') return answer('no', untried);
  if (!isDryRun && workload.pullIsDowntime && workload.pods.some(isReady)) {
    const risk = 'Its pods stop before new ones start, so a guess would risk an outage.';
    return answer('no', `${untried} ${risk} If the nodes have a login of their own, ${howToWaive('Pull')}.`);
  }
  return answer('unknown', `${untried} The pods will fail, unless their nodes have a login of their own.`);
}
