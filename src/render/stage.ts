import { posix } from 'node:path';
import { pause } from '../base/budget.ts';
import { isRecord } from '../base/json.ts';
import { parseYaml, readYaml } from '../model/edit/document.ts';
import { decode } from '../model/edit/encoding.ts';
import { kustomizationIn } from '../model/edit/kustomization.ts';
import { leavesRoot, type Tree } from '../model/edit/tree.ts';
import { textOf } from '../model/edit/values.ts';
import type { RenderContext, TreeFolder, Values } from './contract.ts';
import { download, shownUrl } from './fetch.ts';
import { Budget, type Files, hashOf, jsonFile } from './files.ts';
import { inflate } from './inflate.ts';
import { build, folded } from './kustomize-runs.ts';
import { parseRemoteBase, withRemoteBase } from './remote-base.ts';
import { unavailable } from './run.ts';

/**
 * Gathers all that a kustomization needs, and writes each kustomization anew to name only what was gathered. So
 * kustomize itself has nothing to fetch and nothing to run, and a build is a function of these files.
 */

/** A folder of a tree. Its files are laid out under `mount`. */
interface MountedFolder extends TreeFolder {
  mount: string;
  /** The kustomizations that lead here. */
  above: string[];
}

const deepest = 30;
const isUrl = (text: string): boolean => /^[a-z][a-z0-9+.-]*:\/\//i.test(text);
const isInline = (text: string): boolean => /\n|^\s*[{[]|: /.test(text);
const stagedAt = ({ mount, folder }: MountedFolder): string => posix.join(mount, folder);

type Rewrite = (value: unknown) => Promise<unknown>;

const text =
  (rewrite: (item: string) => Promise<unknown>): Rewrite =>
  async (value) =>
    typeof value === 'string' && value ? rewrite(value) : value;

const each =
  (rewrite: Rewrite): Rewrite =>
  async (value) => {
    if (!Array.isArray(value)) return value;
    const items: unknown[] = [];
    for (const item of value) items.push(await rewrite(item));
    return items;
  };

const fields =
  (rewrites: Record<string, Rewrite>): Rewrite =>
  async (value) => {
    if (!isRecord(value)) return value;
    const entries: [string, unknown][] = [];
    for (const [key, item] of Object.entries(value)) {
      const rewrite = Object.hasOwn(rewrites, folded(key)) ? rewrites[folded(key)] : undefined;
      entries.push([key, rewrite ? await rewrite(item) : item]);
    }
    return Object.fromEntries(entries);
  };

export class StagingArea {
  readonly files: Files = new Map();
  readonly #budget = new Budget();

  constructor(private readonly context: RenderContext) {}

  /** Gives the folder to build. `adjust` changes the kustomization itself, and not its bases. */
  add(tree: Tree, folder: string, adjust?: (kustomization: Values) => Values): Promise<string> {
    return this.#kustomization({ tree, mount: 'files', folder: tree.resolve(folder), above: [] }, adjust);
  }

  async #kustomization(outer: MountedFolder, adjust?: (kustomization: Values) => Values): Promise<string> {
    const here = stagedAt(outer);
    const shown = outer.folder || '.';
    if (outer.above.includes(here) || outer.above.length > deepest)
      throw unavailable(`The kustomization ${shown} is a base of itself`, 'Break the circle.');
    const staged = posix.join(here, 'kustomization.yaml');
    if (this.files.has(staged)) return here;
    const site = { ...outer, above: [...outer.above, here] };
    const file = kustomizationIn(site.tree, site.folder);
    const [held = {}] = file ? readYaml(site.tree, file, 'go') : [];
    if (!file || !isRecord(held)) throw unavailable(`${shown} holds no kustomization`, 'Correct the path.');
    const entries = Object.entries(adjust ? adjust(held) : held);
    const isHelm = ([key]: [string, unknown]): boolean => folded(key).startsWith('helm');
    const rewritten = (await this.#fields(site)(
      Object.fromEntries(entries.filter((entry) => !isHelm(entry))),
    )) as Values;
    if (entries.some(isHelm)) {
      const charts = await inflate(Object.fromEntries(entries), site, this.context, (path) => this.#read(site, path));
      const names = charts.map((output) => this.#made(site, Buffer.from(output)));
      rewritten.resources = [rewritten.resources ?? [], names].flat();
    }
    this.#put(staged, jsonFile(rewritten));
    return here;
  }

  /** The fields that name files, of a kustomization and of the built-in plugins alike. */
  #fields(site: MountedFolder): Rewrite {
    const file = text((path) => this.#file(site, path));
    const fileOrInline = text(async (item) => (isInline(item) && !isUrl(item) ? item : this.#file(site, item)));
    const resources = each(text((path) => this.#resource(site, path)));
    const plugins = each(text((item) => this.#plugins(site, item)));
    const withPath = fields({ path: file });
    const keyed = text(async (item) => {
      const equals = item.indexOf('=');
      return `${equals < 0 ? posix.basename(item) : item.slice(0, equals)}=${await this.#file(site, item.slice(equals + 1))}`;
    });
    const sources = { files: each(keyed), envs: each(file), env: file };
    return fields({
      ...{ resources, bases: resources, components: resources, crds: each(file), configurations: each(file) },
      ...{ generators: plugins, transformers: plugins, validators: plugins, openapi: withPath },
      ...{ patches: each(withPath), patchesjson6902: each(withPath), replacements: each(withPath) },
      ...{ patchesstrategicmerge: each(fileOrInline), paths: each(fileOrInline), path: file, targetfilepath: file },
      ...{ configmapgenerator: each(fields(sources)), secretgenerator: each(fields(sources)), ...sources },
    });
  }

  #put(path: string, content: Buffer): void {
    this.#budget.add(path, content);
    this.files.set(path, content);
  }

  /** With `./`, so that kustomize cannot take it for an address. */
  #from(site: MountedFolder, staged: string): string {
    return `./${posix.relative(stagedAt(site), staged)}`;
  }

  #made(site: MountedFolder, content: Buffer): string {
    const path = `made/${hashOf(content).slice(0, 32)}.yaml`;
    this.#put(path, content);
    return this.#from(site, path);
  }

  #locate({ tree, folder }: MountedFolder, path: string): string {
    if (path.startsWith('/')) throw leavesRoot(path);
    return tree.resolve(`${folder}/${path}`);
  }

  async #read(site: MountedFolder, path: string): Promise<Buffer> {
    const content = isUrl(path) ? await download(this.context, path) : site.tree.read(this.#locate(site, path));
    if (content) return content;
    const cause = `The kustomization ${site.folder || '.'} names ${shownUrl(path)}, which does not exist`;
    throw unavailable(cause, 'Add it, or correct the name.');
  }

  async #file(site: MountedFolder, path: string): Promise<string> {
    await pause();
    const content = await this.#read(site, path);
    if (isUrl(path)) return this.#made(site, content);
    const staged = posix.join(site.mount, this.#locate(site, path));
    // Under that name it would be read as a kustomization that nobody has gone through.
    if (/^kustomization(\.ya?ml)?$/i.test(posix.basename(staged))) return this.#made(site, content);
    this.#put(staged, content);
    return this.#from(site, staged);
  }

  /** Where the kustomization that a path names is staged. Nothing for a file. */
  async #base(site: MountedFolder, path: string): Promise<string | undefined> {
    const remote = parseRemoteBase(path);
    if (remote && (isUrl(path) || !site.tree.kindOf(`${site.folder}/${path.replaceAll('.git', '')}`))) {
      return withRemoteBase(remote, this.context, (tree, commit) =>
        this.#kustomization({ ...site, tree, mount: `remote/${commit}`, folder: tree.resolve(remote.folder) }),
      );
    }
    if (isUrl(path) || site.tree.kindOf(this.#locate(site, path)) !== 'folder') return undefined;
    return this.#kustomization({ ...site, folder: this.#locate(site, path) });
  }

  async #resource(site: MountedFolder, path: string): Promise<string> {
    const base = await this.#base(site, path);
    return base ? this.#from(site, base) : this.#file(site, path);
  }

  /** A plugin's configuration names files too, and may itself be the output of a kustomization. */
  async #plugins(site: MountedFolder, item: string): Promise<string> {
    const base = isInline(item) ? undefined : await this.#base(site, item);
    const read = async (): Promise<string> => (isInline(item) ? item : decode(await this.#read(site, item)).text);
    const source = base ? await build(this.files, base) : await read();
    const configurations: string[] = [];
    for (const configuration of parseYaml(source, `A plugin of ${site.folder || '.'}`, 'go').filter(isRecord)) {
      const kind = textOf(configuration.kind);
      if (configuration.apiVersion !== 'builtin' || !/^(?!Helm)\w+(Transformer|Generator)$/.test(kind))
        throw unavailable(
          `The kustomization ${site.folder || '.'} uses the plugin ${kind}, and plugins are not run`,
          'Nothing: the pods decide.',
        );
      configurations.push(JSON.stringify(await this.#fields(site)(configuration)));
    }
    return this.#made(site, Buffer.from(configurations.join('\n---\n')));
  }
}
