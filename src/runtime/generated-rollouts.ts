import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../base/collections.ts';
import { fingerprint, sameJson } from '../base/json.ts';
import { type Problem, Refusal } from '../base/problem.ts';
import { unlessStatus } from '../clients/kube/errors.ts';
import { ownerReference } from '../clients/kube/events.ts';
import type { Informer } from '../clients/kube/informer.ts';
import { imageRollouts } from '../clients/kube/landfall-kinds.ts';
import type { Resource } from '../clients/kube/resource.ts';
import type { Store } from '../clients/kube/store.ts';
import { generatedRollout, isGeneratedBy, type WantedRollout } from '../model/api/generated.ts';
import { controllerOf, type KubeObject, keyOf, type OwnerReference } from '../model/api/objects.ts';
import type { ImageRollout } from '../model/api/rollout.ts';
import * as kubectl from '../model/commands/kubectl.ts';
import type { Pass } from '../rollout/ports.ts';
import type { Runtime } from './runtime.ts';

export interface OwnerName {
  kind: string;
  namespace?: string;
  name: string;
}

const ownerKey = ({ kind, ...named }: OwnerName): string => `${kind} ${keyOf(named)}`;

function ownerOf(rollout: KubeObject): OwnerName | undefined {
  const owner = controllerOf(rollout);
  return owner && { kind: owner.kind, name: owner.name, namespace: rollout.metadata.namespace };
}

function nameIsTaken({ metadata: { name, namespace } }: ImageRollout, owner: OwnerName): Refusal {
  const cause = `ImageRollout ${name} exists, and was not generated for ${owner.kind} ${owner.name}.`;
  const fix = `Give it another name, or remove it: ${kubectl.remove(namespace, 'imagerollout', [name])}`;
  return new Refusal({ reason: 'TargetConflict', cause, fix });
}

/** The pass's rollout and what it was generated from, if that generator made it. */
export function generatedFor(
  { request: { owner: self, namespace } }: Pass,
  generator: string,
  rollouts: Store<ImageRollout>,
): { rollout: ImageRollout; owner: OwnerReference & OwnerName } | undefined {
  const rollout = self?.kind === 'ImageRollout' ? rollouts.get(keyOf({ namespace, name: self.name })) : undefined;
  const owner = rollout && isGeneratedBy(generator, rollout) ? controllerOf(rollout) : undefined;
  return rollout && owner && { rollout, owner: { ...owner, namespace } };
}

/** The rollouts that one feature generates. Each is owned by the object that it was generated from, and goes with it. */
export class GeneratedRollouts {
  /** By owner, the keys of its rollouts. */
  readonly #owned = new Map<string, Set<string>>();
  /** By the owner's UID, the problems that were last reported. */
  readonly #reported = new LRUCache<string, string>({ max: 20_000 });

  /** `generator` is the value of the label `landfall.dev/generated-by`. */
  static async open(runtime: Runtime, generator: string): Promise<GeneratedRollouts> {
    return new GeneratedRollouts(runtime, generator, await runtime.cache.informer(imageRollouts, runtime.namespace));
  }

  private constructor(
    private readonly runtime: Runtime,
    private readonly generator: string,
    readonly informer: Informer<ImageRollout>,
  ) {
    informer.follow((before, after, { metadata }) => {
      const [oldOwner, owner] = [before, after].map((rollout) => this.#ownerOf(rollout));
      if (oldOwner) this.#forget(ownerKey(oldOwner), keyOf(metadata));
      if (owner) getOrCreate(this.#owned, ownerKey(owner), () => new Set<string>()).add(keyOf(metadata));
    });
  }

  of({ kind }: Resource, { metadata }: KubeObject): ImageRollout[] {
    const keys = this.#owned.get(ownerKey({ kind, namespace: metadata.namespace, name: metadata.name })) ?? [];
    return [...keys].flatMap((key) => this.informer.store.get(key) ?? []);
  }

  /** Tells whose rollout was edited or deleted, so that it can be put back. A change of status is neither. */
  onEdit(listener: (owner: OwnerName) => void): void {
    this.informer.onChange((before, after) => {
      const owner = this.#ownerOf(before);
      const [old, next] = [before, after].map((one) => one && { ...one.metadata, resourceVersion: undefined });
      if (owner && !sameJson(old, next)) listener(owner);
    });
  }

  /** Creates, updates and deletes until the owner has just these rollouts. It makes no request where it has them. */
  async keep(resource: Resource, owner: KubeObject, wanted: readonly WantedRollout[]): Promise<void> {
    const { api } = this.runtime;
    const { namespace, name, uid } = owner.metadata;
    const owned = this.of(resource, owner);
    // An earlier object of this name may have left one behind, and a target cannot be changed.
    const unwanted = owned.filter(
      (rollout) =>
        controllerOf(rollout)?.uid !== uid ||
        !wanted.some((one) => one.name === rollout.metadata.name && sameJson(one.spec.target, rollout.spec.target)),
    );
    for (const { metadata } of unwanted) await unlessStatus(api.delete(imageRollouts, metadata), 404);
    for (const one of wanted) {
      const found = this.informer.store.get(keyOf({ namespace, name: one.name }));
      const present = unwanted.some(({ metadata }) => metadata.uid === found?.metadata.uid) ? undefined : found;
      if (present && !owned.some(({ metadata }) => metadata.uid === present.metadata.uid))
        throw nameIsTaken(present, { kind: resource.kind, name });
      const reference = ownerReference(resource, owner);
      const rollout = generatedRollout(this.generator, { namespace, reference }, one, present);
      if (!present) await api.create(imageRollouts, rollout);
      else if (!sameJson(rollout, present)) await api.replace(imageRollouts, rollout);
    }
  }

  /** Logs each problem, and makes it an Event on the owner, unless these were its problems the last time too. */
  report(resource: Resource, owner: KubeObject, problems: readonly Problem[], { events = true } = {}): void {
    const { uid = '' } = owner.metadata;
    if (problems.length === 0) return void this.#reported.delete(uid);
    if (this.#reported.get(uid) === fingerprint(problems)) return;
    this.#reported.set(uid, fingerprint(problems));
    for (const { reason, cause, fix } of problems) {
      const fields = { [resource.kind.toLowerCase()]: keyOf(owner.metadata), reason, cause, fix };
      this.runtime.services.log.warn(fields, 'settings not followed');
      const event = { type: 'Warning', reason, message: `${cause} ${fix}`, change: cause } as const;
      if (events) this.runtime.recordEvent(resource, owner, event);
    }
  }

  #ownerOf(rollout: ImageRollout | undefined): OwnerName | undefined {
    return rollout && isGeneratedBy(this.generator, rollout) ? ownerOf(rollout) : undefined;
  }

  #forget(owner: string, key: string): void {
    this.#owned.get(owner)?.delete(key);
    if (this.#owned.get(owner)?.size === 0) this.#owned.delete(owner);
  }
}
