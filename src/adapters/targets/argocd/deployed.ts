import { uniqueBy } from '../../../base/collections.ts';
import { orRefusal, Refusal, refusedWith } from '../../../base/problem.ts';
import type { Application } from '../../../clients/argocd/application.ts';
import type { OpenDestination } from '../../../clients/argocd/destination.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { groupOf } from '../../../clients/kube/resource.ts';
import type { TargetRef } from '../../../model/api/target.ts';
import type { Workload } from '../../../model/diagnose/workload.ts';
import { servingWorkloads } from '../../../observe/progressive/serving.ts';
import { jobKind, templateOf, workloadKinds } from '../../../observe/workloads.ts';
import type { DesiredObject, DesiredSources } from './desired.ts';
import { type DeployedObject, objectKey } from './places.ts';

/** Reads the workloads of an object of a custom kind, as that kind's own target does. */
export type CustomReader = (cluster: Cluster, namespace: string, target: TargetRef) => Promise<Workload[]>;

type DeployedObjectRef = Omit<DesiredObject, 'images'>;

export interface DeployedReading {
  deployed: DeployedObject[];
  /** Objects that hold images and cannot be followed to their pods, by `objectKey`. */
  unread: Map<string, Refusal>;
}

const builtinKind = ({ apiVersion, kind }: DeployedObjectRef): (typeof workloadKinds)[number] | undefined =>
  [...workloadKinds, jobKind].find(
    ({ resource }) => resource.kind === kind && groupOf(resource) === groupOf({ apiVersion }),
  );

function candidatesOf({ status, spec }: Application, desired: DesiredSources = []): DeployedObjectRef[] {
  const rendered = desired.flatMap(({ objects }) => (objects instanceof Refusal ? [] : objects));
  const listed = (status?.resources ?? [])
    .filter(({ requiresPruning }) => !requiresPruning)
    .map(({ group, version = 'v1', kind, name, namespace = spec.destination?.namespace ?? '' }) => ({
      ...{ kind, name, namespace },
      apiVersion: group ? `${group}/${version}` : version,
    }))
    .filter((candidate) => builtinKind(candidate) || candidate.kind === 'Rollout');
  return uniqueBy<DeployedObjectRef>([...rendered, ...listed], objectKey);
}

async function workloadsOf(ref: DeployedObjectRef, cluster: Cluster, readCustom: CustomReader): Promise<Workload[]> {
  const { apiVersion, kind, namespace, name, hook } = ref;
  const builtin = builtinKind(ref);
  if (!builtin) return readCustom(cluster, namespace, { apiVersion, kind, name });
  const object = name ? await cluster.read.get(builtin.resource, { namespace, name }) : undefined;
  if (object) return servingWorkloads(cluster, builtin, object);
  // A hook that has been cleaned up is like a workload that is scaled to nothing.
  return hook ? [{ kind, namespace, name, template: templateOf(hook), pods: [], terminating: [] }] : [];
}

/** A Rollout has the same workloads as the Deployment that it refers to, which is the one that states their images. */
function withoutRepeats(all: DeployedObject[]): DeployedObject[] {
  const stated = new Set(
    all.flatMap(({ object, workloads }) => (object.kind === 'Deployment' ? workloads.map(objectKey) : [])),
  );
  const isNew = (workload: Workload): boolean => !stated.has(objectKey(workload));
  return all.map((one) => (one.object.kind === 'Rollout' ? { ...one, workloads: one.workloads.filter(isNew) } : one));
}

/** Throws a `Refusal` where the cluster, or a built-in kind in it, cannot be read. */
export async function readDeployed(
  app: Application,
  desired: DesiredSources | undefined,
  { cluster, admit }: OpenDestination,
  readCustom: CustomReader,
): Promise<DeployedReading> {
  const unread = new Map<string, Refusal>();
  const read = async (object: DeployedObjectRef): Promise<DeployedObject> => {
    admit(object.namespace);
    const workloads = await orRefusal(workloadsOf(object, cluster, readCustom));
    if (!(workloads instanceof Refusal)) return { object, workloads };
    if (builtinKind(object) || workloads.retryAt !== undefined) throw workloads;
    if (!refusedWith(workloads, 'TargetNotFound')) unread.set(objectKey(object), workloads);
    return { object, workloads: [] };
  };
  return { deployed: withoutRepeats(await Promise.all(candidatesOf(app, desired).map(read))), unread };
}
