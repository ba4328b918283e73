import { getOrCreate } from '../../base/collections.ts';
import { invalidArgument } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { customKinds, serves } from '../../clients/kube/discovery.ts';
import { unlessStatus } from '../../clients/kube/errors.ts';
import { groupOf, type Resource } from '../../clients/kube/resource.ts';
import type { TargetRef } from '../../model/api/target.ts';
import type { RelatedKind, TargetPreset } from '../../model/api/target-preset.ts';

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

/** Finds a kind that has no preset, as kubectl would. */
export async function discoverPreset(api: KubeApi, target: Omit<TargetRef, 'name'>): Promise<TargetPreset | undefined> {
  const [spelled = '', ...rest] = target.kind.toLowerCase().split('.');
  const group = target.apiVersion ? groupOf({ apiVersion: target.apiVersion }) : rest.join('.');
  const served = (await unlessStatus(customKinds(api, group), 403)) ?? [];
  const [first, ...others] = served
    .filter(({ apiVersion, namespaced }) => namespaced && (!target.apiVersion || apiVersion === target.apiVersion))
    .filter(({ name, kind, shortNames = [] }) => [name, kind.toLowerCase(), ...shortNames].includes(spelled))
    .map(({ apiVersion, name, kind }): TargetPreset => {
      const [group = '', version = ''] = apiVersion.split('/');
      return { group, versions: [version], kind, plural: name };
    });
  const rivals = others.filter((other) => other.group !== first?.group);
  if (!first || rivals.length === 0) return first;
  const names = [first, ...rivals].map((preset) => `${preset.plural}.${preset.group}`);
  throw invalidArgument(`"${target.kind}" could be ${listed(names)}.`, `Name the group too, like ${names[0]}/NAME.`);
}
