import { getOrCreate } from '../../../base/collections.ts';
import { ifAvailable, invalidArgument } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import type { KubeApi } from '../../../clients/kube/api.ts';
import { hasStatus } from '../../../clients/kube/errors.ts';
import { groupOf, type Resource } from '../../../clients/kube/resource.ts';
import { serves } from '../../../clients/kube/served.ts';
import type { TargetRef } from '../../../model/api/rollout-spec.ts';
import type { RelatedKind, TargetPreset } from '../../../model/api/target-preset.ts';

interface Listed {
  name: string;
  kind: string;
  namespaced: boolean;
  shortNames?: string[];
}

const resources = new Map<string, Resource>();

/** Kept whole, as the record of who wrote each field decides whether a write is safe. Caches are keyed by the object. */
export function resourceOf({ group, version, kind, plural }: RelatedKind, namespaced = true): Resource {
  const apiVersion = `${group}/${version}`;
  return getOrCreate(resources, `${apiVersion} ${plural}`, () => ({ apiVersion, kind, plural, namespaced }));
}

/** The preset's kind in the first of its versions that the cluster serves. */
export async function servedResource(api: KubeApi, preset: TargetPreset): Promise<Resource | undefined> {
  for (const version of preset.versions) {
    const resource = resourceOf({ ...preset, version });
    if (await serves(api, resource)) return resource;
  }
  return undefined;
}

async function groupVersions(api: KubeApi, group: string | undefined): Promise<string[]> {
  type Groups = { groups: { name: string; versions: { groupVersion: string }[] }[] };
  const { groups } = await api.json<Groups>({ verb: 'get', method: 'GET', path: '/apis' });
  return groups
    .filter(({ name }) => (group ? name === group : name.includes('.') && !/^(\w+\.)+k8s\.io$/.test(name)))
    .flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion));
}

async function search(api: KubeApi, target: Omit<TargetRef, 'name'>): Promise<TargetPreset | undefined> {
  const [spelled = '', ...rest] = target.kind.toLowerCase().split('.');
  const group = target.apiVersion ? groupOf({ apiVersion: target.apiVersion }) : rest.join('.');
  const versions = (await groupVersions(api, group)).filter(
    (version) => !target.apiVersion || version === target.apiVersion,
  );
  const found = await Promise.all(
    versions.map(async (apiVersion): Promise<TargetPreset[]> => {
      const list = await ifAvailable(
        api.json<{ resources: Listed[] }>({ verb: 'get', method: 'GET', path: `/apis/${apiVersion}` }),
      );
      const [group = '', version = ''] = apiVersion.split('/');
      return (list?.resources ?? [])
        .filter(({ name, namespaced }) => namespaced && !name.includes('/'))
        .filter(({ name, kind, shortNames = [] }) => [name, kind.toLowerCase(), ...shortNames].includes(spelled))
        .map(({ name, kind }) => ({ group, versions: [version], kind, plural: name }));
    }),
  );
  const [first, ...others] = found.flat();
  const rivals = others.filter((other) => other.group !== first?.group);
  if (!first || rivals.length === 0) return first;
  const names = [first, ...rivals].map((preset) => `${preset.plural}.${preset.group}`);
  throw invalidArgument(`"${target.kind}" could be ${listed(names)}.`, `Name the group too, like ${names[0]}/NAME.`);
}

const searches = new WeakMap<object, Promise<TargetPreset | undefined>>();

/** Finds a kind that has no preset, as kubectl would. The answer lasts as long as the target, so a run asks once. */
export function discoverPreset(api: KubeApi, target: TargetRef): Promise<TargetPreset | undefined> {
  const found =
    searches.get(target) ??
    search(api, target).catch((error: unknown) => {
      searches.delete(target);
      if (hasStatus(error, 403)) return undefined;
      throw error;
    });
  searches.set(target, found);
  return found;
}
