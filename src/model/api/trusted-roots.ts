import * as z from 'zod';
import { parseJson, valueAt } from '../../base/json.ts';
import { text } from './fields.ts';

/** The roots in a `trusted_root.json`, or in JSON Lines of them. None, unless each has a certificate authority. */
export function rootDocuments(content: string): unknown[] {
  const trimmed = content.trim();
  const whole = parseJson(trimmed);
  const documents = whole ? [whole] : trimmed.split('\n').flatMap((line) => (line.trim() ? [parseJson(line)] : []));
  return documents.every((document) => valueAt(document, ['certificateAuthorities', 0])) ? documents : [];
}

const trustedRootSchema = z
  .object({
    file: text("A trusted_root.json, as Sigstore's tools write it, or JSON Lines of several.").min(1).optional(),
    content: text('The text of such a file, in place of its path.')
      .refine((content) => rootDocuments(content).length > 0, 'expected a trusted root with a certificate authority')
      .optional(),
  })
  .refine(({ file, content }) => !file !== !content, 'expected exactly one of file, content');

export const trustedRootsSchema = z
  .array(trustedRootSchema)
  .describe('The authorities and logs that keyless signatures and provenance are checked against.');

export type TrustedRootSource = z.infer<typeof trustedRootSchema>;
