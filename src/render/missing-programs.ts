import { AsyncLocalStorage } from 'node:async_hooks';
import { type Problem, type Reason, Refusal, refusedWith } from '../base/problem.ts';
import { installFix, ProgramMissing, type ProgramName } from '../base/programs.ts';
import { listed } from '../base/text.ts';

/**
 * Planning goes on past a render that fails, and judges by the rest. If it failed for want of a program, that judgement
 * would blame the repository, and its fix might waive a check that the program would have passed.
 */

const missingInPlan = new AsyncLocalStorage<Set<ProgramName>>();

/** Verdicts that rest on what was rendered. */
const doubtful: Reason[] = [
  'ImageNotInTarget',
  'InvalidArgument',
  'OtherEnvironmentMoves',
  'RenderUnavailable',
  'WriteHasNoEffect',
];

/** Tells the plan that is under way of a render's failure. */
export function noteIfMissing(error: unknown): void {
  if (error instanceof ProgramMissing) missingInPlan.getStore()?.add(error.program);
}

const namesAsMissing = ({ cause }: Problem, program: ProgramName): boolean =>
  cause.includes(`${program} is not on PATH`);

const saysToInstall = ({ fix }: Problem, programs: readonly ProgramName[]): boolean =>
  programs.every((program) => fix.includes(installFix(program)));

function lackOf(programs: readonly ProgramName[]): Pick<Problem, 'cause' | 'fix'> {
  const cause = `${listed(programs)} ${programs.length > 1 ? 'are' : 'is'} not on PATH, so not everything could be rendered.`;
  return { cause, fix: programs.map(installFix).join(' ') };
}

function refusalFor(error: unknown, programs: readonly ProgramName[]): unknown {
  if (programs.length === 0 || !refusedWith(error, ...doubtful)) return error;
  if (error.problem.reason === 'RenderUnavailable' && saysToInstall(error.problem, programs)) return error;
  const lack = lackOf(programs);
  const isSaid = programs.every((program) => namesAsMissing(error.problem, program));
  const cause = isSaid ? error.problem.cause : `${lack.cause} Going by the rest: ${error.problem.cause}`;
  return new Refusal({ reason: 'RenderUnavailable', cause, fix: lack.fix }, { cause: error, retryAt: error.retryAt });
}

function warningsFor(warnings: Problem[], programs: readonly ProgramName[]): Problem[] {
  const mended = warnings.map((warning) => {
    const named = programs.filter((program) => namesAsMissing(warning, program));
    return saysToInstall(warning, named) ? warning : { ...warning, fix: lackOf(named).fix };
  });
  const unsaid = programs.filter((program) => !mended.some((warning) => saysToInstall(warning, [program])));
  return unsaid.length > 0 ? [...mended, { reason: 'ProgramMissing', ...lackOf(unsaid) }] : mended;
}

/** Makes a plan, or its refusal, say which programs it had to do without. */
export async function namingMissingPrograms<Plan extends { warnings: Problem[] }>(
  planning: () => Promise<Plan>,
): Promise<Plan> {
  const missing = new Set<ProgramName>();
  const plan = await missingInPlan
    .run(missing, planning)
    .catch((error: unknown) => Promise.reject(refusalFor(error, [...missing])));
  return missing.size > 0 ? { ...plan, warnings: warningsFor(plan.warnings, [...missing]) } : plan;
}
