import * as z from 'zod';
import { flag, text, time } from './fields.ts';

/** What a rollout's status keeps of its Jobs, its checks, its proofs and its upstreams. */

export const stepReportSchema = z.object({
  name: text('The entry of before or verify.checks.'),
  state: text('Created, Starting, Running, Passed, Failed or Inconclusive. The first two are for a Job.'),
  message: text("What was seen: the query and its value, the answer, or the Job's exit and last lines."),
  fix: text('What to do, where it did not pass.').optional(),
  definition: text('Names what was run. A result does not count for another definition.'),
  startedAt: time('When it began.'),
  job: z
    .object({ name: text('Its name.'), uid: text('Its UID.') })
    .describe('The Job that was made for it.')
    .optional(),
  sample: text('The last answer: good, bad or none.').optional(),
  sampleSince: time('Since when each answer has been so.').optional(),
  sampledAt: time('When the server was last asked.').optional(),
});

export const irreversibleJobSchema = z.object({ name: text('Its name.'), startedAt: time('When it was made.') });

export const lastJobsSchema = z.object({
  release: text('Names the digests that they were made for.'),
  reports: z.array(stepReportSchema).describe('What each has shown.'),
});

const provedImageSchema = z.object({
  name: text('The entry of spec.images.'),
  image: text('The whole reference.'),
  tag: text('Its tag.').optional(),
  digest: text('The content that ran.'),
});

const passedChecksSchema = z.array(text('A check, and what it saw.')).describe('The checks that passed.').optional();

export const proofSchema = z.object({
  images: z.array(provedImageSchema).describe('The digests that were verified together.'),
  verifiedAt: time('When they first were. It orders the proofs.'),
  since: time('Since when they have run without a break, or had when that ended.'),
  until: time('When that ended. Absent while it lasts.').optional(),
  seenAt: time(
    'With promoteTo: when the controller last recorded that they run well. No later time counts.',
  ).optional(),
  renewBy: time('With promoteTo: it ends unless the controller has recorded that again by then.').optional(),
  earlierSeconds: z.int().describe('The longest that they ran without a break before since.').optional(),
  checks: passedChecksSchema,
  scope: text('The scope of the attempt that verified them.').optional(),
  withdrawn: z
    .object({ at: time('When.'), reason: text('A stable name for why.'), cause: text('What happened.') })
    .describe('Set once they were rolled back, undone, or crashed.')
    .optional(),
});

export const promotionSchema = z.object({
  position: time('Its place among the proofs of the first upstream. No earlier one is taken afterwards.'),
  proofs: z
    .array(
      z.object({
        upstream: text('The rollout that proved it.'),
        since: time('Since when it ran there.'),
        until: time('When that ended.').optional(),
        verifiedFor: text('How long it had to run there.').optional(),
        checks: passedChecksSchema,
      }),
    )
    .describe('What each upstream had proved of it.'),
  requested: flag('It was let through by landfall promote.'),
  forced: text('The reason that was given for taking it unproved.').optional(),
});

export const sourceChangeSchema = z.object({
  name: text('The entry of spec.images.'),
  repository: text("The page of the repository in the new image's label org.opencontainers.image.source.").optional(),
  from: text("The old image's label org.opencontainers.image.revision.").optional(),
  to: text("The new image's."),
});

export const upstreamStatusSchema = z.object({
  name: text('The rollout, as from names it.'),
  images: z.array(provedImageSchema).describe('What it has last written, of the images of this one.').optional(),
  proved: flag('It has a proof of those that is not withdrawn.'),
  state: text('Its phase and reason, where it has none.').optional(),
  withdrawnAt: time('When it withdrew its proof of those.').optional(),
  lastProofAt: time('The verifiedAt of its newest proof.').optional(),
  stages: z.array(text('A UID.')).describe('It and the rollouts before it, so that a cycle is found across clusters.'),
});

export type StepReport = z.infer<typeof stepReportSchema>;
export type IrreversibleJob = z.infer<typeof irreversibleJobSchema>;
export type LastJobs = z.infer<typeof lastJobsSchema>;
export type ProvedImage = z.infer<typeof provedImageSchema>;
export type Proof = z.infer<typeof proofSchema>;
export type Promotion = z.infer<typeof promotionSchema>;
export type SourceChange = z.infer<typeof sourceChangeSchema>;
export type UpstreamStatus = z.infer<typeof upstreamStatusSchema>;
