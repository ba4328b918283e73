import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import PQueue from 'p-queue';
import { inputTooLarge } from '../../base/budget.ts';
import { mostChildBytes } from '../../base/child-memory.ts';
import { readWithRoom } from '../../base/large-reads.ts';
import { heapBytes, inMebibytes, mebibyte, moreMemory } from '../../base/memory.ts';
import type { Refusal } from '../../base/problem.ts';
import { currentTenant } from '../../base/tenant.ts';
import { oneLine } from '../../base/text.ts';
import { type GitResult, OutputTooLarge, runProgram } from './exec.ts';
import { discard, scratchFolder, tempFolderEmptied, tempFolderFull, tempFolderUnwritable } from './scratch.ts';
import { inGitSlot } from './slots.ts';
import type { GitUser } from './types.ts';

/** Given to git in its environment, so that neither is on a command line. */
export interface GitSettings {
  config?: Record<string, string>;
  env?: NodeJS.ProcessEnv;
  /** For its stdin. */
  input?: string | Uint8Array;
  /** The host that it talks to, if any. */
  server?: string;
}

const alwaysSet = {
  'gc.auto': '0',
  'maintenance.auto': 'false',
  'core.symlinks': 'true',
  'core.fileMode': 'true',
  'core.fsmonitor': 'false',
  'core.sparseCheckout': 'false',
  'core.hooksPath': '/dev/null',
  'submodule.recurse': 'false',
  'push.followTags': 'false',
  'i18n.commitEncoding': 'UTF-8',
};

/** The controller's git processes share its memory. These make them stream what is large. */
const inLittleMemory = {
  'core.bigFileThreshold': '4m',
  'core.deltaBaseCacheLimit': '16m',
  'pack.threads': '1',
};

/** A listing of files or refs is held here. Under a memory limit of 1 GiB this is some 300,000 lines. */
const mostOutput = Math.min(256 * mebibyte, Math.floor(heapBytes / 16));

/** Files come out as they are stored, so that an edit changes no line ending. */
const noConversion = '* -text -eol -filter -ident -working-tree-encoding\n';

/** They name the repository that the command was started in, such as from a hook. */
const ofAnotherRepository =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|SHALLOW_FILE|QUARANTINE_PATH|(ALTERNATE_)?OBJECT_DIRECTOR(Y|IES))$/;
const lentToController = /^(PATH|TMPDIR|GIT_EXEC_PATH|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR)|LD_LIBRARY_PATH)$/;

function variablesWhere(keep: (name: string) => boolean): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => keep(name)));
}

/** A bare repository on disk, and the way that git is run in it. */
export class Clone {
  readonly folder = scratchFolder();
  readonly #gitDir = join(this.folder, 'git');
  /** Its oldest file, and never read, so a cleaner that goes by age takes this one first. */
  readonly #marker = join(this.folder, 'intact');
  readonly #interactive: boolean;
  readonly #env: NodeJS.ProcessEnv;
  /** Each pull request has a push of its own, and hundreds may be due at once. */
  readonly #processes = new PQueue({ concurrency: 6 });
  #made: Promise<void> | undefined;
  readonly #tenants = new Set<string>();
  #format = 'sha1';
  #fault: Refusal | undefined;

  constructor(readonly user: GitUser) {
    this.#write(this.#marker, '');
    const isPerson = user.actor === 'person';
    this.#interactive = isPerson && process.stdin.isTTY === true && process.stderr.isTTY === true;
    const sealed = { HOME: this.folder, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' };
    this.#env = {
      ...variablesWhere((name) => (isPerson ? !ofAnotherRepository.test(name) : lentToController.test(name))),
      ...(!isPerson && { ...sealed, GIT_ALLOC_LIMIT: `${Math.floor(mostChildBytes() / 2)}` }),
      ...(!this.#interactive && { GIT_TERMINAL_PROMPT: '0' }),
      // Failures are told apart by git's English.
      LC_ALL: 'C',
      LANGUAGE: 'en',
    };
  }

  /** Why it cannot be used any more. */
  get fault(): Refusal | undefined {
    return this.#fault ?? (existsSync(this.#marker) ? undefined : tempFolderEmptied());
  }

  /** Resolves even if git fails, unless the folder is why. */
  async attempt(args: readonly string[], settings: GitSettings = {}): Promise<GitResult> {
    this.#made ??= this.#make();
    await this.#made;
    return this.#spawn(args, { ...settings, env: { ...settings.env, GIT_DIR: this.#gitDir } });
  }

  /** For local work, which has no good reason to fail. Gives stdout. */
  async run(args: readonly string[], settings: GitSettings = {}): Promise<string> {
    const { ok, stdout, stderr } = await this.attempt(args, settings);
    if (!ok) throw new Error(`git ${args[0]} failed: ${oneLine(stderr)}`);
    return stdout;
  }

  /** Only the remote's first answer shows which hash it uses. */
  expectIdsLike(id: string): void {
    const format = id.length === 64 ? 'sha256' : 'sha1';
    if (format === this.#format) return;
    this.#format = format;
    this.#made = undefined;
  }

  /** Writes a file that only this user can read, and gives its path. */
  keep(name: string, content: string): string {
    const path = join(this.folder, name);
    // OpenSSH refuses a key with CRLF or with no final newline.
    this.#write(path, `${content.replace(/^\uFEFF|\r/g, '').trim()}\n`);
    return path;
  }

  async #make(): Promise<void> {
    await discard(this.#gitDir);
    const args = ['init', '--quiet', '--bare', '--template=', `--object-format=${this.#format}`, this.#gitDir];
    try {
      const { ok, stderr } = await this.#spawn(args, {});
      if (!ok) throw new Error(`git init failed: ${oneLine(stderr)}`);
      this.#write(join(this.#gitDir, 'info', 'attributes'), noConversion);
    } catch (error) {
      this.#made = undefined;
      throw error;
    }
  }

  #write(path: string, content: string): void {
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      writeFileSync(path, content, { mode: 0o600 });
    } catch (error) {
      this.#giveUp(tempFolderUnwritable(error));
    }
  }

  /** A write that was cut short leaves files that would only take up room. */
  #giveUp(fault: Refusal): never {
    this.#fault ??= fault;
    void discard(this.folder);
    throw this.#fault;
  }

  /** Whose slots its processes take. Tenants who share a clone share its fetches, so then it has slots of its own. */
  #payer(): string | undefined {
    const tenant = currentTenant();
    return tenant !== undefined && this.#tenants.add(tenant).size > 1 ? this.folder : tenant;
  }

  async #spawn(args: readonly string[], { config, env, input, server }: GitSettings): Promise<GitResult> {
    const all = { ...this.#env, ...env };
    let count = Number(all.GIT_CONFIG_COUNT) || 0;
    for (const [key, value] of Object.entries({
      ...alwaysSet,
      ...(this.user.actor === 'controller' && inLittleMemory),
      ...config,
    })) {
      all[`GIT_CONFIG_KEY_${count}`] = key;
      all[`GIT_CONFIG_VALUE_${count++}`] = value;
    }
    all.GIT_CONFIG_COUNT = String(count);
    const cwd = env?.GIT_WORK_TREE;
    const [tenant, options] = [this.#payer(), { env: all, cwd, input, interactive: this.#interactive }];
    const read = (maxBytes: number): Promise<GitResult> =>
      inGitSlot(tenant, server, () => this.#processes.add(() => runProgram('git', args, { ...options, maxBytes })));
    const isTooLarge = (error: unknown): boolean => error instanceof OutputTooLarge && args[0] !== 'push';
    const result = await readWithRoom({ tenant, mostBytes: mostOutput, read, isTooLarge }).catch((error: unknown) => {
      if (!(error instanceof OutputTooLarge)) throw this.fault ?? error;
      throw inputTooLarge(
        `The repository, as git ${args[0]} lists it,`,
        `${inMebibytes(mostOutput)} for a listing`,
        `Use a repository with fewer files or branches. ${moreMemory}`,
      );
    });
    const fault = result.ok ? undefined : (this.fault ?? tempFolderFull(result.stderr));
    return fault ? this.#giveUp(fault) : result;
  }
}
