import type { IncomingMessage, ServerResponse } from 'node:http';
import { second } from '../../base/duration.ts';
import { parseJson } from '../../base/json.ts';
import { problemOf } from '../../base/problem.ts';
import { readShipped } from '../../base/shipped.ts';
import { readBody } from '../../clients/http/client.ts';
import { type Listening, listenAt } from '../../runtime/listen.ts';
import { Board } from './board.ts';
import { objectionTo, pageHeaders } from './guard.ts';
import { type DashboardContext, Sources } from './sources.ts';
import { steerFromPage } from './steering.ts';

export interface DashboardOptions {
  /** The flag that the address came from. */
  flag: string;
  address: string;
  /** Names that it answers to, besides localhost and addresses. */
  hosts: readonly string[];
  readOnly: boolean;
}

const assets = new Map([
  ['/', { file: 'index.html', type: 'text/html; charset=utf-8' }],
  ['/main.js', { file: 'main.js', type: 'text/javascript; charset=utf-8' }],
  ['/style.css', { file: 'style.css', type: 'text/css; charset=utf-8' }],
  ['/icon.svg', { file: 'icon.svg', type: 'image/svg+xml' }],
]);
const largestRequest = 4096;
const largestBacklog = 64 * 2 ** 20;

function send(response: ServerResponse, status: number, body: string | Buffer, type = 'text/plain'): void {
  response.writeHead(status, { ...pageHeaders, 'content-type': type }).end(body);
}

function streamUpdates(board: Board, response: ServerResponse): void {
  response.writeHead(200, { ...pageHeaders, 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
  response.write('retry: 1000\n\n');
  const stop = board.watch((update) => {
    // A viewer that does not keep up reconnects, and starts afresh.
    if (response.writableLength > largestBacklog) response.destroy();
    else response.write(`data: ${JSON.stringify(update)}\n\n`);
  });
  // Keeps proxies from ending a quiet stream.
  const timer = setInterval(() => response.write(':\n\n'), 20 * second);
  response.on('close', () => {
    stop();
    clearInterval(timer);
  });
}

export async function serveDashboard(context: DashboardContext, options: DashboardOptions): Promise<Listening> {
  const { flag, address, hosts, readOnly } = options;
  const { api, namespace } = context;
  const board = new Board({ server: new URL(api.connection.server).host, namespace, readOnly });
  const sources = new Sources(context, board);

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = '', url = '', headers } = request;
    const [path = ''] = url.split('?');
    const objection = objectionTo({ method, path, header: (name) => headers[name]?.toString() }, hosts);
    const asset = assets.get(path);
    if (objection) send(response, 403, `${objection}\n`);
    else if (method === 'GET' && asset) send(response, 200, await readShipped(`web/${asset.file}`), asset.type);
    else if (method === 'GET' && path === '/api/updates') {
      sources.wake();
      streamUpdates(board, response);
    } else if (method !== 'POST' || path !== '/api/steer') send(response, 404, 'There is no such page.\n');
    else if (readOnly) send(response, 403, 'This dashboard is read-only.\n');
    else {
      const body = parseJson((await readBody(request, largestRequest)).toString());
      send(response, 200, JSON.stringify(await steerFromPage(context, body)), 'application/json');
    }
  }

  const { port, close } = await listenAt(flag, address, (request, response) => {
    answer(request, response).catch((error: unknown) =>
      send(response, 400, JSON.stringify(problemOf(error)), 'application/json'),
    );
  });
  return { port, close: () => close().finally(() => sources.stop()) };
}
