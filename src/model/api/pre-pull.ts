import * as z from 'zod';
import { duration } from './fields.ts';

export const prePullSchema = z
  .object({
    nodes: z
      .enum(['Auto', 'Running', 'Eligible', 'None'])
      .describe(
        'Running: where its pods are. Eligible: wherever they could be. Auto, the default: only where a pull would be downtime.',
      )
      .optional(),
    parallelism: z.int().min(1).describe('Pulls at once. Default 20.').optional(),
    timeout: duration('How long one pull may take. Default 10m.'),
  })
  .describe('Which nodes get the image before the write.');

export type PrePullSpec = z.infer<typeof prePullSchema>;
