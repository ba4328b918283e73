import { ifEverAvailable, type Problem } from '../base/problem.ts';
import { serves } from '../clients/kube/discovery.ts';
import { rolloutPolicies } from '../clients/kube/landfall-kinds.ts';
import type { Resource } from '../clients/kube/resource.ts';
import { builtInKinds, followableKinds, subjectOf } from '../follow/kinds.ts';
import type { KubeObject, WorkloadObject } from '../model/api/objects.ts';
import { slotsOf } from '../model/diagnose/workload.ts';
import { problemsIn, readAnnotations, withContainersChecked } from '../model/follow/annotations.ts';
import { faultOf } from '../model/follow/policies.ts';
import { templateOf } from '../observe/workloads.ts';
import type { CheckRequest } from './audit.ts';
import { isIncluded } from './exclusions.ts';

/** A `landfall.dev/follow` annotation or a policy that cannot be used, or has no effect. */
export interface SettingFinding extends Problem {
  namespace: string;
  kind: string;
  name: string;
}

function findingsOf({ kind }: Resource, { metadata }: KubeObject, problems: readonly Problem[]): SettingFinding[] {
  return problems.map((problem) => ({ namespace: metadata.namespace ?? '', kind, name: metadata.name, ...problem }));
}

export function annotationFindings(resource: Resource, object: KubeObject): SettingFinding[] {
  const subject = subjectOf(resource, object);
  const annotations = readAnnotations(subject);
  if (!annotations) return [];
  const slots = builtInKinds.includes(resource) ? slotsOf(templateOf(object as WorkloadObject).spec) : undefined;
  const checked = slots
    ? withContainersChecked(
        subject,
        annotations,
        slots.map(({ name }) => name),
      )
    : annotations;
  return findingsOf(resource, object, problemsIn(checked));
}

/** In one namespace, or in all. A kind that may not be listed is passed over, as most people use few of them. */
export async function settingFindings(
  { cluster, services, exclusions = {} }: CheckRequest,
  namespace: string | undefined,
): Promise<SettingFinding[]> {
  const { api, read } = cluster;
  const included = async <T extends KubeObject>(resource: Resource<T>): Promise<T[]> => {
    const objects = (await ifEverAvailable(read.list(resource, namespace))) ?? [];
    return objects.filter((object) => {
      const { name, namespace: own = '' } = object.metadata;
      const workload = { kind: resource.kind, name, namespace: own, template: { spec: { containers: [] } } };
      return isIncluded({ workload, object }, exclusions);
    });
  };
  const ofKind = async (resource: Resource): Promise<SettingFinding[]> =>
    (await included(resource)).flatMap((object) => annotationFindings(resource, object));
  const ofPolicies = async (): Promise<SettingFinding[]> => {
    const policies = (await serves(api, rolloutPolicies)) ? await included(rolloutPolicies) : [];
    return policies.flatMap((policy) => findingsOf(rolloutPolicies, policy, [faultOf(policy) ?? []].flat()));
  };
  const kinds = await followableKinds(api, services);
  return (await Promise.all([ofPolicies(), ...kinds.map(ofKind)])).flat();
}
