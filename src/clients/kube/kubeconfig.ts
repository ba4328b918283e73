import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { isRecord, parseJson } from '../../base/json.ts';
import { messageOf, Refusal } from '../../base/problem.ts';
import { didYouMean, listed } from '../../base/text.ts';
import type { Connection } from './api.ts';
import { type ExecConfig, execLogin, fixedLogin, type KubeLogin, tokenFileLogin } from './login.ts';

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
}

type KubeconfigEntry = Record<string, unknown> & { folder: string };
type Section = 'cluster' | 'user' | 'context';
type MergedKubeconfig = Record<Section, Map<string, KubeconfigEntry>> & { current?: string };

const serviceAccountFolder = '/var/run/secrets/kubernetes.io/serviceaccount';

function unusable(cause: string, fix = 'Set KUBECONFIG, or pass --kubeconfig FILE and --context NAME.'): Refusal {
  return new Refusal({ reason: 'ClusterUnreachable', cause, fix });
}

function readText(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw unusable(`${path} cannot be read: ${messageOf(error)}.`);
  }
}

async function parseKubeconfig(content: string, path: string): Promise<Record<string, unknown>> {
  let document = parseJson(content);
  if (document === undefined) {
    const parsed = (await import('./kubeconfig-yaml.ts')).parseDocument(content, { uniqueKeys: false, merge: true });
    const [error] = parsed.errors;
    // Only its line is given: the parser's own message quotes it, and it may hold a token.
    if (error) throw unusable(`The kubeconfig ${path} is not valid YAML, at line ${error.linePos?.[0].line ?? 1}.`);
    document = parsed.toJS() ?? {};
  }
  if (!isRecord(document)) throw unusable(`${path} is not a kubeconfig.`);
  return document;
}

/** As in kubectl, the first file to define a name wins, and a path is relative to the file that holds it. */
async function merge(paths: string[], read = readText): Promise<MergedKubeconfig> {
  const merged: MergedKubeconfig = { cluster: new Map(), user: new Map(), context: new Map() };
  for (const path of paths) {
    const document = await parseKubeconfig(read(path), path);
    merged.current ||= text(document['current-context']);
    for (const section of ['cluster', 'user', 'context'] as const) {
      const entries = document[`${section}s`];
      for (const entry of Array.isArray(entries) ? entries.filter(isRecord) : []) {
        const [name, body] = [String(entry.name), entry[section]];
        if (!merged[section].has(name) && isRecord(body)) merged[section].set(name, { ...body, folder: dirname(path) });
      }
    }
  }
  return merged;
}

function text(value: unknown): string | undefined {
  return (typeof value === 'string' && value !== '') || typeof value === 'number' ? String(value) : undefined;
}

function pem(entry: KubeconfigEntry, field: string): string | undefined {
  const [data, path] = [text(entry[`${field}-data`]), text(entry[field])];
  if (data) return Buffer.from(data, 'base64').toString();
  return path && readText(resolve(entry.folder, path));
}

function loginOf(user: KubeconfigEntry, cluster: KubeconfigEntry): KubeLogin {
  const headers: Record<string, string> = {};
  if (text(user.as)) headers['impersonate-user'] = String(user.as);
  const certificate = { cert: pem(user, 'client-certificate'), key: pem(user, 'client-key'), headers };
  const provider = isRecord(user['auth-provider']) ? user['auth-provider'].config : undefined;
  const token = text(user.token) ?? (isRecord(provider) ? text(provider['id-token']) : undefined);
  if (token) return fixedLogin({ ...certificate, authorization: `Bearer ${token}` });
  if (text(user.tokenFile)) return tokenFileLogin(resolve(user.folder, String(user.tokenFile)), certificate);
  if (isRecord(user.exec) && text(user.exec.command)) {
    const exec = user.exec as unknown as ExecConfig;
    const command = /[\\/]/.test(exec.command) ? resolve(user.folder, exec.command) : exec.command;
    const clusterInfo = { server: String(cluster.server), ca: pem(cluster, 'certificate-authority') };
    return execLogin({ ...exec, command }, clusterInfo, certificate);
  }
  const basic = text(user.username) && Buffer.from(`${user.username}:${user.password}`).toString('base64');
  return fixedLogin({ ...certificate, authorization: basic && `Basic ${basic}` });
}

function connectionOf(merged: MergedKubeconfig, wanted: string | undefined): Connection {
  const name = wanted ?? merged.current;
  const known = [...merged.context.keys()];
  const choose = known.length > 0 ? `Pass --context with one of ${listed(known, 5)}.` : undefined;
  if (!name) throw unusable('The kubeconfig has no current context.', choose);
  const context = merged.context.get(name);
  if (!context) throw unusable(`The kubeconfig has no context "${name}".${didYouMean(name, known)}`, choose);
  const cluster = merged.cluster.get(String(context.cluster));
  const server = text(cluster?.server)?.replace(/^(?!https?:\/\/)/, 'https://');
  if (!cluster || !server || !URL.canParse(server)) throw unusable(`Context "${name}" names no server.`, choose);
  return {
    server,
    namespace: text(context.namespace) ?? 'default',
    inCluster: false,
    proxy: text(cluster['proxy-url']),
    tls: {
      ca: pem(cluster, 'certificate-authority'),
      servername: text(cluster['tls-server-name']),
      insecure: cluster['insecure-skip-tls-verify'] === true,
    },
    login: loginOf(merged.user.get(String(context.user)) ?? { folder: '' }, cluster),
  };
}

/** Each names a file to read, a program to run or another host to ask. */
const notForTenants = [
  'certificate-authority',
  'client-certificate',
  'client-key',
  'tokenFile',
  'exec',
  'auth-provider',
  'proxy-url',
];

/** For a kubeconfig that someone else wrote, which may hold only what it needs. `from` names it in messages. */
export async function connectionFromText(content: string, from: string): Promise<Connection> {
  const merged = await merge([from], () => content);
  const entries = [...merged.cluster.values(), ...merged.user.values()];
  const field = notForTenants.find((key) => entries.some((entry) => entry[key]));
  if (!field) return connectionOf(merged, undefined);
  throw unusable(
    `The kubeconfig in ${from} has ${field}, which is not used from a Secret.`,
    'Give it a token, or a certificate as data.',
  );
}

function inClusterConnection(host: string): Connection {
  return {
    server: `https://${host.includes(':') ? `[${host}]` : host}:${process.env.KUBERNETES_SERVICE_PORT ?? 443}`,
    namespace: readText(join(serviceAccountFolder, 'namespace')).trim(),
    inCluster: true,
    tls: { ca: readText(join(serviceAccountFolder, 'ca.crt')) },
    login: tokenFileLogin(join(serviceAccountFolder, 'token')),
  };
}

/** Finds the cluster as kubectl does, except that it never falls back to localhost:8080. */
export async function loadConnection({ kubeconfig, context }: ClusterFlags = {}): Promise<Connection> {
  if (kubeconfig) return connectionOf(await merge([kubeconfig]), context);
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  const candidates = KUBECONFIG ? KUBECONFIG.split(delimiter).filter(Boolean) : [join(homedir(), '.kube', 'config')];
  const present = candidates.filter((path) => existsSync(path));
  if (present.length > 0) return connectionOf(await merge(present), context);
  if (KUBERNETES_SERVICE_HOST) return inClusterConnection(KUBERNETES_SERVICE_HOST);
  throw unusable(`There is no kubeconfig at ${candidates.join(' or ')}.`);
}
