import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { messageOf, Refusal } from '../../base/problem.ts';
import type { ChangedFile } from './tree.ts';

function writeBeside(path: string, draft: string, { before, content }: ChangedFile): void {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (stats) fs.accessSync(path, fs.constants.W_OK);
  if (stats && !before?.equals(fs.readFileSync(path))) throw new Error('it changed while the edit was made');
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(draft, content, { flag: 'wx', flush: true, mode: stats?.mode });
  if (!stats) return;
  fs.chmodSync(draft, stats.mode);
  if (process.getuid?.() === 0) fs.chownSync(draft, stats.uid, stats.gid);
}

/** Writes every file beside its place before it moves any, so that a failure leaves all of them as they were. */
export function saveFiles(root: string, files: readonly ChangedFile[]): void {
  const drafts = new Map<string, string>();
  let path = root;
  try {
    for (const file of files) {
      path = join(root, file.path);
      const draft = join(dirname(path), `.${basename(path).slice(0, 100)}.${process.pid}.${drafts.size}.tmp`);
      drafts.set(path, draft);
      writeBeside(path, draft, file);
    }
    for (const [place, draft] of drafts) {
      path = place;
      fs.renameSync(draft, place);
    }
  } catch (error) {
    for (const draft of drafts.values()) fs.rmSync(draft, { force: true });
    const cause = `${path} cannot be saved: ${(error as NodeJS.ErrnoException).code ?? messageOf(error)}.`;
    const fix = 'Make it and its folder writable, and run the command again.';
    throw new Refusal({ reason: 'FileInvalid', cause, fix });
  }
}
