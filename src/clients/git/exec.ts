import { spawn } from 'node:child_process';
import { formatDuration, minute } from '../../base/duration.ts';
import { ProgramMissing } from '../../base/programs.ts';

export interface GitRunOptions {
  env: NodeJS.ProcessEnv;
  cwd?: string;
  input?: string | Uint8Array;
  /** It may ask the person for a passphrase. */
  interactive?: boolean;
  /** The most that it may print. Default: 1 MiB. */
  maxBytes?: number;
}

export interface GitResult {
  ok: boolean;
  stdout: string;
  stderr: string;
}

const timeoutMs = 3 * minute;
const mostErrors = 16 * 2 ** 10;

export class OutputTooLarge extends Error {}

/** Runs a program with no shell. One that fails or hangs resolves too. */
export function runProgram(
  program: 'git' | 'gpg' | 'gpgconf',
  args: readonly string[],
  run: GitRunOptions,
): Promise<GitResult> {
  return new Promise((resolve, reject) => {
    // In a group of its own it has no terminal to ask on, and its helpers end with it.
    // Windows has no such groups, and would open a console for each helper.
    const detached = !run.interactive && process.platform !== 'win32';
    const child = spawn(program, args, { env: run.env, cwd: run.cwd, detached });
    const ran = { stdout: '', stderr: '' };
    const stop = (why: string): void => {
      resolve({ ok: false, stdout: '', stderr: `${ran.stderr}\n${why}` });
      try {
        if (child.pid) process.kill(detached ? -child.pid : child.pid, 'SIGTERM');
      } catch {
        // It ended just now.
      }
    };
    const timer = setTimeout(stop, timeoutMs, `no result after ${formatDuration(timeoutMs)}`);
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      ran.stdout += text;
      if (ran.stdout.length <= (run.maxBytes ?? 2 ** 20)) return;
      reject(new OutputTooLarge(`${program} printed too much`));
      child.stdout.destroy();
      stop('');
    });
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      ran.stderr = (ran.stderr + text).slice(-mostErrors);
    });
    child.on('error', (error: NodeJS.ErrnoException) => {
      clearTimeout(timer);
      const isMissing = error.code === 'ENOENT';
      reject(isMissing ? new ProgramMissing(program === 'gpgconf' ? 'gpg' : program) : error);
    });
    child.on('close', (code) => {
      clearTimeout(timer);
      resolve({ ok: code === 0, ...ran });
    });
    child.stdin.on('error', () => undefined).end(run.input);
  });
}
