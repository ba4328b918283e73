import type { KubeObject } from '../../model/api/objects.ts';
import type { Shape } from './protobuf.ts';

/** How to reach one kind, and what to keep of each object. */
export interface Resource<T extends KubeObject = KubeObject> {
  /** `v1` or `group/version`. */
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** Applied to everything that the server sends. Without it, objects are kept whole. */
  trim?(object: T): T;
  /** All that `trim` keeps. With it, listings are asked for as protobuf, which costs both sides far less. */
  shape?: Shape;
}

export function groupOf({ apiVersion }: { apiVersion: string }): string {
  return apiVersion.includes('/') ? (apiVersion.split('/')[0] ?? '') : '';
}

/** `deployments.apps`, as RBAC and kubectl spell it. */
export function qualifiedName(resource: Resource): string {
  return [resource.plural, groupOf(resource)].filter(Boolean).join('.');
}

export function pathOf(resource: Resource, namespace?: string, name?: string, subresource?: string): string {
  const root = `${groupOf(resource) ? '/apis' : '/api'}/${resource.apiVersion}`;
  const scope = resource.namespaced && namespace && `namespaces/${encodeURIComponent(namespace)}`;
  return [root, scope, resource.plural, name && encodeURIComponent(name), subresource].filter(Boolean).join('/');
}

/** The same kind, read whole: for the moment before a write, when every field may matter. */
export function whole<T extends KubeObject>(resource: Resource<T>): Resource<T> {
  return { ...resource, trim: undefined, shape: undefined };
}
