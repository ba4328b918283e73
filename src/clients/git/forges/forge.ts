import type * as z from 'zod';
import type { WebRequest } from '../forge-http.ts';

export interface PullRequest extends PullRequestText {
  number: number;
  url: string;
  state: 'open' | 'merged' | 'closed';
  /** Absent for a request from a fork, which is never Landfall's, whatever its branch is called. */
  head?: string;
  base: string;
  headCommit?: string;
  mergeCommit?: string;
  /** A list may leave it out. */
  conflicts: boolean;
}

export interface PullRequestText {
  title: string;
  body: string;
}

export interface Branches {
  head: string;
  base: string;
}

/** One request to the API. `path` is from its root. */
export type ForgeCall = <T>(
  schema: z.ZodType<T>,
  path: string,
  method?: WebRequest['method'],
  body?: unknown,
) => Promise<T>;

/** The pull requests of one repository. */
export interface Forge {
  open(): Promise<PullRequest[]>;
  /** Recent ones that are merged or closed. It may give others too. */
  ended(branches: Branches): Promise<PullRequest[]>;
  get(number: number): Promise<PullRequest>;
  create(branches: Branches, wording: PullRequestText): Promise<PullRequest>;
  update(number: number, wording: PullRequestText): Promise<PullRequest>;
  label(number: number, labels: string[]): Promise<void>;
}

export interface ForgeConnection {
  forge: Forge;
  /** Resolves when the forge will take another write. */
  turn(): Promise<void>;
}

export interface ForgeKind {
  /** Under the server's root. */
  apiPath: string;
  /** The variables in which a person may have a token. */
  tokenVariables: string[];
  /** The pause that it asks for between two writes. */
  writeGapMs?: number;
  open(call: ForgeCall, project: string): Forge;
  /** What a project is called now. `call` follows redirects. */
  presentName(call: ForgeCall, project: string): Promise<string>;
}

/** A server may give fewer than it is asked for, so only a page that is shorter than `full` is the last. */
export async function allPages<T>(page: (number: number) => Promise<T[]>, full: number, mostPages = 100): Promise<T[]> {
  const items: T[] = [];
  for (let number = 1; number <= mostPages; number++) {
    const some = await page(number);
    items.push(...some);
    if (some.length < full) break;
  }
  return items;
}
