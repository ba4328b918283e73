import { execFile } from 'node:child_process';
import { mkdirSync, realpathSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../../sandbox/exec.ts';
import { ensureTools, toolPath } from '../../sandbox/tools/install.ts';

export interface Exit {
  /** A number, or the signal or error that ended the program. */
  code: number | string;
  stdout: string;
  stderr: string;
}

export interface Tools {
  /** Changes when a renderer does. */
  fingerprint: string;
  run(program: string, args: readonly string[], cwd: string): Promise<Exit>;
}

const renderers = ['helm', 'kustomize'] as const;

/** Runs programs with only the renderers on PATH and a proxy that nothing answers at, in case a remote source is missed. */
export async function offlineTools(scratch: string): Promise<Tools> {
  await ensureTools(renderers);
  const [bin, home] = [join(scratch, 'bin'), join(scratch, 'home')];
  for (const folder of [bin, home]) mkdirSync(folder);
  for (const name of renderers) symlinkSync(realpathSync(toolPath(name)), join(bin, name));
  const proxy = `http://127.0.0.1:${await freePort()}`;
  const proxies = ['http_proxy', 'https_proxy', 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);
  const env = {
    ...Object.fromEntries(proxies.map((name) => [name, proxy])),
    PATH: bin,
    HOME: home,
    TMPDIR: home,
    KUBECONFIG: '/dev/null',
  };
  const limits = { maxBuffer: 2 ** 28, timeout: 300_000 };
  return {
    fingerprint: renderers.map((name) => `${realpathSync(toolPath(name))} ${statSync(toolPath(name)).size}`).join(),
    run: (program, args, cwd) =>
      new Promise((resolve) => {
        execFile(program, args, { cwd, env, ...limits }, (error, stdout, stderr) =>
          resolve({ code: error ? (error.code ?? error.signal ?? 'failed') : 0, stdout, stderr }),
        ).stdin?.end();
      }),
  };
}

/** Two workers, numbered 0 and 1, take the items in turn. Both have stopped by the time this settles. */
export async function inPairs<T, R>(items: readonly T[], work: (item: T, worker: number) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const queue = [...items.entries()];
  const drain = async (worker: number): Promise<void> => {
    for (let next = queue.shift(); next; next = queue.shift()) results[next[0]] = await work(next[1], worker);
  };
  const ends = await Promise.allSettled([0, 1].map((worker) => drain(worker).finally(() => queue.splice(0))));
  for (const end of ends) if (end.status === 'rejected') throw end.reason;
  return results;
}
