import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { cliPath, sealedEnv } from './cli.ts';

/** A proxy that nobody serves keeps other programs from every host but loopback. */
const noOtherHost = { HTTPS_PROXY: 'http://127.0.0.1:1', HTTP_PROXY: 'http://127.0.0.1:1' };

/** A folder on the shell's `PATH`, which has `landfall` in it. */
export function programsOf(site) {
  const folder = join(site.folder, 'bin');
  mkdirSync(folder, { recursive: true });
  if (!existsSync(join(folder, 'landfall'))) symlinkSync(cliPath, join(folder, 'landfall'));
  return folder;
}

/** Starts a line in bash, in the site's folder. The context's namespace is not the site's, so a line must name it. */
export function startInShell(site, line: string, env = {}) {
  const PATH = [programsOf(site), sealedEnv.PATH].join(delimiter);
  const child = spawn('bash', ['-o', 'pipefail', '-c', line], {
    cwd: site.folder,
    env: { ...sealedEnv, ...noOtherHost, ...site.sandbox.env, HOME: site.folder, PATH, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  site.onClose(() => void child.kill('SIGKILL'));
  const output = { text: '' };
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => {
      output.text += text;
    });
  return { output, done: once(child, 'close').then(([code]) => ({ code, text: output.text })) };
}

/** Runs the command that a fix ends with, from the first place where it names `program`, as its reader would. */
export function paste(site, fix: string, program = 'landfall') {
  const start = fix.search(new RegExp(`(?<![\\w/-])${program} `));
  if (start < 0) throw new Error(`That names no ${program} command: ${fix}`);
  return startInShell(site, fix.slice(start)).done;
}

/** As `paste`, for a command that must succeed. Gives what it printed. */
export async function pasted(site, fix: string, program = 'kubectl') {
  const { code, text } = await paste(site, fix, program);
  if (code !== 0) throw new Error(`${fix} ended with ${code}: ${text}`);
  return text;
}
