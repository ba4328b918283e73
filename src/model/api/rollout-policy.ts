import * as z from 'zod';
import type { KindDefinition } from './crd.ts';
import { conditionsSchema, text } from './fields.ts';
import { labelSelectorSchema } from './label-selector.ts';
import type { KubeObject, LabelSelector } from './objects.ts';
import { upstreamSchema } from './release-spec.ts';
import { rolloutSpecSchema } from './rollout-spec.ts';

const upstreamOfTemplate = upstreamSchema.extend({
  name: text('The ImageRollout of the stage before. Default: the name of the generated one.')
    .min(1)
    .max(253)
    .optional(),
});

export const rolloutTemplateSchema = rolloutSpecSchema.omit({ target: true, images: true }).extend({
  independent: z
    .boolean()
    .describe('An image that is refused does not hold back the others. Default true, except with sameTag or from.')
    .optional(),
  from: z
    .array(upstreamOfTemplate)
    .min(1)
    .max(10)
    .describe('Take the digests that these rollouts have proved, in place of choosing tags.')
    .optional(),
});

export const policySpecSchema = z.object({
  selector: labelSelectorSchema
    .describe('The workloads, HelmReleases, Applications and preset kinds in this namespace. Default: all.')
    .optional(),
  images: z
    .array(text('A repository, in which * stands for any text.').min(1).max(300))
    .min(1)
    .max(100)
    .describe('Only these images, and only objects that use one. Default: all.')
    .optional(),
  follow: text('digest, patch, minor, major, never or a range. Without it, only annotated objects are followed.')
    .max(1024)
    .optional(),
  template: rolloutTemplateSchema
    .describe("Settings of the generated rollouts. They beat the administrator's defaults.")
    .optional(),
});

const statusSchema = z.object({
  observedGeneration: z.int().describe('The generation of the spec that it describes.').optional(),
  followed: z.int().describe('How many objects have a rollout that takes its settings.').optional(),
  conditions: conditionsSchema
    .describe('Ready: the policy is valid. Applied: each of its objects takes its settings.')
    .optional(),
});

export type RolloutTemplate = z.infer<typeof rolloutTemplateSchema>;
export type PolicySpec = Omit<z.infer<typeof policySpecSchema>, 'selector'> & { selector?: LabelSelector };
export type PolicyStatus = z.infer<typeof statusSchema>;

export interface RolloutPolicy extends KubeObject {
  spec: PolicySpec;
  status?: PolicyStatus;
}

const applied = '.status.conditions[?(@.type=="Applied")]';

export const rolloutPolicyKind: KindDefinition = {
  kind: 'RolloutPolicy',
  plural: 'rolloutpolicies',
  namespaced: true,
  description: 'Has the objects that it selects follow their images, each through a generated ImageRollout.',
  spec: policySpecSchema.describe('Which objects and images, how far they move, and with which settings.'),
  status: statusSchema.describe('What it applies to.'),
  columns: [
    { name: 'Follow', jsonPath: '.spec.follow' },
    { name: 'Objects', jsonPath: '.status.followed', type: 'integer' },
    { name: 'Applied', jsonPath: `${applied}.status` },
    { name: 'Reason', jsonPath: `${applied}.reason` },
    { name: 'Message', jsonPath: `${applied}.message`, priority: 1 },
  ],
};
