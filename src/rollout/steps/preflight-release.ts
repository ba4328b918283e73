import { minute } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import type { Problem } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { Secret } from '../../model/api/objects.ts';
import type { BeforeStep, CheckSpec } from '../../model/api/release-spec.ts';
import { baseNameOf, shortDigests, splitReference } from '../../model/image/reference.ts';
import { imagesLeftBehind, type JobImage } from '../../model/release/job-manifest.ts';
import { checkField, invalidField, requireUsableSteps } from '../../model/release/spec-rules.ts';
import type { PassInProgress } from '../pass.ts';
import type { Pass } from '../ports.ts';
import type { Candidate } from '../state.ts';
import { prepareRequest } from './checks.ts';
import { createJob, imagesForJobs, requireCronJob } from './jobs.ts';

/** Finds out before a write whether the `before` Jobs and the checks can be run at all. */

/** A migration that runs an old image completes, and the release is then written without it. */
async function tryBefore(pass: Pass, { job }: BeforeStep, field: string, images: JobImage[]): Promise<Problem[]> {
  const cronJob = await requireCronJob(pass, job.fromCronJob, field);
  const left = imagesLeftBehind(cronJob.spec.jobTemplate?.spec.template.spec ?? { containers: [] }, images);
  if (left.length === 0) return [];
  const fault = `names CronJob ${job.fromCronJob}, which runs ${shortDigests(listed(left))} and no image of this release.`;
  const meant = images.find(({ image }) => left.some((own) => baseNameOf(own) === baseNameOf(image)));
  const orPin = 'If its own image is meant, give that a digest.';
  if (meant) throw invalidField(field, fault, `Name ${splitReference(meant.image).name} there. ${orPin}`);
  const fix = `Make the CronJob a member of the group, and list its image. ${orPin}`;
  return [{ reason: 'ImageLeftAlone', cause: `${field} ${fault}`, fix }];
}

/** A check whose Job is refused would leave the write unconfirmed. */
async function tryJob(pass: Pass, step: string, cronJob: string, field: string, images: JobImage[]): Promise<void> {
  const { metadata } = await requireCronJob(pass, cronJob, field);
  const key = `job ${fingerprint([metadata.uid, metadata.resourceVersion, images], 32)}`;
  const trial = { role: 'check', step, cronJob, field, images, definition: '', identity: 'trial' } as const;
  await pass.ports.cluster.api.recent.get(key, minute, async () => {
    await createJob(pass, trial, { dryRun: true });
    return true;
  });
}

/** A query is tried once before the write. A URL is not, as it may be the new version that first serves it. */
async function tryQuery(pass: Pass, check: CheckSpec, field: string, secret?: Secret): Promise<Problem[]> {
  const { ports, request } = pass;
  const key = `check ${fingerprint([request.namespace, check, secret?.data], 32)}`;
  const sample = await ports.cluster.api.recent.get(key, minute, () => ports.askServer(check, secret));
  if (sample.kind === 'invalid')
    throw invalidField(`${field}.prometheus`, `cannot work. ${sample.text}`, 'Correct it.');
  if (sample.kind !== 'none') return [];
  const cause = `Before the write, check ${check.name} had nothing to judge. ${sample.text}`;
  return [{ reason: 'CheckInconclusive', cause, fix: 'Unless the new version mends that, correct the check.' }];
}

async function tryCheck(pass: Pass, check: CheckSpec, field: string, images: JobImage[]): Promise<Problem[]> {
  if (check.job) await tryJob(pass, check.name, check.job.fromCronJob, `${field}.job.fromCronJob`, images);
  const secret = await prepareRequest(pass, check, field);
  return check.prometheus ? tryQuery(pass, check, field, secret) : [];
}

/** Refuses a spec whose Jobs or checks cannot work. Gives what only warns. */
export async function preflightRelease(
  pass: PassInProgress,
  attempt: Pick<Candidate, 'images' | 'changes'>,
): Promise<Problem[]> {
  const { spec } = pass.request;
  requireUsableSteps(spec);
  const images = imagesForJobs(pass, attempt);
  const warnings: Problem[] = [];
  for (const [position, step] of (spec.before ?? []).entries())
    warnings.push(...(await tryBefore(pass, step, `spec.before[${position}].job.fromCronJob`, images)));
  const checks = (spec.verify?.checks ?? []).map((check, position) =>
    tryCheck(pass, check, checkField(position), images),
  );
  return [...warnings, ...(await Promise.all(checks)).flat()];
}
