import type { RequestListener } from 'node:http';
import { unique } from '../../base/collections.ts';
import { messageOf } from '../../base/problem.ts';
import { listenAt } from '../../runtime/listen.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { measure } from './metrics.ts';

interface EndpointResponse {
  status: number;
  body: string;
  type?: string;
}

async function answer({ state, metrics }: Runtime, path: string | undefined): Promise<EndpointResponse> {
  if (path === '/metrics') return { status: 200, body: await metrics.metrics(), type: metrics.contentType };
  // A restart mends neither an API server nor a registry, so liveness asks only that the process answers.
  if (path === '/healthz') return { status: 200, body: 'ok\n' };
  // A standby is ready, or a Deployment of two could never finish rolling.
  if (path === '/readyz') return { status: state === 'running' || state === 'standby' ? 200 : 503, body: `${state}\n` };
  return { status: 404, body: 'This port serves /metrics, /healthz and /readyz.\n' };
}

export async function serveOperations(
  runtime: Runtime,
  metricsAddress?: string,
  healthAddress?: string,
): Promise<void> {
  const addresses = unique([metricsAddress, healthAddress]).filter((address) => typeof address === 'string');
  const { log } = runtime.services;
  measure(runtime);
  const handle: RequestListener = (request, response) => {
    answer(runtime, request.url?.split('?')[0]).then(
      ({ status, body, type = 'text/plain' }) => response.writeHead(status, { 'content-type': type }).end(body),
      (error: unknown) => {
        log.warn({ error: messageOf(error) }, 'metrics not collected');
        response.writeHead(500).end();
      },
    );
  };
  for (const address of addresses) {
    const flag = address === metricsAddress ? '--metrics-address' : '--health-probe-bind-address';
    const { port, close } = await listenAt(flag, address, handle);
    runtime.onStop(close);
    log.info({ port }, 'serving health and metrics');
  }
}
