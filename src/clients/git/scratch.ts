import { existsSync, mkdtempSync, readdirSync, realpathSync, rmSync, statfsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, Refusal } from '../../base/problem.ts';
import { hasEnded } from '../../base/processes.ts';
import { oneLine } from '../../base/text.ts';

let root: string | undefined;

export function discard(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true }).catch(() => undefined);
}

function makeRoot(): string {
  // Only the native one spells out a short name of Windows, such as RUNNER~1.
  const parent = realpathSync.native(tmpdir());
  for (const name of readdirSync(parent)) {
    const pid = /^landfall-git-([0-9]+)-/.exec(name)?.[1];
    if (pid && hasEnded(Number(pid))) void discard(join(parent, name));
  }
  const made = mkdtempSync(join(parent, `landfall-git-${process.pid}-`));
  if (!root) process.once('exit', () => root && rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  return made;
}

function tempFolderUnusable(what: string, fix = 'Make room in it, or set TMPDIR to another writable folder.'): Refusal {
  const cause = `The temporary folder ${tmpdir()} ${oneLine(what)}.`;
  return new Refusal({ reason: 'TempFolderUnusable', cause, fix }, { retryAt: 0 });
}

export const tempFolderUnwritable = (error: unknown): Refusal =>
  tempFolderUnusable(`cannot be written: ${messageOf(error)}`);

export const tempFolderEmptied = (): Refusal =>
  tempFolderUnusable('was emptied during the work', 'Try again, as the controller does by itself.');

/** For a program that failed, if that is why. Git does not always say so. A server's own disk is another matter. */
export function tempFolderFull(said: string): Refusal | undefined {
  const { bavail, bsize, files, ffree } = statfsSync(tmpdir());
  const hasNoRoom = bavail * bsize < 64 * 1024 || (files > 0 && ffree === 0);
  const saysSo = /^(?!remote:).*(no space left on device|disk quota exceeded)/im.test(said);
  return hasNoRoom || saysSo ? tempFolderUnusable('is full') : undefined;
}

/** A private folder. No process uses another's, so one that was killed leaves no lock or half-made clone behind. */
export function scratchFolder(): string {
  try {
    if (!root || !existsSync(root)) root = makeRoot();
    return mkdtempSync(join(root, 'r'));
  } catch (error) {
    throw tempFolderUnwritable(error);
  }
}
