import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { shell } from '../../../src/base/shell.ts';
import type { Identity } from '../certificates.ts';
import { cliPath } from '../cli.ts';
import { folderOf } from '../files.ts';
import { listPath, root } from './company.ts';

type Fields = Record<string, unknown>;

/** How it differs from `usual`, or for a failure, what kubectl and Landfall each say. */
type Outcome = { sees?: Fields; fails?: undefined } | { fails: [kubectl: RegExp, landfall: RegExp] };

export type Row = Outcome & {
  name: string;
  /** Over the fields of a kubeconfig that works. */
  cluster?: Fields;
  context?: Fields;
  /** In place of a token. */
  user?: Fields;
  /** In the home folder, where the tools also run. They may replace `.kube/config`. */
  files?: Fields;
  etc?: Fields;
  env?: Record<string, string>;
  flags?: string[];
  terminal?: boolean;
  /** The folder `pod` is mounted as a ServiceAccount's. */
  inPod?: boolean;
  identity?: Identity;
  proxyIdentity?: Identity;
  proxyRefuses?: string;
  tls?: Fields;
  /** Answered with 401, in any request. */
  refusesLogin?: string;
  /** Sees each listing first, and returns true for one that it has answered. */
  respond?(response, request: { url: URL; nth: number; login?: string }): unknown;
  /** The issuer's status and body for a refresh. */
  issue?(form: Fields): [number, unknown];
  /** More to compare, from the files and the output. */
  also?(read: (name: string) => string, output: string): Fields;
  /** Where Landfall differs on purpose. `why` is the wording of docs/administration/connecting.md. */
  landfall?: { why: string; sees?: Fields; says?: RegExp };
};

export const server = 'https://api.company.test:6443';
export const plainServer = 'http://api.company.test:8080';
export const base64 = (text: string) => Buffer.from(text).toString('base64');
export const noCa = { 'certificate-authority-data': undefined };
export const usual = {
  listed: ['shop'],
  path: listPath(),
  login: 'Bearer secret',
  sni: 'api.company.test',
  gzip: true,
};
export const plain = { login: undefined, sni: undefined };

export function kubeconfig(
  { cluster = {}, user = { token: 'secret' }, context = {} }: Partial<Row> = {},
  name = 'dev',
) {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster: { server, 'certificate-authority-data': base64(root.cert), ...cluster } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, ...context } }],
  };
}

export const kubeconfigText = (row?: Partial<Row>) => stringify(kubeconfig(row), { lineWidth: 0 });

const commands = {
  kubectl: ['kubectl', 'get', 'imagerollouts', '-o', 'json'],
  landfall: [process.env.LANDFALL_NODE ?? process.execPath, cliPath, 'status', '-o', 'json'],
};

const account = '/var/run/secrets/kubernetes.io/serviceaccount';
const mountAccount = `mount -n -t tmpfs none /var/run && mkdir -p ${account} && cp pod/* ${account} && exec "$@"`;

/** Lists the rollouts with one tool, and gives what it printed and what the servers saw. */
export async function attempt(company, row: Row, tool: keyof typeof commands) {
  const files = { '.kube/config': kubeconfigText(row), ...row.files };
  using home = folderOf(Object.fromEntries(Object.entries(files).filter(([, content]) => content !== undefined)));
  for (const [name, content] of Object.entries(files))
    if (String(content).startsWith('#!')) chmodSync(join(home.root, name), 0o755);
  const seen = company.prepare(row);
  let words = [...commands[tool], ...(row.flags ?? [])];
  if (row.terminal) words = ['script', '-qec', shell`${words} > printed`, '/dev/null'];
  if (row.inPod) words = ['sh', '-c', mountAccount, 'sh', ...words];
  const options = { cwd: home.root, etc: row.etc, env: { HOME: home.root, ...row.env } };
  const { child, output, done } = company.network.start(words[0], words.slice(1), options);
  // As a person would, who reads a device code and types it into a browser.
  const read = () => /ABCD-1234/.test(output.stdout + output.stderr) && home.write({ confirmed: '' });
  for (const stream of [child.stdout, child.stderr]) stream.on('data', read);
  const { code, stdout, stderr } = await done;
  const said = row.terminal ? stdout : stderr;
  if (code !== 0) return { said };
  const listed = JSON.parse(row.terminal ? home.read('printed') : stdout).items.map(({ metadata }) => metadata.name);
  return { said, seen: { listed, ...seen, ...row.also?.(home.read, said) } };
}
