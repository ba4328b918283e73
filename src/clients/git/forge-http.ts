import { LRUCache } from 'lru-cache';
import type * as z from 'zod';
import { getOrCreate } from '../../base/collections.ts';
import { parseJsonWithinBudget } from '../../base/costly-input.ts';
import { minute } from '../../base/duration.ts';
import { fingerprint, valueAt } from '../../base/json.ts';
import { readWithRoom } from '../../base/large-reads.ts';
import { mebibyte } from '../../base/memory.ts';
import { invalidArgument, messageOf, Refusal } from '../../base/problem.ts';
import { currentTenant } from '../../base/tenant.ts';
import { oneLine, sentence } from '../../base/text.ts';
import { AddressRefused } from '../http/address.ts';
import { BodyTooLarge, HttpClient, type HttpResponse } from '../http/client.ts';
import { tlsSettings } from '../http/tls.ts';
import { scrub } from './errors.ts';
import { Allowance } from './rate-limit.ts';
import { mayCarryLogin, redirectIn, shownTarget } from './redirects.ts';
import type { GitCredentials, GitUser } from './types.ts';
import { withoutLogins } from './url.ts';

export interface WebRequest {
  url: string;
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH';
  authorization?: string;
  body?: unknown;
  /** For a read that means the same under a repository's new name. */
  followsRedirects?: boolean;
}

export const jsonIn = ({ body }: Pick<HttpResponse, 'body'>): unknown =>
  parseJsonWithinBudget(body.toString(), "The forge's answer");

function wordsIn({ body }: HttpResponse): string {
  const answer = jsonIn({ body });
  const parts = [['message'], ['error'], ['errors', 0, 'message']].map((path) => valueAt(answer, path));
  return parts.flatMap((part) => (part ? (typeof part === 'string' ? part : JSON.stringify(part)) : [])).join(': ');
}

function parsedUrl(url: string): URL {
  if (URL.canParse(url) && /^https?:\/\/[^@/]+\//.test(url)) return new URL(url);
  throw invalidArgument(`${withoutLogins(url)} is not an API's URL.`, 'Write it like https://git.example.com/api/v1.');
}

/** The answer says that the repository has another name now. */
export class RepositoryMoved extends Refusal {}

const allowances = (): LRUCache<string, Allowance> => new LRUCache({ max: 2000 });
const mostRedirects = 5;

/** JSON requests to a forge, with the repository's CA, proxy and guard. */
export class ForgeHttp {
  readonly #client: HttpClient;
  readonly #account: string;

  constructor(
    credentials: GitCredentials,
    private readonly user: GitUser,
    private readonly secrets: () => string[],
  ) {
    const { proxy, password, bearerToken, token, githubApp } = credentials;
    this.#client = new HttpClient({ tls: tlsSettings(credentials), proxy, guard: user.guard, connections: 4 });
    this.#account = fingerprint([token ?? githubApp ?? bearerToken ?? password], 32);
  }

  allowanceAt({ origin }: URL): Allowance {
    return getOrCreate(this.user.shared(allowances), `${origin} ${this.#account}`, () => new Allowance());
  }

  /** Resolves with any answer. */
  async send({ url, method, authorization, body }: WebRequest): Promise<HttpResponse> {
    const target = parsedUrl(url);
    const headers = {
      accept: 'application/json',
      ...(authorization && { authorization }),
      ...(body !== undefined && { 'content-type': 'application/json' }),
    };
    try {
      const request = { url: target, method, headers, body: JSON.stringify(body), limitMs: 3 * minute };
      return await readWithRoom({
        tenant: currentTenant(),
        mostBytes: 32 * mebibyte,
        read: (maxBytes) => this.#client.send({ ...request, maxBytes }),
        // Only a read may be sent twice.
        isTooLarge: (error) => error instanceof BodyTooLarge && (method ?? 'GET') === 'GET',
      });
    } catch (error) {
      const cause = `${target.origin} cannot be reached: ${sentence(scrub(messageOf(error), this.secrets()))}`;
      const isRefused = error instanceof AddressRefused;
      const fix = isRefused
        ? `Ask the administrator to list ${target.hostname} in allowAddresses.`
        : 'Check the network and git.pullRequest.apiUrl. For a private CA, put ca.crt in the Secret.';
      throw new Refusal({ reason: 'GitUnreachable', cause, fix }, { retryAt: isRefused ? undefined : 0 });
    }
  }

  /** Follows redirects as far as the login may go. `to` is set if the last answer still points elsewhere. */
  async follow(request: WebRequest): Promise<{ response: HttpResponse; url: URL; to?: URL }> {
    let url = parsedUrl(request.url);
    for (let hops = 0; ; hops++) {
      const response = await this.send({ ...request, url: url.href });
      const to = redirectIn(response, url);
      if (!to || !mayCarryLogin(url, to) || hops === mostRedirects) return { response, url, to };
      url = to;
    }
  }

  /** `deniedFix` says what to do if the login is refused. */
  async json<T>(request: WebRequest, schema: z.ZodType<T>, deniedFix: string): Promise<T> {
    const { method = 'GET', followsRedirects } = request;
    const url = parsedUrl(request.url);
    const allowance = this.allowanceAt(url);
    allowance.check();
    const response = followsRedirects ? (await this.follow(request)).response : await this.send(request);
    const { status } = response;
    const said = (): string => oneLine(scrub(wordsIn(response), this.secrets()), 300);
    const causeWith = (words: string): string =>
      sentence(`${method} ${withoutLogins(request.url)} gave ${status}${words && `: ${words}`}`);
    allowance.note(method === 'GET' ? 'read' : 'write', response, () => causeWith(said()));
    const parsed = status < 300 ? schema.safeParse(jsonIn(response)) : undefined;
    if (parsed?.success) return parsed.data;
    const to = redirectIn(response, url);
    const cause = causeWith(parsed ? 'not what that API answers' : to ? `it points to ${shownTarget(to)}` : said());
    // GitLab redirects only reads.
    if (to || (status === 405 && /moved/i.test(cause))) {
      const fix = "A login follows no redirect to another server. Use the repository's present URL, and its apiUrl.";
      throw new RepositoryMoved({ reason: 'GitUnreachable', cause, fix });
    }
    if (status >= 500) throw new Refusal({ reason: 'GitUnreachable', cause, fix: 'Check the server.' }, { retryAt: 0 });
    if ([401, 403, 404].includes(status)) throw new Refusal({ reason: 'GitDenied', cause, fix: deniedFix });
    if (status >= 400) throw new Refusal({ reason: 'WriteRejected', cause, fix: 'Mend what the server reported.' });
    const fix = "Check the repository's URL, and git.pullRequest's provider and apiUrl.";
    throw new Refusal({ reason: 'GitUnreachable', cause, fix });
  }

  close(): void {
    this.#client.close();
  }
}
