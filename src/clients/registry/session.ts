import { setTimeout as sleep } from 'node:timers/promises';
import { second } from '../../base/duration.ts';
import { parseJson } from '../../base/json.ts';
import { type Challenge, parseChallenges } from './challenge.ts';
import type { Endpoint, Exchange, Reply } from './endpoint.ts';
import type { Credential, Login, RegistryAccess } from './login.ts';
import { answerChallenges, type Grant, postForm, TokenRefused } from './token.ts';

interface HeldGrant {
  credential: Credential | undefined;
  grant: Promise<Grant>;
  expiresAt: number;
}

/** What one login has learnt at a registry's other repositories. It is never taken from another login's. */
export interface SharedChallenges {
  /** Those that first got it in, without their scope. */
  challenges?: Challenge[];
  firstRequest?: Promise<unknown>;
}

const withoutScope = ({ scheme, parameters }: Challenge): Challenge => ({
  scheme,
  parameters: new Map([...parameters].filter(([name]) => name !== 'scope')),
});

const isRefused = ({ status }: { status: number }): boolean => status === 401 || status === 403;

/** One login at one repository. It remembers the challenge, so that a poll is one request. */
export class RepositorySession {
  #challenges: Challenge[] | undefined;
  #held: HeldGrant | undefined;
  /** Challenges that were taken from the shared ones, until this repository bears them out. */
  #guess: Challenge[] | undefined;
  #isNew = true;
  /** The credential with which this repository last answered. */
  #accepted: Credential | undefined;
  readonly #access: RegistryAccess;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly path: string,
    private readonly login: Login,
    private readonly shared: SharedChallenges,
  ) {
    this.#access = {
      async post(path, form) {
        const { status, body } = await postForm(endpoint, endpoint.urlOf(path), form);
        return { status, reply: parseJson(body.toString()) };
      },
    };
  }

  /** A refusal by the token server comes back as the answer. */
  async send(exchange: Exchange): Promise<Reply> {
    // The first request goes ahead and learns the challenge, which saves each of the others a 401.
    if (this.shared.firstRequest) await this.shared.firstRequest;
    const attempt = this.#guessAndAttempt(exchange);
    this.shared.firstRequest ??= Promise.race([
      attempt.catch(() => undefined),
      sleep(second, undefined, { ref: false }),
    ]).then(() => undefined);
    const reply = await attempt;
    const credential = this.#held?.credential;
    if (!isRefused(reply)) this.#accepted = credential;
    if (!isRefused(reply) || reply.redirected || !credential) return reply;
    const mayHaveAnother = this.login.refused?.(credential, { workedBefore: credential === this.#accepted });
    return mayHaveAnother ? this.#attempt(exchange) : reply;
  }

  /** Whether a server's words repeat the login, and so must not be passed on. */
  async isEchoedIn(text: string): Promise<boolean> {
    const { password, refreshToken, accessToken } = this.#held?.credential ?? {};
    const token = (await this.#held?.grant.catch(() => undefined))?.header?.split(' ')[1];
    return [password, refreshToken, accessToken, token].some((secret) => secret && text.includes(secret));
  }

  async #guessAndAttempt(exchange: Exchange): Promise<Reply> {
    if (this.#isNew)
      [this.#isNew, this.#guess, this.#challenges] = [false, this.shared.challenges, this.shared.challenges];
    const guess = this.#guess;
    let reply = await this.#attempt(exchange).catch((error: unknown) => {
      if (!guess || !(error instanceof TokenRefused)) throw error;
    });
    this.#guess = undefined;
    // Some registries have a token server for each repository, or want none for a public one.
    if (!reply || (guess && isRefused(reply) && (this.#challenges ?? guess) === guess)) {
      [this.#challenges, this.#held] = [undefined, undefined];
      reply = await this.#attempt(exchange);
    }
    if (!isRefused(reply) && this.#challenges) this.shared.challenges ??= this.#challenges.map(withoutScope);
    return reply;
  }

  async #attempt(exchange: Exchange): Promise<Reply> {
    try {
      const before = this.#held;
      const held = this.#challenges && (await this.#grant(this.#challenges));
      const header = (await held?.grant)?.header;
      const first = await this.#fetch(exchange, header);
      // Some registries answer 403 to a token that has expired.
      if (first.redirected || !(first.status === 401 || (first.status === 403 && held && held === before)))
        return first;
      const challenges = parseChallenges(first.headers['www-authenticate'] ?? '');
      if (challenges.length > 0 || !this.#challenges) this.#challenges = challenges;
      const renewed = (await (await this.#grant(this.#challenges, held)).grant).header;
      return renewed === header ? first : await this.#fetch({ ...exchange, url: first.url }, renewed);
    } catch (error) {
      // The token server may have moved, or the repository may have become public.
      this.#challenges = undefined;
      if (!(error instanceof TokenRefused) || error.response.status === 404) throw error;
      const { status } = error.response;
      return { ...error.response, status: status === 400 ? 401 : status, url: exchange.url, redirected: false };
    }
  }

  /** Requests that were refused together share one new token. */
  async #grant(challenges: Challenge[], refused?: HeldGrant): Promise<HeldGrant> {
    const credential = await this.login.credential(this.#access);
    const known = this.#held;
    if (known && known !== refused && known.credential === credential && Date.now() < known.expiresAt) return known;
    const grant = answerChallenges(this.endpoint, challenges, this.path, credential);
    const held: HeldGrant = { credential, grant, expiresAt: Number.POSITIVE_INFINITY };
    grant.then(
      ({ expiresAt }) => Object.assign(held, { expiresAt }),
      () => Object.assign(held, { expiresAt: 0 }),
    );
    this.#held = held;
    return held;
  }

  #fetch(exchange: Exchange, authorization: string | undefined): Promise<Reply> {
    const headers = { ...exchange.headers, ...(authorization && { authorization }) };
    return this.endpoint.fetch({ ...exchange, headers });
  }
}
