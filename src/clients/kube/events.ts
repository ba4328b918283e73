import { fingerprint } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';
import type { KubeObject, Labels, OwnerReference } from '../../model/api/objects.ts';
import type { KubeApi } from './api.ts';
import { events } from './builtin.ts';
import { unlessStatus } from './errors.ts';
import type { Resource } from './resource.ts';

export interface EventReport {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** Names the change. Reporting one change twice, as after a restart, leaves one Event. */
  change: unknown;
  annotations?: Labels;
}

export async function recordEvent(
  api: KubeApi,
  { apiVersion, kind }: Resource,
  { metadata: { name, namespace, uid } }: KubeObject,
  { type, reason, message, change, annotations }: EventReport,
): Promise<void> {
  const now = new Date().toISOString();
  const eventName = `${name.slice(0, 200)}.${fingerprint([uid, change], 16)}`;
  const event = {
    metadata: { name: eventName, namespace: namespace ?? 'default', annotations },
    involvedObject: { apiVersion, kind, name, namespace, uid },
    ...{ type, reason, message: oneLine(message, 1000), count: 1, firstTimestamp: now, lastTimestamp: now },
    source: { component: 'landfall' },
    reportingComponent: 'landfall',
  };
  await unlessStatus(api.create(events, event), 409);
}

export function ownerReference({ apiVersion, kind }: Resource, { metadata }: KubeObject): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? '', controller: true };
}
