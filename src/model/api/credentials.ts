import * as z from 'zod';
import { duration, secretRef, text } from './fields.ts';

export const credentialsSchema = z
  .object({
    secretRef: secretRef
      .extend({ key: text('A key that holds user:password. Default: the Secret is a pull secret.').optional() })
      .describe('A Secret that holds the login.')
      .optional(),
    name: text("One of the administrator's credentials, by name.").optional(),
    script: text('A program that prints user:password. The administrator must allow it.').optional(),
    env: text("A variable of Landfall's that holds user:password. The administrator must allow it.").optional(),
    expires: duration("How long a script's answer is reused. Default: as for the registry, else until it is refused."),
  })
  .describe("Landfall's login for looking up. It is no proof that pods can pull.");

export type Credentials = z.infer<typeof credentialsSchema>;
