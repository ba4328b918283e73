import { accessSync, constants, existsSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isRecord, parseJson, valueAt, withValue } from '../../base/json.ts';
import { messageOf } from '../../base/problem.ts';
import * as tools from '../../model/commands/tools.ts';
import { codeOf } from '../http/client.ts';
import { parseKubeconfig, type UserEntry } from './kubeconfig-file.ts';
import { readYaml, writeYaml } from './kubeconfig-yaml.ts';
import { loginFailed } from './login.ts';
import { readText } from './login-files.ts';

export type ProviderConfig = Record<string, string | null>;

/** The settings of the user's auth-provider, as its file has them now. */
export async function savedConfig({ name, file = '' }: UserEntry): Promise<ProviderConfig | undefined> {
  if (!existsSync(file)) return undefined;
  const { user: users } = await parseKubeconfig(readText(file), file);
  return users.find((user) => user.name === name)?.['auth-provider']?.config;
}

function withConfig(text: string, name: string | undefined, config: ProviderConfig): string {
  const document = valueAt(readYaml(text), ['value']);
  const users = valueAt(document, ['users']);
  const index = Array.isArray(users) ? users.findIndex((user) => isRecord(user) && user.name === name) : -1;
  if (index < 0) throw new Error('the user is no longer there');
  const changed = withValue(document, ['users', index, 'user', 'auth-provider', 'config'], config);
  return parseJson(text) ? `${JSON.stringify(changed, null, 2)}\n` : writeYaml(changed);
}

/** Under kubectl's own lock, and with no wait while it is held, so that no Ctrl-C leaves it behind. */
function whileLocked(lock: string, work: () => void): void {
  writeFileSync(lock, '', { flag: 'wx' });
  try {
    work();
  } finally {
    rmSync(lock);
  }
}

/** Writes in place, which keeps the file's owner, mode and links. With no `config`, it only checks that it could. */
export async function updateConfig({ name, file = '' }: UserEntry, config: ProviderConfig | undefined): Promise<void> {
  const lock = `${file}.lock`;
  const write = (): void =>
    config ? writeFileSync(file, withConfig(readText(file), name, config)) : accessSync(file, constants.W_OK);
  for (let tries = 1; ; tries++) {
    try {
      return whileLocked(lock, write);
    } catch (error) {
      const isLocked = codeOf(error) === 'EEXIST';
      const fix = isLocked
        ? `If no kubectl is running: ${tools.removeFile(lock)}`
        : 'Make the file and its folder writable.';
      if (!isLocked || tries === 10)
        throw loginFailed(`A new token cannot be saved in ${file}: ${messageOf(error)}.`, fix);
      await sleep(100);
    }
  }
}
