import type { Reason } from './reasons.ts';

export type { Reason };

/** Why something did not happen: a stable reason, a cause that names the objects, and a fix to paste. */
export interface Problem {
  reason: Reason;
  cause: string;
  fix: string;
}

/** A problem that is thrown. Anything else that is thrown is a bug. */
export class Refusal extends Error {
  readonly problem: Problem;
  /** Set when the same call may work later; the earliest time worth trying, in epoch milliseconds, or 0. */
  readonly retryAt: number | undefined;

  constructor(problem: Problem, options: ErrorOptions & { retryAt?: number } = {}) {
    super(problem.cause, options);
    this.problem = { reason: problem.reason, cause: problem.cause, fix: problem.fix };
    this.retryAt = options.retryAt;
  }
}

export function refusedWith<R extends Reason>(
  error: unknown,
  ...reasons: R[]
): error is Refusal & { problem: { reason: R } } {
  return error instanceof Refusal && reasons.some((reason) => reason === error.problem.reason);
}

export function invalidArgument(cause: string, fix: string): Refusal {
  return new Refusal({ reason: 'InvalidArgument', cause, fix });
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

export function problemOf(error: unknown): Problem {
  if (error instanceof Refusal) return error.problem;
  const cause = messageOf(error);
  const fix = "Report it, with the controller's log or a command's output under LANDFALL_DEBUG=1.";
  return { reason: 'InternalError', cause, fix };
}

/** Gives a refusal back as a value. Bugs are still thrown. */
export async function orRefusal<T>(work: Promise<T>): Promise<T | Refusal> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

/** As `orRefusal`, for work that does not wait. */
export function tried<T>(work: () => T): T | Refusal {
  try {
    return work();
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

/** For facts that are good to have: a refusal becomes `undefined`. */
export async function ifAvailable<T>(work: Promise<T>): Promise<T | undefined> {
  const result = await orRefusal(work);
  return result instanceof Refusal ? undefined : result;
}

/** Gives a lasting refusal back as a value, and throws one that may pass. */
export async function orLastingRefusal<T>(work: Promise<T>): Promise<T | Refusal> {
  const result = await orRefusal(work);
  if (result instanceof Refusal && result.retryAt !== undefined) throw result;
  return result;
}

/** As `ifAvailable`, for facts that a check rests on: a fault that may pass must not waive the check. */
export async function ifEverAvailable<T>(work: Promise<T>): Promise<T | undefined> {
  const result = await orLastingRefusal(work);
  return result instanceof Refusal ? undefined : result;
}
