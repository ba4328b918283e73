import type { IncomingMessage, RequestListener } from 'node:http';
import type { Log } from '../../base/log.ts';
import { messageOf } from '../../base/problem.ts';
import { count } from '../../base/text.ts';
import { BodyTooLarge } from '../../clients/http/client.ts';
import { readRequestBody } from '../../runtime/public-server.ts';
import type { Forwarder } from '../../runtime/to-leader.ts';
import type { WebhookRequest } from './proof.ts';
import { type OpenReceiver, receiversAt } from './receivers.ts';
import { type ImagePush, pushesIn } from './senders.ts';

export interface WebhookResponse {
  status: number;
  result:
    | 'accepted'
    | 'unmatched'
    | 'ignored'
    | 'forwarded'
    | 'unauthorized'
    | 'malformed'
    | 'too-large'
    | 'unavailable';
  text: string;
}

export interface HandlerOptions {
  receivers: OpenReceiver[];
  log: Log;
  /** Gives how many repositories will be looked at. */
  act(pushes: ImagePush[], receiver: OpenReceiver): number;
  /** Set while another replica leads. It answers in this one's place. */
  forwarder(): Forwarder | undefined;
  onResponse(receiver: string, result: WebhookResponse['result']): void;
}

const tooLarge: WebhookResponse = { status: 413, result: 'too-large', text: 'The body is larger than 1 MiB.' };

async function judge(
  hooks: HandlerOptions,
  receiver: OpenReceiver,
  path: string,
  delivery: WebhookRequest,
): Promise<WebhookResponse> {
  const pushes = pushesIn(receiver.type, delivery.body, delivery.headers);
  if (!pushes) return { status: 400, result: 'malformed', text: 'The body is not a JSON object.' };
  // A sender would repeat a refused event, and Distribution would hold back all that follow it.
  if (pushes.length === 0)
    return { status: 200, result: 'ignored', text: `It is no push in ${receiver.type}'s format.` };
  const forwarder = hooks.forwarder();
  if (forwarder) return { ...(await forwarder(path, delivery)), result: 'forwarded' };
  const looks = hooks.act(pushes, receiver);
  if (looks === 0) return { status: 200, result: 'unmatched', text: 'Nothing follows that repository.' };
  return { status: 200, result: 'accepted', text: `Looking at ${count(looks, 'repository', 'repositories')}.` };
}

async function deliver(
  hooks: HandlerOptions,
  addressed: OpenReceiver[],
  request: IncomingMessage,
  path: string,
  query: string,
): Promise<WebhookResponse> {
  try {
    const body = await readRequestBody(request);
    const delivery = { headers: request.headers, query, body };
    for (const receiver of addressed) {
      if (await receiver.admits(delivery)) return await judge(hooks, receiver, path, delivery);
    }
    return { status: 401, result: 'unauthorized', text: 'The secret or signature is missing or wrong.' };
  } catch (error) {
    if (error instanceof BodyTooLarge) return tooLarge;
    if (request.complete)
      hooks.log.warn({ receiver: addressed[0]?.name, error: messageOf(error) }, 'webhook not handled');
    return { status: 503, result: 'unavailable', text: "It cannot be handled now. The controller's log says why." };
  }
}

async function answer(hooks: HandlerOptions, request: IncomingMessage): Promise<Omit<WebhookResponse, 'result'>> {
  const [, path = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(request.url ?? '') ?? [];
  if (path === '/healthz') return { status: 200, text: 'ok' };
  const addressed = receiversAt(hooks.receivers, path, { query, headers: request.headers });
  if (!addressed[0]) return { status: 404, text: 'There is no such receiver. Each is at /webhooks/NAME.' };
  if (request.method !== 'POST') return { status: 405, text: 'It takes POST.' };
  const verdict = await deliver(hooks, addressed, request, path, query);
  hooks.onResponse(addressed[0].name, verdict.result);
  return verdict;
}

/** Answers as soon as the looks are asked for. Nothing of a request is logged or echoed: its URL may be the secret. */
export function webhookHandler(hooks: HandlerOptions): RequestListener {
  return async (request, response) => {
    const { status, text } = await answer(hooks, request);
    const headers = { 'content-type': 'text/plain; charset=utf-8', ...(status === 503 && { 'retry-after': '5' }) };
    response.writeHead(status, headers).end(`${text}\n`);
    // The server's request timeout ends a sender that goes on for ever.
    request.resume();
  };
}
