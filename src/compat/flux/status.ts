import { sameJson } from '../../base/json.ts';
import { type Problem, problemOf, Refusal, refusedWith } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { isPassingFault } from '../../clients/kube/errors.ts';
import type { EventReport } from '../../clients/kube/events.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import { type ConditionFact, conditionsFrom } from '../../model/api/conditions.ts';
import { reconcileAnnotation } from '../../model/api/flux.ts';
import { conditionOf, keyOf } from '../../model/api/objects.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { ImageContext } from './context.ts';
import type { ImageObject } from './kinds.ts';

/** Statuses as Flux's clients read them: its reasons, with Landfall's cause and fix for a message. */

export interface Failure {
  /** Flux's. */
  reason: string;
  problem: Problem;
  /** Only a change of the spec can mend it. */
  isStalled?: boolean;
}

export interface ReportedCondition extends ConditionFact {
  /** Parts of the message. One that the last message lacked is news, whatever the reason. */
  failures?: string[];
}

export interface Report<T extends ImageObject> {
  /** The message of a success, or why there was none. */
  outcome: string | Failure;
  fields?: Omit<NonNullable<T['status']>, 'conditions'>;
  /** Settings and markers that have no effect. */
  warnings?: readonly Problem[];
  conditions?: ReportedCondition[];
}

/** Carries Flux's reason out of the step that failed. */
class StepFailed extends Error {
  constructor(readonly failure: Failure) {
    super(failure.problem.cause);
  }
}

export function failed(reason: string, problem: Problem, isStalled = false): Error {
  return new StepFailed({ reason, problem, isStalled });
}

const isForDriver = (error: unknown): boolean => isPassingFault(error) || refusedWith(error, 'LeaseLost');

/** Gives Flux's reason to whatever the work is refused with. */
export async function failingAs<T>(reason: string, work: () => T | Promise<T>, isStalled = false): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof Refusal && !isForDriver(error) ? failed(reason, error.problem, isStalled) : error;
  }
}

/** An error that nobody foresaw reaches the status too. A passing fault of the API server changes nothing. */
export function failureOf({ services }: Runtime, error: unknown): Failure {
  if (error instanceof StepFailed) return error.failure;
  if (isForDriver(error)) throw error;
  if (!(error instanceof Refusal)) services.log.error({ stack: (error as Error).stack }, 'unforeseen error');
  return { reason: 'Failure', problem: problemOf(error) };
}

export const statusTime = (epochMs: number): string => new Date(epochMs).toISOString().replace(/\.[0-9]+/, '');

export const requestOf = ({ metadata }: ImageObject): string | undefined => metadata.annotations?.[reconcileAnnotation];

export function isRequested(object: ImageObject): boolean {
  return requestOf(object) !== undefined && requestOf(object) !== object.status?.lastHandledReconcileAt;
}

export const told = ({ cause, fix }: Pick<Problem, 'cause' | 'fix'>): string => oneLine(`${cause} Fix: ${fix}`, 2000);

export const mostTold = 10;

export function toldAll(problems: readonly Pick<Problem, 'cause' | 'fix'>[]): string {
  const more = problems.length > mostTold ? [`And ${problems.length - mostTold} more.`] : [];
  return [...problems.slice(0, mostTold).map(told), ...more].join('\n');
}

function factsOf({ outcome, warnings = [], conditions = [] }: Report<ImageObject>): ReportedCondition[] {
  const [first] = warnings;
  const own = [
    ...conditions,
    ...(first ? [{ type: 'Warning', holds: true, reason: first.reason, message: toldAll(warnings) }] : []),
  ];
  if (typeof outcome === 'string')
    return [{ type: 'Ready', holds: true, reason: 'Succeeded', message: outcome }, ...own];
  const { reason, problem, isStalled } = outcome;
  const message = told(problem);
  const next = isStalled ? { type: 'Stalled', reason } : { type: 'Reconciling', reason: 'ProgressingWithRetry' };
  return [{ type: 'Ready', holds: false, reason, message }, { ...next, holds: true, message }, ...own];
}

export function announce(context: ImageContext, resource: Resource, object: ImageObject, report: EventReport): void {
  context.runtime.recordEvent(resource, object, report);
  context.sendToAlerts?.(resource, object, report);
}

/** Each condition that now says something else is an Event. */
function announceChanges(
  context: ImageContext,
  resource: Resource,
  object: ImageObject,
  facts: readonly ReportedCondition[],
): void {
  // `Ready` only repeats a hold.
  const isHeld = facts.some(({ type }) => type === 'Held');
  const untold = ['Stalled', 'Reconciling', isHeld && 'Ready'];
  for (const { type, holds, reason, message = '', failures = [] } of facts) {
    const last = conditionOf(object.status?.conditions, type);
    // That one names the revision, which every commit of anyone's changes.
    const isNews =
      type === 'Verified'
        ? last?.reason !== reason ||
          last.status === 'Unknown' ||
          failures.some((failure) => !last.message?.includes(failure))
        : last?.message !== message;
    if (!isNews || holds === undefined || untold.includes(type)) continue;
    const isProblem = holds === (type === 'Warning' || type === 'Held') && reason !== 'TrialPull';
    const fields = { kind: resource.kind, key: keyOf(object.metadata), condition: type, reason, message };
    context.runtime.services.log[isProblem ? 'warn' : 'info'](fields, 'flux object changed');
    const change = [object.metadata.resourceVersion, type];
    announce(context, resource, object, { type: isProblem ? 'Warning' : 'Normal', reason, message, change });
  }
}

/** With no resource version, as the record of a push must not be lost to an edit that came meanwhile. */
export async function replaceStatus<T extends ImageObject>(
  { api }: Runtime,
  resource: Resource<T>,
  { metadata, status: before }: T,
  status: object,
): Promise<void> {
  if (sameJson(status, before)) return;
  const steps = [
    { op: 'test', path: '/metadata/uid', value: metadata.uid },
    { op: 'add', path: '/status', value: status },
  ];
  await api.patch(resource, metadata, steps, { type: 'json', subresource: 'status' });
}

export async function saveReport<T extends ImageObject>(
  context: ImageContext,
  resource: Resource<T>,
  object: T,
  report: Report<T>,
): Promise<void> {
  const { status: before, metadata } = object;
  const facts = factsOf(report);
  await replaceStatus(context.runtime, resource, object, {
    ...before,
    ...report.fields,
    observedGeneration: metadata.generation,
    lastHandledReconcileAt: requestOf(object) ?? before?.lastHandledReconcileAt,
    conditions: conditionsFrom(facts, before?.conditions, metadata.generation, Date.now()),
  });
  announceChanges(context, resource, object, facts);
}
