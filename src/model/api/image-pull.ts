import * as z from 'zod';
import type { KindDefinition } from './crd.ts';
import { conditionsSchema, duration, flag, problemSchema, secretRef, text, time } from './fields.ts';
import { labelSelectorSchema } from './label-selector.ts';
import type { KubeObject } from './objects.ts';

export type PullPhase = 'Pulling' | 'Waiting' | 'Succeeded' | 'Failed';

const labels = (description: string): z.ZodOptional<z.ZodRecord<z.ZodString, z.ZodString>> =>
  z.record(z.string(), z.string()).describe(description).optional();
const amount = (description: string): z.ZodInt => z.int().describe(description);

/** Pruning a label that is written as in a pod's `nodeSelector` would select everything. */
const selector = (description: string): z.ZodOptional<typeof labelSelectorSchema> =>
  labelSelectorSchema
    .meta({
      description: `${description} A label selector, or plain labels.`,
      'x-kubernetes-preserve-unknown-fields': true,
    })
    .optional();

export const sandboxSchema = z.object({
  labels: labels('Labels of the sandbox.'),
  annotations: labels('Annotations of the sandbox.'),
});

const tolerationSchema = z.object({
  key: text("The taint's key; empty with Exists matches every taint.").optional(),
  operator: z.enum(['Equal', 'Exists']).describe('Default Equal.').optional(),
  value: text("The taint's value.").optional(),
  effect: text("The taint's effect; empty matches all.").optional(),
  tolerationSeconds: amount('As in a pod.').optional(),
});

const workloadChoiceSchema = z.object({
  kind: text('Deployment, StatefulSet, DaemonSet or CronJob. Default: all four.').optional(),
  name: text('Its name. Default: all that the selector matches.').optional(),
  selector: selector("The workloads' own labels."),
});

export const imagePullSpecSchema = z.object({
  images: z
    .array(text("A tag is pulled so that the node's tag moves too; a digest is exact.").min(1).max(1024))
    .max(255)
    .describe('The images to put on nodes.')
    .optional(),
  nodeSelector: selector('Only nodes with these labels.'),
  nodeNames: z.array(text('A node.').min(1)).min(1).describe('Only these nodes, whatever their taints.').optional(),
  podSelector: selector('Only nodes where such pods of this namespace run, whatever their taints.'),
  fromWorkloads: z
    .array(workloadChoiceSchema)
    .min(1)
    .describe('Adds the images of these workloads, on the nodes where each could run, with its pull secrets.')
    .optional(),
  tolerations: z.array(tolerationSchema).describe('Taints that do not keep a node out.').optional(),
  imagePullSecrets: z.array(secretRef).describe("Default: the ServiceAccount's.").optional(),
  serviceAccountName: text('Pull as a pod of this ServiceAccount would. Default: default.').optional(),
  imagePullPolicy: z
    .enum(['Always', 'IfNotPresent'])
    .describe('IfNotPresent leaves a tag that a node already has, and reports other content. Default Always.')
    .optional(),
  parallelism: amount('Pulls at once, over all nodes and images. Default 10; 0 pauses.').min(0).optional(),
  timeout: duration('How long one pull may take. Default 10m.'),
  retries: amount('Further tries after a pull fails. Default 3.').min(0).optional(),
  deadline: duration('How long the whole may take. Not with keepFresh.'),
  ttlAfterFinished: duration('Delete this object that long after it has finished. Not with keepFresh.'),
  keepFresh: flag('Never finish: follow tags, serve new nodes, and bring back images that were removed.'),
  interval: duration('With keepFresh, how often to ask the registry. Default 1m; at least 1s.'),
  recheckInterval: duration('With keepFresh, how often to check that each node still has each image. Default 1h.'),
  sandbox: sandboxSchema.describe('Passed to the runtime with each pull, for snapshotters that read it.').optional(),
});

const imageSchema = z.object({
  image: text('As the spec or the workload spells it.'),
  digest: text('The content that a node must hold to count.').optional(),
  digestFrom: text('registry, or nodes where Landfall could not ask the registry.').optional(),
  desired: amount('Nodes that should hold it.'),
  pulled: amount('Nodes seen to hold that digest.'),
  kept: amount('Nodes left with other content under the tag, as IfNotPresent asks.').optional(),
  failed: amount('Nodes that could not get it.'),
  checkpoint: z
    .object({
      nodes: amount('How many nodes, oldest first, hold it.'),
      hash: text('A hash of those nodes and the digest.'),
      at: time('The earliest time that one of them was last checked.'),
    })
    .describe('Lets a restarted controller carry on.')
    .optional(),
});

const nodeSchema = z.object({
  name: text("The node's name."),
  state: text('Waiting, Pulling, Pulled or Failed.'),
  desired: amount('Images that it should hold.'),
  pulled: amount('Images that it holds.'),
});

const failureSchema = problemSchema.extend({ node: text('The node.'), image: text('The image.') });

export const imagePullStatusSchema = z.object({
  observedGeneration: amount('The generation of the spec that this describes.').optional(),
  phase: text('Pulling, Waiting, Succeeded or Failed. With keepFresh none is final.').optional(),
  ...problemSchema.partial().shape,
  warnings: z.array(problemSchema).describe('What is worth knowing and stops nothing; up to 10.').optional(),
  desired: amount('Nodes that were chosen.').optional(),
  active: amount('Nodes that are pulling.').optional(),
  succeeded: amount('Nodes that hold all their images.').optional(),
  failed: amount('Nodes that could not get one of them.').optional(),
  images: z.array(imageSchema).describe('One entry for each image.').optional(),
  nodes: z.array(nodeSchema).describe('Up to 100 nodes, failed and pulling ones first.').optional(),
  failures: z.array(failureSchema).describe('Up to 20 failed pulls, with each reason among them.').optional(),
  startedAt: time('When work on this generation began.').optional(),
  finishedAt: time('When the outcome became final. Never set with keepFresh.').optional(),
  conditions: conditionsSchema.describe('Ready, Reconciling and Stalled.').optional(),
});

export type ImagePullSpec = z.infer<typeof imagePullSpecSchema>;
export type ImagePullStatus = z.infer<typeof imagePullStatusSchema>;
export type PulledImageStatus = z.infer<typeof imageSchema>;
export type PullNodeStatus = z.infer<typeof nodeSchema>;
export type PullFailureStatus = z.infer<typeof failureSchema>;
export type WorkloadChoice = z.infer<typeof workloadChoiceSchema>;
export type PullSandbox = z.infer<typeof sandboxSchema>;

export interface ImagePull extends KubeObject {
  spec: ImagePullSpec;
  status?: ImagePullStatus;
}

export const imagePullKind: KindDefinition = {
  kind: 'ImagePull',
  plural: 'imagepulls',
  namespaced: true,
  description: 'Puts images on nodes, and counts a node only when it holds the wanted digest.',
  spec: imagePullSpecSchema.meta({
    description: 'Which images go to which nodes.',
    'x-kubernetes-validations': [
      {
        rule: '(has(self.images) && size(self.images) > 0) || has(self.fromWorkloads)',
        message: 'name images or fromWorkloads',
      },
      {
        rule: '!has(self.keepFresh) || !self.keepFresh || (!has(self.deadline) && !has(self.ttlAfterFinished))',
        message: 'keepFresh never finishes, so it takes no deadline and no ttlAfterFinished',
      },
    ],
  }),
  status: imagePullStatusSchema.describe('Which nodes hold them, or why not.'),
  columns: [
    { name: 'Nodes', jsonPath: '.status.desired', type: 'integer' },
    { name: 'Pulled', jsonPath: '.status.succeeded', type: 'integer' },
    { name: 'Failed', jsonPath: '.status.failed', type: 'integer' },
    { name: 'Phase', jsonPath: '.status.phase' },
    { name: 'Reason', jsonPath: '.status.reason' },
    { name: 'Cause', jsonPath: '.status.cause', priority: 1 },
  ],
};
