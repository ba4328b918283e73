import * as z from 'zod';
import type { Requester } from './control-status.ts';
import type { KindDefinition } from './crd.ts';
import { text } from './fields.ts';
import { labelSelectorSchema } from './label-selector.ts';
import type { KubeObject } from './objects.ts';

const timePattern = /^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})$/;

const moment = (description: string): z.ZodOptional<z.ZodString> =>
  text(`${description} RFC 3339, such as 2027-01-04T08:00:00+01:00.`)
    .regex(timePattern, 'expected a time such as 2027-01-04T08:00:00Z')
    .meta({ format: 'date-time' })
    .optional();

export const freezeSpecSchema = z.object({
  reason: text('Why. Each rollout that is held shows it.').min(1).max(500),
  selector: labelSelectorSchema
    .describe('Narrows it by the labels of a rollout, its target and the workloads that it moves.')
    .optional(),
  namespaces: z
    .array(
      text('A name, in which * stands for any text.')
        .regex(/^[a-z0-9*-]+$/, 'expected a namespace, such as shop or prod-*')
        .max(63),
    )
    .min(1)
    .max(100)
    .describe("The namespaces that it covers, in place of its own. Only one in the controller's reaches others.")
    .optional(),
  start: moment('When it begins. Default: at once.'),
  until: moment('When it ends. Default: when it is deleted.'),
  hotfixes: z.enum(['Allow', 'Deny']).describe('Whether a hotfix may pass it. Default: Allow.').optional(),
});

export type FreezeSpec = z.infer<typeof freezeSpecSchema>;

/** A freeze, or the pause switch. */
export interface Attributed extends KubeObject {
  /** Worked out from `managedFields` when the object is trimmed. */
  requester?: Requester;
}

export interface RolloutFreeze extends Attributed {
  spec: FreezeSpec;
}

const endsAfterStart = {
  rule: '!has(self.start) || !has(self.until) || self.start < self.until',
  message: 'until must be after start',
};

export const rolloutFreezeKind: KindDefinition = {
  kind: 'RolloutFreeze',
  plural: 'rolloutfreezes',
  shortNames: ['freeze'],
  namespaced: true,
  description: 'Holds the writes of the rollouts that it covers. Rollbacks and undos pass.',
  spec: freezeSpecSchema
    .describe('Which rollouts, when, and why.')
    .meta({ 'x-kubernetes-validations': [endsAfterStart] }),
  columns: [
    { name: 'Start', jsonPath: '.spec.start' },
    { name: 'Until', jsonPath: '.spec.until' },
    { name: 'Namespaces', jsonPath: '.spec.namespaces', priority: 1 },
    { name: 'Hotfixes', jsonPath: '.spec.hotfixes', priority: 1 },
    { name: 'Reason', jsonPath: '.spec.reason' },
  ],
};
