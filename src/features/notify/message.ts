import { Webhook } from 'standardwebhooks';
import { oneLine } from '../../base/text.ts';
import type { LabelSelector } from '../../model/api/objects.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import type { Change } from '../../model/api/rollout-status.ts';
import { formatSelector } from '../../model/api/selector.ts';
import type { TargetSpec } from '../../model/api/target.ts';
import type { Outcome } from '../../rollout/outcome.ts';

/** The `data` of a webhook, and what a Slack message is made from. */
export interface Notice {
  namespace: string;
  name: string;
  /** For a group, `kind` is `Group` and `name` its selector as text, so that neither passes for an object's. */
  target: { kind: string; name: string; selector?: LabelSelector; memberKind?: string };
  phase: string;
  reason: string;
  message: string;
  fix?: string;
  changes: Change[];
  commit?: string;
  pullRequest?: string;
}

export interface Message {
  headers: Record<string, string>;
  body: string;
}

function targetOf({ kind, name, selector }: TargetSpec): Notice['target'] {
  if (!selector) return { kind: kind ?? '', name: name ?? '' };
  return { kind: 'Group', name: formatSelector(selector), selector, memberKind: kind };
}

export function noticeOf({ metadata, spec }: ImageRollout, { phase, reason, message, status }: Outcome): Notice {
  const { changes = [], commit, pullRequest } = status.attempt ?? {};
  const target = targetOf(spec.target);
  const { namespace = '', name } = metadata;
  return { namespace, name, target, phase, reason, message, fix: status.fix, changes, commit, pullRequest };
}

const json = { 'content-type': 'application/json' };

/** Slack reads `<…>` as a link or a mention, and a cause can quote whatever a pod or a registry said. */
const asText = (text: string): string =>
  oneLine(text, 2000).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

export function slackMessage({ namespace, name, phase, reason, message, fix, pullRequest }: Notice): Message {
  const heading = `${namespace}/${name}: ${phase}${reason === phase ? '' : ` (${reason})`}`;
  const text = [heading, message, pullRequest, fix && `Fix: ${fix}`].flatMap((line) => (line ? asText(line) : []));
  const body = { text: text.join('\n'), mrkdwn: false, link_names: false, unfurl_links: false, unfurl_media: false };
  return { headers: json, body: JSON.stringify(body) };
}

/** Throws for a secret that starts with `whsec_` and is not base64. Any other secret is its own bytes. */
export function signerFor(secret: string): Webhook {
  return secret.startsWith('whsec_') ? new Webhook(secret) : new Webhook(Buffer.from(secret), { format: 'raw' });
}

/** Signed as Standard Webhooks says. The id stays the same when it is sent again. */
export function webhookMessage(notice: Notice, id: string, signer: Webhook, now: Date): Message {
  const body = JSON.stringify({ type: 'rollout.changed', timestamp: now.toISOString(), data: notice });
  const headers = {
    ...json,
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': signer.sign(id, now, body),
  };
  return { headers, body };
}
