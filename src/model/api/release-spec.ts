import * as z from 'zod';
import { duration, flag, secretRef, text } from './fields.ts';

/** The parts of a rollout's spec that make it a release: Jobs before it, checks after it, and the stages around it. */

const stepName = text('Names it in the status, and is a part of the name of its Job.')
  .max(30)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, 'expected lower-case letters, digits and dashes');

const byName = { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] };

const jobSchema = z.object({
  fromCronJob: text("A suspended CronJob in the same namespace. The Job gets the attempt's images.").min(1).max(253),
});

const beforeStepSchema = z.object({
  name: stepName,
  job: jobSchema.describe('The Job to run.'),
  reversible: flag('The earlier images still work after it. Default: they may not, so nothing rolls back by itself.'),
  timeout: duration("When the Job is stopped. Default: its template's activeDeadlineSeconds, or never."),
});

export const beforeSchema = z
  .array(beforeStepSchema)
  .max(10)
  .describe('Jobs that must complete, one after the other, after the gates and before the write.')
  .meta(byName);

const requestFields = {
  headers: z.record(z.string(), z.string().max(1000)).describe('Sent with each request. Not for secrets.').optional(),
  secretRef: secretRef
    .describe('Holds token, or username and password; also ca.crt, and tls.crt with tls.key.')
    .optional(),
  noData: z
    .enum(['Inconclusive', 'Pass', 'Fail'])
    .describe('What it means when there is no answer to judge. Default Inconclusive, which is Unconfirmed.')
    .optional(),
};

const httpCheckSchema = z.object({
  url: text('Asked with GET, from where Landfall runs. Redirects are not followed.').min(1).max(2000),
  status: z.int().min(100).max(599).describe('The status code that passes. Default: any from 200 to 299.').optional(),
  contains: text('Text that the first MiB of the body must hold.').min(1).max(1000).optional(),
  ...requestFields,
});

const prometheusCheckSchema = z.object({
  address: text('The root of the server, such as http://prometheus.monitoring:9090.').min(1).max(2000),
  query: text('PromQL that gives an instant vector or a scalar.').min(1).max(4000),
  min: z.number().describe('The lowest value that passes.').optional(),
  max: z.number().describe('The highest value that passes.').optional(),
  for: duration('How long every series must stay within min and max. Default 0: one answer decides.'),
  ...requestFields,
});

const checkSchema = z.object({
  name: stepName,
  job: jobSchema.describe('Passes when this Job completes.').optional(),
  timeout: duration('For a job: when it is stopped, and has failed. Default 10m.'),
  http: httpCheckSchema.describe('Passes when the URL answers as expected.').optional(),
  prometheus: prometheusCheckSchema.describe('Passes when the query stays within its bounds.').optional(),
});

export const checksSchema = z
  .array(checkSchema)
  .max(20)
  .describe('Run side by side once the pods are verified. Each has one of job, http and prometheus.')
  .meta(byName);

export const upstreamSchema = z.object({
  name: text('The ImageRollout of the stage before.').min(1).max(253),
  namespace: text("Its namespace. Default: this rollout's.").min(1).max(63).optional(),
  verifiedFor: duration('How long it must have run the images without a break. Default 0.'),
  cluster: text("One of the clusters in the administrator's configuration. Default: this one.").min(1).optional(),
  kubeconfigSecretRef: secretRef
    .extend({ key: text('The data key. Default: kubeconfig, value or value.yaml.').min(1).optional() })
    .describe('In place of cluster: a kubeconfig that may get, list and watch ImageRollouts in that namespace.')
    .optional(),
});

export const fromSchema = z
  .array(upstreamSchema)
  .min(1)
  .max(10)
  .describe('Take the newest set of digests that each of these rollouts has proved. Images are matched by name.');

export const promoteToSchema = z
  .array(text('A namespace, or * for all.').min(1).max(63))
  .max(100)
  .describe('The namespaces whose rollouts may follow this one, in any cluster that can read it.');

export type BeforeStep = z.infer<typeof beforeStepSchema>;
export type CheckSpec = z.infer<typeof checkSchema>;
export type HttpCheck = z.infer<typeof httpCheckSchema>;
export type PrometheusCheck = z.infer<typeof prometheusCheckSchema>;
export type UpstreamRef = z.infer<typeof upstreamSchema>;
