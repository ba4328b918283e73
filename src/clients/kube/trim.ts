import { fingerprint, parseJson, valueAt } from '../../base/json.ts';
import { isFollowKey } from '../../model/api/follow.ts';
import type * as k8s from '../../model/api/objects.ts';
import { resolveNamesAnnotation, resolvesNames } from '../../model/api/resolve-names.ts';

const lastApplied = 'kubectl.kubernetes.io/last-applied-configuration';

function annotationsWhere(annotations: k8s.Labels | undefined, keep: (key: string) => boolean): k8s.Labels | undefined {
  const kept = Object.entries(annotations ?? {}).filter(([key]) => keep(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function trimMeta(meta: k8s.ObjectMeta, keep: (annotation: string) => boolean): k8s.ObjectMeta {
  return {
    name: meta.name,
    namespace: meta.namespace,
    uid: meta.uid,
    resourceVersion: meta.resourceVersion,
    generation: meta.generation,
    creationTimestamp: meta.creationTimestamp,
    deletionTimestamp: meta.deletionTimestamp,
    labels: meta.labels,
    annotations: annotationsWhere(meta.annotations, keep),
    // In one order, whether they came as JSON or as protobuf.
    ownerReferences: meta.ownerReferences?.map(({ apiVersion, ...owner }) => ({ apiVersion, ...owner })),
    finalizers: meta.finalizers,
  };
}

const isOurs = (annotation: string): boolean => annotation.startsWith('landfall.dev/');

/** Drops only the two bulky records of who wrote what. */
export function trimBookkeeping<T extends k8s.KubeObject>(object: T): T {
  return { ...object, metadata: trimMeta(object.metadata, (annotation) => annotation !== lastApplied) };
}

function trimProbe(probe: k8s.Probe | undefined): k8s.Probe | undefined {
  if (!probe) return undefined;
  const { initialDelaySeconds, periodSeconds, failureThreshold } = probe;
  return { initialDelaySeconds, periodSeconds, failureThreshold };
}

function trimContainer(container: k8s.Container): k8s.Container {
  const { name, image, imagePullPolicy, restartPolicy } = container;
  const [readinessProbe, startupProbe] = [trimProbe(container.readinessProbe), trimProbe(container.startupProbe)];
  return { name, image, imagePullPolicy, restartPolicy, readinessProbe, startupProbe };
}

function trimPodSpec(spec: k8s.PodSpec): k8s.PodSpec {
  const volumes = spec.volumes?.filter((volume) => volume.image);
  return {
    containers: spec.containers.map(trimContainer),
    initContainers: spec.initContainers?.map(trimContainer),
    volumes: volumes?.length ? volumes : undefined,
    serviceAccountName: spec.serviceAccountName,
    imagePullSecrets: spec.imagePullSecrets,
    restartPolicy: spec.restartPolicy,
    nodeName: spec.nodeName,
  };
}

/** OpenShift's `resolve-names` means the same on the owner and on its template, so it is kept on the template. */
function trimTemplate({ metadata, spec }: k8s.PodTemplate, owner: k8s.ObjectMeta, ofJob?: k8s.Labels): k8s.PodTemplate {
  const { nodeSelector, tolerations, affinity, hostNetwork } = spec;
  const placement = { nodeSelector, tolerations, hostNetwork, affinity: { nodeAffinity: affinity?.nodeAffinity } };
  const resolving = [metadata, owner].some(resolvesNames) && { [resolveNamesAnnotation]: '*' };
  // It has no effect on a template, and is kept so that this can be said.
  const misplaced = annotationsWhere({ ...ofJob, ...metadata?.annotations }, isFollowKey);
  const annotations = (resolving || misplaced) && { annotations: { ...resolving, ...misplaced } };
  return { metadata: { labels: metadata?.labels, ...annotations }, spec: { ...trimPodSpec(spec), ...placement } };
}

function trimCondition({ type, status, reason, message, lastTransitionTime }: k8s.Condition): k8s.Condition {
  return { type, status, reason, message, lastTransitionTime };
}

function trimConditions(
  conditions: k8s.Condition[] | undefined,
  types: readonly string[],
): k8s.Condition[] | undefined {
  return conditions?.filter(({ type }) => types.includes(type)).map(trimCondition);
}

function trimState(state: k8s.ContainerState | undefined): k8s.ContainerState | undefined {
  if (!state?.terminated) return state?.running || state?.waiting ? state : undefined;
  const { exitCode, reason, message, startedAt, finishedAt } = state.terminated;
  return { terminated: { exitCode, reason, message: message?.slice(0, 500), startedAt, finishedAt } };
}

function trimContainerStatus(status: k8s.ContainerStatus): k8s.ContainerStatus {
  const { name, ready, restartCount, image, imageID } = status;
  const imageMounts = status.volumeMounts?.filter((mount) => mount.volumeStatus?.image);
  const volumeMounts = imageMounts?.length ? imageMounts : undefined;
  const [state, lastState] = [trimState(status.state), trimState(status.lastState)];
  return { name, ready, restartCount, image, imageID, state, lastState, volumeMounts };
}

/** A field that is kept here must be in `podShape` too. */
export function trimPod({ metadata, spec, status = {} }: k8s.Pod): k8s.Pod {
  return {
    metadata: trimMeta(metadata, (key) => isOurs(key) || key.endsWith('/inplace-update-state')),
    spec: trimPodSpec(spec),
    status: {
      phase: status.phase,
      reason: status.reason,
      message: status.message,
      conditions: trimConditions(status.conditions, spec.nodeName ? ['Ready'] : ['PodScheduled']),
      containerStatuses: status.containerStatuses?.map(trimContainerStatus),
      initContainerStatuses: status.initContainerStatuses?.map(trimContainerStatus),
    },
  };
}

/** Drops heartbeat times too, so that a heartbeat wakes nobody. */
export function trimNode({ metadata, spec = {}, status = {} }: k8s.Node): k8s.Node {
  const { operatingSystem, architecture, containerRuntimeVersion } = status.nodeInfo ?? {};
  const kernelVersion = operatingSystem === 'windows' ? status.nodeInfo?.kernelVersion : undefined;
  return {
    metadata: trimMeta(metadata, isOurs),
    spec: { unschedulable: spec.unschedulable, taints: spec.taints },
    status: {
      conditions: trimConditions(status.conditions, ['Ready', 'DiskPressure']),
      nodeInfo: { operatingSystem, architecture, kernelVersion, containerRuntimeVersion },
    },
  };
}

/** Of the record of who wrote each field, keeps who wrote each image. */
function imageManagersOf({ metadata, spec }: k8s.WorkloadObject): k8s.ImageManager[] {
  const podSpec = [...(spec.jobTemplate ? ['f:spec', 'f:jobTemplate'] : []), 'f:spec', 'f:template', 'f:spec'];
  return (metadata.managedFields ?? []).flatMap(({ manager = '', operation, fieldsV1 }) =>
    ['containers', 'initContainers', 'volumes'].flatMap((list) =>
      Object.entries(valueAt(fieldsV1, [...podSpec, `f:${list}`]) ?? {})
        .filter(([, fields]) => valueAt(fields, ['f:image']))
        .map(([key]) => String(valueAt(parseJson(key.slice('k:'.length)), ['name'])))
        .map((name) => ({ list, name, manager, applies: operation === 'Apply' })),
    ),
  );
}

/** When a manager of the template last changed anything. Flagger sets nothing there but a DaemonSet's node selector. */
function templateEditedAt({ metadata }: k8s.WorkloadObject): string | undefined {
  const edits = metadata.managedFields?.filter(({ fieldsV1 }) => {
    const template = valueAt(fieldsV1, ['f:spec', 'f:template']);
    const ofSpec = Object.keys(valueAt(template, ['f:spec']) ?? {});
    return valueAt(template, ['f:metadata']) || ofSpec.some((field) => field !== 'f:nodeSelector');
  });
  return edits
    ?.map(({ time }) => time)
    .sort()
    .at(-1);
}

export function trimWorkload(object: k8s.WorkloadObject): k8s.WorkloadObject {
  const { template, jobTemplate, selector, replicas, paused, suspend, backoffLimit } = object.spec;
  const { podManagementPolicy, ordinals, strategy, updateStrategy } = object.spec;
  return {
    metadata: trimBookkeeping(object).metadata,
    imageManagers: imageManagersOf(object),
    editedAt: templateEditedAt(object),
    spec: {
      ...{ selector, replicas, paused, suspend, backoffLimit, podManagementPolicy, ordinals, strategy, updateStrategy },
      template: template && trimTemplate(template, object.metadata),
      jobTemplate: jobTemplate && {
        spec: { template: trimTemplate(jobTemplate.spec.template, object.metadata, jobTemplate.metadata?.annotations) },
      },
    },
    status: object.status,
  };
}

/** For a Job or a CronJob. Labels are no part of a revision, as each Job is given some of its own. */
export function trimJob(object: k8s.WorkloadObject): k8s.WorkloadObject {
  const { template, activeDeadlineSeconds } = object.spec.jobTemplate?.spec ?? object.spec;
  const edits = object.metadata.managedFields?.filter(({ fieldsV1 }) => valueAt(fieldsV1, ['f:spec', 'f:jobTemplate']));
  const editTimes = edits?.map(({ time }) => time);
  const revision = fingerprint([template?.spec, template?.metadata?.annotations, activeDeadlineSeconds]);
  return { ...trimWorkload(object), revision, editedAt: editTimes?.sort().at(-1) };
}

export function trimReplicaSet({ metadata, spec }: k8s.WorkloadObject): k8s.WorkloadObject {
  return { metadata: trimMeta(metadata, (key) => key.endsWith('/revision')), spec: { selector: spec.selector } };
}
