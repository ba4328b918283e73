import * as z from 'zod';
import { text } from './fields.ts';

export const trustedRootsSchema = z
  .array(z.object({ file: text("A trusted_root.json, as Sigstore's tools write it.").min(1) }))
  .describe('The authorities and logs that keyless signatures are checked against.');
