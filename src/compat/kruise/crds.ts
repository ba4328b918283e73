import type * as z from 'zod';
import { type Column, type CrdParts, crdFrom, openApiSchema } from '../../model/api/crd.ts';
import * as kruise from './kinds.ts';
import { kruiseGroup } from './names.ts';

interface KruiseKindDefinition extends Pick<CrdParts, 'description' | 'namespaced' | 'spec' | 'status'> {
  kind: string;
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
    description: properties.parallelism?.description,
    default: kruise.defaults.parallelism,
    'x-kubernetes-int-or-string': true,
    minimum: 0,
    pattern: '^[0-9]+$',
  };
  return { ...rest, properties: { ...properties, parallelism }, 'x-kubernetes-validations': jobRules };
}

function crdOf({ kind, counts, ...parts }: KruiseKindDefinition): Record<string, unknown> {
  const columns: Column[] = [
    ...Object.entries(counts).map(([name, field]): Column => ({ name, jsonPath: `.status.${field}`, type: 'integer' })),
    { name: 'AGE', jsonPath: '.metadata.creationTimestamp', type: 'date' },
  ];
  const message: Column = { name: 'MESSAGE', jsonPath: '.status.message', type: 'string' };
  const columnsIn = (version: string): Column[] =>
    kind === 'ImagePullJob' ? [...columns, { ...message, priority: version === 'v1beta1' ? 1 : undefined }] : columns;
  const versions = Object.fromEntries(kruise.kruiseVersions.map((version) => [version, columnsIn(version)]));
  const names = { kind, plural: `${kind.toLowerCase()}s` };
  return crdFrom({ ...parts, group: kruiseGroup, names, required: parts.namespaced ? ['spec'] : undefined, versions });
}

export function kruiseCrds(): Record<string, unknown>[] {
  const kinds: KruiseKindDefinition[] = [
    {
      kind: 'ImagePullJob',
      description: "Puts one image on nodes. OpenKruise's kind, served by Landfall.",
      namespaced: true,
      spec: jobSpec(kruise.jobSpecSchema),
      status: kruise.jobStatusSchema,
      counts: { TOTAL: 'desired', ACTIVE: 'active', SUCCEED: 'succeeded', FAILED: 'failed' },
    },
    {
      kind: 'ImageListPullJob',
      description: "Makes an ImagePullJob for each image. OpenKruise's kind, served by Landfall.",
      namespaced: true,
      spec: jobSpec(kruise.listSpecSchema),
      status: kruise.listStatusSchema,
      counts: { TOTAL: 'desired', SUCCEEDED: 'succeeded', COMPLETED: 'completed' },
    },
    {
      kind: 'NodeImage',
      description: "Shows what jobs have put on one node. OpenKruise's kind, written by Landfall.",
      namespaced: false,
      spec: openApiSchema(kruise.nodeImageSpecSchema),
      status: kruise.nodeImageStatusSchema,
      counts: { DESIRED: 'desired', PULLING: 'pulling', SUCCEED: 'succeeded', FAILED: 'failed' },
    },
  ];
  return kinds.map(crdOf);
}
