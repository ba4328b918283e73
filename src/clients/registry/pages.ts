import { setImmediate as nextTurn } from 'node:timers/promises';
import { minute } from '../../base/duration.ts';
import { isRecord, parseJson } from '../../base/json.ts';
import { mebibyte } from '../../base/memory.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import { isTag, type Repository, repositoryName } from '../../model/image/reference.ts';
import type { BodyLimits } from './body.ts';
import type { Reply } from './endpoint.ts';
import { tagNotFound, tooManyTags, UnexpectedStatus, unreachable } from './errors.ts';
import { fieldOf, textField } from './go-json.ts';
import { TooDense } from './json-sieve.ts';
import { nextLink } from './links.ts';
import { type Claim, sizeOf } from './memory.ts';

type GetPage = (page: string | URL) => Promise<Reply>;

const mostTags = 250_000;
/** Of all pages together, without the details of each image that Google's registries add. */
const largestListing = 16 * mebibyte;
/** Some registries send every tag on one page. */
export const pageLimits: BodyLimits = {
  maxBytes: 64 * mebibyte,
  maxKeptBytes: largestListing,
  mostValues: mostTags + 1000,
  isShallow: true,
};
/** The largest that hosted registries take. */
const pageSize = 1000;
const mostPages = 10_000;
const mostEmptyPages = 20;
const longestListingMs = 15 * minute;

function located(repository: Repository, page: Reply, target: () => string | undefined): URL | undefined {
  try {
    const next = target();
    return next ? new URL(next, page.url) : undefined;
  } catch {
    throw unreachable(repository, 'the link to its next page is malformed');
  }
}

/** Where a listing goes on. */
export function nextPage(repository: Repository, page: Reply): URL | undefined {
  const next = located(repository, page, () => nextLink(String(page.headers.link ?? '')));
  // Artifactory's links lose the name of a virtual repository.
  return next?.searchParams.has('last') && 'x-jfrog-version' in page.headers ? new URL(next.search, page.url) : next;
}

function contentOf(repository: Repository, page: Reply): { names: unknown[]; next?: URL } {
  const listing = page.status === 200 ? parseJson(page.body.toString()) : undefined;
  const tags = fieldOf(listing, 'tags');
  // Go leaves an empty list out. Any other object with no tags is an error that was sent with a 200.
  const isEmpty =
    isRecord(listing) &&
    (tags === null || (tags === undefined && ('name' in listing || Object.keys(listing).length === 0)));
  if (!Array.isArray(tags) && !isEmpty)
    throw unreachable(repository, `a page of its tag list is ${page.status === 200 ? 'no tag list' : 'missing'}`);
  return { names: Array.isArray(tags) ? tags : [], next: located(repository, page, () => textField(listing, 'next')) };
}

const isName = (name: unknown): name is string => typeof name === 'string' && isTag(name);
const isBadRequest = (result: unknown): boolean => result instanceof UnexpectedStatus && result.status === 400;

/** `Link` is optional, so a page of a round size may have been cut short. One larger than was asked for was not. */
const mayBeCut = ({ length }: unknown[]): boolean => length > 0 && length <= pageSize && length % 50 === 0;

/** Distribution can be set to refuse a page size. */
async function firstPage(get: GetPage): Promise<Reply> {
  const page = await orRefusal(get(`tags/list?n=${pageSize}`));
  if (page instanceof Refusal && !isBadRequest(page)) throw page;
  return page instanceof Refusal ? get('tags/list') : page;
}

/** The page after one that had no `Link`, or `undefined` from a registry that does not know `last`. */
async function pageAfter(names: unknown[], get: GetPage): Promise<Reply | undefined> {
  const next = await orRefusal(get(`tags/list?n=${pageSize}&last=${encodeURIComponent(names.findLast(isName) ?? '')}`));
  if (isBadRequest(next)) return undefined;
  if (next instanceof Refusal) throw next;
  return next.status === 404 ? undefined : next;
}

function tooMany(repository: Repository, amount = `${mostTags} tags`): Refusal {
  const cause = `${repositoryName(repository)} has more than ${amount}.`;
  return tooManyTags(cause, 'Delete old tags, or follow one tag in place of a selection.');
}

async function readPages(repository: Repository, get: GetPage, claim: Claim): Promise<string[]> {
  const tags = new Set<string>();
  const deadline = Date.now() + longestListingMs;
  let page: Reply | undefined = await firstPage(get);
  if (page.status === 404) throw tagNotFound(repository, undefined);
  for (let [pages, emptyPages, bytes, linksPages] = [1, 0, 0, false]; page; pages++) {
    bytes += page.body.length;
    if (bytes > largestListing) throw tooMany(repository, `${largestListing / mebibyte} MiB of tags`);
    // The request for the next page goes out first, and is under way while this one is read.
    const linked = nextPage(repository, page);
    let coming: Promise<Reply | Refusal | undefined> | undefined = linked && orRefusal(get(linked));
    if (coming) await nextTurn();
    const { names, next } = contentOf(repository, page);
    coming ??= next && orRefusal(get(next));
    linksPages ||= coming !== undefined;
    const valid = names.filter(isName);
    claim.grow(sizeOf(valid));
    // One page cannot overlap another, and a large one is dear to put into a set.
    if (pages === 1 && !coming && !mayBeCut(names) && valid.length <= mostTags) return valid;
    const sizeBefore = tags.size;
    for (const name of valid) tags.add(name);
    if (tags.size > mostTags) throw tooMany(repository);
    emptyPages = tags.size === sizeBefore ? emptyPages + 1 : 0;
    if (pages > mostPages || emptyPages > mostEmptyPages || Date.now() > deadline)
      throw unreachable(repository, 'its tag list does not end');
    if (!linksPages && emptyPages === 0 && mayBeCut(names)) coming = pageAfter(names, get);
    const following: Reply | Refusal | undefined = await coming;
    if (following instanceof Refusal) throw following;
    page = following;
  }
  return [...tags];
}

/** Every page, or a refusal: a partial listing must never decide. */
export function listTags(repository: Repository, get: GetPage, claim: Claim): Promise<string[]> {
  return readPages(repository, get, claim).catch((error: unknown) => {
    throw error instanceof Refusal && error.cause instanceof TooDense && error.cause.what === 'values'
      ? tooMany(repository)
      : error;
  });
}
