import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { ClusterFlags } from '../../base/cluster-flags.ts';
import { unique } from '../../base/collections.ts';
import { hour, parseDuration } from '../../base/duration.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { basicLoginIn } from '../http/proxy.ts';
import type { Connection } from './api.ts';
import type { PluginOptions } from './exec-plugin.ts';
import { type Choice, choose, chooseAnother } from './kubeconfig-choice.ts';
import { type Kubeconfig, parseKubeconfig, quotedName, unusable } from './kubeconfig-file.ts';
import { checkChoice, entryFault } from './kubeconfig-rules.ts';
import { fixedLogin } from './login.ts';
import { caOf, readText } from './login-files.ts';
import { throwAsStored } from './stored-kubeconfig.ts';
import { impersonation, loginOf } from './user-login.ts';

export type { ClusterFlags };

const accountFolder = '/var/run/secrets/kubernetes.io/serviceaccount';

function serverOf({ cluster, context }: Choice, files: Kubeconfig[]): URL {
  const { server } = cluster;
  if (!server) {
    const cause = context
      ? `Context ${quotedName(context.name)} names no server.`
      : 'The kubeconfig has no current context.';
    throw chooseAnother(cause, files, 'context');
  }
  const address = server.includes('://') ? server : `http://${server}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  throw entryFault('Cluster', cluster, ['a server that is no URL', 'Write it as https://HOST:PORT.']);
}

function connectionOf(choice: Choice, files: Kubeconfig[], options: PluginOptions = {}): Connection {
  const { cluster, user, context } = choice;
  const url = serverOf(choice, files);
  checkChoice(choice);
  const server = url.origin + url.pathname.replace(/\/+$/, '');
  const isTls = url.protocol === 'https:';
  const ca = isTls ? caOf(cluster) : undefined;
  const authorization = basicLoginIn(url);
  return {
    server,
    namespace: context?.namespace ?? 'default',
    inCluster: false,
    proxy: cluster['proxy-url'],
    disableCompression: cluster['disable-compression'],
    tls: { ca, servername: cluster['tls-server-name'], insecure: cluster['insecure-skip-tls-verify'] },
    headers: { ...impersonation(user), ...(authorization && { authorization }) },
    // As with kubectl, no login of the user's is sent in the clear.
    login: isTls ? loginOf(user, { ...cluster, server }, ca, options) : fixedLogin({}),
  };
}

const embed = `Embed the file, as this does: ${kubectl.exportContext()}`;
const useToken = "Give the user a token in its place, such as a ServiceAccount's.";

/** Each names a file to read, a program to run or another host to ask. With it, what to do instead. */
const notForTenants = {
  'certificate-authority': embed,
  'client-certificate': embed,
  'client-key': embed,
  tokenFile: useToken,
  exec: useToken,
  'auth-provider': useToken,
  'proxy-url': 'Remove it, and name a server that can be reached without it.',
};

/** Room for a whole bundle of CAs, and for far more fields than one cluster needs. Parsing holds up all others. */
const tenantLimits = { characters: 512 * 2 ** 10, tokens: 5000 };

async function tenantConnection(content: string, from: string): Promise<Connection> {
  const { hasMoreTokens } = await import('./kubeconfig-yaml.ts');
  if (content.length > tenantLimits.characters || hasMoreTokens(content, tenantLimits.tokens))
    throw unusable(`The kubeconfig in ${from} is too large.`, `Keep one context: ${kubectl.exportContext()}`);
  if (/^[A-Za-z0-9+/=\s]+$/.test(content) && Buffer.from(content, 'base64').includes('clusters'))
    throw unusable(`The kubeconfig in ${from} is in base64 twice.`, 'Store the file as it is: kubectl encodes it.');
  const file = await parseKubeconfig(content, from);
  // What the current context does not use is never read or run.
  const choice = choose([file], {});
  const used: Record<string, unknown> = { ...choice.cluster, ...choice.user };
  if (used.token === 'REDACTED' || Object.values(used).includes('DATA+OMITTED'))
    throw unusable(
      `The kubeconfig in ${from} is redacted.`,
      `Store all of it, as this prints it: ${kubectl.exportContext()}`,
    );
  for (const [field, fix] of Object.entries(notForTenants))
    if (used[field]) throw unusable(`The kubeconfig in ${from} has ${field}, which is not used from a Secret.`, fix);
  return { ...connectionOf(choice, [file]), storedIn: from };
}

/** For a kubeconfig that someone else wrote, which may use only what it holds. `from` names it in messages. */
export function connectionFromText(content: string, from: string): Promise<Connection> {
  return tenantConnection(content, from).catch((error: unknown) => throwAsStored(error, from));
}

function podAccount(): Choice | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = 443 } = process.env;
  if (!host) return undefined;
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
  return {
    cluster: { server, 'certificate-authority': join(accountFolder, 'ca.crt') },
    user: { tokenFile: join(accountFolder, 'token') },
  };
}

function podNamespace(): string | undefined {
  if (!process.env.KUBERNETES_SERVICE_HOST || !existsSync(join(accountFolder, 'token'))) return undefined;
  const file = join(accountFolder, 'namespace');
  return process.env.POD_NAMESPACE || (existsSync(file) ? readText(file).trim() : undefined);
}

/** Finds the cluster as kubectl does, except that it never falls back to localhost:8080. */
export async function loadConnection(flags: ClusterFlags = {}, options: PluginOptions = {}): Promise<Connection> {
  const { KUBECONFIG, KUBERNETES_MASTER: master } = process.env;
  const candidates = KUBECONFIG ? KUBECONFIG.split(delimiter).filter(Boolean) : [join(homedir(), '.kube', 'config')];
  const paths = flags.kubeconfig ? [flags.kubeconfig] : unique(candidates).filter((path) => existsSync(path));
  const files = await Promise.all(paths.map(async (path) => parseKubeconfig(readText(path), path)));
  const pod = podAccount();
  const choice = choose(files, flags, pod ?? { cluster: { server: master }, user: {} });
  if (!choice.cluster.server && files.length === 0)
    throw unusable(`There is no kubeconfig at ${candidates.join(' or ')}.`);
  const connection = connectionOf(choice, files, options);
  const { requestTimeout = '0' } = flags;
  return {
    ...connection,
    namespace: choice.context?.namespace ?? podNamespace() ?? connection.namespace,
    inCluster: pod !== undefined && !choice.cluster.file && !flags.server,
    requestTimeoutMs: Math.min(hour, parseDuration(requestTimeout.replace(/^[0-9]+$/, '$&s'))) || undefined,
  };
}

/** For a kubeconfig that the administrator's configuration names. `entry` says where, such as `cluster staging`. */
export async function configuredConnection(
  { kubeconfig, context }: Pick<ClusterFlags, 'kubeconfig' | 'context'>,
  entry: string,
  options: PluginOptions,
): Promise<Connection> {
  const storedIn = `${kubeconfig ?? 'the default file'} (${entry} of Landfall's configuration)`;
  const refuse = (error: unknown): never => throwAsStored(error, storedIn, "the entry's context");
  const { login, ...connection } = await loadConnection({ kubeconfig, context }, options).catch(refuse);
  return {
    ...connection,
    storedIn,
    login: { credential: () => login.credential().catch(refuse), drop: (refused) => login.drop(refused) },
  };
}
