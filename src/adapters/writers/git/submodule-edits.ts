import { shell } from '../../../base/shell.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import { shownUrl } from '../../../render/fetch.ts';
import { editInSubmodule } from '../../../render/submodules.ts';

/** Refuses a file that a commit of this repository cannot hold. Its path has been resolved. */
export function checkOutsideSubmodules(tree: Tree, file: string): void {
  const submodule = tree.submoduleOf(file);
  if (!submodule) return;
  const here =
    'Set the image outside it: name an overlay with --git-path or git.path, or a values file with --git-file /FILE or git.file.';
  const [repository, inside] = [shownUrl(submodule.url ?? 'URL'), file.slice(submodule.path.length + 1)];
  const flags = shell`--git-repository ${repository} --git-path ${inside}`;
  const there = `Or write to the submodule, with ${flags}, and then pin its new commit.`;
  throw editInSubmodule(file, submodule, `${here} ${there}`);
}
