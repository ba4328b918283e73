import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../sandbox/exec.ts';
import { pathWithTools } from '../../sandbox/tools/install.ts';

/** Runs other projects' real controllers beside a test. A peer's folder holds its programs, and its CRDs in `crds/`. */

async function established(sandbox, applied: string) {
  const names = applied.split('\n').filter(Boolean);
  await until('the CRDs', () => sandbox.kubectl(['wait', '--for=condition=Established', ...names]));
}

const installed = new Map<string, Promise<void>>();

export function installRealCrds(sandbox, folder: string) {
  const args = ['apply', '--server-side', '--force-conflicts', '-o', 'name', '-f', join(folder, 'crds')];
  if (!installed.has(folder))
    installed.set(
      folder,
      sandbox.kubectl(args).then((applied) => established(sandbox, applied)),
    );
  return installed.get(folder);
}

/** A stand-in's CRDs. One that is there stays, as it may be the real one. */
export async function installMissingCrds(sandbox, crds) {
  for (const crd of crds) {
    await sandbox.kubectl(['create', '-f', '-'], JSON.stringify(crd)).catch((error) => {
      if (!/AlreadyExists/.test(error.message)) throw error;
    });
  }
  await established(sandbox, crds.map(({ metadata }) => `crd/${metadata.name}`).join('\n'));
}

/**
 * Runs a program until the test ends. It gets no more of the environment than `env`, so that it finds no login or proxy
 * of the machine's. `LANDFALL_PEER_LOGS` names a folder that keeps what it prints.
 */
export function startPeer(site, name: string, command: string, args: string[], env = {}) {
  const folder = join(site.folder, name);
  mkdirSync(folder, { recursive: true });
  const log = openSync(join(process.env.LANDFALL_PEER_LOGS ?? folder, `${site.namespace}-${name}.log`), 'a');
  const child = spawn(command, args, {
    cwd: folder,
    env: { PATH: pathWithTools(), HOME: folder, TMPDIR: folder, ...env },
    stdio: ['ignore', log, log],
  });
  const ended = once(child, 'exit');
  site.onClose(() => child.kill('SIGKILL') && ended);
  return child;
}
