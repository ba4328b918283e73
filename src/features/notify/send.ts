import { Webhook } from 'standardwebhooks';
import { second } from '../../base/duration.ts';
import { oneLine } from '../../base/text.ts';
import { AddressRefused } from '../../clients/http/address.ts';
import type { HttpClient } from '../../clients/http/client.ts';
import type { ImageRollout } from '../../model/api/rollout.ts';
import type { Change } from '../../model/api/rollout-status.ts';
import type { Outcome } from '../../rollout/outcome.ts';
import { type Channel, notSent } from './channels.ts';

const timeoutMs = 10 * second;
const checkReceiver = 'Check the URL and the receiver.';

export interface NotifyEndpoint {
  url: URL;
  compose(notice: Notice, id: string): Message;
}

/** The `data` of a webhook, and what a Slack message is made from. */
export interface Notice {
  namespace: string;
  name: string;
  target: { kind: string; name: string };
  phase: string;
  reason: string;
  message: string;
  fix?: string;
  changes: Change[];
  commit?: string;
  pullRequest?: string;
}

interface Message {
  headers: Record<string, string>;
  body: string;
}

export function noticeOf({ metadata, spec }: ImageRollout, { phase, reason, message, status }: Outcome): Notice {
  const { changes = [], commit, pullRequest } = status.attempt ?? {};
  const target = { kind: spec.target.kind, name: spec.target.name };
  const { namespace = '', name } = metadata;
  return { namespace, name, target, phase, reason, message, fix: status.fix, changes, commit, pullRequest };
}

const json = { 'content-type': 'application/json' };

/** Slack reads `<…>` as a link or a mention, and a cause can quote whatever a pod or a registry said. */
const asText = (text: string): string =>
  oneLine(text, 2000).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

function slackMessage({ namespace, name, phase, reason, message, fix, pullRequest }: Notice): Message {
  const heading = `${namespace}/${name}: ${phase}${reason === phase ? '' : ` (${reason})`}`;
  const text = [heading, message, pullRequest, fix && `Fix: ${fix}`].flatMap((line) => (line ? asText(line) : []));
  const body = { text: text.join('\n'), mrkdwn: false, link_names: false, unfurl_links: false, unfurl_media: false };
  return { headers: json, body: JSON.stringify(body) };
}

/** Throws for a secret that starts with `whsec_` and is not base64. Any other secret is its own bytes. */
function signerFor(secret: string): Webhook {
  return secret.startsWith('whsec_') ? new Webhook(secret) : new Webhook(Buffer.from(secret), { format: 'raw' });
}

/** Signed as Standard Webhooks says. The id stays the same when it is sent again. */
function webhookMessage(notice: Notice, id: string, signer: Webhook, now: Date): Message {
  const body = JSON.stringify({ type: 'rollout.changed', timestamp: now.toISOString(), data: notice });
  const headers = {
    ...json,
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': signer.sign(id, now, body),
  };
  return { headers, body };
}

/** No refusal here or below quotes the URL or the answer: the first is a secret, and the second may be one. */
export async function openReceiver({ type, read }: Channel): Promise<NotifyEndpoint> {
  const address = (await read('url'))?.trim() ?? '';
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address))
    throw notSent('Its url is missing, or is no HTTP URL.', 'Give it a url that starts with https://.');
  const url = new URL(address);
  if (type === 'Slack') return { url, compose: slackMessage };
  const secret = (await read('secret'))?.trim();
  const makeOne = 'Give it a secret: echo "whsec_$(openssl rand -base64 32)"';
  if (!secret) throw notSent('It has no secret to sign with.', makeOne);
  try {
    const signer = signerFor(secret);
    return { url, compose: (notice, id) => webhookMessage(notice, id, signer, new Date()) };
  } catch {
    throw notSent('Its secret starts with whsec_, and the rest is not base64.', makeOne);
  }
}

/** One try. The refusal has `retryAt` where another may work. No redirect is followed. */
export async function send(http: HttpClient, to: NotifyEndpoint, notice: Notice, id: string): Promise<void> {
  const request = { url: to.url, method: 'POST', ...to.compose(notice, id), signal: AbortSignal.timeout(timeoutMs) };
  const response = await http.open(request).catch((error: unknown) => {
    const allow = 'Ask the administrator to add it to allowAddresses.';
    if (error instanceof AddressRefused) throw notSent('Its url is a loopback or link-local address.', allow);
    const { code = 'no answer' } = error as NodeJS.ErrnoException;
    throw notSent(`It cannot be reached: ${code === 'ABORT_ERR' ? 'no answer' : code}.`, checkReceiver, 0);
  });
  response.on('error', () => undefined).resume();
  const { statusCode: status = 0, headers } = response;
  if (status >= 200 && status < 300) return;
  const retryAt = Date.now() + (Number(headers['retry-after']) || 0) * second;
  const mayPass = status === 408 || status === 429 || status >= 500;
  throw notSent(`It answered ${status}.`, checkReceiver, mayPass ? retryAt : undefined);
}
