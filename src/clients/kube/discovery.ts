import { minute } from '../../base/duration.ts';
import { ifAvailable } from '../../base/problem.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import type { KubeApi } from './api.ts';
import { defineResource } from './builtin.ts';
import { unlessStatus } from './errors.ts';
import type { Resource } from './resource.ts';

/** A kind, as the API server lists it. */
export interface ServedKind {
  apiVersion: string;
  /** The plural. */
  name: string;
  kind: string;
  namespaced: boolean;
  shortNames?: string[];
}

/** Empty for a version that is not served, or may not be read. Any other fault is thrown. */
async function readKinds(api: KubeApi, apiVersion: string): Promise<ServedKind[]> {
  const path = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
  const reading = api.json<{ resources?: ServedKind[] }>({ verb: 'get', method: 'GET', path });
  const { resources = [] } = (await unlessStatus(reading, 403, 404)) ?? {};
  return resources.filter(({ name }) => !name.includes('/')).map((served) => ({ ...served, apiVersion }));
}

function kindsIn(api: KubeApi, apiVersion: string, maxAgeMs = minute): Promise<ServedKind[]> {
  return api.recent.get(`kinds ${apiVersion}`, maxAgeMs, () => readKinds(api, apiVersion));
}

/** Whether the cluster has an optional kind. A no is remembered too, for a minute, and a fault is never taken for one. */
export async function serves(api: KubeApi, { apiVersion, plural }: Resource, maxAgeMs?: number): Promise<boolean> {
  return (await kindsIn(api, apiVersion, maxAgeMs)).some(({ name }) => name === plural);
}

/** The objects of an optional kind in every namespace, or in the given one where listing them all is forbidden. */
export async function listWherePermitted<T extends KubeObject>(
  api: KubeApi,
  resource: Resource<T>,
  namespace: string | undefined,
): Promise<T[]> {
  if (!(await serves(api, resource))) return [];
  return ((await unlessStatus(api.list(resource), 403)) ?? (await api.list(resource, { namespace }))).items;
}

interface Groups {
  groups: { name: string; versions: { groupVersion: string }[] }[];
}

const readGroups = (api: KubeApi): Promise<Groups> => api.json<Groups>({ verb: 'get', method: 'GET', path: '/apis' });

/** Every `group/version`, in one request. */
export async function servedVersions(api: KubeApi): Promise<string[]> {
  return (await readGroups(api)).groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion));
}

/** How to reach a kind. One that was not there before is asked for again, as it may have been installed since. */
export async function discover(api: KubeApi, apiVersion: string, kind: string): Promise<Resource | undefined> {
  if (!/^([a-z0-9][a-z0-9.-]*\/)?v[a-z0-9]+$/.test(apiVersion)) return undefined;
  const find = async (maxAgeMs: number): Promise<ServedKind | undefined> =>
    (await ifAvailable(kindsIn(api, apiVersion, maxAgeMs)))?.find((served) => served.kind === kind);
  const served = (await find(Number.POSITIVE_INFINITY)) ?? (await find(0));
  return served && defineResource(apiVersion, kind, { plural: served.name, namespaced: served.namespaced });
}

/** The kinds of one group, or with none named, of every group that is not Kubernetes' own. Read once. */
export function customKinds(api: KubeApi, group: string): Promise<ServedKind[]> {
  return api.recent.get(`group ${group}`, Number.POSITIVE_INFINITY, async () => {
    const { groups } = await readGroups(api);
    const lists = groups
      .filter(({ name }) => (group ? name === group : name.includes('.') && !/^(\w+\.)+k8s\.io$/.test(name)))
      .flatMap(({ versions }) => versions.map(({ groupVersion }) => ifAvailable(kindsIn(api, groupVersion))));
    return (await Promise.all(lists)).flatMap((kinds) => kinds ?? []);
  });
}
