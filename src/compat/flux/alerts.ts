import { hostname } from 'node:os';
import { second } from '../../base/duration.ts';
import { invalidArgument, messageOf, orRefusal, Refusal } from '../../base/problem.ts';
import { HttpClient } from '../../clients/http/client.ts';
import type { EventReport } from '../../clients/kube/events.ts';
import type { Resource } from '../../clients/kube/resource.ts';
import { type KubeObject, keyOf } from '../../model/api/objects.ts';
import { Outbox } from '../../runtime/outbox.ts';
import type { Runtime } from '../../runtime/runtime.ts';

/** Flux's Alerts do not read Events. Each controller also posts them to the notification-controller. */

export type SendToAlerts = (resource: Resource, object: KubeObject, report: EventReport) => void;

/** An object's annotations with this prefix are shown in its alerts. */
const metadataPrefix = 'event.toolkit.fluxcd.io/';

function eventFor({ apiVersion, kind }: Resource, { metadata }: KubeObject, report: EventReport): object {
  const { name, namespace, uid, resourceVersion, annotations = {} } = metadata;
  return {
    involvedObject: { apiVersion, kind, name, namespace, uid, resourceVersion },
    severity: report.type === 'Warning' ? 'error' : 'info',
    timestamp: new Date().toISOString(),
    reason: report.reason,
    message: report.message,
    metadata: Object.fromEntries(Object.entries(annotations).filter(([key]) => key.startsWith(metadataPrefix))),
    reportingController: 'landfall',
    reportingInstance: hostname(),
  };
}

function notSent(cause: string, mayPass: boolean): Refusal {
  const fix = "Check --flux-events-address, or the chart's flux.eventsAddress. Leave it empty if you have no Alerts.";
  return new Refusal({ reason: 'NotificationFailed', cause, fix }, { retryAt: mayPass ? 0 : undefined });
}

async function post(http: HttpClient, url: URL, body: string): Promise<undefined> {
  const headers = { 'content-type': 'application/json' };
  const request = { url, method: 'POST', headers, body, limitMs: 20 * second, maxBytes: 2 ** 16 };
  const { status } = await http.send(request).catch((error: unknown) => {
    throw notSent(`Flux's notification-controller cannot be reached: ${messageOf(error)}.`, true);
  });
  // It answers 429 to an event that it has just had.
  if (status < 300 || status === 429) return;
  throw notSent(`Flux's notification-controller answered ${status}.`, status >= 500);
}

export function checkEventsAddress(address: string): void {
  if (/^https?:\/\//i.test(address) && URL.canParse(address)) return;
  const fix = 'Give a URL, such as http://notification-controller.flux-system.svc.cluster.local./';
  throw invalidArgument(`--flux-events-address is "${address}".`, fix);
}

export function openAlerts(runtime: Runtime, address: string): SendToAlerts {
  const [url, http, outbox] = [new URL(address), new HttpClient(), new Outbox()];
  runtime.onStop(() => outbox.stop().finally(() => http.close()));
  let isFailing = false;
  // An event is given up only after minutes, and a wrong address should show at once.
  const send = async (body: string): Promise<void> => {
    const failure = await orRefusal(post(http, url, body));
    if (failure && !isFailing) runtime.services.log.warn({ ...failure.problem }, 'flux alerts are delayed');
    isFailing = failure !== undefined;
    if (failure) throw failure;
  };
  return (resource, object, report) => {
    const body = JSON.stringify(eventFor(resource, object, report));
    const about = { kind: resource.kind, key: keyOf(object.metadata) };
    outbox.add(`${about.kind} ${about.key}`, {
      send: () => send(body),
      done: (failure) => failure && runtime.services.log.warn({ ...about, ...failure }, 'flux alert not sent'),
    });
  };
}
