import { minute } from '../../base/duration.ts';
import { fingerprint } from '../../base/json.ts';
import { ifAvailable, invalidArgument, orRefusal, type Problem, Refusal } from '../../base/problem.ts';
import { HttpClient } from '../../clients/http/client.ts';
import { events } from '../../clients/kube/builtin.ts';
import { imageRollouts } from '../../clients/kube/landfall-kinds.ts';
import { conditionOf, keyOf } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import { type Outcome, outcomesOf } from '../../rollout/outcome.ts';
import { counter } from '../../runtime/metrics.ts';
import { Outbox } from '../../runtime/outbox.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { adminChannel, type Channel, channelsFor } from './channels.ts';
import { noticeOf } from './message.ts';
import { openReceiver, send } from './send.ts';

/** Half the hour for which an API server keeps Events, which are the record of what was sent. */
const catchUpMs = 30 * minute;

interface Notification {
  id: string;
  rollout: ImageRollout;
  outcome: Outcome;
  channel: Channel;
}

function notificationsOf(runtime: Runtime, rollout: ImageRollout, outcome: Outcome): Notification[] {
  const admin = runtime.services.config.notify ?? [];
  return channelsFor(rollout, outcome.phase, admin, runtime.cluster().secrets).map((channel) => {
    const id = `msg_${fingerprint([rollout.metadata.uid, outcome.id, channel.label], 20)}`;
    return { id, rollout, outcome, channel };
  });
}

function isRecent({ status: { attempt, conditions, write } }: Outcome): boolean {
  const isBehindCandidate = write !== undefined && write.id === attempt?.id;
  const changedAt = isBehindCandidate ? undefined : conditionOf(conditions, 'Ready')?.lastTransitionTime;
  const times = [attempt?.startedAt, attempt?.finishedAt, changedAt];
  return times.some((time) => Date.now() - Date.parse(time ?? '') < catchUpMs);
}

/** What the leader before this one stored as an outcome, and was killed before it could send. */
async function unsent(runtime: Runtime, rollouts: ImageRollout[]): Promise<Notification[]> {
  const due = rollouts.flatMap((rollout) =>
    outcomesOf(rollout.status)
      .filter(isRecent)
      .flatMap((outcome) => notificationsOf(runtime, rollout, outcome)),
  );
  if (due.length === 0) return [];
  const scope = { namespace: runtime.namespace, fieldSelector: `involvedObject.kind=${imageRollouts.kind}` };
  const record = await ifAvailable(runtime.api.list(events, scope));
  const done = new Set(record?.items.map(({ message = '' }) => /\bmsg_[0-9a-f]+/.exec(message)?.[0]));
  return record ? due.filter(({ id }) => !done.has(id)) : [];
}

function record(runtime: Runtime, { id, rollout, outcome, channel }: Notification, failure?: Problem): void {
  const what = `${outcome.phase} to ${channel.label} as ${id}.`;
  const tell = (type: 'Normal' | 'Warning', reason: string, message: string): void =>
    runtime.recordEvent(imageRollouts, rollout, { type, reason, message, change: [id, reason] });
  if (failure) {
    const fields = { rollout: keyOf(rollout.metadata), channel: channel.label, id, error: failure.cause };
    runtime.services.log.warn(fields, 'notification failed');
    tell('Warning', 'NotificationFailed', `Could not send ${what} ${failure.cause} ${failure.fix}`);
  } else tell('Normal', 'Notified', `Sent ${what}`);
}

async function checkAdminNotifiers({ services }: Runtime): Promise<void> {
  for (const channel of (services.config.notify ?? []).map(adminChannel)) {
    const receiver = await orRefusal(openReceiver(channel));
    if (!(receiver instanceof Refusal)) continue;
    throw invalidArgument(`${channel.label} cannot be used. ${receiver.message}`, 'Check its urlFile and secretFile.');
  }
}

export async function startNotifying(runtime: Runtime): Promise<void> {
  await checkAdminNotifiers(runtime);
  const outbox = new Outbox();
  const clients = { admin: new HttpClient(), tenant: new HttpClient({ guard: runtime.services.guard }) };
  const help = 'Notifications that were sent or given up.';
  const results = counter(runtime.metrics, 'landfall_notifications_total', help, ['type', 'result']);
  const post = (notification: Notification): void => {
    const { id, rollout, outcome, channel } = notification;
    outbox.add(`${rollout.metadata.uid} ${channel.label}`, {
      async send() {
        const receiver = await openReceiver(channel);
        runtime.api.beforeWrite(undefined);
        const http = channel.trusted ? clients.admin : clients.tenant;
        await send(http, receiver, noticeOf(rollout, outcome), id);
      },
      done(failure) {
        results.inc({ type: channel.type, result: failure ? 'failed' : 'sent' });
        record(runtime, notification, failure);
      },
    });
  };
  runtime.onStop(() => outbox.stop());

  const informer = await runtime.cache.informer(imageRollouts, runtime.namespace);
  const rollouts = informer.store.all();
  const idsOf = ({ status }: ImageRollout): string[] => outcomesOf(status).map(({ id }) => id);
  // A refused write that is tried each minute comes back to the same outcome, which is no news.
  const lastTold = new Map(rollouts.map((rollout) => [rollout.metadata.uid, idsOf(rollout)]));
  for (const notification of await unsent(runtime, rollouts)) post(notification);
  // The watch shows an outcome even where the answer to the request that stored it was lost.
  informer.onChange((before, after) => {
    if (before && before.metadata.uid !== after?.metadata.uid) lastTold.delete(before.metadata.uid);
    if (!after) return;
    const told = lastTold.get(after.metadata.uid) ?? [];
    const news = outcomesOf(after.status).filter(({ id }) => !told.includes(id));
    if (news.length > 0) lastTold.set(after.metadata.uid, idsOf(after));
    for (const notification of news.flatMap((outcome) => notificationsOf(runtime, after, outcome))) post(notification);
  });
}
