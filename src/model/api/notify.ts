import * as z from 'zod';
import { secretRef, text } from './fields.ts';

const phases = z.enum(['Verified', 'NoPods', 'Planned', 'Waiting', 'Blocked', 'Unconfirmed', 'Failed', 'RolledBack']);

const channelFields = {
  type: z.enum(['Slack', 'Webhook']).describe("Slack's incoming webhook, or a signed JSON POST."),
  phases: z.array(phases).min(1).describe('Only outcomes with these phases. Default: all.').optional(),
};

const notifierSchema = z.object({
  ...channelFields,
  secretRef: secretRef.describe('A Secret with the key url, and for a Webhook also the key secret.'),
});

/** `spec.notify` of a rollout. */
export const notifySchema = z.array(notifierSchema).max(10).describe('Who is told of each change of outcome.');

/** `notify` of the administrator's configuration. */
export const adminNotifySchema = z
  .array(
    z.object({
      name: text('Names it in logs and Events.').min(1),
      ...channelFields,
      urlFile: text('A file that holds the URL.').min(1),
      secretFile: text('A file that holds the signing secret of a Webhook.').min(1).optional(),
      namespaces: z.array(text('A namespace.')).describe('Only rollouts in these. Default: all.').optional(),
    }),
  )
  .describe('Who is told of the outcomes of all rollouts.');

export type Notifier = z.infer<typeof notifierSchema>;
export type AdminNotifier = z.infer<typeof adminNotifySchema>[number];
