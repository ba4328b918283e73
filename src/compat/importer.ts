import type { KubeObject } from '../model/api/objects.ts';

export interface Imported {
  /** Landfall's resources, ready to apply. */
  objects: KubeObject[];
  /** Each field that could not be carried over. */
  dropped: { field: string; why: string }[];
}

/** Turns one kind of another tool's resource into Landfall's. */
export interface Importer {
  group: string;
  kind: string;
  /** `all` holds every document that was given, for a kind that refers to others. */
  convert(object: KubeObject & Record<string, unknown>, all: readonly KubeObject[]): Imported;
}
