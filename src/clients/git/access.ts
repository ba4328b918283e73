import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { getOrCreate } from '../../base/collections.ts';
import { ifAvailable, invalidArgument, messageOf, Refusal } from '../../base/problem.ts';
import { AddressRefused, unbracketed } from '../http/address.ts';
import { proxyFor } from '../http/proxy.ts';
import type { Clone, GitSettings } from './clone.ts';
import { ForgeHttp } from './forge-http.ts';
import { appLogin } from './github-app.ts';
import { newNameMaxAgeMs, shownTarget } from './redirects.ts';
import type { GitCredentials, GitUser } from './types.ts';
import { type GitUrl, isHttp, parseGitUrl, webOrigin } from './url.ts';

const refsPage = '/info/refs?service=git-upload-pack';
/** Git runs its SSH command in `sh`, which lacks the `$'…'` that `shell` may write. */
const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;
const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** Refuses, before anything runs, a kind of URL that this user may not name. */
export function checkTransport(url: GitUrl, { actor, guard }: GitUser): void {
  if (actor === 'person' || isHttp(url) || url.transport === 'ssh' || (!guard && url.transport !== 'other')) return;
  const what = url.transport === 'file' ? "is a path on the controller's own disk" : 'is neither HTTPS nor SSH';
  throw invalidArgument(`${url.shown} ${what}, which a rollout may not name.`, 'Use an HTTPS or SSH URL.');
}

/** How git reaches one remote as one identity. */
export class RemoteAccess {
  readonly web: ForgeHttp;
  readonly #app: ReturnType<typeof appLogin> | undefined;
  readonly #tokens: string[] = [];
  readonly #files = new Map<string, string>();
  #moved: { url: GitUrl; until: number } | undefined;

  constructor(
    private readonly clone: Clone,
    private readonly given: GitUrl,
    readonly credentials: GitCredentials,
  ) {
    this.web = new ForgeHttp(credentials, clone.user, () => this.secrets());
    this.#app = credentials.githubApp && appLogin(credentials.githubApp, given, this.web);
  }

  private get url(): GitUrl {
    return this.#moved && Date.now() < this.#moved.until ? this.#moved.url : this.given;
  }

  /**
   * Asks where a redirect leads, which git is not let to follow. True if later talks go there. A place that the login
   * may not go to is refused by name.
   */
  async followRedirect(): Promise<boolean> {
    const { given } = this;
    const request = {
      url: `${given.shown.replace(/(?<!\/)\/+$/, '')}${refsPage}`,
      authorization: await this.#authorization(),
    };
    const answer = await ifAvailable(this.web.follow(request));
    const last = answer?.to ?? answer?.url;
    // Any other page is one to sign in at.
    if (!answer || !last?.pathname.endsWith('/info/refs')) return false;
    const place = shownTarget(last).replace(/\/info\/refs$/, '');
    if (answer.to) {
      const cause = `${given.shown} redirects to ${place}, and Landfall follows a redirect only on the same server.`;
      throw new Refusal({ reason: 'GitUnreachable', cause, fix: `Use the final URL, if you trust it: ${place}` });
    }
    this.#moved = { url: parseGitUrl(place), until: Date.now() + newNameMaxAgeMs };
    return true;
  }

  /** What must be kept out of messages, should a server repeat it. */
  secrets(): string[] {
    const { password, bearerToken, token } = this.credentials;
    // Blanking a very short one would garble the text, and show what it is.
    return [...this.#tokens, password, bearerToken, token].flatMap((secret) =>
      secret && secret.length > 3 ? secret : [],
    );
  }

  async appToken(): Promise<string | undefined> {
    return this.noteSecret((await this.#app?.credential())?.token);
  }

  noteSecret<T extends string | undefined>(secret: T): T {
    if (secret && !this.#tokens.includes(secret)) this.#tokens.splice(0, 0, secret);
    this.#tokens.length = Math.min(this.#tokens.length, 8);
    return secret;
  }

  /** For one talk with the remote, which is named `landfall`. */
  async settings(): Promise<GitSettings> {
    const { url } = this;
    const own = isHttp(url) ? await this.#http() : url.transport === 'ssh' ? await this.#ssh() : {};
    const isPerson = this.clone.user.actor === 'person';
    return {
      config: { 'remote.landfall.url': url.text, ...own.config },
      env: { ...(!isPerson && { GIT_ALLOW_PROTOCOL: url.transport }), ...own.env },
    };
  }

  /** The path of a credential that git takes only as a file. */
  #fileOf(name: 'sshPrivateKey' | 'knownHosts' | 'ca' | 'tlsClientCert' | 'tlsClientKey'): string | undefined {
    const content = this.credentials[name];
    return content && getOrCreate(this.#files, name, () => this.clone.keep(name, content));
  }

  /** The addresses to dial, once the guard has passed them, so that the name cannot resolve again in another way. */
  async #pinned(given: string, resolves = true): Promise<string[] | undefined> {
    const { guard } = this.clone.user;
    if (!guard) return undefined;
    const host = unbracketed(given);
    try {
      guard(host);
      if (!resolves || isIP(host)) return undefined;
      const addresses = (await lookup(host, { all: true })).map(({ address }) => address);
      for (const address of addresses) guard(host, address);
      return addresses;
    } catch (error) {
      const cause = `${this.url.shown} cannot be reached: ${messageOf(error)}.`;
      const isRefused = error instanceof AddressRefused;
      const fix = isRefused ? `Ask the administrator to list ${host} in allowAddresses.` : 'Check the URL.';
      throw new Refusal({ reason: 'GitUnreachable', cause, fix }, { cause: error, retryAt: isRefused ? undefined : 0 });
    }
  }

  async #authorization(): Promise<string | undefined> {
    const { username, password, bearerToken, token } = this.credentials;
    const basic = (user: string, secret: string): string => `Basic ${this.noteSecret(base64(`${user}:${secret}`))}`;
    if (password !== undefined) return basic(username ?? 'x-access-token', password);
    if (bearerToken) return `Bearer ${bearerToken.replace(/\s/g, '')}`;
    const issued = await this.appToken();
    if (issued) return basic('x-access-token', issued);
    return token && basic(username ?? 'x-access-token', token);
  }

  async #http(): Promise<GitSettings> {
    const { actor, guard } = this.clone.user;
    if (!URL.canParse(webOrigin(this.url)))
      throw invalidArgument(`${this.url.shown} has no valid host.`, 'Correct it.');
    // The parser turns 0x7f.1 and the like into the address that curl would dial.
    const origin = new URL(webOrigin(this.url));
    const { proxy: given, insecure } = this.credentials;
    const proxy = given ?? proxyFor(origin);
    if (given && URL.canParse(given)) await this.#pinned(new URL(given).hostname);
    const addresses = await this.#pinned(origin.hostname, !proxy);
    const authorization = await this.#authorization();
    const [ca, cert, key] = [this.#fileOf('ca'), this.#fileOf('tlsClientCert'), this.#fileOf('tlsClientKey')];
    const port = origin.port || (origin.protocol === 'https:' ? '443' : '80');
    const dial = addresses?.map((address) => (isIP(address) === 6 ? `[${address}]` : address)).join(',');
    return {
      config: {
        'http.lowSpeedLimit': '1',
        'http.lowSpeedTime': '45',
        ...(authorization && { 'http.extraHeader': `Authorization: ${authorization}`, 'credential.helper': '' }),
        // After a redirect git would send the header to the new host, and dial it unchecked.
        ...((authorization || guard) && { 'http.followRedirects': 'false' }),
        ...(dial && { 'http.curloptResolve': `${this.url.host}:${port}:${dial}` }),
        ...(proxy && (given || actor === 'controller') && { 'http.proxy': proxy }),
      },
      env: {
        ...(ca && { GIT_SSL_CAINFO: ca }),
        ...(cert && { GIT_SSL_CERT: cert, GIT_SSL_KEY: key }),
        ...(insecure && { GIT_SSL_NO_VERIFY: '1' }),
      },
    };
  }

  async #ssh(): Promise<GitSettings> {
    const [sshPrivateKey, knownHosts] = [this.#fileOf('sshPrivateKey'), this.#fileOf('knownHosts')];
    const isPerson = this.clone.user.actor === 'person';
    if (isPerson && !sshPrivateKey && !knownHosts) return {};
    const { host = '', port } = this.url;
    const addresses = await this.#pinned(host);
    const name = unbracketed(host).toLowerCase();
    const options = {
      BatchMode: 'yes',
      ConnectTimeout: '20',
      ServerAliveInterval: '15',
      StrictHostKeyChecking: 'yes',
      UpdateHostKeys: 'no',
      CheckHostIP: 'no',
      ...((knownHosts || !isPerson) && { UserKnownHostsFile: `"${knownHosts ?? '/dev/null'}"` }),
      ...((sshPrivateKey || !isPerson) && {
        IdentityFile: sshPrivateKey ? `"${sshPrivateKey}"` : 'none',
        IdentitiesOnly: 'yes',
        IdentityAgent: 'none',
      }),
      ...(addresses && {
        HostName: addresses.find((address) => isIP(address) === 4) ?? addresses[0],
        HostKeyAlias: port && port !== '22' ? `[${name}]:${port}` : name,
      }),
    };
    const words = Object.entries(options).flatMap(([key, value]) => ['-o', `${key}=${value}`]);
    const command = ['ssh', ...(isPerson ? [] : ['-F', '/dev/null']), ...words].map(quoted).join(' ');
    return { env: { GIT_SSH_COMMAND: command, GIT_SSH_VARIANT: 'ssh' } };
  }
}
