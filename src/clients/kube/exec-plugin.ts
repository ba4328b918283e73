import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration, minute, second } from '../../base/duration.ts';
import { valueAt } from '../../base/json.ts';
import { messageOf, Refusal } from '../../base/problem.ts';
import { decodeText, oneLine } from '../../base/text.ts';
import { readBody } from '../http/client.ts';
import { expiringLogin } from '../http/expiring-login.ts';
import { readDocument } from './kubeconfig-file.ts';
import { type KubeCredential, type KubeLogin, loginFailed } from './login.ts';
import { keyPairFault } from './login-files.ts';

export interface ExecConfig {
  command: string;
  args?: string[] | null;
  env?: { name: string; value?: string | null }[] | null;
  apiVersion?: string;
  installHint?: string;
  interactiveMode?: string;
  provideClusterInfo?: boolean;
}

/** By default a plugin talks to the person who ran the command, for as long as it likes. */
export interface PluginOptions {
  /** It is ended after this long. */
  patienceMs?: number;
  /** It gets no terminal, and what it says shows only in the cause of its failure. */
  quiet?: boolean;
}

/** For a process that runs unattended. There is still time to type a device code where it runs on a laptop. */
export const unattended: PluginOptions = { patienceMs: 2 * minute };

/** Node would search the PATH that the plugin's own variables set, where kubectl searches its own. */
function located({ command, env }: ExecConfig): string {
  if (/[\\/]/.test(command) || !env?.some(({ name }) => name === 'PATH')) return command;
  const paths = (process.env.PATH ?? '')
    .split(delimiter)
    .filter(Boolean)
    .map((folder) => resolve(folder, command));
  return paths.find((path) => existsSync(path)) ?? command;
}

/** A plugin is often a script, and what hangs is a program that it started. */
function end(plugin: ChildProcess, isGroup: boolean): void {
  try {
    if (plugin.pid) process.kill(isGroup ? -plugin.pid : plugin.pid, 'SIGKILL');
  } catch {
    // It has ended.
  }
}

async function runPlugin(exec: ExecConfig, cluster: object, { patienceMs, quiet }: PluginOptions): Promise<string> {
  const named = `The login plugin ${oneLine(exec.command)}`;
  const interactive = !quiet && exec.interactiveMode !== 'Never' && process.stdin.isTTY === true;
  if (exec.interactiveMode === 'Always' && !interactive)
    throw loginFailed(
      `${named} needs a terminal.`,
      'Run this in a terminal, or set exec.interactiveMode to IfAvailable.',
    );
  const spec = { interactive, cluster: exec.provideClusterInfo ? cluster : undefined };
  const env = {
    ...process.env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value ?? ''])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
  };
  const hasTerminal = !quiet && (interactive || process.stderr.isTTY);
  const detached = patienceMs !== undefined && !hasTerminal && process.platform !== 'win32';
  const plugin = spawn(located(exec), exec.args ?? [], {
    env,
    detached,
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', hasTerminal ? 'inherit' : 'pipe'],
  });
  let said = '';
  plugin.stderr?.setEncoding('utf8').on('data', (text: string) => {
    said = (said + text).slice(-450);
    if (!quiet) process.stderr.write(text);
  });
  const stop = (): void => end(plugin, detached);
  // No Ctrl-C reaches a group of its own.
  if (detached) process.once('exit', stop);
  const signal = patienceMs === undefined ? undefined : AbortSignal.timeout(patienceMs);
  signal?.addEventListener('abort', () => plugin.stdout?.destroy());
  try {
    // Not for the end of stderr, which a browser that it opened may hold.
    const [[code, killer], printed] = await Promise.all([
      once(plugin, 'exit', { signal }),
      plugin.stdout ? readBody(plugin.stdout, 2 ** 20) : '',
    ]);
    if (code === 0) return decodeText(printed);
    if (plugin.stderr) await Promise.race([finished(plugin.stderr), sleep(second, 0, { ref: false })]);
    throw loginFailed(`${named} failed: ${oneLine(said) || killer || `exit ${code}`}`);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    stop();
    if (signal?.aborted)
      throw loginFailed(`${named} gave no login in ${formatDuration(patienceMs ?? 0)}. ${oneLine(said)}`.trim());
    const fix = plugin.pid ? undefined : oneLine(exec.installHint ?? '') || 'Install it, or correct exec.command.';
    throw loginFailed(`${named} cannot be run: ${oneLine(messageOf(error))}.`, fix);
  } finally {
    process.off('exit', stop);
  }
}

/** What it printed is never quoted: it may be a token. */
async function credentialIn(printed: string, exec: ExecConfig): Promise<KubeCredential> {
  const wrong = (what: string): Refusal => loginFailed(`The login plugin ${oneLine(exec.command)} printed ${what}.`);
  const reply = valueAt(await readDocument(printed), ['value']);
  if (!valueAt(reply, ['status'])) throw wrong('no ExecCredential with a status');
  if (exec.apiVersion && (valueAt(reply, ['apiVersion']) ?? exec.apiVersion) !== exec.apiVersion)
    throw wrong(`another apiVersion than ${exec.apiVersion}, which exec.apiVersion asks for`);
  const [token, cert, key, expiry] = ['token', 'clientCertificateData', 'clientKeyData', 'expirationTimestamp']
    .map((name) => valueAt(reply, ['status', name]))
    .map((value) => (typeof value === 'string' && value !== '' ? value : undefined));
  if (!cert !== !key) throw wrong('a certificate or a key without the other');
  if (!token && !cert) throw wrong('no token and no certificate');
  const fault = cert && key && keyPairFault(cert, key);
  if (fault) throw wrong(`a certificate whose ${fault}`);
  const expiresAt = expiry ? Date.parse(expiry) - 10 * second : undefined;
  if (Number.isNaN(expiresAt)) throw wrong('an expirationTimestamp that is no time');
  return { ...(token && { authorization: `Bearer ${token}` }), ...(cert && { cert, key }), expiresAt };
}

/** `cluster` is what the plugin is told of it, under `provideClusterInfo`. `base` serves where it gives none. */
export function execLogin(
  exec: ExecConfig,
  cluster: object,
  options: PluginOptions,
  base: KubeCredential = {},
): KubeLogin {
  return expiringLogin(async () => {
    const printed = await runPlugin(exec, cluster, options).catch((error: unknown) => {
      // Node throws at once for a NUL in an argument, and quotes it.
      throw error instanceof Refusal ? error : loginFailed(`The login plugin ${oneLine(exec.command)} cannot be run.`);
    });
    return { ...base, ...(await credentialIn(printed, exec)) };
  });
}
