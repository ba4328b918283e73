import { posix } from 'node:path';
import { getOrCreate } from '../../base/collections.ts';
import { kustomizationOf, type Reader } from './readers.ts';
import { resourcesOf, textAt } from './references.ts';
import type { RepositoryIndex } from './repository-index.ts';

/** Which of the kustomizations and deployers that build on something are environments, and not steps on the way to one. */

export const areSiblings = (a: string, b: string): boolean =>
  a !== '.' && b !== '.' && posix.dirname(a) === posix.dirname(b);

export function foldersIn(index: RepositoryIndex, folder: string): string[] {
  const resources = resourcesOf(kustomizationOf(index, folder), folder);
  return resources.filter((path) => index.holds(path) && index.tree.kindOf(path) === 'folder');
}

export const isOverlay = (index: RepositoryIndex, folder: string): boolean =>
  textAt(kustomizationOf(index, folder), 'namespace') !== '' || foldersIn(index, folder).length > 0;

/** As staging is, where prod builds on it. */
export const isUnderSibling = (index: RepositoryIndex, folder: string): boolean =>
  isOverlay(index, folder) && index.includersOf(folder).some((other) => areSiblings(other, folder));

type Above = (lower: Reader) => readonly Reader[];

/** Gives those of the readers that take one in directly. */
function aboveAmong(readers: readonly Reader[]): Above {
  const takers = new Map<string, Reader[]>();
  for (const upper of readers) for (const path of upper.takesIn ?? []) getOrCreate(takers, path, () => []).push(upper);
  return ({ environment: { path, deployer } }) => (deployer ? [] : (takers.get(path) ?? []));
}

/** Those of the readers that build on one of the lowest, and the lowest themselves. */
function upwardsOf(lowest: readonly Reader[], aboveOf: Above): Set<Reader> {
  const found = new Set(lowest);
  for (const lower of found) for (const upper of aboveOf(lower)) found.add(upper);
  return found;
}

/**
 * - `top`: nothing builds on it.
 * - `list`: a top that holds several environments, as a cluster's list of staging and prod.
 * - `listed`: one of those, where nothing else deploys it.
 * - `underSibling`: an overlay that one beside it builds on, and that no deployer names.
 */
export type Role = 'top' | 'list' | 'listed' | 'underSibling';

/** `readers` all build on one thing. Those that are only steps get no role. */
export function rolesAmong(index: RepositoryIndex, readers: readonly Reader[]): Map<Reader, Role> {
  const joining = readers.filter((reader) => (reader.takesIn ?? []).length > 1);
  const aboveOf = aboveAmong(readers);
  const lists = upwardsOf(joining, aboveOf);
  const roleOf = (reader: Reader): Role | undefined => {
    if (reader.isTop) return lists.has(reader) ? 'list' : 'top';
    const { path, valuesFiles } = reader.environment;
    if (lists.has(reader) || valuesFiles || index.deployersOf(path).length > 0) return undefined;
    const above = aboveOf(reader);
    if (above.length > 0 && above.every((upper) => lists.has(upper))) return 'listed';
    return isUnderSibling(index, path) ? 'underSibling' : undefined;
  };
  return new Map(
    readers.flatMap((reader) => {
      const role = roleOf(reader);
      return role ? [[reader, role] as const] : [];
    }),
  );
}
