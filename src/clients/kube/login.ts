import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { minute, second } from '../../base/duration.ts';
import { parseJson, valueAt } from '../../base/json.ts';
import { messageOf, Refusal } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { type ExpiringLogin, expiringLogin } from '../http/expiring-login.ts';

export interface KubeCredential {
  authorization?: string;
  cert?: string;
  key?: string;
  headers?: Record<string, string>;
  expiresAt?: number;
}

export type KubeLogin = ExpiringLogin<KubeCredential>;

export interface ExecConfig {
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  apiVersion?: string;
  installHint?: string;
  interactiveMode?: string;
  provideClusterInfo?: boolean;
}

type ClusterInfo = { server: string; ca?: string };

export function fixedLogin(credential: KubeCredential): KubeLogin {
  return { credential: async () => credential, drop: () => undefined };
}

function loginFailed(cause: string, fix = 'Log in again, so that kubectl works with this context.'): Refusal {
  return new Refusal({ reason: 'ClusterUnreachable', cause, fix });
}

/** The kubelet rotates the file, so it is read again each minute. */
export function tokenFileLogin(path: string, base: KubeCredential = {}): KubeLogin {
  return expiringLogin<KubeCredential>(async () => {
    const token = await readFile(path, 'utf8').catch((error: unknown) => {
      throw loginFailed(`The token file cannot be read: ${messageOf(error)}.`);
    });
    return { ...base, authorization: `Bearer ${token.trim()}`, expiresAt: Date.now() + minute };
  });
}

async function runPlugin(exec: ExecConfig, cluster: ClusterInfo): Promise<string> {
  const interactive = exec.interactiveMode !== 'Never' && process.stdin.isTTY === true;
  const authority = cluster.ca && Buffer.from(cluster.ca).toString('base64');
  const clusterInfo = { server: cluster.server, 'certificate-authority-data': authority };
  const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo : undefined };
  const env = {
    ...process.env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
  };
  const plugin = spawn(exec.command, exec.args ?? [], {
    env,
    stdio: interactive ? ['inherit', 'pipe', 'inherit'] : ['ignore', 'pipe', 'pipe'],
    // A person may be logging in with a browser.
    timeout: interactive ? 5 * minute : minute,
  });
  const ended = once(plugin, 'close').catch((error: unknown) => {
    throw loginFailed(`The login plugin cannot be run: ${messageOf(error)}.`, exec.installHint);
  });
  const printed = [plugin.stdout, plugin.stderr].map((stream) => (stream ? text(stream) : ''));
  const [[code], stdout = '', stderr = ''] = await Promise.all([ended, ...printed]);
  if (code === 0) return stdout;
  throw loginFailed(`The login plugin ${exec.command} failed: ${oneLine(stderr) || `exit ${code}`}`);
}

export function execLogin(exec: ExecConfig, cluster: ClusterInfo, base: KubeCredential = {}): KubeLogin {
  return expiringLogin<KubeCredential>(async () => {
    const reply = parseJson(await runPlugin(exec, cluster));
    const field = (name: string): string | undefined => {
      const value = valueAt(reply, ['status', name]);
      return typeof value === 'string' && value !== '' ? value : undefined;
    };
    const [token, cert, expiry] = [field('token'), field('clientCertificateData'), field('expirationTimestamp')];
    if (!token && !cert) throw loginFailed(`The login plugin ${exec.command} printed no token and no certificate.`);
    return {
      ...base,
      ...(token && { authorization: `Bearer ${token}` }),
      ...(cert && { cert, key: field('clientKeyData') }),
      expiresAt: expiry ? Date.parse(expiry) - 10 * second : undefined,
    };
  });
}
