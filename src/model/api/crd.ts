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

export interface CrdParts extends Pick<KindDefinition, 'namespaced' | 'description' | 'status'> {
  group: string;
  names: { kind: string; plural: string; shortNames?: string[]; categories?: string[] };
  required?: string[];
  spec: Record<string, unknown>;
  /** The columns of each version. The first is the one that is stored. */
  versions: Record<string, Column[]>;
}

export function crdFrom(parts: CrdParts): Record<string, unknown> {
  const { group, namespaced, description, required, spec, status } = parts;
  const { kind, plural, ...otherNames } = parts.names;
  const head = { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: { type: 'object' } };
  const properties = { ...head, spec, ...(status && { status: openApiSchema(status) }) };
  const versions = Object.entries(parts.versions).map(([name, columns], position) => ({
    name,
    served: true,
    storage: position === 0,
    subresources: status && { status: {} },
    additionalPrinterColumns: columns,
    schema: { openAPIV3Schema: { type: 'object', description, required, properties } },
  }));
  const names = { kind, plural, singular: kind.toLowerCase(), ...otherNames };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: namespaced ? 'Namespaced' : 'Cluster', names, versions },
  };
}

export function crdOf(definition: KindDefinition): Record<string, unknown> {
  const { group = ownGroup, kind, plural, shortNames, spec, columns } = definition;
  const age: Column = { name: 'Age', jsonPath: '.metadata.creationTimestamp', type: 'date' };
  const names = { kind, plural, shortNames, categories: group === ownGroup ? ['landfall'] : undefined };
  const versions = { v1alpha1: [...columns, age].map((column): Column => ({ type: 'string', ...column })) };
  return crdFrom({ ...definition, group, names, required: ['spec'], spec: openApiSchema(spec), versions });
}
