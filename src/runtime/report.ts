import type { Resource } from '../clients/kube/resource.ts';
import { type KubeObject, keyOf } from '../model/api/objects.ts';
import type { Outcome } from '../rollout/outcome.ts';
import type { Runtime } from './runtime.ts';

type ReportedChange = Omit<Outcome, 'status' | 'id'> & { id: unknown };
type Report = (runtime: Runtime, object: KubeObject, change: ReportedChange) => void;

/**
 * Tells of each change of an object's outcome, in the log and in an Event. `noun` is the log's word for the kind.
 * Call it from the watch, which shows a change even where the answer to the request that stored it was lost.
 */
export function reporterFor(resource: Resource, noun: string): Report {
  return (runtime, object, { id, phase, reason, message, isProblem }) => {
    const fields = { [noun]: keyOf(object.metadata), phase, reason, message };
    runtime.services.log[isProblem ? 'warn' : 'info'](fields, `${noun} changed`);
    runtime.recordEvent(resource, object, { type: isProblem ? 'Warning' : 'Normal', reason, message, change: id });
  };
}
