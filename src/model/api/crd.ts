import * as z from 'zod';
import { group as ownGroup } from './fields.ts';

export interface Column {
  name: string;
  jsonPath: string;
  type?: 'string' | 'integer' | 'date' | 'boolean';
  /** 1 shows it only with `-o wide`. */
  priority?: 1;
}

export interface KindDefinition {
  /** For another tool's kind. */
  group?: string;
  kind: string;
  plural: string;
  shortNames?: string[];
  namespaced: boolean;
  description: string;
  spec: z.ZodType;
  status?: z.ZodType;
  columns: Column[];
}

export function openApiSchema(schema: z.ZodType): Record<string, unknown> {
  return z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    override: ({ jsonSchema }) => {
      // These bounds are JavaScript's, and only clutter the schema.
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
}

export function crdOf(definition: KindDefinition): Record<string, unknown> {
  const { group = ownGroup, kind, plural, shortNames, namespaced, description, spec, status, columns } = definition;
  const age: Column = { name: 'Age', jsonPath: '.metadata.creationTimestamp', type: 'date' };
  const properties = {
    apiVersion: { type: 'string' },
    kind: { type: 'string' },
    metadata: { type: 'object' },
    spec: openApiSchema(spec),
    ...(status && { status: openApiSchema(status) }),
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: namespaced ? 'Namespaced' : 'Cluster',
      names: {
        kind,
        plural,
        singular: kind.toLowerCase(),
        shortNames,
        categories: group === ownGroup ? ['landfall'] : undefined,
      },
      versions: [
        {
          name: 'v1alpha1',
          served: true,
          storage: true,
          ...(status && { subresources: { status: {} } }),
          additionalPrinterColumns: [...columns, age].map((column) => ({ type: 'string', ...column })),
          schema: { openAPIV3Schema: { type: 'object', description, required: ['spec'], properties } },
        },
      ],
    },
  };
}
