import { isRecord, parseJson } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import type { AddressGuard } from '../http/address.ts';
import type { Connection } from '../kube/api.ts';
import { execLogin, unattended } from '../kube/exec-plugin.ts';
import { basicLogin, fixedLogin, type KubeLogin } from '../kube/login.ts';
import { type Borrower, cloudLogin, requireChosenServer } from './cloud-login.ts';
import { type AwsAuth, eksLogin } from './eks-token.ts';
import type { ArgoSecret } from './installation.ts';
import { cloudAuthOf, flagIn, type LoginProgram } from './login-programs.ts';

interface ClusterConfig {
  bearerToken?: string;
  username?: string;
  password?: string;
  proxyUrl?: string;
  disableCompression?: boolean;
  tlsClientConfig?: { insecure?: boolean; serverName?: string; caData?: string; certData?: string; keyData?: string };
  awsAuthConfig?: AwsAuth;
  execProviderConfig?: LoginProgram;
}

export interface LoginRules extends Borrower {
  execCommands?: readonly string[];
  /** The administrator's configuration names the Secret's server. */
  isListed?: boolean;
  /** For a server and a proxy that a tenant may have chosen. */
  guard?: AddressGuard;
}

const pem = (data: string | undefined): string | undefined => data && Buffer.from(data, 'base64').toString();

function awsAuthOf({ awsAuthConfig, execProviderConfig: exec }: ClusterConfig): AwsAuth | undefined {
  if (exec?.command !== 'argocd-k8s-auth' || exec.args?.[0] !== 'aws') return awsAuthConfig;
  const after = (flag: string): string | undefined => flagIn(exec, flag);
  return { clusterName: after('--cluster-name'), roleARN: after('--role-arn'), profile: after('--profile') };
}

function loginOf(secret: ArgoSecret, config: ClusterConfig, rules: LoginRules): KubeLogin {
  const { execCommands = [], isAdministrators, isPerson } = rules;
  const { tlsClientConfig: tls, execProviderConfig: exec, bearerToken, username, password } = config;
  const server = secret.fields.server ?? '';
  const certificate = { cert: pem(tls?.certData), key: pem(tls?.keyData) };
  const aws = awsAuthOf(config);
  if (aws) {
    requireChosenServer('AWS', secret, rules);
    return eksLogin(aws, server);
  }
  if (exec && !execCommands.includes(exec.command)) {
    const cloud = cloudAuthOf(exec);
    if (cloud) return cloudLogin(cloud, secret, { isAdministrators, isPerson });
    const cause = `Cluster Secret ${secret.name} logs in by running ${exec.command}, which the administrator has not allowed.`;
    const fix = `In Landfall's configuration: argocd: {execCommands: [${JSON.stringify(exec.command)}]}`;
    throw new Refusal({ reason: 'Forbidden', cause, fix });
  }
  if (exec) {
    const env = Object.entries(exec.env ?? {}).map(([name, value]) => ({ name, value }));
    const cluster = { server, 'certificate-authority-data': tls?.caData };
    const options = isPerson ? {} : { ...unattended, quiet: true };
    return execLogin({ ...exec, env, interactiveMode: 'Never' }, cluster, options, certificate);
  }
  const basic = username && basicLogin(username, password);
  return fixedLogin({ ...certificate, authorization: bearerToken ? `Bearer ${bearerToken}` : basic });
}

export function connectionFromSecret(secret: ArgoSecret, rules: LoginRules = {}): Connection {
  const { server = '', config: text = '{}' } = secret.fields;
  const parsed = parseJson(text);
  if (!isRecord(parsed) || !URL.canParse(server)) {
    const cause = `Cluster Secret ${secret.name} needs a URL in server and a JSON object in config.`;
    throw new Refusal({ reason: 'ClusterUnreachable', cause, fix: 'Correct the Secret.' });
  }
  const config: ClusterConfig = parsed;
  const { caData, serverName, insecure } = config.tlsClientConfig ?? {};
  // A proxy, with the Secret's own CA, could stand in for the listed server.
  const isAdministrators = rules.isAdministrators || (rules.isListed && !config.proxyUrl);
  return {
    ...{ server, namespace: 'default', inCluster: false, proxy: config.proxyUrl || undefined },
    disableCompression: config.disableCompression,
    guard: isAdministrators ? undefined : rules.guard,
    tls: { ca: pem(caData), servername: serverName, insecure },
    login: loginOf(secret, config, { ...rules, isAdministrators }),
  };
}
