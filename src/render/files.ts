import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { extract } from 'tar-stream';
import { holdOnce, OverBudget, spend } from '../base/budget.ts';
import { getOrCreate } from '../base/collections.ts';
import { gunzipWithinBudget } from '../base/costly-input.ts';
import { messageOf, Refusal } from '../base/problem.ts';
import { oneLine } from '../base/text.ts';

/** Contents by relative path. No path holds `..`, and none is a link. */
export type Files = Map<string, Buffer>;

const most = { bytes: 100 * 2 ** 20, files: 20_000 };

const hashes = new WeakMap<Buffer, string>();

export function hashOf(content: Buffer): string {
  return getOrCreate(hashes, content, () => createHash('sha256').update(content).digest('hex'));
}

export function digestOf(files: Files): string {
  const lines = [...files].map(([path, content]) => `${hashOf(content)} ${path}`);
  return createHash('sha256').update(lines.sort().join('\0')).digest('hex');
}

export const jsonFile = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));

export function under(folder: string, files: Files): Files {
  return new Map([...files].map(([path, content]) => [posix.join(folder, path), content]));
}

export function within(folder: string, files: Files): Files {
  const prefix = `${folder}/`;
  const inside = [...files].filter(([path]) => path.startsWith(prefix));
  return new Map(inside.map(([path, content]) => [path.slice(prefix.length), content]));
}

/** Counts what one render takes in, as links and archives can make a little stand for a lot. */
export class Budget {
  #bytes = 0;
  #files = 0;

  add(path: string, content?: Buffer): void {
    if (content)
      holdOnce(
        content,
        path,
        () => content,
        ({ length }) => length,
      );
    spend(2000, path);
    this.#bytes += content?.length ?? 0;
    if (++this.#files <= most.files && this.#bytes <= most.bytes) return;
    const cause = 'It takes more than 100 MiB or 20,000 files to render.';
    const fix = 'Name a narrower path, or list what the chart does not need in .helmignore.';
    throw new Refusal({ reason: 'RenderUnavailable', cause, fix });
  }
}

/** The files of a packaged chart, without their top folder. Links are left out. */
export async function unpack(archive: Buffer, name: string, budget: Budget): Promise<Files> {
  const files: Files = new Map();
  try {
    const entries = extract();
    // A fault ends the entries too.
    pipeline(gunzipWithinBudget(archive, name), entries).catch(() => undefined);
    for await (const entry of entries) {
      const chunks: Buffer[] = [];
      for await (const chunk of entry) chunks.push(chunk as Buffer);
      const [, ...steps] = entry.header.name.split(/[\\/]+/).filter((step) => step !== '.');
      if (steps.includes('..')) throw new Error('a path in it leads out of it');
      const content = Buffer.concat(chunks);
      budget.add(name, content);
      if (entry.header.type === 'file' && steps.length > 0) files.set(steps.join('/'), content);
    }
    return files;
  } catch (error) {
    if (error instanceof Refusal || error instanceof OverBudget) throw error;
    const cause = `${name} is not a packaged chart: ${oneLine(messageOf(error), 200)}.`;
    throw new Refusal({ reason: 'RenderUnavailable', cause, fix: 'Package it again with helm package.' });
  }
}
