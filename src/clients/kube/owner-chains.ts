import { getOrCreate } from '../../base/collections.ts';
import { controllerOf, type KubeObject, type OwnerReference } from '../../model/api/objects.ts';
import type { KubeApi } from './api.ts';
import { discover } from './discovery.ts';
import { unlessStatus } from './errors.ts';

export interface Owner {
  reference: OwnerReference;
  /** Absent where it is gone, or may not be read. */
  object?: KubeObject;
}

const deepest = 6;

/** Follows owner references upwards, reading each owner once. */
export class OwnerChains {
  readonly #objects = new Map<string, Promise<KubeObject | undefined>>();

  constructor(private readonly api: KubeApi) {}

  /** Nearest first. */
  async ownersOf(start: KubeObject): Promise<Owner[]> {
    const owners: Owner[] = [];
    for (let object: KubeObject | undefined = start; object && owners.length < deepest; ) {
      const reference: OwnerReference | undefined = controllerOf(object) ?? object.metadata.ownerReferences?.[0];
      if (!reference) break;
      object = await getOrCreate(this.#objects, reference.uid, () => this.#read(reference, start.metadata.namespace));
      owners.push({ reference, object });
    }
    return owners;
  }

  async #read({ apiVersion, kind, name, uid }: OwnerReference, namespace?: string): Promise<KubeObject | undefined> {
    const resource = await discover(this.api, apiVersion, kind);
    const object = resource && (await unlessStatus(this.api.get(resource, { namespace, name }), 403));
    return object?.metadata.uid === uid ? object : undefined;
  }
}
