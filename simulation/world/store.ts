import type { KubeObject } from '../../src/model/api/objects.ts';
import type { Clock } from '../clock.ts';

export const namespace = 'shop';

export interface Change {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  plural: string;
  object: KubeObject;
}

/** Kubernetes keeps times to the second. */
export const timestamp = (epochMs: number): string => `${new Date(epochMs).toISOString().slice(0, 19)}Z`;

/** One cluster's objects. None is ever changed in place, so they can be handed out as they are. */
export class Store {
  /** Every change so far. An object's resource version is its position, from 1. */
  readonly changes: Change[] = [];
  readonly watchers = new Set<(change: Change) => void>();
  readonly #objects = new Map<string, Map<string, KubeObject>>();

  constructor(private readonly clock: Clock) {}

  get<T extends KubeObject>(plural: string, name: string): T | undefined {
    return this.#objects.get(plural)?.get(name) as T | undefined;
  }

  list<T extends KubeObject>(plural: string): T[] {
    return [...(this.#objects.get(plural)?.values() ?? [])] as T[];
  }

  put<T extends KubeObject>(plural: string, given: T): T {
    const { name } = given.metadata;
    const known = this.get(plural, name)?.metadata;
    const resourceVersion = String(this.changes.length + 1);
    const metadata = {
      ...given.metadata,
      namespace: plural === 'nodes' ? undefined : namespace,
      uid: known?.uid ?? `uid-${name}-${resourceVersion}`,
      creationTimestamp: known?.creationTimestamp ?? timestamp(this.clock.now),
      resourceVersion,
    };
    const object = { ...given, metadata };
    this.#objects.set(plural, (this.#objects.get(plural) ?? new Map()).set(name, object));
    this.#tell({ type: known ? 'MODIFIED' : 'ADDED', plural, object });
    return object;
  }

  remove(plural: string, name: string): void {
    const known = this.get(plural, name);
    if (!known) return;
    this.#objects.get(plural)?.delete(name);
    const metadata = { ...known.metadata, resourceVersion: String(this.changes.length + 1) };
    this.#tell({ type: 'DELETED', plural, object: { ...known, metadata } });
  }

  #tell(change: Change): void {
    this.changes.push(change);
    for (const watcher of this.watchers) watcher(change);
  }
}
