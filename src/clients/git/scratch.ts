import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { invalidArgument, messageOf } from '../../base/problem.ts';

let root: string | undefined;

function isGone(pid: number): boolean {
  // A restarted container has the same id as the process before it.
  if (pid === process.pid) return true;
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

export function discard(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true }).catch(() => undefined);
}

function makeRoot(): string {
  const parent = realpathSync(tmpdir());
  for (const name of readdirSync(parent)) {
    const pid = /^landfall-git-([0-9]+)-/.exec(name)?.[1];
    if (pid && isGone(Number(pid))) void discard(join(parent, name));
  }
  const made = mkdtempSync(join(parent, `landfall-git-${process.pid}-`));
  process.once('exit', () => rmSync(made, { recursive: true, force: true, maxRetries: 3 }));
  return made;
}

/** A private folder. No process uses another's, so one that was killed leaves no lock or half-made clone behind. */
export function scratchFolder(): string {
  try {
    root ??= makeRoot();
    return mkdtempSync(join(root, 'r'));
  } catch (error) {
    root = undefined;
    throw invalidArgument(`Git needs a folder to work in: ${messageOf(error)}.`, 'Set TMPDIR to a writable folder.');
  }
}
