import { posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { getOrCreate, unique } from '../../base/collections.ts';
import { isRecord } from '../../base/json.ts';
import { Refusal, tried } from '../../base/problem.ts';
import { isOverrideFile } from '../../model/edit/argocd-source.ts';
import { parseYaml, splitDocuments } from '../../model/edit/document.ts';
import { isDeployer } from '../../model/edit/kinds.ts';
import { kustomizationIn, kustomizationNames } from '../../model/edit/kustomization.ts';
import { isUnder, isYamlName, mentionsAny, textIn } from '../../model/edit/listing.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import { SubmoduleNeeded, type Tree } from '../../model/edit/tree.ts';
import type { Values } from '../contract.ts';
import { pathsInChart, pathsInDeployer, pathsInKustomization } from './references.ts';

export interface DeclaredObject {
  file: string;
  object: Values;
}

const orNothing = <T>(work: () => T): T | undefined => {
  const result = tried(work);
  return result instanceof Refusal ? undefined : result;
};

/** The maps in a file, from those of its documents that hold one of the words. None from what cannot be read. */
export function documentsIn(tree: Tree, file: string, words: readonly string[] = ['']): Values[] {
  const parts = splitDocuments(orNothing(() => textIn(tree, file)) ?? '');
  return parts
    .filter((part) => words.some((word) => part.includes(word)))
    .flatMap((part) => orNothing(() => parseYaml(part, file, 'go')) ?? [])
    .filter(isRecord);
}

export const isChart = (tree: Tree, folder: string): boolean => tree.kindOf(`${folder}/Chart.yaml`) === 'file';
export const isKustomizationFile = (file: string): boolean => kustomizationNames.includes(posix.basename(file));

/** The path itself, and each folder above it up to the root. */
export function upwardsFrom(path: string): string[] {
  return path === '.' ? ['.'] : [path, ...upwardsFrom(posix.dirname(path))];
}

const deployerKind = /kind"?: *["']?(?:HelmRelease|Kustomization|Application)\b/;
const indexes = new WeakMap<Tree, Promise<RepositoryIndex>>();

/**
 * What names what in a repository. Most files are only searched as text, and a file is parsed once it seems to name the
 * path in question, so that the cost follows the edit and not the repository's size.
 */
export class RepositoryIndex {
  /** All but hidden ones, and those in linked folders. */
  readonly files: string[] = [];
  readonly #texts = new Map<string, string>();
  readonly #includerFiles: string[] = [];
  readonly #deployerFiles: string[] = [];
  /** Links, by what they lead to. */
  readonly #links = new Map<string, string[]>();
  readonly #includers = new Map<string, string[]>();
  readonly #deployers = new Map<string, DeclaredObject[]>();

  private constructor(readonly tree: Tree) {}

  /** An edit adds no reference, so all the forks of a tree share one index. */
  static of({ origin }: Tree): Promise<RepositoryIndex> {
    return getOrCreate(indexes, origin, () => new RepositoryIndex(origin).#read());
  }

  async #read(): Promise<this> {
    const folders = ['.'];
    let pausedAt = performance.now();
    for (const folder of folders) {
      for (const { path, kind } of orNothing(() => this.tree.entries(folder)) ?? []) {
        const name = posix.basename(path);
        if (name === 'node_modules' || (name.startsWith('.') && !isOverrideFile(name))) continue;
        if (kind === 'folder') folders.push(path);
        else if (kind === 'file') this.#add(path);
        else this.#addLink(path);
      }
      if (performance.now() - pausedAt < 20) continue;
      // A large repository must not hold up all else.
      await setImmediate();
      pausedAt = performance.now();
    }
    return this;
  }

  #addLink(path: string): void {
    try {
      getOrCreate(this.#links, this.tree.resolve(path), () => []).push(path);
    } catch (error) {
      // What it leads to is not among these files.
      if (!(error instanceof Refusal || error instanceof SubmoduleNeeded)) throw error;
    }
  }

  #add(file: string): void {
    this.files.push(file);
    const text = isYamlName(file) ? orNothing(() => textIn(this.tree, file)) : undefined;
    if (text === undefined) return;
    this.#texts.set(file, text);
    if (isKustomizationFile(file) || posix.basename(file) === 'Chart.yaml') this.#includerFiles.push(file);
    else if (/fluxcd\.io|argoproj\.io/.test(text) && deployerKind.test(text)) this.#deployerFiles.push(file);
  }

  /** The YAML and JSON files that hold one of the words. */
  mentioning(words: readonly string[]): string[] {
    return [...this.#texts].flatMap(([file, text]) => (mentionsAny(text, words) ? file : []));
  }

  /** The words of a file that end in one of a path's names, or only lead up to it. */
  #wordsFor(file: string, path: string): string[] {
    const text = this.#texts.get(file) ?? '';
    const names = [path, ...(this.#links.get(path) ?? [])].map((one) => posix.basename(one));
    const isInside = isUnder(file, path) && text.includes('..');
    if (!isInside && !names.some((name) => text.includes(name))) return [];
    // A name with a space in it is no one word.
    if (/\s/.test(path)) return [posix.relative(posix.dirname(file), path), path];
    const words = text.match(/[^\s"'[\]{},=:]+/g) ?? [];
    return words.filter((word) => /^[./]+$/.test(word) || names.includes(posix.basename(word)));
  }

  #leadsTo(path: string, folder: string, named: string): boolean {
    if (this.#links.size === 0) return posix.join(folder, named, '.') === path;
    return (orNothing(() => this.tree.resolve(`${folder}/${named}`)) || '.') === path;
  }

  /** The folders of the kustomizations and charts that name a file or folder. */
  includersOf(path: string): string[] {
    const names = (file: string): boolean => {
      const leadsThere = (named: string): boolean => this.#leadsTo(path, posix.dirname(file), named);
      if (!this.#wordsFor(file, path).some((word) => leadsThere(word.replace(/^\/\//, '')))) return false;
      const [document] = documentsIn(this.tree, file);
      return (isKustomizationFile(file) ? pathsInKustomization(document) : pathsInChart(document)).some(leadsThere);
    };
    const find = (): string[] => unique(this.#includerFiles.filter(names).map(posix.dirname));
    return getOrCreate(this.#includers, path, find).filter((folder) => folder !== path);
  }

  /** A deployer's repository is not compared with this one. That the path is here counts, but every one has a root. */
  holds(path: string): boolean {
    if (path !== '.') return orNothing(() => this.tree.kindOf(path)) !== undefined;
    return kustomizationIn(this.tree, path) !== undefined || isChart(this.tree, path);
  }

  /** The HelmReleases, Flux Kustomizations and Applications that name a file or folder. */
  deployersOf(path: string): DeclaredObject[] {
    const leadsThere = (named: string): boolean => this.#leadsTo(path, '.', named);
    // A values file is named from its chart's folder, and all else from the root.
    const mayName = (word: string): boolean => isYamlName(word) || word.startsWith('..') || leadsThere(word);
    const find = (): DeclaredObject[] =>
      this.#deployerFiles
        .filter((file) => path === '.' || this.#wordsFor(file, path).some(mayName))
        .flatMap((file) => this.deployersIn(file))
        .filter(({ object }) => pathsInDeployer(object).some(leadsThere));
    return this.holds(path) ? getOrCreate(this.#deployers, path, find) : [];
  }

  deployersIn(file: string): DeclaredObject[] {
    if (!deployerKind.test(this.#texts.get(file) ?? '')) return [];
    const documents = documentsIn(this.tree, file, ['fluxcd.io', 'argoproj.io']);
    return documents.filter(isDeployer).map((object) => ({ file, object }));
  }

  deployersMentioning(word: string): DeclaredObject[] {
    return this.#deployerFiles
      .filter((file) => mentionsAny(this.#texts.get(file) ?? '', [word]))
      .flatMap((file) => this.deployersIn(file))
      .filter(({ object }) => mentionsAny(JSON.stringify(object.spec ?? {}), [word]));
  }

  /** The files that declare an object. */
  filesDeclaring(kind: string, name: string): string[] {
    const declares = (file: string): boolean =>
      documentsIn(this.tree, file, [kind]).some((object) => object.kind === kind && nameOf(object).name === name);
    const ofKind = new RegExp(`^\\s*"?kind"?: *["']?${kind.replace(/\W/g, '')}\\b`, 'm');
    return this.mentioning([name]).filter((file) => ofKind.test(this.#texts.get(file) ?? '') && declares(file));
  }
}
