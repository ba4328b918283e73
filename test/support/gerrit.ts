import { fileURLToPath } from 'node:url';
import { Origin } from './git.ts';

const hook = fileURLToPath(new URL('gerrit-hook.mjs', import.meta.url));

/** A stand-in for one of Gerrit's repositories, on git's own server. */
export class GerritOrigin extends Origin {
  constructor(files) {
    super(files);
    this.git('config', 'receive.procReceiveRefs', 'refs/for');
    this.git('config', 'user.name', 'Gerrit');
    this.git('config', 'user.email', 'gerrit@example.com');
    this.hook('proc-receive', `exec '${process.execPath}' '${hook}'`);
  }

  /** Such as `1/2`, for the second patch set of the first change. */
  patchSets(): string[] {
    return this.git('for-each-ref', '--format=%(refname:lstrip=3)', 'refs/changes/*/*/[0-9]*')
      .split('\n')
      .filter(Boolean);
  }

  /** Adds to a change's history, as a comment, a vote or a new status does. */
  note(change: number, footers: string, comment = 'Update patch set'): void {
    const meta = `refs/changes/0${change}/${change}/meta`;
    const commit = this.git('commit-tree', '-m', `${comment}\n\n${footers}`, '-p', meta, `${meta}^{tree}`);
    this.git('update-ref', meta, commit.trim());
  }

  submit(change: number, commit: string): void {
    this.git('update-ref', 'refs/heads/main', commit);
    this.note(change, 'Status: merged');
  }
}
