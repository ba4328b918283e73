import type * as z from 'zod';
import { type Column, openApiSchema } from '../../model/api/crd.ts';
import {
  defaults,
  jobSpecSchema,
  jobStatusSchema,
  kruiseVersions,
  listSpecSchema,
  listStatusSchema,
  nodeImageSpecSchema,
  nodeImageStatusSchema,
} from './kinds.ts';
import { kruiseGroup } from './names.ts';

interface KruiseKindDefinition {
  kind: string;
  description: string;
  scope: 'Namespaced' | 'Cluster';
  spec: Record<string, unknown>;
  status: z.ZodType;
  /** The field of the status that each column shows. */
  counts: Record<string, string>;
}

/** What Kruise's webhook refuses. */
const jobRules = [
  {
    rule: '!has(self.selector) || !has(self.podSelector)',
    message: 'give selector or podSelector, not both',
  },
  {
    rule: '!has(self.selector) || !has(self.selector.names) || !(has(self.selector.matchLabels) || has(self.selector.matchExpressions))',
    message: 'selector takes names or labels, not both',
  },
  {
    rule: "self.completionPolicy.type != 'Never' || !(has(self.completionPolicy.activeDeadlineSeconds) || has(self.completionPolicy.ttlSecondsAfterFinished))",
    message: 'a job that never completes takes no activeDeadlineSeconds and no ttlSecondsAfterFinished',
  },
];

function jobSpec(schema: z.ZodType): Record<string, unknown> {
  const { properties, ...rest } = openApiSchema(schema) as { properties: Record<string, { description?: string }> };
  // A CRD has its own way to say "a number or a string".
  const parallelism = {
    ...{ description: properties.parallelism?.description, default: defaults.parallelism },
    ...{ 'x-kubernetes-int-or-string': true, minimum: 0, pattern: '^[0-9]+$' },
  };
  return { ...rest, properties: { ...properties, parallelism }, 'x-kubernetes-validations': jobRules };
}

function crdOf({ kind, description, scope, spec, status, counts }: KruiseKindDefinition): Record<string, unknown> {
  const plural = `${kind.toLowerCase()}s`;
  const columns: Column[] = [
    ...Object.entries(counts).map(([name, field]): Column => ({ name, jsonPath: `.status.${field}`, type: 'integer' })),
    { name: 'AGE', jsonPath: '.metadata.creationTimestamp', type: 'date' },
  ];
  const message = (version: string): Column[] =>
    kind === 'ImagePullJob'
      ? [
          {
            name: 'MESSAGE',
            jsonPath: '.status.message',
            type: 'string',
            ...(version === 'v1beta1' && { priority: 1 }),
          },
        ]
      : [];
  const head = { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: { type: 'object' } };
  const openAPIV3Schema = {
    ...{ type: 'object', description, required: scope === 'Namespaced' ? ['spec'] : undefined },
    properties: { ...head, spec, status: openApiSchema(status) },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${kruiseGroup}` },
    spec: {
      ...{ group: kruiseGroup, scope },
      names: { kind, plural, singular: kind.toLowerCase() },
      versions: kruiseVersions.map((name, position) => ({
        ...{ name, served: true, storage: position === 0, subresources: { status: {} } },
        additionalPrinterColumns: [...columns, ...message(name)],
        schema: { openAPIV3Schema },
      })),
    },
  };
}

export function kruiseCrds(): Record<string, unknown>[] {
  const kinds: KruiseKindDefinition[] = [
    {
      kind: 'ImagePullJob',
      description: "Puts one image on nodes. OpenKruise's kind, served by Landfall.",
      ...{ scope: 'Namespaced', spec: jobSpec(jobSpecSchema), status: jobStatusSchema },
      counts: { TOTAL: 'desired', ACTIVE: 'active', SUCCEED: 'succeeded', FAILED: 'failed' },
    },
    {
      kind: 'ImageListPullJob',
      description: "Makes an ImagePullJob for each image. OpenKruise's kind, served by Landfall.",
      ...{ scope: 'Namespaced', spec: jobSpec(listSpecSchema), status: listStatusSchema },
      counts: { TOTAL: 'desired', SUCCEEDED: 'succeeded', COMPLETED: 'completed' },
    },
    {
      kind: 'NodeImage',
      description: "Shows what jobs have put on one node. OpenKruise's kind, written by Landfall.",
      ...{ scope: 'Cluster', spec: openApiSchema(nodeImageSpecSchema), status: nodeImageStatusSchema },
      counts: { DESIRED: 'desired', PULLING: 'pulling', SUCCEED: 'succeeded', FAILED: 'failed' },
    },
  ];
  return kinds.map(crdOf);
}
