import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { folderOf } from './files.ts';

const isRoot = process.getuid?.() === 0;
const newNetwork = [...(isRoot ? [] : ['--map-root-user']), '--net'];

export const hasPrivateNetworks = spawnSync('unshare', [...newNetwork, 'ip', 'link', 'set', 'lo', 'up']).status === 0;

interface RunOptions {
  /** All of its environment, besides `PATH` and a `HOME` that does not exist. */
  env?: Record<string, string>;
  /** Files by their path under `/etc`, such as `ssl/certs/ca-certificates.crt`. The machine's own are not there. */
  etc?: Record<string, string | Buffer | { link: string }>;
  cwd?: string;
  input?: string;
}

/**
 * A network with only a loopback device and no DNS, for real programs that dial names. Go never sends `localhost`
 * through a proxy, so `hosts` gives other names for 127.0.0.1. `addresses` are added to the device.
 */
export async function privateNetwork({ hosts = [] as string[], addresses = [] as string[] } = {}) {
  const script = fileURLToPath(new URL('private-network.mjs', import.meta.url));
  const holder = spawn('unshare', [...newNetwork, process.execPath, script, ...addresses], {
    env: { PATH: process.env.PATH },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const ended = once(holder, 'exit').then(() => [{ error: 'the private network has ended' }]);
  async function reply() {
    const [{ error }, socket] = await Promise.race([once(holder, 'message'), ended]);
    if (error) throw new Error(error);
    return socket;
  }
  let turn = reply();
  await turn;
  const listeners = [];
  const system = {
    hosts: `127.0.0.1 localhost ${hosts.join(' ')}\n::1 ip6-localhost\n`,
    'nsswitch.conf': 'hosts: files\n',
    passwd: readFileSync('/etc/passwd'),
  };

  /** Gives each connection to a port inside to `accept`. Resolves with the port; 0 takes a free one. */
  async function onConnection(accept, port = 0, address = '127.0.0.1'): Promise<number> {
    turn = turn.catch(() => undefined).then(() => holder.send({ port, address }) && reply());
    const listener = (await turn).on('connection', accept);
    listeners.push(listener);
    return listener.address().port;
  }

  function start(command: string, args: string[], { env, etc, cwd, input = '' }: RunOptions = {}) {
    const folder = folderOf({ ...system, ...etc });
    const enter = ['--target', `${holder.pid}`, '--net', ...(isRoot ? [] : ['--user', '--preserve-credentials'])];
    const ownEtc = ['unshare', '--mount', 'sh', '-c', 'mount -n --bind "$0" /etc && exec "$@"', folder.root];
    const child = spawn('nsenter', [...enter, ...ownEtc, command, ...args], {
      cwd,
      env: { PATH: pathWithTools(), HOME: '/nonexistent', ...env },
    });
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr']) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        output[stream] += text;
      });
    }
    child.stdin.on('error', () => undefined).end(input);
    const done = once(child, 'close').then(([code]) => ({ code, ...output }));
    return { child, output, done: done.finally(folder[Symbol.dispose]) };
  }

  function close() {
    for (const listener of listeners) listener.close();
    holder.kill();
  }

  return {
    /** Serves a port inside with an HTTP, TLS or TCP server of this process, which need not listen itself. */
    serve: (server, port?: number, address?: string) =>
      onConnection((socket) => server.emit('connection', socket), port, address),
    /** Leads a port inside to one on this machine's loopback. */
    relay: (outside: number, port = outside, address?: string) =>
      onConnection((near) => pipeline(near, connect(outside, '127.0.0.1'), near, () => near.destroy()), port, address),
    start,
    run: (command: string, args: string[], options?: RunOptions) => start(command, args, options).done,
    close,
    [Symbol.dispose]: close,
  };
}
