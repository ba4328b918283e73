import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { exec, listenOnLoopback } from '../exec.ts';
import type { ProgramName } from '../tools/catalog.ts';
import { ensureTools, pathWithTools } from '../tools/install.ts';
import {
  apiServiceAddress,
  dockerConfigFor,
  files,
  gatewayAddress,
  kubeconfigFor,
  type Layout,
  type Ports,
} from './layout.ts';

export interface LaunchOptions {
  /** Default 2. */
  nodes?: number;
  /** Simulate the nodes even where real ones could run. */
  simulated?: boolean;
  /** Outlive this process. */
  keep?: boolean;
  /** Default: a new temporary folder. */
  folder?: string;
  say?(line: string): void;
}

const controlPlane: ProgramName[] = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubectl',
  'docker-registry',
];
const nodeTools: ProgramName[] = [
  'kubelet',
  'containerd',
  'containerd-shim-runc-v2',
  'ctr',
  'runc',
  'ptp',
  'host-local',
  'loopback',
  'busybox-static',
];
const namespaceFlags = ['--net', '--mount', '--pid', '--kill-child', '--mount-proc'];

/** Why this machine can run no real node, if it cannot. */
export async function whyNoRealNodes(): Promise<string | undefined> {
  if (process.platform !== 'linux') return 'this is not Linux';
  if (process.getuid?.() !== 0) return 'this is not root';
  return exec('unshare', [...namespaceFlags, 'ip', 'link', 'set', 'lo', 'up']).then(
    () => undefined,
    () => 'namespaces cannot be made here, or iproute2 is missing',
  );
}

async function writeCredentials({ folder, ports, token }: Layout): Promise<void> {
  const { cert, key, kubeconfig, dockerConfig } = files(folder);
  const names = `subjectAltName=IP:127.0.0.1,IP:${gatewayAddress},IP:${apiServiceAddress},DNS:localhost`;
  await exec('openssl', [
    'req',
    '-x509',
    '-newkey',
    'rsa:2048',
    '-nodes',
    '-days',
    '30',
    '-subj',
    '/CN=sandbox',
    '-keyout',
    key,
    '-out',
    cert,
    '-addext',
    names,
  ]);
  writeFileSync(kubeconfig, kubeconfigFor(`https://127.0.0.1:${ports.api}`, readFileSync(cert, 'utf8'), token), {
    mode: 0o600,
  });
  mkdirSync(dockerConfig);
  writeFileSync(
    join(dockerConfig, 'config.json'),
    dockerConfigFor([ports.basic, ports.bearer].map((port) => `localhost:${port}`)),
  );
}

/** Bundled, so that the holder is one process that needs nothing of the checkout. */
async function bundleHolder(folder: string): Promise<string> {
  const outfile = join(folder, 'holder.mjs');
  const banner = { js: "import { createRequire as __cr } from 'node:module'; const require = __cr(import.meta.url);" };
  await build({
    entryPoints: [fileURLToPath(new URL('holder.ts', import.meta.url))],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    banner,
  });
  return outfile;
}

/** Starts a sandbox, and resolves with its layout once its nodes are Ready. */
export async function launch({
  nodes = 2,
  simulated,
  keep,
  folder: given,
  say = () => undefined,
}: LaunchOptions): Promise<Layout> {
  const obstacle = await whyNoRealNodes();
  const [isolated, realNodes] = [!obstacle, !obstacle && !simulated];
  if (obstacle) say(`The control plane and registries are real, but the nodes are simulated, as ${obstacle}.`);
  await ensureTools(realNodes ? [...controlPlane, ...nodeTools] : controlPlane, say);

  const folder = given ?? mkdtempSync(join(tmpdir(), 'landfall-'));
  mkdirSync(files(folder).logs, { recursive: true, mode: 0o700 });
  const names = ['api', 'open', 'basic', 'bearer', 'token', 'etcd', 'etcdPeer'] as const;
  const listeners = names.map((name) => ({ name, server: createServer() }));
  const ports = {} as Ports;
  for (const { name, server } of listeners) ports[name] = await listenOnLoopback(server);
  const nodeNames = Array.from({ length: nodes }, (_, index) => `node${index + 1}`);
  const layout: Layout = {
    folder,
    isolated,
    realNodes,
    ports,
    nodes: nodeNames,
    token: randomBytes(16).toString('hex'),
  };
  writeFileSync(files(folder).layout, JSON.stringify(layout), { mode: 0o600 });
  await writeCredentials(layout);

  const log = join(files(folder).logs, 'holder.log');
  const output = openSync(log, 'a');
  const command = [process.execPath, await bundleHolder(folder), folder, keep ? 'keep' : 'tied'];
  // The shell is PID 1 in its place, as it reaps the orphans that runtimes leave, and Node does not.
  const [program = '', ...args] = isolated
    ? ['unshare', ...namespaceFlags, 'bash', '-c', '"$@"; exit', 'init', ...command]
    : command;
  const forwarded = listeners.filter(({ name }) => isolated && !name.startsWith('etcd'));
  for (const { server } of listeners) if (!forwarded.some((entry) => entry.server === server)) server.close();
  const tools = join(pathWithTools().split(':')[0] ?? '', '..');
  const { GOGC, GOMAXPROCS } = process.env;
  const env = { PATH: pathWithTools(), HOME: folder, LANDFALL_TOOLS: tools, GOGC, GOMAXPROCS };
  const holder = spawn(program, args, { detached: true, env, stdio: ['ignore', output, output, 'ipc'] });
  layout.pid = holder.pid;
  writeFileSync(files(folder).layout, JSON.stringify(layout));
  const ended = once(holder, 'exit').then(() => {
    throw new Error(
      `The sandbox did not start. Its logs are in ${files(folder).logs}:\n${readFileSync(log, 'utf8').slice(-2000)}`,
    );
  });
  await Promise.race([once(holder, 'message'), ended]);
  for (const { name, server } of forwarded) holder.send(ports[name], server, () => server.close());
  await Promise.race([once(holder, 'message'), ended]);
  holder.unref();
  holder.channel?.unref();
  return layout;
}
