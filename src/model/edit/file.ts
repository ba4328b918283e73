import { groupBy } from '../../base/collections.ts';
import type { Path } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import type { Assignment } from './assignments.ts';
import { splitDocuments, valuesOfParts, YamlFault } from './document.ts';
import { changeDocument, changeTogether, readDocument, shownPath } from './embedded.ts';
import { type Decoded, decode } from './encoding.ts';
import { isSealed } from './kinds.ts';
import type { Literal } from './spelling.ts';
import type { Tree } from './tree.ts';
import type { FileEdit } from './wanted.ts';

/** So many cost little when each is made, and parsed back, by itself. */
export const fewChanges = 4;

export interface ValueChange extends Assignment {
  /** Counted as `YamlFile.documents` counts. Default: the first that is not empty. */
  document?: number;
}

function leavesOf(path: Path, value: Literal | undefined): { path: Path; to: string }[] {
  if (typeof value !== 'object') return [{ path, to: String(value ?? '') }];
  return Object.entries(value).flatMap(([key, item]) =>
    leavesOf([...path, Array.isArray(value) ? Number(key) : key], item),
  );
}

/** A YAML or JSON file of a tree, open for one round of edits. One that is absent is empty. */
export class YamlFile {
  readonly documents: readonly unknown[];
  readonly #decoded: Decoded;
  readonly #parts: string[];

  constructor(
    private readonly tree: Tree,
    readonly name: string,
  ) {
    if (tree.kindOf(name) === 'folder') {
      throw new Refusal({ reason: 'FileInvalid', cause: `${name} is a folder.`, fix: 'Name a file.' });
    }
    this.#decoded = decode(tree.read(name) ?? Buffer.alloc(0));
    this.#parts = splitDocuments(this.#decoded.text, name);
    this.documents = valuesOfParts(this.#parts, name);
  }

  /** The first document that is not empty. */
  get value(): unknown {
    return this.documents[this.#main];
  }

  /** The positions of the documents whose text holds one of the words. */
  mentioning(words: readonly string[]): number[] {
    return this.#parts.flatMap((part, position) => (words.some((word) => part.includes(word)) ? position : []));
  }

  /** Makes all of the changes in the tree, or none. */
  apply(changes: readonly ValueChange[]): FileEdit[] {
    const parts = [...this.#parts];
    const edits = new Map<Assignment, FileEdit[]>();
    for (const [document, own] of this.#byDocument(changes)) {
      const before = parts[document] ?? '';
      const together = own.length > fewChanges ? this.#together(before, own, edits) : undefined;
      parts[document] = together ?? this.#oneByOne(before, own, edits);
      if (parts[document] !== before) this.#requireUnsealed(document);
    }
    const made = changes.flatMap((change) => edits.get(change) ?? []);
    if (made.length > 0) this.#write(parts);
    return made;
  }

  /** Makes all of the changes if that takes one parse of each document, or else none. Says which. */
  applyAtOnce(changes: readonly ValueChange[]): boolean {
    const parts = [...this.#parts];
    for (const [document, own] of this.#byDocument(changes)) {
      const edited = !isSealed(this.documents[document]) && changeTogether(parts[document] ?? '', own, this.name);
      if (!edited) return false;
      parts[document] = edited.text;
    }
    this.#write(parts);
    return true;
  }

  #byDocument(changes: readonly ValueChange[]): Map<number, ValueChange[]> {
    const main = this.#main;
    return groupBy(changes, ({ document = main }) => document);
  }

  #write(parts: readonly string[]): void {
    this.tree.write(this.name, this.#decoded.encode(parts.join('')));
  }

  /** Comes before the change, while this is still the document that was parsed last. */
  #editsOf(text: string, { path, value }: Assignment): FileEdit[] {
    return leavesOf(path, value).map((leaf) => ({
      file: this.name,
      path: shownPath(leaf.path),
      from: this.#editing(path, () => readDocument(text, leaf.path, this.name)) ?? '',
      to: leaf.to,
    }));
  }

  #together(text: string, changes: readonly Assignment[], edits: Map<Assignment, FileEdit[]>): string | undefined {
    const intended = new Map(changes.map((change) => [change, this.#editsOf(text, change)]));
    const edited = changeTogether(text, changes);
    for (const change of edited?.made ?? []) edits.set(change, intended.get(change) ?? []);
    if (edited) this.#requireHeld(edited.text, changes);
    return edited?.text;
  }

  #oneByOne(given: string, changes: readonly Assignment[], edits: Map<Assignment, FileEdit[]>): string {
    let text = given;
    for (const change of changes) {
      const [before, intended] = [text, this.#editsOf(text, change)];
      text = this.#editing(change.path, () => changeDocument(before, change.path, change.value));
      if (text !== before) edits.set(change, intended);
    }
    this.#requireHeld(text, changes);
    return text;
  }

  #requireHeld(text: string, changes: readonly Assignment[]): void {
    for (const { path, value } of changes) {
      const held = readDocument(text, path);
      if (typeof value !== 'string' || held === value) continue;
      const cause = `${value} and ${held} are aimed at one value, ${shownPath(path)} in ${this.name}.`;
      const fix = 'Give each image a value of its own. Values that share an anchor are one value.';
      throw new Refusal({ reason: 'TargetConflict', cause, fix });
    }
  }

  get #main(): number {
    const position = this.documents.findIndex((value) => value !== null && value !== undefined);
    return position < 0 ? this.documents.length - 1 : position;
  }

  #requireUnsealed(document: number): void {
    if (!isSealed(this.documents[document])) return;
    const cause = `${this.name} is sealed with SOPS, and could not be decrypted after an edit.`;
    throw new Refusal({ reason: 'FileInvalid', cause, fix: 'Keep the image in a file that is not encrypted.' });
  }

  #editing<T>(path: Path, work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof YamlFault)) throw error;
      const cause = `${shownPath(path)} cannot be set in ${this.name}: ${error.message}.`;
      const fix = 'Check the path, or write that value into the file as a plain key. The file was left as it is.';
      throw new Refusal({ reason: 'FileInvalid', cause, fix });
    }
  }
}
