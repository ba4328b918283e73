import * as z from 'zod';
import { parseJson } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import { problemSchema } from './fields.ts';
import type { RolloutStatus } from './rollout-status.ts';

/** What was found while a rollout was generated from another tool's settings. The rollout reports it as its own. */
export interface TranslationFindings {
  /** Images that are not tracked, and why. An entry of `spec.images` with that name only holds the place. */
  refused: (Problem & { name: string })[];
  /** Settings that have no effect, or another effect than in that tool. */
  notes: Problem[];
  /** The generator takes each approval as one vote for an image that waits, and gives the tally in a note. */
  countsVotes?: boolean;
  /** By reason, in place of a fix that would have the rollout edited. */
  fixes?: Record<string, string>;
}

const schema = z.object({
  refused: z.array(problemSchema.extend({ name: z.string() })),
  notes: z.array(problemSchema),
  countsVotes: z.boolean().optional(),
  fixes: z.record(z.string(), z.string()).optional(),
});

export function readFindings(annotation: string | undefined): TranslationFindings {
  const parsed = annotation === undefined ? undefined : schema.safeParse(parseJson(annotation)).data;
  return (parsed as TranslationFindings | undefined) ?? { refused: [], notes: [] };
}

export function formatFindings(findings: TranslationFindings): string | undefined {
  const { refused, notes, countsVotes, fixes } = findings;
  return refused.length + notes.length > 0 || countsVotes || fixes ? JSON.stringify(findings) : undefined;
}

export function withGeneratorsFix(status: RolloutStatus, annotation: string | undefined): RolloutStatus {
  const fix = status.fix && status.reason && readFindings(annotation).fixes?.[status.reason];
  return fix ? { ...status, fix } : status;
}
