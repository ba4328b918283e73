import type { Shape } from './protobuf.ts';

const owner: Shape = {
  5: ['apiVersion', 'string'],
  1: ['kind', 'string'],
  3: ['name', 'string'],
  4: ['uid', 'string'],
  6: ['controller', 'flag'],
  7: ['blockOwnerDeletion', 'flag'],
};

const metadata: Shape = {
  1: ['name', 'text'],
  3: ['namespace', 'text'],
  5: ['uid', 'text'],
  6: ['resourceVersion', 'text'],
  7: ['generation', 'count'],
  8: ['creationTimestamp', 'time'],
  9: ['deletionTimestamp', 'time'],
  11: ['labels', 'entry'],
  12: ['annotations', 'entry'],
  13: ['ownerReferences', owner, 'many'],
  14: ['finalizers', 'string', 'many'],
};

const probe: Shape = {
  2: ['initialDelaySeconds', 'count'],
  4: ['periodSeconds', 'count'],
  6: ['failureThreshold', 'count'],
};

const container: Shape = {
  1: ['name', 'string'],
  2: ['image', 'text'],
  11: ['readinessProbe', probe],
  14: ['imagePullPolicy', 'text'],
  22: ['startupProbe', probe],
  24: ['restartPolicy', 'text'],
};

const imageVolume: Shape = { 1: ['reference', 'text'], 2: ['pullPolicy', 'text'] };

const spec: Shape = {
  1: ['volumes', { 1: ['name', 'string'], 2: ['', { 30: ['image', imageVolume] }] }, 'many'],
  2: ['containers', container, 'many'],
  3: ['restartPolicy', 'text'],
  8: ['serviceAccountName', 'text'],
  10: ['nodeName', 'text'],
  15: ['imagePullSecrets', { 1: ['name', 'text'] }, 'many'],
  20: ['initContainers', container, 'many'],
};

const condition: Shape = {
  1: ['type', 'string'],
  2: ['status', 'string'],
  4: ['lastTransitionTime', 'time'],
  5: ['reason', 'text'],
  6: ['message', 'text'],
};

const terminated: Shape = {
  1: ['exitCode', 'int'],
  3: ['reason', 'text'],
  4: ['message', 'text'],
  5: ['startedAt', 'time'],
  6: ['finishedAt', 'time'],
};

const state: Shape = {
  1: ['waiting', { 1: ['reason', 'text'], 2: ['message', 'text'] }],
  2: ['running', { 1: ['startedAt', 'time'] }],
  3: ['terminated', terminated],
};

const mount: Shape = { 1: ['name', 'string'], 5: ['volumeStatus', { 1: ['image', { 1: ['imageRef', 'text'] }] }] };

const containerStatus: Shape = {
  1: ['name', 'string'],
  2: ['state', state],
  3: ['lastState', state],
  4: ['ready', 'flag'],
  5: ['restartCount', 'int'],
  6: ['image', 'string'],
  7: ['imageID', 'string'],
  12: ['volumeMounts', mount, 'many'],
};

const status: Shape = {
  1: ['phase', 'text'],
  2: ['conditions', condition, 'many'],
  3: ['message', 'text'],
  4: ['reason', 'text'],
  8: ['containerStatuses', containerStatus, 'many'],
  10: ['initContainerStatuses', containerStatus, 'many'],
};

/** Every field that `trimPod` keeps. A test holds the two to the same result on a real API server. */
export const podShape: Shape = { 1: ['metadata', metadata], 2: ['spec', spec], 3: ['status', status] };
