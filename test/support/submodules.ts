import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Origin } from './git.ts';

export const gitmodules = (urls: Record<string, string>) => ({
  '.gitmodules': Object.entries(urls)
    .map(([path, url]) => `[submodule "${path}"]\n\tpath = ${path}\n\turl = ${url}\n`)
    .join(''),
});

/** The files that make each `[url, commit]` a submodule at its path. */
export const submodules = (all: Record<string, [string, string]>) => ({
  ...gitmodules(Object.fromEntries(Object.entries(all).map(([path, [url]]) => [path, url]))),
  ...Object.fromEntries(Object.entries(all).map(([path, [, submodule]]) => [path, { submodule }])),
});

/** Has the server of `origin` serve another repository too, beside its own. */
export function serveBeside(origin: Origin, name: string, other: Origin): void {
  symlinkSync(other.path, join(dirname(origin.path), name));
}
