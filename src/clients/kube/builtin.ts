import type * as k8s from '../../model/api/objects.ts';
import { podShape } from './pod-shape.ts';
import type { Resource } from './resource.ts';
import { trimBookkeeping, trimJob, trimNode, trimPod, trimReplicaSet, trimWorkload } from './trim.ts';

export function defineResource<T extends k8s.KubeObject>(
  apiVersion: string,
  kind: string,
  options: Partial<Resource<T>> = {},
): Resource<T> {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true, trim: trimBookkeeping, ...options };
}

export const pods = defineResource<k8s.Pod>('v1', 'Pod', { trim: trimPod, shape: podShape });
export const nodes = defineResource<k8s.Node>('v1', 'Node', { trim: trimNode, namespaced: false });
export const namespaces = defineResource<k8s.KubeObject>('v1', 'Namespace', { namespaced: false });
export const secrets = defineResource<k8s.Secret>('v1', 'Secret');
export const configMaps = defineResource<k8s.ConfigMap>('v1', 'ConfigMap');
export const serviceAccounts = defineResource<k8s.ServiceAccount>('v1', 'ServiceAccount');
export const events = defineResource<k8s.Event>('v1', 'Event');

const workload = (apiVersion: string, kind: string, trim = trimWorkload): Resource<k8s.WorkloadObject> =>
  defineResource(apiVersion, kind, { trim });

export const deployments = workload('apps/v1', 'Deployment');
export const statefulSets = workload('apps/v1', 'StatefulSet');
export const daemonSets = workload('apps/v1', 'DaemonSet');
export const replicaSets = workload('apps/v1', 'ReplicaSet', trimReplicaSet);
export const cronJobs = workload('batch/v1', 'CronJob', trimJob);
export const jobs = workload('batch/v1', 'Job', trimJob);

export interface Lease extends k8s.KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export const leases = defineResource<Lease>('coordination.k8s.io/v1', 'Lease');
