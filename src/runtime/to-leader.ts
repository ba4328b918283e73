import type { IncomingHttpHeaders } from 'node:http';
import { isIPv6 } from 'node:net';
import { second } from '../base/duration.ts';
import { valueAt } from '../base/json.ts';
import { HttpClient } from '../clients/http/client.ts';
import { pods } from '../clients/kube/builtin.ts';
import { whole } from '../clients/kube/resource.ts';
import type { Runtime } from './runtime.ts';

export interface PassedRequest {
  method?: string;
  headers: IncomingHttpHeaders;
  /** With no `?`. */
  query: string;
  body: Buffer;
  /** Of the answer. */
  maxBytes?: number;
}

/** Has the leader answer a request in this replica's place. */
export type Forwarder = (path: string, request: PassedRequest) => Promise<{ status: number; text: string }>;

const forwardedHeader = 'x-landfall-forwarded';

async function leaderAddress({ api, leader = '' }: Runtime): Promise<string> {
  // An identity starts with the host name, which in a pod is the pod's.
  const [name = ''] = leader.split('_');
  const pod = name ? await api.get(whole(pods), { namespace: api.connection.namespace, name }) : undefined;
  const address = valueAt(pod, ['status', 'podIP']);
  if (typeof address !== 'string') throw new Error('this replica stands by, and the leader is no pod beside it');
  return isIPv6(address) ? `[${address}]` : address;
}

/** A Service spreads notifications over the replicas, and most senders never try twice. So a standby passes them on. */
export function toLeader(runtime: Runtime, { port, isSecure }: { port: number; isSecure: boolean }): Forwarder {
  // The API server vouches for the address. No certificate names it, and no proxy reaches it.
  const http = new HttpClient({ proxy: '', tls: { insecure: true } });
  runtime.onStop(() => http.close());
  return async (path, { method = 'POST', headers, query, body, maxBytes = 4096 }) => {
    if (headers[forwardedHeader]) throw new Error('it was passed on to this replica, which stands by too');
    const url = new URL(`${isSecure ? 'https' : 'http'}://${await leaderAddress(runtime)}:${port}${path}?${query}`);
    // The proofs, and a CloudEvent's attributes.
    const needed = Object.entries(headers).filter(([name]) => /^(authorization$|x-|ce-)/.test(name));
    const passed = Object.fromEntries(needed.map(([name, value]) => [name, String(value)]));
    Object.assign(passed, { [forwardedHeader]: 'true', connection: 'close' });
    const answer = await http.send({ url, method, headers: passed, body, maxBytes, idleMs: 3 * second });
    return { status: answer.status, text: answer.body.toString().trim() };
  };
}
