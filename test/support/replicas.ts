import { readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { request as forward } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { parse } from 'yaml';
import { files } from '../../sandbox/cluster/layout.ts';
import { rulesFor } from '../../src/controller/features.ts';
import { serve } from './servers.ts';

/**
 * Stands before the API server. `around(call, send)` sees each request. `send` passes it on and resolves with the
 * status; the client gets the answer once `around` has returned. If it throws, or never sends, the connection is cut.
 */
async function apiProxy({ layout }, token: string, around) {
  const target = { host: '127.0.0.1', port: layout.ports.api, ca: readFileSync(files(layout.folder).cert) };
  return serve(async (request, response) => {
    const { method, url: path } = request;
    // No client sends a kubeconfig's token in plain HTTP.
    const headers = { ...request.headers, authorization: `Bearer ${token}` };
    let answer: IncomingMessage | undefined;
    try {
      const body = await buffer(request);
      const send = () =>
        new Promise((resolve, reject) => {
          const outgoing = forward({ ...target, method, path, headers }, (incoming) => {
            answer = incoming.on('error', () => response.destroy());
            resolve(incoming.statusCode);
          });
          outgoing.on('error', reject).end(body);
        });
      const [, plural, name] = /\/namespaces\/[^/]+\/([a-z]+)\/?([^/?]*)/.exec(path) ?? [];
      await around({ method, plural, name, body: body.length > 0 ? JSON.parse(body) : undefined }, send);
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(response.on('close', () => answer.destroy()));
    } catch {
      answer?.destroy();
      response.destroy();
    }
  });
}

/** A request that changes something other than the Lease. */
export const isWrite = ({ method, plural }) => method !== 'GET' && plural !== 'leases';

/**
 * A controller with its least rights, whose every request passes `around(call, send, replica)`. With `restart`, it
 * is started again whenever it ends, as a kubelet would. `process` is the one that runs now.
 */
export async function startReplica(
  site,
  { enable = [], args = [], restart = false, around = (_call, send) => send() } = {},
) {
  const replica = { process: undefined, starts: 0 };
  const kubeconfig = parse(readFileSync(await site.account(rulesFor({ enable }), { everywhere: true }), 'utf8'));
  const { token } = kubeconfig.users[0].user;
  const proxy = await apiProxy(site.sandbox, token, (call, send) => around(call, send, replica));
  kubeconfig.clusters[0].cluster = { server: proxy.url };
  const KUBECONFIG = join(site.folder, `replica-${proxy.port}.kubeconfig`);
  writeFileSync(KUBECONFIG, JSON.stringify(kubeconfig));
  const switches = enable.flatMap((name) => ['--enable', name]);
  let isOpen = true;
  const start = () => {
    replica.starts++;
    replica.process = site.start(['controller', '-n', site.namespace, ...switches, ...args], { env: { KUBECONFIG } });
    void replica.process.done.then(() => restart && isOpen && start());
  };
  start();
  site.onClose(async () => {
    isOpen = false;
    await replica.process.stop('SIGKILL');
    proxy.close();
  });
  return replica;
}

/** The one of these that the Lease names. */
export async function leaderOf(site, replicas) {
  const holder = (await site.get('Lease', `landfall-${site.namespace}`))?.spec.holderIdentity;
  return replicas.find(({ process }) => holder?.includes(`_${process.pid}_`));
}
