import { posix } from 'node:path';
import { LRUCache } from 'lru-cache';
import { inputTooLarge, pause, refuse, spend } from '../../base/budget.ts';
import { getOrCreate, unique } from '../../base/collections.ts';
import { isRecord } from '../../base/json.ts';
import { cacheBytes } from '../../base/memory.ts';
import { Refusal, tried } from '../../base/problem.ts';
import { largestDocument, parseYaml, splitDocuments } from '../../model/edit/document.ts';
import { isDeployer } from '../../model/edit/kinds.ts';
import { kustomizationIn, kustomizationNames } from '../../model/edit/kustomization.ts';
import { isYamlName, mentionsAny, textIn } from '../../model/edit/listing.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import { SubmoduleNeeded, type Tree } from '../../model/edit/tree.ts';
import type { Values } from '../contract.ts';
import { normalPath, pathsInChart, pathsInDeployer, pathsInKustomization } from './references.ts';

export interface DeclaredObject {
  file: string;
  object: Values;
}

const orNothing = <T>(work: () => T): T | undefined => {
  const result = tried(work);
  return result instanceof Refusal ? undefined : result;
};

/**
 * The maps in a file, from those of its documents that hold one of the words. None from what is broken, as no deployer
 * reads that either. What is only too large may name an environment, so it is not passed over.
 */
export function documentsIn(tree: Tree, file: string, words: readonly string[] = ['']): Values[] {
  const parts = splitDocuments(orNothing(() => textIn(tree, file)) ?? '', file).filter((part) =>
    words.some((word) => part.includes(word)),
  );
  if (parts.some((part) => part.length > largestDocument && (isIncluder(file) || mayHoldDeployer(part))))
    refuse(inputTooLarge(file, '4 MiB for a document', 'Split it.'));
  return parts.flatMap((part) => orNothing(() => parseYaml(part, file, 'go')) ?? []).filter(isRecord);
}

export const isChart = (tree: Tree, folder: string): boolean => tree.kindOf(`${folder}/Chart.yaml`) === 'file';
export const isKustomizationFile = (file: string): boolean => kustomizationNames.includes(posix.basename(file));

/** The path itself, and each folder above it up to the root. */
export function upwardsFrom(path: string): string[] {
  return path === '.' ? ['.'] : [path, ...upwardsFrom(posix.dirname(path))];
}

const deployerKind = /kind"?: *["']?(?:HelmRelease|Kustomization|Application)\b/;

const mayHoldDeployer = (text: string): boolean => deployerKind.test(text) && /fluxcd\.io|argoproj\.io/.test(text);
const isIncluder = (file: string): boolean => isKustomizationFile(file) || posix.basename(file) === 'Chart.yaml';

/** What may be a path: in a kustomization any value, and in a deployer those that look like one. */
const anyValue = /([^\s"',[\]{}:=#-][^\r\n"',[\]{}:=#]*)/g;
const pathValue = /(?:path|chart)"?: *["']?([^\s"',{}][^\r\n"',{}#]*)|[\s"'[,](\.\.\/[\w./-]+|[\w./$-]+\.ya?ml)/g;

const costOfMention = 200;

/** Files by the last name in each path that they seem to hold. A path that only leads upwards is filed under no name. */
class Mentions {
  size = 1;
  readonly #byName = new Map<string, { file: string; word: string }[]>();

  constructor(files: readonly string[], textOf: (file: string) => string, pattern: RegExp) {
    for (const file of files) {
      for (const [, first, second = ''] of textOf(file).matchAll(pattern)) {
        this.size += costOfMention;
        spend(costOfMention, file, this.size);
        const word = (first ?? second).trimEnd().replace(/\/$/, '');
        const name = word.slice(word.lastIndexOf('/') + 1);
        getOrCreate(this.#byName, name === '..' || name === '.' ? '' : name, () => []).push({ file, word });
      }
    }
  }

  named(names: readonly string[]): { file: string; word: string }[] {
    return ['', ...names].flatMap((name) => this.#byName.get(name) ?? []);
  }
}

/** By the list of files that they are of. */
const mentions = new LRUCache<readonly string[], Mentions>({
  maxSize: cacheBytes(48),
  sizeCalculation: ({ size }) => size,
});

const indexes = new WeakMap<Tree, Promise<RepositoryIndex>>();

/**
 * What names what in a repository. Most files are only searched as text, and a file is parsed once it seems to name the
 * path in question, so that the cost follows the edit and not the repository's size.
 */
export class RepositoryIndex {
  /** All but those in linked folders and submodules. */
  readonly files: string[] = [];
  readonly #yamlFiles = new Set<string>();
  readonly #mentioning = new LRUCache<string, string[]>({
    maxSize: 20_000,
    sizeCalculation: ({ length }) => length + 100,
  });
  /** A kustomization or chart that could not be read, so that what it names is not known. */
  #unread: string | undefined;
  readonly #includerFiles: string[] = [];
  readonly #deployerFiles: string[] = [];
  /** Links, by what they lead to. */
  readonly #links = new Map<string, string[]>();
  readonly #destinations = new Map<string, string>();
  readonly #declaring = new Map<string, string[]>();
  readonly #includers = new Map<string, string[]>();
  readonly #deployers = new Map<string, DeclaredObject[]>();

  private constructor(readonly tree: Tree) {}

  /** An edit adds no reference, so all the forks of a tree share one index. */
  static of({ origin }: Tree): Promise<RepositoryIndex> {
    return getOrCreate(indexes, origin, () => {
      const index = new RepositoryIndex(origin).#read();
      // The work that began it may be stopped.
      index.catch(() => indexes.delete(origin));
      return index;
    });
  }

  async #read(): Promise<this> {
    const folders = ['.'];
    for (const folder of folders) {
      for (const { name, path, kind } of orNothing(() => this.tree.entries(folder)) ?? []) {
        if (name === 'node_modules') continue;
        if (kind === 'folder') folders.push(path);
        else if (kind === 'file') this.#add(path, name);
        else this.#addLink(path);
        spend(500, path);
        // A large repository must not hold up all else.
        await pause();
      }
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

  #add(file: string, name: string): void {
    this.files.push(file);
    const text = isYamlName(name) ? orNothing(() => textIn(this.tree, file)) : undefined;
    if (text === undefined) {
      if (isIncluder(file)) this.#unread = file;
      return;
    }
    this.#yamlFiles.add(file);
    if (isIncluder(file)) this.#includerFiles.push(file);
    else if (mayHoldDeployer(text)) this.#deployerFiles.push(file);
  }

  /** Empty for what is no YAML or JSON. */
  textOf(file: string): string {
    return this.#yamlFiles.has(file) ? textIn(this.tree, file) : '';
  }

  /** The YAML and JSON files that hold one of the words. */
  mentioning(words: readonly string[]): string[] {
    const find = (): string[] => [...this.#yamlFiles].filter((file) => mentionsAny(this.textOf(file), words));
    return [...getOrCreate(this.#mentioning, JSON.stringify(words), find)];
  }

  #mentionsIn(files: readonly string[], pattern: RegExp): Mentions {
    return getOrCreate(mentions, files, () => new Mentions(files, (file) => this.textOf(file), pattern));
  }

  #namesOf(path: string): string[] {
    return [path, ...(this.#links.get(path) ?? [])].map((one) => posix.basename(one));
  }

  #leadsTo(path: string, folder: string, named: string): boolean {
    const given = `${folder}/${named}`;
    const follow = (): string =>
      this.#links.size === 0 ? normalPath(given) : orNothing(() => this.tree.resolve(given)) || '.';
    return getOrCreate(this.#destinations, given, follow) === path;
  }

  /** The folders of the kustomizations and charts that name a file or folder. */
  includersOf(path: string): string[] {
    const names = (file: string): boolean => {
      const [document] = documentsIn(this.tree, file);
      const paths = isKustomizationFile(file) ? pathsInKustomization(document) : pathsInChart(document);
      return paths.some((named) => this.#leadsTo(path, posix.dirname(file), named));
    };
    const find = (): string[] => {
      if (this.#unread) refuse(inputTooLarge(this.#unread, '32 MiB for a file', 'Split it.'));
      const likely = this.#mentionsIn(this.#includerFiles, anyValue)
        .named(this.#namesOf(path))
        .filter(({ file, word }) => this.#leadsTo(path, posix.dirname(file), word));
      return unique(likely.map(({ file }) => file))
        .filter(names)
        .map(posix.dirname)
        .filter((folder) => folder !== path);
    };
    return getOrCreate(this.#includers, path, find);
  }

  /** A deployer's repository is not compared with this one. That the path is here counts, but every one has a root. */
  holds(path: string): boolean {
    if (path !== '.') return orNothing(() => this.tree.kindOf(path)) !== undefined;
    return kustomizationIn(this.tree, path) !== undefined || isChart(this.tree, path);
  }

  /** The HelmReleases, Flux Kustomizations and Applications that name a file or folder. */
  deployersOf(path: string): DeclaredObject[] {
    const leadsThere = (named: string): boolean => this.#leadsTo(path, '.', named);
    // A values file or a Component is named from the deployer's folder, and all else from the root.
    const mayLeadThere = (word: string): boolean =>
      isYamlName(word) || word.startsWith('../')
        ? `/${path}`.endsWith(`/${word.replace(/^(\$\w+|[./]*)\//, '')}`)
        : leadsThere(word);
    const find = (): DeclaredObject[] => {
      const likely = this.#mentionsIn(this.#deployerFiles, pathValue)
        .named(this.#namesOf(path))
        .filter(({ word }) => mayLeadThere(word));
      return unique(likely.map(({ file }) => file))
        .flatMap((file) => this.deployersIn(file))
        .filter(({ object }) => pathsInDeployer(object).some(leadsThere));
    };
    return this.holds(path) ? getOrCreate(this.#deployers, path, find) : [];
  }

  deployersIn(file: string): DeclaredObject[] {
    if (!deployerKind.test(this.textOf(file))) return [];
    const documents = documentsIn(this.tree, file, ['fluxcd.io', 'argoproj.io']);
    return documents.filter(isDeployer).map((object) => ({ file, object }));
  }

  deployersMentioning(word: string): DeclaredObject[] {
    return this.#deployerFiles
      .filter((file) => mentionsAny(this.textOf(file), [word]))
      .flatMap((file) => this.deployersIn(file))
      .filter(({ object }) => mentionsAny(JSON.stringify(object.spec ?? {}), [word]));
  }

  /** The files that declare an object. */
  filesDeclaring(kind: string, name: string): string[] {
    const declares = (file: string): boolean =>
      documentsIn(this.tree, file, [kind]).some((object) => object.kind === kind && nameOf(object).name === name);
    // Only an object's own kind stands at the margin. One that refers to it is further in.
    const ofKind = new RegExp(`^(?:[{ \\t]*"kind"|kind): *["']?${kind.replace(/\W/g, '')}\\b`, 'm');
    const find = (): string[] =>
      this.mentioning([name]).filter((file) => ofKind.test(this.textOf(file)) && declares(file));
    return getOrCreate(this.#declaring, `${kind} ${name}`, find);
  }
}
