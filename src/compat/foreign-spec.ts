import type * as z from 'zod';
import { formatPath } from '../base/path.ts';
import { invalidArgument } from '../base/problem.ts';
import { listed } from '../base/text.ts';

/** Go's clients, and charts with an empty value, write `null` for what is not set. The API server drops it. */
export function withoutNulls(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? {}), (_key, item: unknown) => item ?? undefined);
}

/** Reads another tool's spec, less the fields that the schema lacks. `verdict` starts the refusal. */
export function parseSpec<T>(schema: z.ZodType<T>, spec: unknown, verdict: string): T {
  const result = schema.safeParse(spec);
  if (result.success) return result.data;
  const faults = result.error.issues.map(
    ({ path, message }) => `${formatPath(['spec', ...path] as string[])}: ${message}`,
  );
  throw invalidArgument(`${verdict}: ${listed(faults, 5)}.`, 'Correct those fields.');
}
