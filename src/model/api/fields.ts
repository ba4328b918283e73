import * as z from 'zod';
import { durationPattern } from '../../base/duration.ts';
import { formatPath } from '../../base/path.ts';
import { invalidArgument } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';

export const group = 'landfall.dev';
export const apiVersion = `${group}/v1alpha1`;

export const text = (description: string): z.ZodString => z.string().describe(description);
export const flag = (description: string): z.ZodOptional<z.ZodBoolean> => z.boolean().describe(description).optional();
export const time = (description: string): z.ZodString => z.string().describe(`${description} RFC 3339.`);

export const duration = (description: string): z.ZodOptional<z.ZodString> =>
  z.string().regex(durationPattern, 'expected a duration such as 90s or 10m').describe(description).optional();

export const secretRef = z.object({ name: text('Name of a Secret in the same namespace.').min(1) });

export const problemSchema = z.object({
  reason: text('A stable name for what happened; docs/reference/reasons.md lists them.'),
  cause: text('What happened, naming the objects.'),
  fix: text('What to do about it.'),
});

/** Reasons are open strings on the wire, so that a later release may add one. */
export type StoredProblem = z.infer<typeof problemSchema>;

export const conditionsSchema = z
  .array(
    z.object({
      type: text('What the condition is about.'),
      status: text('True, False or Unknown.'),
      reason: text('A stable name for why.').optional(),
      message: text('The same for people.').optional(),
      lastTransitionTime: time('When the status last changed.').optional(),
      observedGeneration: z.int().describe('The generation of the spec that it describes.').optional(),
    }),
  )
  .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] });

export function unknownFields(given: unknown, kept: unknown, path: (string | number)[]): string[] {
  if (typeof given !== 'object' || given === null || typeof kept !== 'object' || kept === null) return [];
  return Object.entries(given).flatMap(([key, value]) => {
    const at = [...path, Array.isArray(given) ? Number(key) : key];
    if (value === undefined) return [];
    return key in kept ? unknownFields(value, (kept as Record<string, unknown>)[key], at) : [formatPath(at)];
  });
}

/** Checks what a person wrote. A field that the schema lacks is an error, as a typo must not pass in silence. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  const faults = result.success
    ? unknownFields(value, result.data, []).map((path) => `${path}: no such field`)
    : result.error.issues.map(({ path, message }) => `${formatPath(path as string[]) || 'it'}: ${message}`);
  if (result.success && faults.length === 0) return result.data;
  throw invalidArgument(`${what} is not valid: ${listed(faults, 5)}.`, 'Correct those fields.');
}
