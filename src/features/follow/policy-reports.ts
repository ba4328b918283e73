import { getOrCreate } from '../../base/collections.ts';
import { second } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { rolloutPolicies } from '../../clients/kube/landfall-kinds.ts';
import { keyOf } from '../../model/api/objects.ts';
import type { RolloutPolicy } from '../../model/api/rollout-policy.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { type PolicyResult, policyStatus } from './policy-status.ts';

/** A policy over a thousand objects changes its status a few times, and not a thousand. */
const gatherMs = second / 2;

/** Gathers what each policy has come to, and writes its status. */
export class PolicyReports {
  /** By policy, and then by object. */
  readonly #results = new Map<string, Map<string, PolicyResult>>();
  readonly #due = new Set<string>();

  constructor(private readonly runtime: Runtime) {}

  /** `settled` resolves once every object has been looked at. */
  async start(settled: () => Promise<unknown>): Promise<void> {
    const { informer } = await this.runtime.reconcile(rolloutPolicies, async (policy) => {
      await settled();
      const results = [...(this.#results.get(keyOf(policy.metadata))?.values() ?? [])];
      const status = policyStatus(policy, results, Date.now());
      if (!sameJson(status, policy.status))
        await this.runtime.api.replace(rolloutPolicies, { ...policy, status }, 'status');
      return undefined;
    });
    informer.onChange((_before, after, { metadata }) => {
      if (!after) this.#results.delete(keyOf(metadata));
    });
  }

  /** `all` are the policies of the object's namespace, and the result is for those that apply. */
  record(
    object: string,
    all: readonly RolloutPolicy[],
    applying: readonly RolloutPolicy[],
    result?: PolicyResult,
  ): void {
    for (const policy of all) {
      const key = keyOf(policy.metadata);
      const results = getOrCreate(this.#results, key, () => new Map<string, PolicyResult>());
      const next = applying.some(({ metadata }) => metadata.name === policy.metadata.name) ? result : undefined;
      if (sameJson(results.get(object), next)) continue;
      if (next) results.set(object, next);
      else results.delete(object);
      this.#refresh(key);
    }
  }

  #refresh(policy: string): void {
    if (this.#due.has(policy)) return;
    this.#due.add(policy);
    setTimeout(() => {
      this.#due.delete(policy);
      this.runtime.queues.get(rolloutPolicies.plural)?.add(policy);
    }, gatherMs).unref();
  }
}
