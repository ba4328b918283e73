import * as z from 'zod';
import { defineResource } from '../../clients/kube/builtin.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import { text, time } from '../../model/api/fields.ts';
import { sandboxSchema } from '../../model/api/image-pull.ts';
import { labelSelectorSchema } from '../../model/api/label-selector.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { kruiseGroup } from './names.ts';

/** The first is the stored one. */
export const kruiseVersions = ['v1beta1', 'v1alpha1'];

export const defaults = { parallelism: 1, timeoutSeconds: 600, backoffLimit: 3, imagePullPolicy: 'IfNotPresent' };

const amount = (description: string): z.ZodOptional<z.ZodInt> => z.int().min(0).describe(description).optional();
const names = (description: string): z.ZodArray<z.ZodString> =>
  z.array(z.string().min(1)).meta({ description, 'x-kubernetes-list-type': 'set' });

/** The defaults are for the API server. Kruise's own CRDs have none, so the code has them too. */
const templateShape = {
  pullSecrets: z.array(z.string()).describe('Secrets in the same namespace.').optional(),
  selector: labelSelectorSchema
    .extend({ names: names('Only these nodes.').optional() })
    .describe('Nodes, by name or by label. Default: all, whatever their taints.')
    .optional(),
  podSelector: labelSelectorSchema.describe('The nodes where such pods of this namespace run.').optional(),
  parallelism: z
    .union([z.int().min(0), z.string().regex(/^[0-9]+$/)])
    .meta({ description: 'Nodes that pull each image at once; 0 pauses.', default: defaults.parallelism })
    .optional(),
  pullPolicy: z
    .object({
      timeoutSeconds: amount('How long one pull may take.').meta({ default: defaults.timeoutSeconds }),
      backoffLimit: amount('Further tries after a pull fails.').meta({ default: defaults.backoffLimit }),
    })
    .meta({ description: 'Limits of each pull.', default: {} })
    .optional(),
  completionPolicy: z
    .object({
      type: z
        .enum(['Always', 'Never'])
        .meta({ description: 'Always runs once. Never keeps the nodes up to date.', default: 'Always' })
        .optional(),
      activeDeadlineSeconds: amount('How long the whole may take.'),
      ttlSecondsAfterFinished: amount('Delete the job that long after it has finished.'),
    })
    .meta({ description: 'When the job ends.', default: {} })
    .optional(),
  sandboxConfig: sandboxSchema.describe('Passed to the runtime with each pull.').optional(),
  imagePullPolicy: text('IfNotPresent, the default, leaves a tag that a node has. Always moves it.').optional(),
};

export const jobSpecSchema = z.object({
  image: text('The image to pull.').min(1),
  ...templateShape,
  imagePullPolicy: templateShape.imagePullPolicy.meta({ default: defaults.imagePullPolicy }),
});

export const listSpecSchema = z.object({
  images: names('The images to pull, each by a job of its own.').min(1).max(255),
  ...templateShape,
});

const timesShape = {
  startTime: time('When work began.').optional(),
  completionTime: time('When it ended.').optional(),
};

export const jobStatusSchema = z.object({
  ...timesShape,
  desired: amount('Nodes that were chosen.'),
  active: amount('Nodes that are pulling.'),
  succeeded: amount('Nodes seen to hold the image.'),
  failed: amount('Nodes that could not get it.'),
  failedNodes: z.array(z.string()).describe('Up to 100 of those.').optional(),
  message: text('Progress, and the cause and fix of any problem.').optional(),
});

export const listStatusSchema = z.object({
  ...timesShape,
  desired: amount('Images.'),
  active: amount('Jobs that are pulling.'),
  completed: amount('Jobs with no node left to try.'),
  succeeded: amount('Jobs whose nodes all hold the image.'),
  failedImageStatuses: z
    .array(z.object({ imagePullJob: text('The job.'), name: text('The image.'), message: text('Why.') }).partial())
    .describe('Images that a node could not get.')
    .optional(),
});

/** Left open, as whatever Kruise wrote here before is kept. */
const open = { 'x-kubernetes-preserve-unknown-fields': true };

const tagSpecSchema = z
  .object({
    tag: text('A tag or a digest.'),
    imagePullPolicy: text('Always or IfNotPresent.').optional(),
    ownerReferences: z
      .array(
        z.object({ kind: z.string(), namespace: z.string(), name: z.string(), uid: z.string() }).partial().meta(open),
      )
      .describe('The jobs that want it.')
      .optional(),
  })
  .meta(open);

const tagStatusSchema = z
  .object({
    tag: text('A tag or a digest.'),
    phase: text('Waiting, Pulling, Succeeded or Failed.'),
    progress: amount('100 once the node holds it.'),
    ...timesShape,
    imageID: text('What the node holds, as a reference that can be pulled.').optional(),
    message: text('Why it failed.').optional(),
  })
  .meta(open);

export const nodeImageSpecSchema = z.object({
  images: z
    .record(z.string(), z.object({ tags: z.array(tagSpecSchema) }).meta(open))
    .describe('What jobs want on the node, by repository.')
    .optional(),
});

export const nodeImageStatusSchema = z.object({
  desired: amount('Tags that are wanted.'),
  waiting: amount('Tags that wait their turn.'),
  pulling: amount('Tags that are being pulled.'),
  succeeded: amount('Tags that the node holds.'),
  failed: amount('Tags that it could not get.'),
  imageStatuses: z
    .record(z.string(), z.object({ tags: z.array(tagStatusSchema) }))
    .describe('The state of each, by repository.')
    .optional(),
});

export type JobSpec = z.infer<typeof jobSpecSchema>;
export type JobTemplate = Omit<JobSpec, 'image'>;
export type JobStatus = z.infer<typeof jobStatusSchema>;
export type ListStatus = z.infer<typeof listStatusSchema>;
export type TagSpec = z.infer<typeof tagSpecSchema>;
export type TagStatus = z.infer<typeof tagStatusSchema>;

export interface ImagePullJob extends KubeObject {
  spec: JobSpec;
  status?: JobStatus;
}

export interface ImageListPullJob extends KubeObject {
  spec: z.infer<typeof listSpecSchema>;
  status?: ListStatus;
}

export interface NodeImage extends KubeObject {
  spec?: z.infer<typeof nodeImageSpecSchema>;
  status?: z.infer<typeof nodeImageStatusSchema>;
}

export interface KruiseKinds {
  jobs: Resource<ImagePullJob>;
  lists: Resource<ImageListPullJob>;
  nodeImages: Resource<NodeImage>;
}

export function kruiseKinds(version: string): KruiseKinds {
  const apiVersion = `${kruiseGroup}/${version}`;
  return {
    jobs: defineResource(apiVersion, 'ImagePullJob'),
    lists: defineResource(apiVersion, 'ImageListPullJob'),
    nodeImages: defineResource(apiVersion, 'NodeImage', { namespaced: false }),
  };
}
