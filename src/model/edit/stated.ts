import { pause, spend } from '../../base/budget.ts';
import { groupBy } from '../../base/collections.ts';
import { isRecord, type Path } from '../../base/json.ts';
import { Refusal, tried } from '../../base/problem.ts';
import { splitDocuments, valuesOfParts } from './document.ts';
import { intoAssignment, intoYaml } from './embedded.ts';
import { decode } from './encoding.ts';
import { fewChanges, type ValueChange, YamlFile } from './file.ts';
import { isSealed } from './kinds.ts';
import { isYamlName, textIn } from './listing.ts';
import type { Tree } from './tree.ts';
import type { FileEdit } from './wanted.ts';

/** All that a file states, whatever reads it, so that a render can show which value counts. */

export interface PlaceInFile {
  file: string;
  /** In an environment file, the line. */
  document: number;
  /** It may lead into a text. */
  path: Path;
}

export interface StatedValue extends PlaceInFile {
  /** Its key in a map, or the name that it is assigned to. */
  key: string;
  text: string;
  /** The map that holds it. */
  parent?: Record<string, unknown>;
}

export interface StatedMap extends PlaceInFile {
  value: Record<string, unknown>;
}

export interface Stated {
  values: StatedValue[];
  /** The documents, and those that lie in a text. */
  documents: StatedMap[];
}

const deepest = 100;
const assignment = /^([\w./-]+)=(.*)$/s;
const looksLikeYaml = /^\s*[[{]|(?:^|\n)[ \t]{0,80}(?:- )?["']?[\w./-]{1,253}["']?:\s/;

function documentsIn(text: string, file: string): unknown[] {
  const documents = tried(() => valuesOfParts(splitDocuments(text, file), file));
  return documents instanceof Refusal ? [] : documents;
}

function collect(found: Stated, at: PlaceInFile, value: unknown, key: string, parent?: StatedValue['parent']): void {
  // Each value that is found keeps its whole path.
  spend(200 + 8 * at.path.length, at.file);
  const below = (...steps: Path): PlaceInFile => ({ ...at, path: [...at.path, ...steps] });
  if (Array.isArray(value)) {
    for (const [position, item] of value.entries()) collect(found, below(position), item, key);
  } else if (isRecord(value)) {
    // A Helm parameter, like an environment variable, has its name beside its value.
    for (const [name, item] of Object.entries(value))
      collect(found, below(name), item, name === 'value' && typeof value.name === 'string' ? value.name : name, value);
  } else if (typeof value !== 'boolean') {
    const text = String(value ?? '');
    const [, assigned, rest] = assignment.exec(text) ?? [];
    if (at.path.length > deepest) return;
    if (assigned && at.path.at(-1) !== intoAssignment) collect(found, below(intoAssignment), rest, assigned);
    else if (!looksLikeYaml.test(text)) found.values.push({ ...at, key, text: text.trim(), parent });
    else
      for (const [position, inner] of documentsIn(text, at.file).entries())
        collectDocument(found, below(intoYaml, position), inner);
  }
}

function collectDocument(found: Stated, at: PlaceInFile, document: unknown): void {
  if (typeof document !== 'object' || document === null || isSealed(document)) return;
  if (isRecord(document)) found.documents.push({ ...at, value: document });
  collect(found, at, document, '');
}

function linesOf(text: string, file: string): string[] {
  spend(16 * text.length, file);
  return text.split('\n');
}

function isEnvironmentFile(tree: Tree, file: string): boolean {
  const isSetting = (line: string): boolean => line.trim() !== '' && !line.trim().startsWith('#');
  return !isYamlName(file) && assignment.test(linesOf(textIn(tree, file), file).find(isSetting)?.trim() ?? '');
}

/** Nothing, for a file that is neither YAML nor lines of `KEY=VALUE`. */
export function statedIn(tree: Tree, file: string): Stated {
  const found: Stated = { values: [], documents: [] };
  const text = textIn(tree, file);
  if (!isEnvironmentFile(tree, file)) {
    for (const [document, value] of documentsIn(text, file).entries())
      collectDocument(found, { file, document, path: [] }, value);
    return found;
  }
  for (const [document, line] of linesOf(text, file).entries()) {
    spend(200, file);
    const [, key, value = ''] = assignment.exec(line.trim()) ?? [];
    if (key) found.values.push({ file, document, path: [key], key, text: value });
  }
  return found;
}

export type FileChange = PlaceInFile & Pick<ValueChange, 'value'>;

function changeLines(tree: Tree, file: string, changes: readonly FileChange[]): FileEdit[] {
  const { text, encode } = decode(tree.read(file) ?? Buffer.alloc(0));
  const lines = text.split('\n');
  const edits = changes.flatMap(({ document, path, value }) => {
    const [, start = '', rest = ''] = /^([^=]*=)(.*)$/s.exec(lines[document] ?? '') ?? [];
    const from = rest.trimEnd();
    const to = String(value ?? '');
    lines[document] = start + to + rest.slice(from.length);
    return from === to ? [] : { file, path: String(path[0]), from, to };
  });
  tree.write(file, encode(lines.join('\n')));
  return edits;
}

export function changeFiles(tree: Tree, changes: readonly FileChange[]): FileEdit[] {
  return [...groupBy(changes, ({ file }) => file)].flatMap(([file, own]) =>
    isEnvironmentFile(tree, file) ? changeLines(tree, file, own) : new YamlFile(tree, file).apply(own),
  );
}

async function changeInHalves(tree: Tree, file: string, changes: readonly FileChange[]): Promise<void> {
  if (changes.length <= fewChanges) {
    for (const change of changes) {
      await pause();
      tried(() => changeFiles(tree, [change]));
    }
    return;
  }
  await pause();
  if (tried(() => new YamlFile(tree, file).applyAtOnce(changes)) === true) return;
  await changeInHalves(tree, file, changes.slice(0, changes.length >> 1));
  await changeInHalves(tree, file, changes.slice(changes.length >> 1));
}

/** Makes those of the changes that can be made. Values that share an anchor are one value, which keeps the last. */
export async function changeWherePossible(tree: Tree, changes: readonly FileChange[]): Promise<void> {
  for (const [file, own] of groupBy(changes, ({ file }) => file)) {
    if (isEnvironmentFile(tree, file)) changeLines(tree, file, own);
    else await changeInHalves(tree, file, own);
  }
}
