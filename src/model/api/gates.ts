import * as z from 'zod';
import { duration, secretRef, text } from './fields.ts';

const windowSchema = z.object({
  kind: z.enum(['Allow', 'Deny']).describe('A Deny window wins over every Allow window. Default Allow.').optional(),
  schedule: text('When it begins: five cron fields, such as "0 9 * * Mon-Thu".').min(1).max(200),
  duration: duration('How long it lasts.').unwrap().describe('How long it lasts, such as 8h.'),
  timeZone: text('An IANA name, such as Europe/Berlin. Default UTC.').max(100).optional(),
});

const signingKeySchema = z.object({
  secretRef: secretRef
    .extend({ key: text('The data key. Default: every key that ends in .pub.').min(1).optional() })
    .describe('A Secret with public keys in PEM, as cosign generate-key-pair makes them.'),
  images: z
    .array(text('The name of an entry of spec.images.'))
    .min(1)
    .describe('The images that this key is for. Default: all. An image with no key is not checked.')
    .optional(),
});

export const gatesSchema = z.object({
  minAge: duration('How long Landfall must have known a digest before it is written. Default 0.'),
  approval: z
    .enum(['None', 'Manual'])
    .describe('With Manual, each digest waits for landfall approve. Default None.')
    .optional(),
  windows: z.array(windowSchema).max(50).describe('When a write may be made. Default: at any time.').optional(),
  signature: z
    .object({
      keys: z.array(signingKeySchema).min(1).max(100).describe('One of them must have signed the digest.'),
      repository: text("Where the signatures are kept, as COSIGN_REPOSITORY. Default: the image's own.").optional(),
    })
    .describe('Requires a cosign signature.')
    .optional(),
});

export type Gates = z.infer<typeof gatesSchema>;
export type TimeWindow = z.infer<typeof windowSchema>;
export type SigningKey = z.infer<typeof signingKeySchema>;
