import { jsonPointer, type Path } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import type { KubeObject } from '../../model/api/objects.ts';

export interface WrittenField {
  path: Path;
  /** The name of the list element that the path goes through, such as a container's. */
  element?: string;
  managers: { manager: string; applies: boolean }[];
}

/** A live write that is about to be made. */
export interface LiveWrite {
  cluster: Cluster;
  resource: Resource;
  object: KubeObject;
  fields: WrittenField[];
}

/** Another tool's hold on the fields. One that does not refuse the write is a warning. */
export interface FieldClaim {
  refuses: boolean;
  problem: Problem;
}

export function titleOf({ resource, object }: LiveWrite): string {
  return `${resource.kind} ${object.metadata.name}`;
}

export function pointerCovers(pointer: string, { path }: WrittenField): boolean {
  return `${jsonPointer(path)}/`.startsWith(`${pointer.replace(/\/$/, '')}/`);
}
