import { posix } from 'node:path';
import { RE2JS } from 're2js';
import { spend } from '../base/budget.ts';
import { getOrCreate } from '../base/collections.ts';
import { refusedWith } from '../base/problem.ts';
import { isOverrideFile } from '../model/edit/argocd-source.ts';
import type { Tree } from '../model/edit/tree.ts';
import type { Budget, Files } from './files.ts';

type Ignores = (path: string, isFolder: boolean) => boolean;

/** The rules of a `.helmignore`. A rule with `!` is passed over, which can only keep more files. */
function ignoreRules(text: string): Ignores {
  spend(1000 * text.length, '.helmignore');
  const lines = text.split('\n').map((line) => line.trim());
  const rules = lines
    .filter((line) => /^[^#!]/.test(line))
    .map((line) => {
      const glob = line.replace(/\/$/, '');
      const pattern = glob
        .replace(/^\//, '')
        .replace(
          /\[\^?[\w-]+\]|\W/g,
          (part) => ({ '*': '[^/]*', '?': '[^/]' })[part] ?? (part.length > 1 ? part : RE2JS.quote(part)),
        );
      return { foldersOnly: line.endsWith('/'), whole: glob.includes('/'), pattern: compile(pattern) };
    });
  const length = rules.reduce((sum, { pattern }) => sum + (pattern?.programSize() ?? 0), 0);
  return (path, isFolder) => {
    spend(length * path.length, '.helmignore');
    return rules
      .filter(({ foldersOnly }) => isFolder || !foldersOnly)
      .some(({ whole, pattern }) => pattern?.matches(whole ? path : posix.basename(path)));
  };
}

function compile(pattern: string): RE2JS | undefined {
  try {
    return RE2JS.compile(pattern);
  } catch {
    return undefined;
  }
}

const rulesByFile = new WeakMap<Buffer, Ignores>();

/** The files of a chart's folder. Links are followed, as far as they stay in the tree. */
export function chartFiles(tree: Tree, folder: string, budget: Budget): Files {
  const rules = tree.read(posix.join(folder, '.helmignore')) ?? Buffer.alloc(0);
  const ignores = getOrCreate(rulesByFile, rules, () => ignoreRules(rules.toString()));
  const files: Files = new Map();
  const kindOf = (path: string, name: string): string | undefined => {
    try {
      return tree.kindOf(path);
    } catch (error) {
      if (refusedWith(error, 'SourceRefused') && ignores(name, true)) return undefined;
      throw error;
    }
  };
  const walk = (inside: string, above: string[]): void => {
    const real = tree.resolve(posix.join(folder, inside));
    if (above.includes(real)) return;
    for (const path of tree.listWithSubmodules(real)) {
      const name = posix.join(inside, posix.basename(path));
      const kind = kindOf(path, name);
      // An override file changes with each update, and no template reads it.
      if (!kind || isOverrideFile(name) || ignores(name, kind === 'folder')) continue;
      const content = tree.read(path);
      budget.add(path, content);
      if (content) files.set(name, content);
      else walk(name, [...above, real]);
    }
  };
  walk('', []);
  return files;
}
