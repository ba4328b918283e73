import { LRUCache } from 'lru-cache';
import { fingerprint } from '../../base/json.ts';
import { ifAvailable, type Problem } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { events, namespaces, pods } from '../../clients/kube/builtin.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import { eventAbout } from '../../clients/kube/events.ts';
import { OwnerChains } from '../../clients/kube/owner-chains.ts';
import { controllerOf, type KubeObject, type OwnerReference, type Pod } from '../../model/api/objects.ts';
import { eventsOf, surroundingsOf } from '../../observe/evidence.ts';
import { failsToPull, imagesMissingSecret, notHealed, secretsMissed, wantsHealing, whyNotReplace } from './decide.ts';
import { type ProofContext, proveSecrets } from './proof.ts';

export interface HealOptions {
  /** Whether a pod is healed when neither it, its owners nor its namespace say. */
  byDefault: boolean;
  dryRun?: boolean;
}

/** What became of a pod that missed its pull secret. */
export interface HealItem extends Partial<Problem> {
  namespace: string;
  pod: string;
  /** Its topmost owner, as `kind/name`. */
  owner?: string;
  secrets: string[];
  /** `Trying` while a trial pull is under way. */
  outcome: 'Replaced' | 'WouldReplace' | 'Left' | 'Trying';
}

/** Replaces pods that were made before their ServiceAccount had its pull secret. */
export class Healer {
  /** Outlives the Events, which a cluster drops after an hour. */
  readonly #firstHealed = new LRUCache<string, string>({ max: 10_000 });

  constructor(private readonly options: HealOptions) {}

  /** Resolves with nothing for a pod that has no such trouble, or that has not opted in. */
  async heal(context: ProofContext, pod: Pod): Promise<HealItem | undefined> {
    const { cluster } = context;
    const { name, namespace = '', uid } = pod.metadata;
    if (!failsToPull(pod)) return undefined;
    const around = await surroundingsOf(cluster, pod, undefined, Date.now());
    const images = imagesMissingSecret(pod, around);
    if (images.length === 0) return undefined;
    const owners = await new OwnerChains(cluster.api).ownersOf(pod);
    const itsNamespace = await ifAvailable(cluster.read.get(namespaces, { name: namespace }));
    // A Deployment copies its annotations to its ReplicaSet and never takes one away, so the topmost owner speaks first.
    const chosen = wantsHealing([pod, ...owners.map(({ object }) => object).reverse(), itsNamespace]);
    if (!(chosen ?? this.options.byDefault)) return undefined;

    const secrets = secretsMissed(pod, owners[0]?.object, around.accountSecrets);
    if (secrets.length === 0) return undefined;
    const top = owners.at(-1)?.reference;
    const item = { namespace, pod: name, owner: top && `${top.kind.toLowerCase()}/${top.name}`, secrets };
    const controller = controllerOf(pod);
    const refusal =
      whyNotReplace(pod, owners[0]?.object, secrets) ??
      (controller && (await this.#wouldLoop(cluster, pod, controller, secrets)));
    if (refusal || !controller) return { ...item, outcome: 'Left', ...refusal };
    for (const image of images) {
      const proof = await proveSecrets(context, pod, image);
      if (proof === 'trying') return { ...item, outcome: 'Trying' };
      if (proof !== 'works') return { ...item, outcome: 'Left', ...proof };
    }
    if (this.options.dryRun) return { ...item, outcome: 'WouldReplace' };
    // The proof took time, in which the pod may have started.
    const fresh = await cluster.api.get(pods, pod.metadata);
    if (!fresh || fresh.metadata.uid !== uid || !failsToPull(fresh) || whyNotReplace(fresh, owners[0]?.object, secrets))
      return undefined;
    await this.#record(cluster, pod, controller, secrets);
    await cluster.api.delete(pods, fresh.metadata);
    return { ...item, outcome: 'Replaced' };
  }

  /** A pod that was made after its owner's first healing, and still lacks the same secrets, shows that healing does not help. */
  async #wouldLoop(cluster: Cluster, pod: Pod, owner: OwnerReference, secrets: string[]): Promise<Problem | undefined> {
    const name = eventName(owner, secrets);
    const recorded = async (): Promise<KubeObject | undefined> =>
      (await eventsOf(cluster, pod.metadata.namespace, { 'metadata.name': name }))[0];
    const since = this.#firstHealed.get(name) ?? (await recorded())?.metadata.creationTimestamp;
    if (!since) return undefined;
    this.#firstHealed.set(name, since);
    // Both times are the API server's.
    if ((pod.metadata.creationTimestamp ?? '') <= since) return undefined;
    const why = `it was made after an earlier pod of ${owner.kind} ${owner.name} was replaced, and lacks ${listed(secrets)} too`;
    return notHealed(pod, why, 'Find the operator or admission webhook that sets its imagePullSecrets.');
  }

  /** Made before the deletion, so that a restart cannot forget it. A command runs once, and may do without. */
  async #record({ api }: Cluster, pod: Pod, owner: OwnerReference, secrets: string[]): Promise<void> {
    const { namespace, name } = pod.metadata;
    const message = `Replacing the pods, such as ${name}, that were made before their ServiceAccount had the pull secret ${listed(secrets)}.`;
    const report = { type: 'Normal', reason: 'PodHealed', message } as const;
    const event = eventAbout({ ...owner, namespace }, eventName(owner, secrets), report);
    try {
      const { metadata } = await api.create(events, event);
      this.#firstHealed.set(metadata.name, metadata.creationTimestamp ?? new Date().toISOString());
    } catch (error) {
      if (!hasStatus(error, 409) && !(this.options.byDefault && hasStatus(error, 403))) throw error;
    }
  }
}

function eventName({ name, uid }: OwnerReference, secrets: string[]): string {
  return `${name.slice(0, 200)}.healed-${fingerprint([uid, secrets.toSorted()])}`;
}
