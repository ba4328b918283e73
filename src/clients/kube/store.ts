import { getOrCreate } from '../../base/collections.ts';
import { type KubeObject, keyOf, type LabelSelector } from '../../model/api/objects.ts';
import { selects } from '../../model/api/selector.ts';

type Index<T> = Map<string, Set<T>>;

/** Objects by name, with an index for each label that a selector has asked about. */
export class Store<T extends KubeObject> {
  readonly #objects = new Map<string, T>();
  /** By label key; the empty key indexes by namespace alone. */
  readonly #indexes = new Map<string, Index<T>>();

  static of<T extends KubeObject>(objects: readonly T[]): Store<T> {
    const store = new Store<T>();
    for (const object of objects) store.set(object);
    return store;
  }

  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  all(): T[] {
    return [...this.#objects.values()];
  }

  set(object: T): void {
    const key = keyOf(object.metadata);
    this.delete(key);
    this.#objects.set(key, object);
    for (const [label, index] of this.#indexes) this.#add(index, label, object);
  }

  delete(key: string): void {
    const object = this.#objects.get(key);
    if (!object) return;
    this.#objects.delete(key);
    for (const [label, index] of this.#indexes) {
      const bucket = bucketOf(object, label);
      if (bucket === undefined) continue;
      index.get(bucket)?.delete(object);
      if (index.get(bucket)?.size === 0) index.delete(bucket);
    }
  }

  /** Also gives the label that narrowed the search most: a change matters only to an object that has it. */
  select(namespace: string | undefined, selector?: LabelSelector): { items: T[]; narrowest?: [string, string] } {
    const chosen = (objects: Iterable<T>): T[] =>
      [...objects].filter((object) => selects(selector, object.metadata.labels));
    if (namespace === undefined) return { items: chosen(this.#objects.values()) };
    const [smallest] = Object.entries(selector?.matchLabels ?? {})
      .map((label) => ({ label, objects: this.#index(label[0]).get(`${namespace}/${label[1]}`) ?? new Set<T>() }))
      .sort((a, b) => a.objects.size - b.objects.size);
    if (smallest) return { items: chosen(smallest.objects), narrowest: smallest.label };
    return { items: chosen(this.#index('').get(`${namespace}/`) ?? []) };
  }

  #index(label: string): Index<T> {
    return getOrCreate(this.#indexes, label, () => {
      const index: Index<T> = new Map();
      for (const object of this.#objects.values()) this.#add(index, label, object);
      return index;
    });
  }

  #add(index: Index<T>, label: string, object: T): void {
    const bucket = bucketOf(object, label);
    if (bucket !== undefined) getOrCreate(index, bucket, () => new Set()).add(object);
  }
}

function bucketOf({ metadata }: KubeObject, label: string): string | undefined {
  const value = label === '' ? '' : metadata.labels?.[label];
  return value === undefined ? undefined : `${metadata.namespace ?? ''}/${value}`;
}
