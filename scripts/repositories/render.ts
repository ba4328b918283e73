import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { splitDocuments } from './documents.ts';
import type { Subject } from './subject.ts';
import type { Exit, Tools } from './tools.ts';

export type Render = { kind: 'rendered'; documents: string[] } | { kind: 'failed'; error: string };

function commandFor({ kind, path, values, inflatesChart }: Subject): [string, string[]] {
  if (kind === 'chart') return ['helm', ['template', `./${path}`, ...(values ? ['-f', values] : [])]];
  const flags = ['--load-restrictor', 'LoadRestrictionsNone', ...(inflatesChart ? ['--enable-helm'] : [])];
  return ['kustomize', ['build', `./${path}`, ...flags]];
}

function renderFrom({ code, stdout, stderr }: Exit): Render {
  if (code === 0) return { kind: 'rendered', documents: splitDocuments(stdout) };
  const error = stderr.slice(Math.max(0, stderr.search(/^Error/m))).replace(/\s+/g, ' ');
  return { kind: 'failed', error: error.trim().slice(0, 300) || `ended with ${code}` };
}

/** Runs the real helm and kustomize, and keeps their output from one run of the check to the next. */
export class Renderer {
  readonly #tools: Tools;
  readonly #cache: string;

  constructor(tools: Tools, cache: string) {
    this.#tools = tools;
    this.#cache = cache;
    mkdirSync(cache, { recursive: true });
  }

  async afresh(subject: Subject, root: string): Promise<Render> {
    return renderFrom(await this.#tools.run(...commandFor(subject), root));
  }

  /** `contents` is a hash of every file under `root`. */
  async cached(subject: Subject, root: string, contents: string): Promise<Render> {
    const key = JSON.stringify([this.#tools.fingerprint, commandFor(subject), contents]);
    const file = join(this.#cache, createHash('sha256').update(key).digest('hex'));
    if (existsSync(file)) return renderFrom(JSON.parse(gunzipSync(readFileSync(file)).toString()));
    const exit = await this.#tools.run(...commandFor(subject), root);
    // A renderer that was killed says nothing of its input.
    if (typeof exit.code === 'number') {
      writeFileSync(`${file}.${process.pid}`, gzipSync(JSON.stringify(exit), { level: 1 }));
      renameSync(`${file}.${process.pid}`, file);
    }
    return renderFrom(exit);
  }
}
