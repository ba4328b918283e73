import * as z from 'zod';
import { controlStatusFields } from './control-status.ts';
import { conditionsSchema, flag, problemSchema, text, time } from './fields.ts';
import {
  irreversibleJobSchema,
  lastJobsSchema,
  promotionSchema,
  proofSchema,
  sourceChangeSchema,
  stepReportSchema,
  upstreamStatusSchema,
} from './release-status.ts';

export type Phase =
  'Verified' | 'NoPods' | 'Planned' | 'Failed' | 'RolledBack' | 'Unconfirmed' | 'Progressing' | 'Blocked' | 'Waiting';

export const stages = ['resolve', 'preflight', 'gates', 'pre-pull', 'before', 'write', 'verify'] as const;
export type Stage = (typeof stages)[number];

const versionSchema = z.object({
  image: text('The whole reference, as it is written.'),
  tag: text('Its tag.').optional(),
  digest: text('The digest that it stands for.').optional(),
});

const podSchema = z.object({
  name: text("The pod's name."),
  node: text('Its node.').optional(),
  digest: text('The digest that its runtime reports.').optional(),
  verdict: text('Current, Stale, Failing, Progressing or Unconfirmed.'),
});

const imageStatusSchema = z.object({
  name: text('The entry of spec.images.'),
  wanted: versionSchema.describe('What the registry gave at the last look.').optional(),
  written: versionSchema.describe('What was last written, or found in place.').optional(),
  lastVerified: versionSchema.describe('What last ran in every pod, unless another writer replaced it.').optional(),
  previous: versionSchema.describe('What ran before that.').optional(),
  lookupLogin: text('The login that Landfall looked it up with.').optional(),
  pullLogin: text("The pods' login that preflight saw work.").optional(),
  pods: z.array(podSchema).describe('Up to 30 pods, those with a problem first.').optional(),
  podCount: z.int().describe('How many pods should run it.').optional(),
  currentCount: z.int().describe('How many of them are Ready and run it.').optional(),
  seen: z
    .array(
      versionSchema.extend({ at: time('When Landfall first saw it.'), by: text('Names the entry that led to it.') }),
    )
    .describe('Recent digests, for minAge.')
    .optional(),
  rejected: z.array(text('A digest.')).describe('Digests that were rolled back or undone; the last 20.').optional(),
  rejectedMoves: z
    .array(text('REPOSITORY@DIGEST.'))
    .describe('Moves of a digest to another repository that were rolled back or undone; the last 20.')
    .optional(),
});

const changeSchema = z.object({
  name: text('The entry of spec.images.'),
  source: text('The place in the target, such as a container.'),
  from: text('What it held.'),
  to: text('What it should hold.'),
  digest: text('The content that should run.').optional(),
  formerRepositories: z
    .array(text('A repository.'))
    .describe('Where the same digest was moved from. A place that names one of them does not hold this change.')
    .optional(),
});

const editSchema = z.object({
  where: text('The object or file, and the path in it.'),
  from: text('The old value.').optional(),
  to: text('The new value.').optional(),
});

const moveSchema = z.object({
  kind: text('The kind of the object.'),
  namespace: text('Its namespace, where the files give one.').optional(),
  name: text('Its name.'),
  container: text('The container or image volume.').optional(),
  field: text("The field, for an image that is no container's.").optional(),
  from: text('The old image.'),
  to: text('The new image.'),
  environment: text("Set where that is not the target's own.").optional(),
});

const neighbourSchema = moveSchema.omit({ environment: true }).extend({
  entry: text('The entry of spec.images whose value it shares.'),
  unverified: flag('Its pods could not be seen before the write, and are not judged.'),
  digest: text('The content that should run.').optional(),
});

const outcomeFields = {
  phase: text(
    'Verified, NoPods, Planned, Progressing, Waiting, Blocked, Unconfirmed, Failed or RolledBack.',
  ).optional(),
  ...problemSchema.partial().shape,
};

const recordFields = {
  id: text('Names the spec and the digests that the attempt is for.'),
  stage: text('resolve, preflight, gates, pre-pull, before, write or verify.'),
  changes: z.array(changeSchema).describe('Each place that is to hold a wanted image.').optional(),
  waived: z.array(text('A check.')).describe('The preflight checks that were waived for it.').optional(),
  startedAt: time('When it began.'),
  writtenAt: time('When the write was accepted. Absent where nothing had to be written.').optional(),
  finishedAt: time('When its outcome became final.').optional(),
  commit: text('The commit that holds the write.').optional(),
  pullRequest: text('URL of the pull request that holds it.').optional(),
};

const attemptSchema = z.object({
  ...recordFields,
  key: text('Names the spec, the target and the last resume.'),
  scope: text('Names which images go where, the target and the last resume.').optional(),
  state: text('Its state in the pipeline; docs/architecture.md lists them.').optional(),
  problem: problemSchema.describe('Why it is in that state.').optional(),
  images: z
    .array(versionSchema.extend({ name: text('The entry of spec.images.') }))
    .describe('The images that it is for.')
    .optional(),
  edits: z.array(editSchema).describe('The fields or values that the write changes.').optional(),
  moves: z.array(moveSchema).describe('Up to 50 of the images that those edits change, as rendered.').optional(),
  neighbours: z.array(neighbourSchema).describe('Images that move along, and are verified with it.').optional(),
  warnings: z.array(problemSchema).describe('What was noticed before the write.').optional(),
  before: z.array(stepReportSchema).describe('The Jobs of spec.before that have been made for it.').optional(),
  checks: z.array(stepReportSchema).describe('What verify.checks have shown of it.').optional(),
  promotion: promotionSchema.describe('With from: the evidence on which its images were taken.').optional(),
  sourceChanges: z.array(sourceChangeSchema).describe('For a promotion by pull request: its commits.').optional(),
  writing: flag('Set from just before the write until it is known to have been accepted or refused.'),
  tries: z.int().describe('How often the write has been sent.').optional(),
  retryAt: time('When a refused write is tried again.').optional(),
  landedAt: time('When the target was first seen to hold the write.').optional(),
  guardedScope: text('The latest scope under which the target and Git held it.').optional(),
  replacedChanges: z
    .array(changeSchema)
    .describe('Its changes that another writer had replaced by the time of a resume. A rollback takes them back too.')
    .optional(),
  verifyingSince: time('When the timeout began to run.').optional(),
  failingSince: time('Since when a fault that may still pass has lasted.').optional(),
  steadySince: time('Since when the same containers have all been Ready.').optional(),
  steadyUntil: time('When the soak ends.').optional(),
  soakRestarts: z.int().describe('How often a pod that crashed or lost its readiness broke the soak.').optional(),
  hasFailed: flag('Its pods or its checks were seen to fail.'),
  earlierJobs: z.array(text('A UID.')).describe('Jobs that ended before it, and are no evidence.').optional(),
  steadyPods: text('A hash of those pods and their restart counts.').optional(),
  failure: problemSchema.describe('Why it failed, while its rollback is prepared.').optional(),
  culprit: text('The entry of spec.images whose container failed, while its rollback is prepared.').optional(),
  rejects: z
    .array(text('A digest.'))
    .describe('What this rollback or undo keeps out from now on; after a move, from that repository only.')
    .optional(),
  undo: text('The request to undo that it answers.').optional(),
  restores: problemSchema.describe('Why it is for an earlier image than the wanted one.').optional(),
});

export const rolloutStatusSchema = z.object({
  observedGeneration: z.int().describe('The generation of the spec that this describes.').optional(),
  ...outcomeFields,
  warnings: z.array(problemSchema).describe('What is worth knowing and stops nothing.').optional(),
  summary: z
    .object({
      image: text('The images that the phase is about, shortened.').optional(),
      pods: text('Pods that run what was last written, out of all.').optional(),
    })
    .describe('The columns of kubectl get.')
    .optional(),
  images: z.array(imageStatusSchema).describe('One entry for each of spec.images.').optional(),
  attempt: attemptSchema.describe('The attempt that the phase is about.').optional(),
  write: attemptSchema.describe('The last write, while the phase is about a newer image.').optional(),
  candidate: attemptSchema.describe('The next write, while the phase is about the last one.').optional(),
  setAside: z
    .array(problemSchema.extend({ name: text('The entry of spec.images.').optional() }))
    .describe('With independent: the images that are refused, and why.')
    .optional(),
  applied: z
    .object({
      key: text('The key of the attempt that made them.'),
      changes: z.array(changeSchema).describe('The places and their values.'),
    })
    .describe('The values of the last write, once the target was seen to take them.')
    .optional(),
  handled: z
    .object({ undo: text('The last undo.').optional(), retry: text('The last retry.').optional() })
    .describe('Requests made through annotations that have been acted on.')
    .optional(),
  proofs: z.array(proofSchema).describe('The recent sets of digests that were verified, the latest first.').optional(),
  upstreams: z.array(upstreamStatusSchema).describe('One entry for each of spec.from.').optional(),
  promotedUpTo: time('The position of the last promotion.').optional(),
  lastJobs: lastJobsSchema.describe('The latest Jobs of spec.before, so that none is made twice.').optional(),
  irreversibleJob: irreversibleJobSchema
    .describe('A before Job that is not reversible. Nothing rolls back by itself until a later release is verified.')
    .optional(),
  ...controlStatusFields,
  history: z
    .array(z.object({ ...recordFields, ...outcomeFields }))
    .describe('The last ten other attempts, newest first.')
    .optional(),
  conditions: conditionsSchema.describe('Ready, Reconciling, Stalled, Running and Resolved.').optional(),
});

export type RolloutStatus = z.infer<typeof rolloutStatusSchema>;
export type ImageStatus = z.infer<typeof imageStatusSchema>;
export type ImageVersion = z.infer<typeof versionSchema>;
export type Attempt = z.infer<typeof attemptSchema>;
export type PastAttempt = NonNullable<RolloutStatus['history']>[number];
export type Change = z.infer<typeof changeSchema>;
export type EditSummary = z.infer<typeof editSchema>;
export type PodReport = z.infer<typeof podSchema>;
export type MoveSummary = z.infer<typeof moveSchema>;
export type Neighbour = z.infer<typeof neighbourSchema>;
