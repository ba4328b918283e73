import type * as z from 'zod';
import type { conditionsSchema } from './fields.ts';

/** The parts of Kubernetes' own objects that Landfall reads. Caches keep nothing else. */

export type Labels = Record<string, string>;

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ManagedFields {
  manager?: string;
  operation?: string;
  subresource?: string;
  time?: string;
  fieldsV1?: unknown;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Labels;
  annotations?: Labels;
  ownerReferences?: OwnerReference[];
  finalizers?: string[];
  managedFields?: ManagedFields[];
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

export type Condition = z.infer<typeof conditionsSchema>[number];

export interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: Requirement[];
}

export interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
  tolerationSeconds?: number;
}

export interface Probe {
  initialDelaySeconds?: number;
  periodSeconds?: number;
  failureThreshold?: number;
}

export interface Container {
  name: string;
  image?: string;
  imagePullPolicy?: string;
  restartPolicy?: string;
  readinessProbe?: Probe;
  startupProbe?: Probe;
}

export interface NodeSelectorTerm {
  matchExpressions?: Requirement[];
  matchFields?: Requirement[];
}

export interface PodSpec {
  containers: Container[];
  initContainers?: Container[];
  volumes?: { name: string; image?: { reference?: string; pullPolicy?: string } }[];
  serviceAccountName?: string;
  imagePullSecrets?: { name?: string }[];
  restartPolicy?: string;
  hostNetwork?: boolean;
  nodeName?: string;
  nodeSelector?: Labels;
  tolerations?: Toleration[];
  affinity?: {
    nodeAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: { nodeSelectorTerms: NodeSelectorTerm[] } };
  };
}

export interface PodTemplate {
  metadata?: { labels?: Labels; annotations?: Labels };
  spec: PodSpec;
}

export interface ContainerState {
  waiting?: { reason?: string; message?: string };
  running?: { startedAt?: string };
  terminated?: { exitCode: number; reason?: string; message?: string; startedAt?: string; finishedAt?: string };
}

export interface ContainerStatus {
  name: string;
  ready?: boolean;
  restartCount?: number;
  /** Any name that the runtime has for the content, so never proof of it. */
  image?: string;
  imageID?: string;
  state?: ContainerState;
  lastState?: ContainerState;
  volumeMounts?: { name: string; volumeStatus?: { image?: { imageRef?: string } } }[];
}

export interface Pod extends KubeObject {
  spec: PodSpec;
  status: {
    phase?: string;
    reason?: string;
    message?: string;
    conditions?: Condition[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export interface Node extends KubeObject {
  spec: { unschedulable?: boolean; taints?: { key: string; value?: string; effect: string }[] };
  status: {
    conditions?: Condition[];
    nodeInfo?: {
      operatingSystem?: string;
      architecture?: string;
      /** Kept only for Windows, where it tells the release. */
      kernelVersion?: string;
      containerRuntimeVersion?: string;
    };
  };
}

export interface ServiceAccount extends KubeObject {
  imagePullSecrets?: { name?: string }[];
}

export interface Secret extends KubeObject {
  type?: string;
  /** Base64. */
  data?: Record<string, string>;
}

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
}

export interface Event extends KubeObject {
  involvedObject: { kind?: string; name?: string; uid?: string; fieldPath?: string };
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  /** The scheduler sets this in place of the two others. */
  eventTime?: string;
  firstTimestamp?: string;
  lastTimestamp?: string;
}

/** Who last wrote the image of one container or volume. */
export interface ImageManager {
  list: string;
  name: string;
  manager: string;
  /** With server-side apply. */
  applies: boolean;
}

/** A Deployment, StatefulSet, DaemonSet, ReplicaSet, Job or CronJob: each has the fields of its kind. */
export interface WorkloadObject extends KubeObject {
  /** Worked out from `managedFields` when the object is trimmed. */
  imageManagers?: ImageManager[];
  /** Likewise, for a Job or a CronJob: a hash of its whole template, and when that may last have changed. */
  revision?: string;
  editedAt?: string;
  spec: {
    selector?: LabelSelector;
    template?: PodTemplate;
    jobTemplate?: {
      metadata?: { annotations?: Labels };
      spec: { template: PodTemplate; activeDeadlineSeconds?: number };
    };
    activeDeadlineSeconds?: number;
    backoffLimit?: number;
    replicas?: number;
    paused?: boolean;
    suspend?: boolean;
    podManagementPolicy?: string;
    ordinals?: { start?: number };
    strategy?: { type?: string; rollingUpdate?: { maxUnavailable?: number | string; maxSurge?: number | string } };
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number; maxSurge?: number | string } };
  };
  status?: {
    observedGeneration?: number;
    conditions?: Condition[];
    replicas?: number;
    updatedReplicas?: number;
    readyReplicas?: number;
    availableReplicas?: number;
    updateRevision?: string;
    desiredNumberScheduled?: number;
    updatedNumberScheduled?: number;
    numberAvailable?: number;
    failed?: number;
  };
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

export function isOwnedBy(object: KubeObject, { metadata }: KubeObject): boolean {
  return object.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid) ?? false;
}

export function conditionOf(conditions: readonly Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

export function isTrue(conditions: readonly Condition[] | undefined, type: string): boolean {
  return conditionOf(conditions, type)?.status === 'True';
}

/** `namespace/name`, or the name alone for a cluster-scoped object. */
export function keyOf({ namespace, name }: { namespace?: string; name: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function oldestFirst(a: KubeObject, b: KubeObject): number {
  const [first, second] = [a.metadata, b.metadata];
  return (
    (first.creationTimestamp ?? '').localeCompare(second.creationTimestamp ?? '') ||
    first.name.localeCompare(second.name)
  );
}
