import { posix } from 'node:path';
import { isWithin } from '../../base/path.ts';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import type { Checkout } from './types.ts';

/** The rules of `git check-ref-format`, and no leading `-` or `+`, which git reads as an option or as force. */
const forbiddenInRef = /^$|^[-+/.]|^@$|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(\/|$)|[/.]$/u;

export const isCommitId = (text: string): boolean => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text);

/** Gives the short name. */
export function checkBranch(given: string): string {
  const name = given.replace(/^refs\/heads\//, '');
  if (!forbiddenInRef.test(name) && name !== 'HEAD') return name;
  const cause = `"${oneLine(given, 200)}" is not a branch name${name.startsWith('-') ? ': it looks like an option' : ''}.`;
  throw invalidArgument(cause, 'Name a branch, such as main.');
}

function outside(path: string, why: string): Refusal {
  const fix = 'Name a file or folder inside the repository, from its root.';
  return new Refusal({ reason: 'SourceRefused', cause: `${oneLine(path, 200)} ${why}.`, fix });
}

/** A path from the repository's root, normalised. The root itself is `.`. */
export function checkPath(given: string): string {
  const path = posix.normalize(given.replace(/^\/+/, '') || '.').replace(/\/$/, '');
  if (/\p{Cc}/u.test(path)) throw outside(given, 'holds a control character');
  if (path === '..' || path.startsWith('../')) throw outside(given, 'leaves the repository');
  if (path.split('/').some((part) => part.toLowerCase() === '.git')) throw outside(given, "is git's own");
  return path;
}

export function escapingLink(link: string): Refusal {
  return outside(link, 'is a symbolic link that leaves the repository');
}

/** Refuses a path that the checkout shows as absent, where the repository has something else. */
export function checkReachable({ escapingLinks }: Checkout, path: string): void {
  const link = escapingLinks.find((candidate) => isWithin(path, candidate));
  if (link) throw escapingLink(link);
}
