import { spawn } from 'node:child_process';
import { openSync } from 'node:fs';
import { join } from 'node:path';
import { files } from '../cluster/layout.ts';
import { exec, until } from '../exec.ts';
import type { Sandbox } from '../sandbox.ts';
import { cliPath } from './stage.ts';

/** Starts a Landfall that may outlive the demo. The sandbox ends it when it stops. */
export function leaveRunning(sandbox: Sandbox, args: string[]): void {
  const log = openSync(join(files(sandbox.layout.folder).logs, `landfall-${args[0]}.log`), 'a');
  const child = spawn(process.execPath, [cliPath, ...args, '--kubeconfig', sandbox.kubeconfig], {
    env: sandbox.env,
    detached: true,
    stdio: ['ignore', log, log],
  });
  child.unref();
  sandbox.adopt(child.pid ?? 0);
}

export async function installController(sandbox: Sandbox): Promise<void> {
  await sandbox.kubectl(['apply', '--server-side', '-f', '-'], await exec(process.execPath, [cliPath, 'crds']));
  await until('the CRDs', () => sandbox.kubectl(['wait', '--for=condition=Established', 'crd', '--all']));
  leaveRunning(sandbox, ['controller']);
}

export function applyAll(sandbox: Sandbox, items: unknown[], namespace = 'default'): Promise<string> {
  return sandbox.kubectl(
    ['apply', '-n', namespace, '-f', '-'],
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  );
}
