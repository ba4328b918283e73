import { TrustedRoot } from '@sigstore/protobuf-specs';
import { type TrustMaterial as LibraryMaterial, toTrustMaterial } from '@sigstore/verify';
import { valueAt } from '../../base/json.ts';
import { rootDocuments } from '../api/trusted-roots.ts';

export interface TrustMaterial extends LibraryMaterial {
  /** These go by what the root lists, so that a log which is skipped lifts no demand. */
  demandsLogEntry: boolean;
  demandsSct: boolean;
  /** The logs and authorities that cannot be read, such as `tlogs[1]`. They vouch for nothing. */
  skipped: string[];
}

const lists = ['certificateAuthorities', 'timestampAuthorities', 'tlogs', 'ctlogs'] as const;
type List = (typeof lists)[number];

const toMaterial = (document: unknown): LibraryMaterial => toTrustMaterial(TrustedRoot.fromJSON(document));

function entriesOf(document: unknown, list: List): unknown[] {
  const entries = valueAt(document, [list]) ?? [];
  if (!Array.isArray(entries)) throw new Error(`its ${list} is not a list`);
  return entries;
}

/** Roots gain new types of key, and the library refuses a whole root for one of them. */
function parseRoot(document: unknown): TrustMaterial {
  const has = (list: List): boolean => entriesOf(document, list).length > 0;
  if (!has('tlogs') && !has('timestampAuthorities'))
    throw new Error('a root in it has neither a log nor a timestamp authority, so it can prove no signing time');
  const skipped: string[] = [];
  const readable = (list: List): unknown[] =>
    entriesOf(document, list).filter((entry, position) => {
      try {
        toMaterial({ [list]: [entry] });
        return true;
      } catch {
        skipped.push(`${list}[${position}]`);
        return false;
      }
    });
  const material = toMaterial(Object.fromEntries(lists.map((list) => [list, readable(list)])));
  return { ...material, demandsLogEntry: has('tlogs'), demandsSct: has('ctlogs'), skipped };
}

/** Throws unless the text holds roots that each list a certificate authority, and something that proves a time. */
export function parseTrustedRoots(content: string): TrustMaterial[] {
  const roots = rootDocuments(content).map(parseRoot);
  if (roots.length === 0) throw new Error('it is no trusted root with a certificate authority');
  return roots;
}

/** What was skipped in the roots of one text, by its place there. */
export function skippedIn(roots: readonly TrustMaterial[]): string[] {
  return roots.flatMap(({ skipped }, position) =>
    skipped.map((entry) => (roots.length > 1 ? `${entry} of root ${position + 1}` : entry)),
  );
}
