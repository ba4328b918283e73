import { fingerprint } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';
import type { KubeObject, Labels, OwnerReference } from '../../model/api/objects.ts';
import type { Resource } from './resource.ts';

export interface EventReport {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** Names the change. Reporting one change twice, as after a restart, leaves one Event. */
  change: unknown;
  annotations?: Labels;
}

export function eventAbout(
  { apiVersion, kind, name, namespace, uid }: Omit<OwnerReference, 'uid'> & { namespace?: string; uid?: string },
  eventName: string,
  { type, reason, message, annotations }: Omit<EventReport, 'change'>,
): KubeObject & Record<string, unknown> {
  const now = new Date().toISOString();
  return {
    metadata: { name: eventName, namespace: namespace ?? 'default', annotations },
    involvedObject: { apiVersion, kind, name, namespace, uid },
    ...{ type, reason, message: oneLine(message, 1000), count: 1, firstTimestamp: now, lastTimestamp: now },
    source: { component: 'landfall' },
    reportingComponent: 'landfall',
  };
}

export function eventOfChange(kind: Resource, { metadata }: KubeObject, report: EventReport): KubeObject {
  const name = `${metadata.name.slice(0, 200)}.${fingerprint([metadata.uid, report.change], 16)}`;
  return eventAbout({ ...kind, ...metadata }, name, report);
}

export function ownerReference({ apiVersion, kind }: Resource, { metadata }: KubeObject): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? '', controller: true };
}
