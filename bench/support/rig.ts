import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LaunchOptions } from '../../sandbox/cluster/launch.ts';
import { exec, freePort, listenOnLoopback, until } from '../../sandbox/exec.ts';
import { Sandbox } from '../../sandbox/sandbox.ts';
import { toolPath } from '../../sandbox/tools/install.ts';
import { KubeApi } from '../../src/clients/kube/api.ts';
import { loadConnection } from '../../src/clients/kube/kubeconfig.ts';
import { cli } from './measure.ts';

export interface Controller {
  process: ChildProcess;
  /** Resolves once it has logged the message. */
  logs(message: string): Promise<unknown>;
  stop(): Promise<void>;
}

/** A sandbox of a benchmark's own, with Landfall's CRDs. */
export class Rig {
  readonly #closers: (() => unknown)[] = [];

  private constructor(
    readonly sandbox: Sandbox,
    readonly api: KubeApi,
  ) {}

  static async use(options: LaunchOptions, work: (rig: Rig) => Promise<void>): Promise<void> {
    const sandbox = await Sandbox.start({ ...options, say: console.error });
    const rig = new Rig(sandbox, new KubeApi(await loadConnection({ kubeconfig: sandbox.kubeconfig })));
    try {
      const [node = '', ...args] = cli;
      await sandbox.kubectl(['apply', '--server-side', '-f', '-'], await exec(node, [...args, 'crds']));
      await until('the CRDs', () => sandbox.kubectl(['wait', '--for=condition=Established', 'crd', '--all']));
      await work(rig);
    } finally {
      for (const close of rig.#closers) await close();
      rig.api.close();
      await sandbox.stop();
    }
  }

  get env(): Record<string, string> {
    return { ...this.sandbox.env, HOME: this.sandbox.layout.folder };
  }

  controller(args: string[] = [], env: Record<string, string> = {}): Controller {
    const [node = '', ...before] = cli;
    const profile = process.env.BENCH_NODE_FLAGS?.split(' ') ?? [];
    const child = spawn(node, [...profile, ...before, 'controller', ...args], {
      env: { ...this.env, ...env },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    const heard = new Set<string>();
    child.stderr.setEncoding('utf8').on('data', (lines: string) => {
      for (const [, message = ''] of lines.matchAll(/"msg":"([^"]*)"/g)) heard.add(message);
      if (!lines.includes('"msg"') || lines.includes('"level":"error"')) console.error(lines.slice(0, 1000));
    });
    const stop = async (): Promise<void> => {
      if (child.kill()) await once(child, 'exit');
    };
    this.#closers.push(stop);
    return { process: child, stop, logs: (message) => until(message, () => heard.has(message), 600_000, 5) };
  }

  /** Stands before a registry, by default the one that wants tokens, and counts the requests that are not part of a login. */
  async countingRegistry(registry: 'open' | 'bearer' = 'bearer'): Promise<{ host: string; requests(): number }> {
    let requests = 0;
    const port = await this.#forwardTo(this.sandbox.layout.ports[registry], (_path, status) => {
      if (status !== 401) requests++;
    });
    return { host: `localhost:${port}`, requests: () => requests };
  }

  /** Keeps the path of each request made with this kubeconfig. The server's own counts lack discovery, and are everyone's. */
  async recordingApiServer(): Promise<{ kubeconfig: string; paths: string[] }> {
    const proxyPort = await freePort();
    const proxy = spawn(toolPath('kubectl'), ['proxy', `--port=${proxyPort}`], { env: this.env, stdio: 'ignore' });
    this.#closers.push(() => proxy.kill());
    await until('kubectl proxy', () => fetch(`http://127.0.0.1:${proxyPort}/readyz`));
    const paths: string[] = [];
    const port = await this.#forwardTo(proxyPort, (path) => paths.push(path));
    const kubeconfig = join(this.sandbox.layout.folder, 'recorded-kubeconfig');
    const clusters = [{ name: 'recorded', cluster: { server: `http://127.0.0.1:${port}` } }];
    const contexts = [{ name: 'recorded', context: { cluster: 'recorded' } }];
    writeFileSync(kubeconfig, JSON.stringify({ clusters, contexts, 'current-context': 'recorded' }));
    return { kubeconfig, paths };
  }

  /** Gives the port that it listens on. */
  async #forwardTo(port: number, answered: (path: string, status: number) => void): Promise<number> {
    const server = createServer((request, response) => {
      const { method, url: path = '', headers } = request;
      const upstream = forward({ host: '127.0.0.1', port, method, path, headers }, (answer) => {
        const { statusCode: status = 502 } = answer;
        answered(path, status);
        response.writeHead(status, answer.headers);
        // A watch may have nothing to say for a minute.
        if (path.includes('watch=')) response.flushHeaders();
        answer.pipe(response);
      });
      request.pipe(upstream.on('error', () => response.destroy()));
    });
    this.#closers.push(() => server.close().closeAllConnections());
    return listenOnLoopback(server);
  }

  /** Resolves once two seconds have passed with no write. */
  async untilQuiet(): Promise<void> {
    for (let before = -1, writes = await this.apiWrites(); writes !== before; ) {
      await sleep(2000);
      [before, writes] = [writes, await this.apiWrites()];
    }
  }

  /** As the API server counts them, apart from Leases and from what kubelets report of their nodes. */
  apiWrites(): Promise<number> {
    return this.apiRequests(
      (labels) => /verb="(POST|PUT|PATCH|APPLY|DELETE)"/.test(labels) && !/resource="(leases|nodes)"/.test(labels),
    );
  }

  /** The requests that the API server has finished, of those whose metric labels pass. */
  async apiRequests(counts: (labels: string) => boolean): Promise<number> {
    const metrics = await text(
      await this.api.open({ verb: 'get', method: 'GET', path: '/metrics', accept: 'text/plain' }),
    );
    const lines = metrics.split('\n').filter((line) => line.startsWith('apiserver_request_total') && counts(line));
    return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }
}
