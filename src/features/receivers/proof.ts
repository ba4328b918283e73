import { createHmac } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { WebhookSender } from '../../model/api/registry-config.ts';
import { isSameSecret } from '../../runtime/public-server.ts';

export interface WebhookRequest {
  headers: IncomingHttpHeaders;
  /** As it was sent, with no `?`. */
  query: string;
  body: Buffer;
}

/** Senders differ in what they let one set: a URL, a whole header, a token or a password. */
function offeredSecrets({ headers, query }: WebhookRequest): unknown[] {
  const [, scheme = '', value = ''] = /^(bearer|basic) +(.*)$/i.exec(headers.authorization ?? '') ?? [];
  const basic = scheme.toLowerCase() === 'basic' ? Buffer.from(value, 'base64').toString() : undefined;
  const token = basic?.replace(/^[^:]*:/, '') ?? value;
  // A secret in base64 is often pasted into a URL with its plus signs unescaped.
  const inUrl = [query, query.replaceAll('+', '%2B')].map((text) => new URLSearchParams(text).get('secret'));
  return [headers.authorization, token, headers['x-webhook-secret'], ...inUrl];
}

/** Whether the sender has shown that it knows the secret, in a way that such a sender can. */
export function knowsSecret(sender: WebhookSender, delivery: WebhookRequest, secret: string): boolean {
  if (secret === '') return false;
  const { headers, body } = delivery;
  const signature = (algorithm: string): string => createHmac(algorithm, secret).update(body).digest('hex');
  if (sender === 'ghcr') return isSameSecret(headers['x-hub-signature-256'], `sha256=${signature('sha256')}`);
  if (sender === 'nexus') return isSameSecret(headers['x-nexus-webhook-signature'], signature('sha1'));
  const jfrog = sender === 'artifactory' ? headers['x-jfrog-event-auth'] : undefined;
  if (jfrog && isSameSecret(jfrog, signature('sha256'))) return true;
  return [jfrog, ...offeredSecrets(delivery)].some((offered) => isSameSecret(offered, secret));
}
