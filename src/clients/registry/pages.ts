import { setImmediate as nextTurn } from 'node:timers/promises';
import LinkHeader from 'http-link-header';
import { isRecord, parseJson } from '../../base/json.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import { isTag, type Repository, repositoryName } from '../../model/image/reference.ts';
import type { Reply } from './endpoint.ts';
import { tagNotFound, tooManyTags, UnexpectedStatus, unreachable } from './errors.ts';

type GetPage = (page: string | URL) => Promise<Reply>;

const mostTags = 500_000;
/** The largest that every registry takes. */
const pageSize = 1000;
const mostPages = 20_000;
const mostEmptyPages = 20;

function linkedPage(repository: Repository, page: Reply): URL | undefined {
  try {
    const next = LinkHeader.parse(String(page.headers.link ?? '')).rel('next')[0]?.uri;
    return next ? new URL(next, page.url) : undefined;
  } catch {
    throw unreachable(repository, 'the link to its next page is malformed');
  }
}

/** Where a listing goes on. The login is sent there, so it must be the same registry. */
export function nextPage(repository: Repository, page: Reply): URL | undefined {
  const next = linkedPage(repository, page);
  if (!next) return undefined;
  // Artifactory's links lose the name of a virtual repository.
  const isArtifactory = 'x-jfrog-version' in page.headers && next.searchParams.has('last');
  if (page.redirected || (!isArtifactory && next.origin !== page.url.origin)) {
    throw unreachable(repository, `its listing goes on at another host, ${next.host}`);
  }
  return isArtifactory ? new URL(next.search, page.url) : next;
}

function namesOn(repository: Repository, page: Reply): unknown[] {
  const listing = page.status === 200 ? parseJson(page.body.toString()) : undefined;
  if (isRecord(listing) && Array.isArray(listing.tags)) return listing.tags;
  if (isRecord(listing) && (listing.tags === null || (listing.tags === undefined && 'name' in listing))) return [];
  throw unreachable(repository, `a page of its tag list is ${page.status === 200 ? 'no tag list' : 'missing'}`);
}

const isName = (name: unknown): name is string => typeof name === 'string' && isTag(name);

/** `Link` is optional, so a page of a round size may have been cut short. One larger than was asked for was not. */
const mayBeCut = ({ length }: unknown[]): boolean => length > 0 && length <= pageSize && length % 50 === 0;

/** The page after one that had no `Link`, or `undefined` from a registry that does not know `last`. */
async function pageAfter(names: unknown[], get: GetPage): Promise<Reply | undefined> {
  const next = await orRefusal(get(`tags/list?n=${pageSize}&last=${encodeURIComponent(String(names.at(-1)))}`));
  if (next instanceof UnexpectedStatus && next.status === 400) return undefined;
  if (next instanceof Refusal) throw next;
  return next.status === 404 ? undefined : next;
}

function withinLimit<T extends string[] | Set<string>>(repository: Repository, tags: T): T {
  if (('size' in tags ? tags.size : tags.length) <= mostTags) return tags;
  const cause = `${repositoryName(repository)} has more than ${mostTags} tags.`;
  throw tooManyTags(cause, 'Delete old tags, or follow one tag in place of a selection.');
}

/** Every page, or a refusal: a partial listing must never decide. */
export async function listTags(repository: Repository, get: GetPage): Promise<string[]> {
  const tags = new Set<string>();
  let page: Reply | undefined = await get(`tags/list?n=${pageSize}`);
  if (page.status === 404) throw tagNotFound(repository, undefined);
  for (let [pages, emptyPages, linksPages] = [1, 0, false]; page; pages++) {
    const linked = nextPage(repository, page);
    linksPages ||= linked !== undefined;
    const coming: Promise<Reply | Refusal> | undefined = linked && orRefusal(get(linked));
    // The request for the next page goes out first, and is under way while this one is read.
    if (coming) await nextTurn();
    const names: unknown[] = namesOn(repository, page);
    const sizeBefore = tags.size;
    // One page cannot overlap another, and a large one is dear to put into a set.
    if (pages === 1 && !coming && !mayBeCut(names)) return withinLimit(repository, names.filter(isName));
    for (const name of names) if (isName(name)) tags.add(name);
    emptyPages = withinLimit(repository, tags).size === sizeBefore ? emptyPages + 1 : 0;
    if (pages > mostPages || emptyPages > mostEmptyPages) throw unreachable(repository, 'its tag list does not end');
    const mayGoOn: boolean = !linksPages && emptyPages === 0 && mayBeCut(names);
    const next: Reply | Refusal | undefined = await (coming ?? (mayGoOn ? pageAfter(names, get) : undefined));
    if (next instanceof Refusal) throw next;
    page = next;
  }
  return [...tags];
}
