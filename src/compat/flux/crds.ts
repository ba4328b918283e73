import type * as z from 'zod';
import type { Resource } from '../../clients/kube/resource.ts';
import { type Column, crdFrom, openApiSchema } from '../../model/api/crd.ts';
import * as flux from './kinds.ts';
import { imageGroup } from './names.ts';

interface ImageKindDefinition {
  resource: Resource;
  shortNames: string[];
  does: string;
  spec: z.ZodType;
  status: z.ZodType;
  /** By their names, the paths of the columns that come before `Ready`. */
  columns: Record<string, string>;
}

const condition = (type: string, field: string): string => `.status.conditions[?(@.type=="${type}")].${field}`;

function crdOf({ resource: { kind, plural }, shortNames, does, spec, status, columns }: ImageKindDefinition): object {
  const paths = { ...columns, Ready: condition('Ready', 'status'), Status: condition('Ready', 'message') };
  const shown: Column[] = [
    ...Object.entries(paths).map(([name, jsonPath]): Column => ({ name, jsonPath, type: 'string' })),
    { name: 'Age', jsonPath: '.metadata.creationTimestamp', type: 'date' },
  ];
  return crdFrom({
    group: imageGroup,
    names: { kind, plural, shortNames },
    description: `${does} Flux's kind, served by Landfall.`,
    namespaced: true,
    required: ['spec'],
    spec: openApiSchema(spec),
    status,
    versions: Object.fromEntries(flux.imageVersions.map((version) => [version, shown])),
  });
}

export function fluxImageCrds(): object[] {
  const { repositories, policies, automations } = flux.imageKinds('v1');
  return [
    crdOf({
      resource: repositories,
      shortNames: ['imgrepo', 'imagerepo'],
      does: 'Lists the tags of an image.',
      spec: flux.repositorySpecSchema,
      status: flux.repositoryStatusSchema,
      columns: { Image: '.spec.image', Tags: '.status.lastScanResult.tagCount' },
    }),
    crdOf({
      resource: policies,
      shortNames: ['imgpol', 'imagepol'],
      does: 'Chooses one tag of an ImageRepository.',
      spec: flux.policySpecSchema,
      status: flux.policyStatusSchema,
      columns: { Image: '.status.latestRef.name', Tag: '.status.latestRef.tag' },
    }),
    crdOf({
      resource: automations,
      shortNames: ['iua', 'imgupd', 'imgauto'],
      does: 'Commits the choices of ImagePolicies where markers name them.',
      spec: flux.automationSpecSchema,
      status: flux.automationStatusSchema,
      columns: { Verified: condition('Verified', 'status') },
    }),
  ];
}
