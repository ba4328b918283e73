import { hour, second } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import type { KubeObject, Labels, OwnerReference, PodSpec, PodTemplate } from '../api/objects.ts';
import { slotsOf } from '../diagnose/workload.ts';
import { joinReference, sameName, splitReference } from '../image/reference.ts';

/** Makes the Job for one step of a release from its CronJob. */

export const jobLabels = {
  /** Names the rollout, be it a resource or a command's target. */
  rollout: 'landfall.dev/rollout',
  /** `before` or `check`. */
  role: 'landfall.dev/role',
  step: 'landfall.dev/step',
} as const;

export interface JobImage {
  /** What the Job is to run, with its digest where there is one. */
  image: string;
  /** The repositories that it takes the place of. */
  repositories: string[];
}

export interface JobRequest {
  role: 'before' | 'check';
  step: string;
  /** The rollout's own name, or its target's. */
  subject: string;
  rolloutId: string;
  /** Another value makes another Job. */
  identity: unknown;
  images: JobImage[];
  timeoutMs?: number;
  owner?: OwnerReference;
}

interface JobSpec {
  template: PodTemplate;
  backoffLimit?: number;
  backoffLimitPerIndex?: number;
  activeDeadlineSeconds?: number;
}

/** Read whole: all that Landfall does not know of is carried over. */
export interface CronJobTemplate extends KubeObject {
  spec: { jobTemplate?: { metadata?: { labels?: Labels; annotations?: Labels }; spec: JobSpec } };
}

/** Landfall stops a Job itself, so that it can read the log first. This stops it where Landfall is down. */
const backstopMs = 30 * second;

/** The same for the same identity, so that a Job is found again after a crash. A pod's label holds 63 characters. */
export function jobName({ role, step, subject, rolloutId, identity }: JobRequest): string {
  const suffix = `${step}-${fingerprint([rolloutId, role, identity], 10)}`;
  const prefix = subject
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 62 - suffix.length)
    .replace(/^-|-$/g, '');
  return prefix ? `${prefix}-${suffix}` : suffix;
}

/** Where the attempt has a repository under several tags, the template's own tag or nothing tells which is meant. */
function imageFor(present: string | undefined, images: readonly JobImage[]): string | undefined {
  const fitting = images.filter(({ repositories }) => repositories.some((name) => sameName(name, present ?? '')));
  const { name, tag } = splitReference(present ?? '');
  const chosen = fitting.find(({ image }) => splitReference(image).tag === tag) ?? fitting[0];
  if (!chosen) return present;
  return sameName(chosen.image, name) ? joinReference({ ...splitReference(chosen.image), name }) : chosen.image;
}

/** The images of a template, unless the attempt takes the place of one, or a digest shows that each is meant to stay. */
export function imagesLeftBehind(spec: PodSpec, images: readonly JobImage[]): string[] {
  const own = slotsOf(spec).map(({ image }) => image);
  const isReplaced = (image: string): boolean =>
    images.some(({ repositories }) => repositories.some((name) => sameName(name, image)));
  return own.some(isReplaced) ? [] : own.filter((image) => !splitReference(image).digest);
}

function withImages(spec: PodSpec, images: readonly JobImage[]): PodSpec {
  const replaced = (containers: PodSpec['containers']): PodSpec['containers'] =>
    containers.map((container) => ({ ...container, image: imageFor(container.image, images) }));
  return {
    ...spec,
    containers: replaced(spec.containers),
    initContainers: spec.initContainers && replaced(spec.initContainers),
    volumes: spec.volumes?.map((volume) =>
      volume.image
        ? { ...volume, image: { ...volume.image, reference: imageFor(volume.image.reference, images) } }
        : volume,
    ),
  };
}

/** It is made suspended, and started only once the status knows of it. So one that is gone unrecorded never ran. */
export function jobManifest(cronJob: CronJobTemplate, request: JobRequest): KubeObject & { spec: object } {
  const { role, step, rolloutId, images, timeoutMs, owner } = request;
  const { metadata, spec } = cronJob.spec.jobTemplate ?? {
    spec: { template: { spec: { containers: [] } } } as JobSpec,
  };
  const labels = {
    ...metadata?.labels,
    [jobLabels.rollout]: rolloutId,
    [jobLabels.role]: role,
    [jobLabels.step]: step,
  };
  const deadline = timeoutMs === undefined ? undefined : Math.ceil((timeoutMs + backstopMs) / second);
  return {
    metadata: {
      name: jobName(request),
      namespace: cronJob.metadata.namespace,
      labels,
      annotations: metadata?.annotations,
      ownerReferences: owner && [{ ...owner, blockOwnerDeletion: undefined }],
    },
    spec: {
      ...spec,
      suspend: true,
      // Kubernetes would try a failed migration six more times.
      backoffLimit: spec.backoffLimit ?? (spec.backoffLimitPerIndex === undefined ? 0 : undefined),
      activeDeadlineSeconds: deadline ?? spec.activeDeadlineSeconds,
      // Its outcome must outlive a restart. A rollout's Job goes when the next is made, or with the rollout.
      ttlSecondsAfterFinished: owner ? undefined : (24 * hour) / second,
      // With OnFailure, a Job that gives up deletes its pod, and the log with it.
      template: { ...spec.template, spec: { ...withImages(spec.template.spec, images), restartPolicy: 'Never' } },
    },
  };
}
