import { rootCertificates } from 'node:tls';
import type * as z from 'zod';
import { minute, second } from '../../base/duration.ts';
import { parseJson, valueAt } from '../../base/json.ts';
import { invalidArgument, messageOf, Refusal } from '../../base/problem.ts';
import { oneLine, sentence } from '../../base/text.ts';
import { AddressRefused } from '../http/address.ts';
import { HttpClient, type HttpResponse } from '../http/client.ts';
import { scrub } from './errors.ts';
import type { GitCredentials, GitUser } from './types.ts';
import { withoutLogins } from './url.ts';

export interface WebRequest {
  url: string;
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH';
  authorization?: string;
  body?: unknown;
}

function wordsIn({ body }: HttpResponse): string {
  const answer = parseJson(body.toString());
  const parts = [['message'], ['error'], ['errors', 0, 'message']].map((path) => valueAt(answer, path));
  return parts.flatMap((part) => (part ? (typeof part === 'string' ? part : JSON.stringify(part)) : [])).join(': ');
}

/** When a server that limits its callers will listen again. */
function limitedUntil({ status, headers }: HttpResponse): number | undefined {
  const isSpent = headers['x-ratelimit-remaining'] === '0';
  if (status !== 429 && !(status === 403 && (isSpent || headers['retry-after']))) return undefined;
  const [after, reset] = [Number(headers['retry-after']), Number(headers['x-ratelimit-reset'])];
  const until = after > 0 ? Date.now() + after * second : isSpent && reset > 0 ? reset * second : Date.now() + minute;
  return Math.min(until, Date.now() + 60 * minute);
}

/** JSON requests to a forge, with the repository's CA, proxy and guard. */
export class ForgeHttp {
  readonly #client: HttpClient;
  #limited: Refusal | undefined;

  constructor(
    { ca, tlsClientCert: cert, tlsClientKey: key, insecure, proxy }: GitCredentials,
    { guard }: GitUser,
    private readonly secrets: () => string[],
  ) {
    const tls = { ca: ca ? [...rootCertificates, ca] : undefined, cert, key, insecure };
    this.#client = new HttpClient({ tls, proxy, guard, connections: 4 });
  }

  /** Resolves with any answer. */
  async send({ url, method, authorization, body }: WebRequest): Promise<HttpResponse> {
    const example = 'Write it like https://git.example.com/api/v1.';
    if (!URL.canParse(url) || !/^https?:\/\/[^@/]+\//.test(url))
      throw invalidArgument(`${withoutLogins(url)} is not an API's URL.`, example);
    if (this.#limited && Date.now() < (this.#limited.retryAt ?? 0)) throw this.#limited;
    const headers = {
      accept: 'application/json',
      ...(authorization && { authorization }),
      ...(body !== undefined && { 'content-type': 'application/json' }),
    };
    const target = new URL(url);
    try {
      return await this.#client.send({ url: target, method, headers, body: JSON.stringify(body), maxBytes: 2 ** 25 });
    } catch (error) {
      const cause = `${target.origin} cannot be reached: ${sentence(scrub(messageOf(error), this.secrets()))}`;
      const isRefused = error instanceof AddressRefused;
      const fix = isRefused
        ? `Ask the administrator to list ${target.hostname} in allowAddresses.`
        : 'Check the network and git.pullRequest.apiUrl. For a private CA, put ca.crt in the Secret.';
      throw new Refusal({ reason: 'GitUnreachable', cause, fix }, { retryAt: isRefused ? undefined : 0 });
    }
  }

  /** `deniedFix` says what to do if the login is refused. */
  async json<T>(request: WebRequest, schema: z.ZodType<T>, deniedFix: string): Promise<T> {
    const response = await this.send(request);
    const { status } = response;
    const parsed = status < 300 ? schema.safeParse(parseJson(response.body.toString())) : undefined;
    if (parsed?.success) return parsed.data;
    const words = parsed ? 'not what that API answers' : oneLine(scrub(wordsIn(response), this.secrets()), 300);
    const cause = sentence(
      `${request.method ?? 'GET'} ${withoutLogins(request.url)} gave ${status}${words && `: ${words}`}`,
    );
    const retryAt = limitedUntil(response);
    if (retryAt) {
      this.#limited = new Refusal({ reason: 'RateLimited', cause, fix: 'Wait: Landfall asks again.' }, { retryAt });
      throw this.#limited;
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
