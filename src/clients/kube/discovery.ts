import { getOrCreate } from '../../base/collections.ts';
import { ifAvailable } from '../../base/problem.ts';
import type { KubeApi } from './api.ts';
import { defineResource } from './builtin.ts';
import type { Resource } from './resource.ts';

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

const found = new WeakMap<KubeApi, Map<string, Resource>>();

/** Asks the server how to reach a kind. Gives the same object each time, as caches are keyed by it. */
export async function discover(api: KubeApi, apiVersion: string, kind: string): Promise<Resource | undefined> {
  const known = found.get(api) ?? new Map<string, Resource>();
  found.set(api, known);
  const key = `${apiVersion} ${kind}`;
  if (known.has(key) || !/^([a-z0-9][a-z0-9.-]*\/)?v[a-z0-9]+$/.test(apiVersion)) return known.get(key);
  const path = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
  const list = await ifAvailable(api.json<ResourceList>({ verb: 'get', method: 'GET', path }));
  const entry = list?.resources.find((resource) => resource.kind === kind && !resource.name.includes('/'));
  if (!entry) return undefined;
  const { name: plural, namespaced } = entry;
  return getOrCreate(known, key, () => defineResource(apiVersion, kind, { plural, namespaced }));
}
