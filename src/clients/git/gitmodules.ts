import { posix } from 'node:path';
import { getOrCreate } from '../../base/collections.ts';
import type { Tree } from '../../model/edit/tree.ts';

/** A value of git's configuration: quotes keep `#` and `;`, which otherwise begin a comment. */
function configValue(written: string): string {
  const [value = ''] = /^(?:"(?:\\.|[^"\\])*"|\\.|[^"\\#;])*/.exec(written) ?? [];
  return value.trim().replace(/\\(.)|"/g, '$1');
}

/** The URL of each submodule, as it is written, by its path. */
export function parseGitmodules(text: string): Map<string, string> {
  const sections = new Map<string, Map<string, string>>();
  let section: Map<string, string> | undefined;
  for (const line of text.split('\n').map((whole) => whole.trim().slice(0, 4000))) {
    if (line.startsWith('[')) {
      const name = /^\[submodule\s+"(.*)"\]/i.exec(line)?.[1];
      section = name === undefined ? undefined : getOrCreate(sections, name, () => new Map());
    }
    const [, key, value = ''] = /^(path|url)\s*=(.*)$/i.exec(line) ?? [];
    if (key) section?.set(key.toLowerCase(), configValue(value));
  }
  const urls = new Map<string, string>();
  for (const settings of sections.values()) {
    const path = posix.normalize(settings.get('path') ?? '/').replace(/\/$/, '');
    const url = settings.get('url');
    if (path && url) urls.set(path, url);
  }
  return urls;
}

export const submoduleUrlsIn = (tree: Tree): Map<string, string> =>
  parseGitmodules(tree.read('.gitmodules')?.toString() ?? '');

/** As git does it: a relative URL starts from the superproject's, taken as a folder. Unlike git, it keeps the host. */
export function absoluteSubmoduleUrl(url: string, superproject: string): string {
  if (!/^\.\.?\//.test(url)) return url;
  const [, server = '', path = ''] = /^([\w+.-]+:\/\/[^/]*|[^/]*:)?(.*)$/.exec(superproject) ?? [];
  const joined = posix.join('/', path, url).replace(/\/$/, '');
  // In `git@host:shop/deploy.git`, the path is from the user's home.
  const isFromHome = !server.includes('://') && !path.startsWith('/');
  return server + (isFromHome ? joined.slice(1) : joined);
}
