import { pause, spend } from '../../base/budget.ts';
import { getOrCreate } from '../../base/collections.ts';
import { ifAvailable, Refusal, tried } from '../../base/problem.ts';
import { isOverrideFile } from './argocd-source.ts';
import { parseYamlInTurns } from './document.ts';
import { decode } from './encoding.ts';
import type { Tree } from './tree.ts';

export const isYamlName = (file: string): boolean => /\.(?:ya?ml|json)$|(?:^|\/)Kustomization$/i.test(file);

export const isHidden = (name: string): boolean =>
  name === 'node_modules' || (name.startsWith('.') && !isOverrideFile(name));

/** The YAML and JSON files under a folder, but for hidden ones, chart templates and links. */
export function manifestsUnder(tree: Tree, folder: string): string[] {
  const entries = tree.entries(folder).sort((a, b) => (a.name < b.name ? -1 : 1));
  const isChart = entries.some(({ name }) => name === 'Chart.yaml');
  return entries.flatMap(({ name, path, kind }) => {
    if (isHidden(name) || (isChart && ['templates', 'Chart.yaml', 'values.schema.json'].includes(name))) return [];
    if (kind === 'folder') return manifestsUnder(tree, path);
    if (!isYamlName(name)) return [];
    if (kind === 'file') return path;
    // A link out of the tree is not one of its files.
    const linked = tried(() => (tree.kindOf(path) === 'file' ? tree.resolve(path) : []));
    return linked instanceof Refusal ? [] : linked;
  });
}

const texts = new WeakMap<Buffer, string>();

export function textIn(tree: Tree, file: string): string {
  const content = tree.read(file) ?? Buffer.alloc(0);
  // It is about to be searched.
  spend(content.length / 16, file);
  return getOrCreate(texts, content, () => decode(content).text);
}

/** Whether a text holds one of the words by itself: `api` is not in `apiVersion`. */
export function mentionsAny(text: string, words: readonly string[]): boolean {
  const isApart = (at: number): boolean => !/[A-Za-z0-9]/.test(text[at] ?? '');
  return words.some((word) => {
    if (word === '') return true;
    for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
      if (isApart(at - 1) && isApart(at + word.length)) return true;
      spend(20, 'The search of the files');
    }
    return false;
  });
}

/** Parses the files that hold one of the words, in turns. Work that cannot pause then finds their values at hand. */
export async function readAhead(tree: Tree, files: readonly string[], words: readonly string[]): Promise<void> {
  for (const file of files.filter(isYamlName)) {
    await pause();
    const text = tried(() => textIn(tree, file));
    if (typeof text === 'string' && mentionsAny(text, words)) await ifAvailable(parseYamlInTurns(text, file));
  }
  await pause();
}
