import { messageOf } from '../base/problem.ts';
import { recordEvent } from '../clients/kube/events.ts';
import type { Resource } from '../clients/kube/resource.ts';
import { type KubeObject, keyOf } from '../model/api/objects.ts';
import type { Outcome } from '../rollout/outcome.ts';
import type { Runtime } from './runtime.ts';

type ReportedChange = Omit<Outcome, 'status' | 'id'> & { id: unknown };
type Report = (to: Pick<Runtime, 'api' | 'services'>, object: KubeObject, change: ReportedChange) => Promise<void>;

/** Tells of each change of an object's outcome, in the log and in an Event. `noun` is the log's word for the kind. */
export function reporterFor(resource: Resource, noun: string): Report {
  return async ({ api, services: { log } }, object, { id, phase, reason, message, isProblem }) => {
    const fields = { [noun]: keyOf(object.metadata), phase, reason, message };
    log[isProblem ? 'warn' : 'info'](fields, `${noun} changed`);
    const event = { type: isProblem ? 'Warning' : 'Normal', reason, message, change: id } as const;
    await recordEvent(api, resource, object, event).catch((error: unknown) =>
      log.warn({ ...fields, error: messageOf(error) }, 'event not recorded'),
    );
  };
}
