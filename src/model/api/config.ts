import * as z from 'zod';
import { argoCdConfigSchema } from './argocd-config.ts';
import { text } from './fields.ts';
import { adminNotifySchema } from './notify.ts';
import { registrySections } from './registry-config.ts';
import { targetKindsSchema } from './target-preset.ts';

/** The administrator's configuration file. Nothing that a tenant writes can reach these settings. */
export const configSchema = z.object({
  ...registrySections,
  notify: adminNotifySchema.optional(),
  targetKinds: targetKindsSchema,
  argocd: argoCdConfigSchema.optional(),
  allowAddresses: z
    .array(text('A host, address or CIDR range.'))
    .describe('Loopback and link-local addresses that URLs from tenants may reach, in a cluster.')
    .optional(),
});

export type Config = z.infer<typeof configSchema>;
