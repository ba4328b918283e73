import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Refusal, tried } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import * as tools from '../../model/commands/tools.ts';
import { type Submodule, Tree } from '../../model/edit/tree.ts';
import { submoduleUrlsIn } from './gitmodules.ts';

function notCheckedOut(root: string, submodule: Submodule): Refusal {
  const path = oneLine(submodule.path);
  const cause = `The submodule ${path} is not checked out, so its files cannot be read.`;
  const fix = tools.initSubmodule(root, path);
  return new Refusal({ reason: 'RenderUnavailable', cause, fix });
}

/** A person's own checkout, with its submodules as they stand on the disk. */
export function workingCopy(root: string): Tree {
  const plain = new Tree(root);
  const isCheckedOut = (path: string): boolean => existsSync(join(root, path, '.git'));
  // An entry may outlive its submodule, whose folder is then an ordinary one.
  const isSubmodule = (path: string): boolean =>
    tried(() => plain.resolve(path)) === path &&
    plain.kindOf(path) === 'folder' &&
    (isCheckedOut(path) || plain.list(path).length === 0);
  const submodules = [...submoduleUrlsIn(plain)]
    .map(([path, url]) => ({ path, url }))
    .filter(({ path }) => isSubmodule(path));
  let tree = new Tree(root, submodules);
  for (const submodule of submodules) {
    const { path } = submodule;
    tree = tree.mount(submodule, isCheckedOut(path) ? workingCopy(join(root, path)) : notCheckedOut(root, submodule));
  }
  return tree;
}

/** The root of the checkout that a folder is in, if it is in one. */
export function checkoutAround(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : checkoutAround(dirname(folder));
}
