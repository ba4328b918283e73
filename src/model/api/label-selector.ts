import * as z from 'zod';
import { text } from './fields.ts';

export const labelSelectorSchema = z.object({
  matchLabels: z.record(z.string(), z.string()).describe('Labels that must all be present.').optional(),
  matchExpressions: z
    .array(
      z.object({
        key: text('A label.'),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('How its value is tested.'),
        values: z.array(text('A value.')).describe('For In and NotIn.').optional(),
      }),
    )
    .describe('Tests that must all pass.')
    .optional(),
});
