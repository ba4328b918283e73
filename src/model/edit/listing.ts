import { posix } from 'node:path';
import { getOrCreate } from '../../base/collections.ts';
import { refusedWith } from '../../base/problem.ts';
import { isOverrideFile } from './argocd-source.ts';
import { decode } from './encoding.ts';
import type { Tree } from './tree.ts';

export const isYamlName = (file: string): boolean => /\.(ya?ml|json)$|(^|\/)Kustomization$/i.test(file);

/** The YAML and JSON files under a folder, but for hidden ones, chart templates and links. */
export function manifestsUnder(tree: Tree, folder: string): string[] {
  const paths = tree.list(folder);
  const isChart = paths.includes(posix.join(folder, 'Chart.yaml'));
  return paths.flatMap((path) => {
    const name = posix.basename(path);
    if (name === 'node_modules' || (name.startsWith('.') && !isOverrideFile(name))) return [];
    if (isChart && ['templates', 'Chart.yaml', 'values.schema.json'].includes(name)) return [];
    try {
      const kind = tree.kindOf(path);
      if (kind === 'folder') return tree.resolve(path) === path ? manifestsUnder(tree, path) : [];
      return isYamlName(name) && kind === 'file' ? [tree.resolve(path)] : [];
    } catch (error) {
      // A link out of the tree is not one of its files.
      if (refusedWith(error, 'SourceRefused')) return [];
      throw error;
    }
  });
}

const texts = new WeakMap<Buffer, string>();

export function textIn(tree: Tree, file: string): string {
  const content = tree.read(file) ?? Buffer.alloc(0);
  return getOrCreate(texts, content, () => decode(content).text);
}

/** Whether a path is the folder, or lies in it. Both are from the root, which is `.`. */
export const isUnder = (path: string, folder: string): boolean =>
  folder === '.' || path === folder || path.startsWith(`${folder}/`);

/** Whether a text holds one of the words by itself: `api` is not in `apiVersion`. */
export function mentionsAny(text: string, words: readonly string[]): boolean {
  const isApart = (at: number): boolean => !/[A-Za-z0-9]/.test(text[at] ?? '');
  return words.some((word) => {
    if (word === '') return true;
    for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1))
      if (isApart(at - 1) && isApart(at + word.length)) return true;
    return false;
  });
}
