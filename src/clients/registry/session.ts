import { setTimeout as sleep } from 'node:timers/promises';
import { hour, second } from '../../base/duration.ts';
import { parseJson } from '../../base/json.ts';
import type { Backlog } from './backlog.ts';
import { amended, basicIfFirst, type Challenge, parseChallenges, withoutScope } from './challenge.ts';
import type { Endpoint, Exchange, Reply } from './endpoint.ts';
import type { Party } from './fair-queue.ts';
import type { Credential, Login, RegistryAccess } from './login.ts';
import { answerChallenges, type Grant, postForm, replyLimits, TokenRefused } from './token.ts';

interface HeldGrant {
  credential: Credential | undefined;
  grant: Promise<Grant>;
  expiresAt: number;
  /** Set while the token is being fetched. */
  fetchedBy?: Party;
}

/** What one login has learnt at a registry's other repositories. It is never taken from another login's or tenant's. */
export interface SharedChallenges {
  /** Those that first got it in, without their scope. */
  challenges?: Challenge[];
  firstRequest?: Promise<unknown>;
  /** Those of `/v2/`. */
  atRoot?: { challenges: Promise<Challenge[]>; until: number };
}

const isRefused = ({ status }: { status: number }): boolean => status === 401 || status === 403;
const challengesIn = ({ headers }: Reply): Challenge[] => parseChallenges(headers['www-authenticate'] ?? '');

/** One login at one repository. It remembers the challenge, so that a poll is one request. */
export class RepositorySession {
  /** With none in the list, the login is sent by Basic. */
  #challenges: Challenge[] | undefined;
  /** The last that the repository sent. */
  #offered: Challenge[] = [];
  #held: HeldGrant | undefined;
  /** Challenges that were taken from the shared ones, until this repository bears them out. */
  #guess: Challenge[] | undefined;
  #isNew = true;
  /** A 404 then means what it says, and hides no wish for a login. */
  #isKnownOpen = false;
  /** The credential with which this repository last answered. */
  #accepted: Credential | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly login: Login,
    private readonly shared: SharedChallenges,
    private readonly backlog: Backlog,
  ) {}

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
    return mayHaveAnother ? this.#attemptEachScheme(exchange) : reply;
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
    let reply = await this.#attemptEachScheme(exchange).catch((error: unknown) => {
      // The challenges are forgotten where their token server has failed.
      if (!guess || this.#challenges) throw error;
    });
    this.#guess = undefined;
    // Some registries have a token server for each repository, or want none for a public one.
    if (!reply || (guess && isRefused(reply) && (this.#challenges ?? guess) === guess)) {
      if (!reply) this.shared.challenges = undefined;
      [this.#challenges, this.#held] = [undefined, undefined];
      reply = await this.#attemptEachScheme(exchange);
    }
    if (reply.status === 200 && this.#challenges) this.shared.challenges ??= this.#challenges.map(withoutScope);
    return reply;
  }

  async #attemptEachScheme(exchange: Exchange): Promise<Reply> {
    const attempt = this.#attempt(exchange);
    const isShutOut = await attempt.then(
      (reply) => isRefused(reply) && !reply.redirected,
      () => !this.#challenges,
    );
    const basic = isShutOut && this.#held?.credential ? basicIfFirst(this.#offered) : undefined;
    if (!basic) return attempt;
    const credential = this.#held?.credential;
    const grant = answerChallenges(this.endpoint, basic, exchange.party, credential);
    const reply = await this.#fetch(exchange, (await grant).header);
    if (isRefused(reply)) return attempt;
    [this.#challenges, this.#held] = [basic, { credential, grant, expiresAt: Number.POSITIVE_INFINITY }];
    return reply;
  }

  async #attempt(exchange: Exchange): Promise<Reply> {
    try {
      return await this.#negotiate(exchange);
    } catch (error) {
      if (!(error instanceof TokenRefused) || error.response.status === 404) throw error;
      const status = error.response.status === 400 ? 401 : error.response.status;
      return { ...error.response, status, url: exchange.url, redirected: false, isFromRealm: true };
    }
  }

  /** Tries two tokens at most: the first may have expired, or lack a scope that only its refusal names. */
  async #negotiate(exchange: Exchange): Promise<Reply> {
    const before = this.#held;
    let held = this.#challenges && (await this.#grant(this.#challenges, exchange.party));
    const first = await this.#fetch(exchange, (await held?.grant)?.header);
    if (first.status === 200 && !held) this.#isKnownOpen = true;
    let reply = first;
    for (let tokens = held ? 1 : 0; tokens < 2; tokens++) {
      const header = (await held?.grant)?.header;
      const challenges = await this.#challengesAfter(reply, exchange.party, header, held === before);
      if (!challenges) break;
      this.#challenges = challenges;
      held = await this.#grant(challenges, exchange.party, held);
      if ((await held.grant).header === header) break;
      reply = await this.#fetch({ ...exchange, url: reply.url }, (await held.grant).header);
    }
    if (first.status !== 404 || !isRefused(reply)) return reply;
    // It turns down a login that it never asked for.
    [this.#challenges, this.#held, this.#isKnownOpen] = [undefined, undefined, true];
    return first;
  }

  /** What to answer next, or `undefined` where the reply stands. */
  async #challengesAfter(
    reply: Reply,
    party: Party,
    sent: string | undefined,
    isOld: boolean,
  ): Promise<Challenge[] | undefined> {
    const { status, redirected } = reply;
    if (redirected || !(isRefused(reply) || status === 404)) return undefined;
    const offered = status === 404 ? [] : challengesIn(reply);
    if (offered.length > 0) {
      this.#offered = offered;
      return amended(this.#challenges ?? [], offered);
    }
    // Some registries answer 403 to a token that has expired.
    if (sent) return status === 401 || (status === 403 && isOld) ? this.#challenges : undefined;
    return status === 404 && this.#isKnownOpen ? undefined : this.#challengesAtRoot(party);
  }

  /** Other clients begin at `/v2/`, so some registries say how to log in nowhere else. */
  #challengesAtRoot(party: Party): Promise<Challenge[]> {
    const { shared, endpoint } = this;
    if (shared.atRoot && Date.now() < shared.atRoot.until) return shared.atRoot.challenges;
    const challenges = endpoint
      .fetch({ url: endpoint.urlOf('/v2/'), party, limits: replyLimits })
      .then((reply) => {
        if (reply.status >= 429) shared.atRoot = undefined;
        return reply.status === 401 && !reply.redirected ? challengesIn(reply).map(withoutScope) : [];
      })
      .catch(() => {
        shared.atRoot = undefined;
        return [];
      });
    shared.atRoot = { challenges, until: Date.now() + hour };
    return challenges;
  }

  /** Requests that were refused together share one new token. */
  async #grant(challenges: Challenge[], party: Party, refused?: HeldGrant): Promise<HeldGrant> {
    try {
      const credential = await this.login.credential(this.#accessFor(party));
      const { grant, fetchedBy = party } = this.#held ?? {};
      if (grant && fetchedBy.tenant !== party.tenant) {
        const hasCome = await this.backlog.waitFor(grant, fetchedBy.tenant, party.tenant);
        if (!hasCome && this.#held?.grant === grant) this.#held = undefined;
      }
      const known = this.#held;
      const isGood = known && known !== refused && known.credential === credential && Date.now() < known.expiresAt;
      const held = isGood ? known : this.#hold(challenges, party, credential);
      await held.grant;
      return held;
    } catch (error) {
      // The token server may have moved, or the repository may have become public.
      this.#challenges = undefined;
      throw error;
    }
  }

  #hold(challenges: Challenge[], party: Party, credential: Credential | undefined): HeldGrant {
    const grant = answerChallenges(this.endpoint, challenges, party, credential);
    const held: HeldGrant = { credential, grant, expiresAt: Number.POSITIVE_INFINITY, fetchedBy: party };
    grant.then(
      ({ expiresAt }) => Object.assign(held, { expiresAt, fetchedBy: undefined }),
      () => Object.assign(held, { expiresAt: 0, fetchedBy: undefined }),
    );
    this.#held = held;
    return held;
  }

  #accessFor(party: Party): RegistryAccess {
    return {
      post: async (path, form) => {
        const { status, body } = await postForm(this.endpoint, party, this.endpoint.urlOf(path), form);
        return { status, reply: parseJson(body.toString()) };
      },
    };
  }

  #fetch(exchange: Exchange, authorization: string | undefined): Promise<Reply> {
    const headers = { ...exchange.headers, ...(authorization && { authorization }) };
    return this.endpoint.fetch({ ...exchange, headers });
  }
}
