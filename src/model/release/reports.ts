import { fingerprint } from '../../base/json.ts';
import type { BeforeStep, CheckSpec } from '../api/release-spec.ts';
import type { StepReport } from '../api/release-status.ts';

/** A report says how far one `before` Job or one check has come. */

export type StepState = 'Created' | 'Starting' | 'Running' | 'Passed' | 'Failed' | 'Inconclusive';

export type StepFinding = Pick<StepReport, 'message' | 'fix'> & { state: StepState };

export const definitionOf = (check: CheckSpec): string => fingerprint(check);

export function isUnderWay({ state }: Pick<StepReport, 'state'>): boolean {
  return state === 'Created' || state === 'Starting' || state === 'Running';
}

/** A server that gave nothing to judge is asked again. A Job that could not run is not made again. */
export function isSettled(report: StepReport): boolean {
  return !isUnderWay(report) && (report.state !== 'Inconclusive' || report.job !== undefined);
}

export function reportFor(check: CheckSpec, reports: readonly StepReport[] = []): StepReport | undefined {
  const definition = definitionOf(check);
  return reports.find((report) => report.definition === definition);
}

/** A step that the spec no longer has counts as not reversible. */
export function lastIrreversible(
  reports: readonly StepReport[] = [],
  steps: readonly BeforeStep[] = [],
): StepReport | undefined {
  return reports.findLast(({ name }) => !steps.find((step) => step.name === name)?.reversible);
}
