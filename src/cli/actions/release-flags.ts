import { invalidArgument } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import type { RolloutSpec } from '../../model/api/rollout-spec.ts';

/** The flags that add Jobs to a rollout. */

export interface ReleaseOptions {
  sameTag?: boolean;
  before?: string[];
  reversible?: boolean;
  checkJob?: string[];
}

interface Step {
  name: string;
  job?: { fromCronJob: string };
}

const longestName = 30;

/** As much of the CronJob's name as fits, numbered where that is taken. */
function stepName(cronJob: string, taken: readonly Step[]): string {
  for (let number = 1; ; number++) {
    const suffix = number === 1 ? '' : `-${number}`;
    const name = `${cronJob
      .replaceAll('.', '-')
      .slice(0, longestName - suffix.length)
      .replace(/-+$/, '')}${suffix}`;
    if (!taken.some((step) => step.name === name)) return name;
  }
}

/** The steps to add to a file's. A CronJob that is named twice runs once. */
function stepsFor(flag: string, given: readonly string[], inFile: readonly Step[], most: number): Required<Step>[] {
  const added: Required<Step>[] = [];
  for (const argument of given) {
    const [, cronJob] =
      /^(?:(?:cronjobs?(?:\.batch)?|cj)\/)?([a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?)$/.exec(argument) ?? [];
    if (!cronJob)
      throw invalidArgument(
        `${flag} takes the name of a CronJob, not "${oneLine(argument, 100)}".`,
        `Write it like ${flag} migrate.`,
      );
    const steps = [...inFile, ...added];
    if (!steps.some(({ job }) => job?.fromCronJob === cronJob))
      added.push({ name: stepName(cronJob, steps), job: { fromCronJob: cronJob } });
  }
  if (inFile.length + added.length > most)
    throw invalidArgument(`${flag} makes more than ${most} steps.`, 'Name fewer.');
  return added;
}

export function withReleaseFlags(spec: RolloutSpec, flags: ReleaseOptions): RolloutSpec {
  const { before = [], verify: { checks = [] } = {} } = spec;
  const jobs = [...before, ...stepsFor('--before', flags.before ?? [], before, 10)];
  if (flags.reversible && jobs.length === 0)
    throw invalidArgument(
      '--reversible is about the Jobs that run before the write.',
      'Add --before CRONJOB, or drop it.',
    );
  const allChecks = [...checks, ...stepsFor('--check-job', flags.checkJob ?? [], checks, 20)];
  return {
    ...spec,
    sameTag: flags.sameTag ?? spec.sameTag,
    before: jobs.length > 0 ? jobs.map((job) => (flags.reversible ? { ...job, reversible: true } : job)) : undefined,
    verify: { ...spec.verify, checks: allChecks.length > 0 ? allChecks : undefined },
  };
}
