import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { listenOnLoopback } from './exec.ts';
import { pathWithTools } from './tools/install.ts';

const env = { PATH: pathWithTools(), GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' };
const data = (content: string): string => `data ${Buffer.byteLength(content)}\n${content}\n`;

export type Entry = string | null | { bytes?: Buffer; link?: string; executable?: string; submodule?: string };

export interface Served {
  port: number;
  origin: string;
  url: string;
  /** The `user:password` that it asks for. */
  login?: string;
  requests: Pick<IncomingMessage, 'method' | 'url' | 'headers'>[];
  /** Sees each request first, and gives something truthy for one that it has dealt with. */
  intercept?(request: IncomingMessage, response: ServerResponse): unknown;
  /** Pushes that were sent, taken or not. */
  pushes(): number;
}

/** A bare repository that stands for the server's, with `main` holding the files. Use `using`, or close it. */
export class Origin {
  readonly folder = mkdtempSync(join(tmpdir(), 'landfall-origin-'));
  readonly path = join(this.folder, 'shop', 'deploy.git');
  readonly #servers: Server[] = [];

  constructor(files?: Record<string, Entry>, initArgs: string[] = []) {
    execFileSync('git', ['init', '-q', '--bare', '--template=', '-b', 'main', ...initArgs, this.path], { env });
    if (files) this.commit(files);
  }

  git(...args: string[]): string {
    return execFileSync('git', ['-C', this.path, ...args], { env, encoding: 'utf8', stdio: 'pipe' });
  }

  /** Someone else's commit. A file is its text, `null` to delete it, or `{bytes}`, `{link}`, `{executable}` or `{submodule}`. */
  commit(files: Record<string, Entry>, { branch = 'main', message = 'By someone else', from = '' } = {}): string {
    const parent = from || this.tip(branch);
    const entries = Object.entries(files).map(([path, file]) => {
      if (file === null) return `D ${path}\n`;
      if (typeof file === 'string') return `M 100644 inline ${path}\n${data(file)}`;
      if (file.bytes) return `M 100644 ${this.#store(file.bytes)} ${path}\n`;
      if (file.submodule) return `M 160000 ${file.submodule} ${path}\n`;
      return `M ${file.link ? '120000' : '100755'} inline ${path}\n${data(file.link ?? file.executable ?? '')}`;
    });
    const head = `commit refs/heads/${branch}\nmark :1\ncommitter Tester <tester@example.com> now\n${data(message)}`;
    const input = `${head}${parent ? `from ${parent}\n` : ''}${entries.join('')}\nget-mark :1\n`;
    const args = ['-C', this.path, 'fast-import', '--quiet', '--force', '--date-format=now'];
    return execFileSync('git', args, { env, input, encoding: 'utf8' }).trim();
  }

  tip(branch = 'main'): string | undefined {
    try {
      return readFileSync(join(this.path, 'refs/heads', branch), 'utf8').trim();
    } catch {
      return undefined;
    }
  }

  read(path: string, revision = 'main'): string {
    return this.git('show', `${revision}:${path}`);
  }

  /** The subjects of the commits, newest first. */
  log(revision = 'main'): string[] {
    return this.git('log', '--format=%s', revision).trim().split('\n');
  }

  hook(name: string, script: string): void {
    mkdirSync(join(this.path, 'hooks'), { recursive: true });
    writeFileSync(join(this.path, 'hooks', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }

  /** Serves it on loopback with `git http-backend`. */
  async serve({ login, tls }: { login?: string; tls?: ServerOptions } = {}): Promise<Served> {
    const handle = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
      served.requests.push({ method: request.method, url: request.url, headers: request.headers });
      if (await served.intercept?.(request, response)) return;
      if (served.login && request.headers.authorization !== `Basic ${btoa(served.login)}`)
        return void response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
      this.#backend(request, response);
    };
    const server = tls ? createTlsServer(tls, handle) : createServer(handle);
    this.#servers.push(server);
    const port = await listenOnLoopback(server);
    const origin = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
    const served: Served = {
      ...{ port, origin, login, url: `${origin}/shop/deploy.git`, requests: [] },
      // A large one is preceded by an empty probe.
      pushes: () =>
        served.requests.filter(
          ({ url, headers }) => url?.endsWith('/git-receive-pack') && headers['content-length'] !== '4',
        ).length,
    };
    return served;
  }

  close(): void {
    for (const server of this.#servers) server.close().closeAllConnections();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #store(input: Buffer): string {
    return execFileSync('git', ['-C', this.path, 'hash-object', '-w', '--stdin'], {
      env,
      input,
      encoding: 'utf8',
    }).trim();
  }

  #backend(request: IncomingMessage, response: ServerResponse): void {
    const [path, query = ''] = (request.url ?? '').split('?');
    const child = spawn('git', ['http-backend'], {
      stdio: ['pipe', 'pipe', 'ignore'],
      env: {
        ...{ ...env, GIT_PROJECT_ROOT: this.folder, GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'tester' },
        ...{ REQUEST_METHOD: request.method, PATH_INFO: path, QUERY_STRING: query },
        CONTENT_TYPE: request.headers['content-type'],
        HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
        GIT_PROTOCOL: request.headers['git-protocol']?.toString(),
      },
    });
    request.on('error', () => child.stdin.end()).pipe(child.stdin.on('error', () => undefined));
    const chunks: Buffer[] = [];
    child.stdout.on('data', (chunk) => chunks.push(chunk));
    child.on('close', () => {
      const output = Buffer.concat(chunks);
      const split = output.indexOf('\r\n\r\n');
      if (split < 0) return void response.destroy();
      const lines = output.subarray(0, split).toString().split('\r\n');
      const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
      response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(split + 4));
    });
  }
}
