import type { Problem } from '../../base/problem.ts';
import { count } from '../../base/text.ts';
import { type ConditionFact, conditionsFrom } from '../../model/api/conditions.ts';
import type { PolicyStatus, RolloutPolicy } from '../../model/api/rollout-policy.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { faultOf, policyTitle, saysNever } from '../../model/follow/policies.ts';

/** What a policy has come to for one object. */
export interface PolicyResult {
  isFollowed: boolean;
  /** Why an image of it does not follow. */
  problem?: Problem;
}

function selectsNothing(policy: RolloutPolicy): Problem {
  const cause = `${policyTitle(policy)} applies to no object: none has its labels and one of its images, or each has opted out or has another rollout.`;
  return {
    reason: 'TargetNotFound',
    cause,
    fix: `See the labels that they have: ${kubectl.listWorkloadLabels(policy.metadata.namespace)}`,
  };
}

function appliedFact(policy: RolloutPolicy, results: readonly PolicyResult[], followed: number): ConditionFact {
  const troubled = results.flatMap(({ problem }) => problem ?? []).sort((a, b) => (a.cause < b.cause ? -1 : 1));
  // A policy that says never and misses its images lets them move.
  const isUnused = saysNever(policy) ? results.length === 0 : policy.spec.follow !== undefined && followed === 0;
  const problem = troubled[0] ?? (isUnused ? selectsNothing(policy) : undefined);
  if (!problem)
    return {
      type: 'Applied',
      holds: true,
      reason: 'Applied',
      message: `It applies to ${count(results.length, 'object')}.`,
    };
  const more = troubled.length > 1 ? `${troubled.length} objects have a problem. The first: ` : '';
  return { type: 'Applied', holds: false, reason: problem.reason, message: `${more}${problem.cause} ${problem.fix}` };
}

/** `Ready` is about the policy alone. A deployer waits for it, and must not be held up by one workload's annotation. */
export function policyStatus(policy: RolloutPolicy, results: readonly PolicyResult[], now: number): PolicyStatus {
  const { metadata, status } = policy;
  const followed = results.filter(({ isFollowed }) => isFollowed).length;
  const fault = faultOf(policy);
  const why = fault && { reason: fault.reason, message: `${fault.cause} ${fault.fix}` };
  const facts: ConditionFact[] = why
    ? [
        { type: 'Ready', holds: false, ...why },
        { type: 'Stalled', holds: true, ...why },
        { type: 'Applied', holds: false, ...why },
      ]
    : [{ type: 'Ready', holds: true, reason: 'Valid' }, appliedFact(policy, results, followed)];
  const conditions = conditionsFrom(facts, status?.conditions, metadata.generation, now);
  return { observedGeneration: metadata.generation, followed, conditions };
}
