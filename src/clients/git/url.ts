import { resolve } from 'node:path';
import { invalidArgument, type Refusal } from '../../base/problem.ts';
import { oneLine, percentDecoded } from '../../base/text.ts';

export interface GitUrl {
  /** `other` is whatever else git may know, such as a remote helper. */
  transport: 'https' | 'http' | 'ssh' | 'git' | 'file' | 'other';
  /** What git is given. It holds no password. */
  text: string;
  /** Fit for a status. */
  shown: string;
  host?: string;
  port?: string;
  /** Such as `shop/deploy`: no slash at either end, and no `.git`. */
  project: string;
  /** What the URL held of a login. */
  login?: { username: string; password: string };
}

const hostPattern = String.raw`([A-Za-z0-9_][\w.-]*|\[[0-9A-Fa-f:.]+\])`;
// Narrower than what curl and ssh take, so that they cannot find another host in it than we do.
const withScheme = new RegExp(
  String.raw`^(https?|ssh|git\+ssh|ssh\+git|git)://(?:([^/?#\\\s]*)@)?${hostPattern}(?::([0-9]{1,5}))?(/[^?#\\]*)?$`,
  'i',
);
const scpLike = new RegExp(String.raw`^(?:(\w[\w.+@-]*)@)?${hostPattern}:(?![:-]|//)(.+)$`);
/** With room for a token in it. */
const longestUrl = 8192;
const tokenLike = /^(gh[pousr]_|github_pat_|glpat-|[0-9a-zA-Z]{40,}$)/;

const projectOf = (path: string): string => path.replace(/^\/+|\/+$/g, '').replace(/\.git$/, '');

/** Takes logins and queries out of any URLs in a text. */
export function withoutLogins(text: string): string {
  return text.replace(/(\w:\/\/)\S*@/g, '$1').replace(/(\w:\/\/[^\s?]*)\?[^\s']*/g, '$1');
}

function malformed(text: string, why: string): Refusal {
  const fix = 'Write it like https://git.example.com/shop/deploy.git or git@git.example.com:shop/deploy.git.';
  return invalidArgument(
    `"${oneLine(withoutLogins(text.length > longestUrl ? '…' : text), 200)}" is not a Git repository's URL: ${why}.`,
    fix,
  );
}

function parseWithScheme(text: string): GitUrl {
  const [, given, userinfo, host, port, path = ''] = withScheme.exec(text) ?? [];
  if (!given || !host || Number(port ?? 1) > 65535) throw malformed(text, 'its host or path is malformed');
  const scheme = given.toLowerCase();
  const transport = scheme.includes('ssh') ? 'ssh' : (scheme as 'http' | 'https' | 'git');
  const place = `${host}${port ? `:${port}` : ''}${path}`;
  const [user = '', ...rest] = userinfo?.split(':') ?? [];
  const parts = { transport, host, port, project: projectOf(path) } as const;
  if (transport === 'ssh') {
    // Git decodes the whole URL before it looks for the host, and takes a bracket anywhere for an IPv6 address.
    if (rest.length > 0 || !/^(\w[\w.+@-]*)?$/.test(user) || /\[|%5b/i.test(path))
      throw malformed(text, 'its user or path is malformed');
    const whole = `ssh://${user && `${user}@`}${place}`;
    return { ...parts, text: whole, shown: whole };
  }
  const shown = `${transport}://${place}`;
  const username = percentDecoded(user);
  if (rest.length === 0 && !tokenLike.test(user))
    return { ...parts, shown, text: `${transport}://${user && `${encodeURIComponent(username)}@`}${place}` };
  return { ...parts, shown, text: shown, login: { username, password: percentDecoded(rest.join(':')) } };
}

export function parseGitUrl(given: string): GitUrl {
  const text = given.trim();
  if (text === '') throw malformed(text, 'it is empty');
  if (text.length > longestUrl) throw malformed(text, 'it is too long');
  if (text.startsWith('-')) throw malformed(text, 'it looks like an option');
  if (/\p{Cc}/u.test(text)) throw malformed(text, 'it holds a control character');
  if (/^(ext|fd)::/.test(text)) throw malformed(text, 'it names a program or a descriptor');
  if (/^(https?|ssh|git\+ssh|ssh\+git|git):\/\//i.test(text)) return parseWithScheme(text);
  if (text.startsWith('file://')) return { transport: 'file', text, shown: text, project: '' };
  if (/^[A-Za-z][\w+.-]*(::|:\/\/)/.test(text))
    return { transport: 'other', text, shown: withoutLogins(text), project: '' };
  // As in git, a colon before any slash makes it SSH, unless it is a drive's.
  const hasDrive = process.platform === 'win32' && /^[A-Za-z]:/.test(text);
  if (hasDrive || !/^[^/]*:/.test(text)) return { transport: 'file', text: resolve(text), shown: text, project: '' };
  const [, , host, path] = scpLike.exec(text) ?? [];
  if (!host || !path || path.includes('['))
    throw malformed(text.replace(/:[^@]*@/, '@'), 'its host or path is malformed');
  return { transport: 'ssh', text, shown: text, host, project: projectOf(path) };
}

export const isHttp = ({ transport }: GitUrl): boolean => transport === 'https' || transport === 'http';

/** Whether a login for one may be sent to the other. */
export const isSameServer = (a: GitUrl, b: GitUrl): boolean =>
  a.transport === b.transport && a.host === b.host && a.port === b.port;

/** Where the server's web pages and API are likely to be. */
export function webOrigin(url: GitUrl): string {
  if (isHttp(url)) return `${url.transport}://${url.host}${url.port ? `:${url.port}` : ''}`;
  return `https://${url.host?.replace(/^(alt)?ssh\.(?=git(hub|lab)\.com$)/, '')}`;
}

const usualPorts: Record<string, string> = { ssh: '22', http: '80', https: '443' };

/** Flux often reads over SSH what a person pushes to over HTTPS, and then the ports differ too. */
export function isSameRepository(first: string, second = ''): boolean {
  const [a, b] = [parseGitUrl(first), parseGitUrl(second)];
  const placeOf = ({ host, project, text }: GitUrl): string => (host ? `${host}/${project}`.toLowerCase() : text);
  const portOf = ({ port, transport }: GitUrl): string => port ?? usualPorts[transport] ?? '';
  return placeOf(a) === placeOf(b) && (a.transport !== b.transport || portOf(a) === portOf(b));
}
