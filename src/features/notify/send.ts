import { second } from '../../base/duration.ts';
import { AddressRefused } from '../../clients/http/address.ts';
import type { HttpClient } from '../../clients/http/client.ts';
import { type Channel, notSent } from './channels.ts';
import { type Message, type Notice, signerFor, slackMessage, webhookMessage } from './message.ts';

const timeoutMs = 10 * second;
const askToAllow = 'Ask the administrator to add it to allowAddresses.';
const checkReceiver = 'Check the URL and the receiver.';

export interface NotifyEndpoint {
  url: URL;
  compose(notice: Notice, id: string): Message;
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
    if (error instanceof AddressRefused) throw notSent('Its url is a loopback or link-local address.', askToAllow);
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
