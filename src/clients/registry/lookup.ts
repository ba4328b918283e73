import { getOrCreate, unique } from '../../base/collections.ts';
import { earliest } from '../../base/duration.ts';
import { ifEverAvailable, type Problem, Refusal, refusedWith } from '../../base/problem.ts';
import { currentTenant } from '../../base/tenant.ts';
import type { RegistrySettings } from '../../model/api/registry-config.ts';
import type { Build, Content } from '../../model/image/content.ts';
import type { Reference, Repository } from '../../model/image/reference.ts';
import type { Catalog, RegistryAnswer, RegistryQuery } from './catalog.ts';
import { denied, indexTooWide, LoginRefused, unreachable } from './errors.ts';
import { anonymous, type Login } from './login.ts';
import { type ImageConfig, type Manifest, mostEntries, parseImageConfig } from './manifest.ts';
import { atMirror } from './route.ts';

export type Freshness = 'cached' | 'fresh';

/** An answer that can change. */
export interface Poll {
  staleAt: number;
  /** Asks again. `undefined` unless the same login gets the same answer, and that is no refusal. */
  repeat(): Promise<Poll | undefined>;
}

export interface LookupOptions {
  /** The logins to try, in order. Asked again with `fresh` when all were refused, as a Secret may have changed. */
  logins(repository: Repository, freshness: Freshness): Promise<Login[]>;
  /** The same for a mirror, which never gets the registry's. Default: none. */
  mirrorLogins?(mirror: Repository, freshness: Freshness): Promise<Login[]>;
  /** Why `logins` could not read the pods' pull secrets, if so. */
  unreadLogins?(): Problem | undefined;
  maxAgeMs: number;
  /** Told before each question whose answer can change, so that a push meanwhile is not missed. */
  onAsk?(repository: Repository): void;
  /** Told of each answer that can change. */
  onPoll?(repository: Repository, poll: Poll): void;
}

type Query<T> = Omit<RegistryQuery<T>, 'login'>;
type Answered<T> = RegistryAnswer<T> & { login?: string };
type Allowance = { children: number; builds: number };

const forever = Number.POSITIVE_INFINITY;
const deepestIndex = 4;
/** Each costs a request, and nested indexes multiply them. */
const mostChildren = 200;

const listingMarks = new WeakMap<object, symbol>();

/** Tells a result again without keeping it, as a listing that has left the catalog must not live on in each poll. */
function recogniser(result: unknown): (other: unknown) => boolean {
  const markOf = (value: unknown): unknown =>
    Array.isArray(value) ? getOrCreate(listingMarks, value, () => Symbol()) : value;
  const mark = markOf(result);
  return (other) => markOf(other) === mark;
}

/** One caller's view of registries, through the shared catalog. */
export class Lookup {
  /** Label of the login that last worked. */
  loginUsed: string | undefined;
  /** Noted now, as polls are repeated outside any pass. */
  readonly #tenant = currentTenant();

  constructor(
    private readonly catalog: Catalog,
    private readonly options: LookupOptions,
  ) {}

  settingsFor(repository: Repository): RegistrySettings | undefined {
    return this.catalog.settingsFor(repository);
  }

  /** `patienceMs` lets the answer be older than usual, and outlast a push. */
  digestOf(repository: Repository, tag: string, patienceMs = 0): Promise<string> {
    const maxAgeMs = Math.max(patienceMs, this.options.maxAgeMs);
    const isPatient = patienceMs > 0;
    return this.#poll({ repository, about: `tag ${tag}`, maxAgeMs, isPatient, ask: (client) => client.digestOf(tag) });
  }

  /** The same array for as long as the listing is the same, so that what is worked out from it can be kept. */
  tagsOf(repository: Repository): Promise<string[]> {
    return this.ask<string[]>(repository, 'tags', this.options.maxAgeMs, (client, previous) => client.tags(previous));
  }

  /** Succeeds while the registry still serves that digest as a manifest. */
  confirm(repository: Repository, digest: string): Promise<void> {
    return this.ask(repository, `confirm ${digest}`, this.options.maxAgeMs, (client) => client.confirm(digest));
  }

  /** The digest that a reference means now. */
  async resolve(reference: Reference): Promise<string> {
    return reference.digest ?? this.digestOf(reference, reference.tag ?? 'latest');
  }

  /** Succeeds while the registry serves what a reference names. */
  async confirmReference(reference: Reference): Promise<void> {
    await (reference.digest ? this.confirm(reference, reference.digest) : this.resolve(reference));
  }

  /** An image that states no platform has no builds. */
  async contentOf(repository: Repository, digest: string): Promise<Content> {
    return {
      digest,
      builds: await this.#builds(repository, digest, 0, { children: mostChildren, builds: mostEntries }),
    };
  }

  /** The digest of a manifest's config, by which runtimes tell images apart. */
  async configOf(repository: Repository, digest: string): Promise<string | undefined> {
    const manifest = await this.manifestOf(repository, digest);
    return manifest.kind === 'image' ? manifest.config : undefined;
  }

  manifestOf(repository: Repository, digest: string): Promise<Manifest> {
    return this.#content(repository, `manifest ${digest}`, (client) => client.manifest(digest));
  }

  imageConfig(repository: Repository, config: string): Promise<ImageConfig> {
    return this.#content(repository, `config ${config}`, async (client) => parseImageConfig(await client.blob(config)));
  }

  /** Puts any question with each login in turn, until one is let in. */
  ask<T>(repository: Repository, about: string, maxAgeMs: number, ask: RegistryQuery<T>['ask']): Promise<T> {
    return this.#poll({ repository, about, maxAgeMs, ask });
  }

  #poll<T>(query: Query<T>): Promise<T> {
    const { mirrors = [], mirrorTags } = this.settingsFor(query.repository) ?? {};
    if (Number.isFinite(query.maxAgeMs)) this.options.onAsk?.(query.repository);
    return this.#askAround(mirrorTags ? mirrors : [], query);
  }

  /** What a digest names is checked against it, so any mirror may serve it. */
  #content<T>(repository: Repository, about: string, ask: RegistryQuery<T>['ask']): Promise<T> {
    return this.#askAround(this.settingsFor(repository)?.mirrors ?? [], { repository, about, maxAgeMs: forever, ask });
  }

  async #askAround<T>(mirrors: readonly string[], query: Query<T>): Promise<T> {
    const answer = await this.#firstAnswer(mirrors, query);
    if (Number.isFinite(answer.staleAt)) this.options.onPoll?.(query.repository, this.#pollOf(mirrors, query, answer));
    if (answer.result instanceof Refusal) throw answer.result;
    return answer.result;
  }

  #pollOf<T>(mirrors: readonly string[], query: Query<T>, answer: Answered<T>): Poll {
    const { staleAt, login } = answer;
    const isSame = answer.result instanceof Refusal ? undefined : recogniser(answer.result);
    const repeat = async (): Promise<Poll | undefined> => {
      if (!isSame) return undefined;
      const next = await this.#firstAnswer(mirrors, query);
      return isSame(next.result) && next.login === login ? this.#pollOf(mirrors, query, next) : undefined;
    };
    return { staleAt, repeat };
  }

  async #firstAnswer<T>(mirrors: readonly string[], query: Query<T>): Promise<Answered<T>> {
    for (const mirror of mirrors) {
      const answer = await this.#askWithLogins({ ...query, mirror });
      if (!(answer.result instanceof Refusal)) return answer;
    }
    return this.#askWithLogins(query);
  }

  async #logins({ repository, mirror }: Query<unknown>, freshness: Freshness): Promise<Login[]> {
    if (!mirror) return this.options.logins(repository, freshness);
    return (await this.options.mirrorLogins?.(atMirror(mirror, repository), freshness)) ?? [anonymous];
  }

  async #askWithLogins<T>(query: Query<T>): Promise<Answered<T>> {
    const tried = new Map<string, string>();
    let hidden: Refusal | undefined;
    let limited: Refusal | undefined;
    let staleAt = forever;
    for (const freshness of ['cached', 'fresh'] as const) {
      for (const login of await this.#logins(query, freshness)) {
        // A spent login must not go on to spend the quota that all who have none share.
        if (tried.has(login.id) || (limited && login === anonymous)) continue;
        const answer = await this.catalog.answer({ ...query, login, tenant: this.#tenant });
        const { result } = answer;
        const detail = result instanceof LoginRefused && result.detail ? ` (${result.detail})` : '';
        tried.set(login.id, login.label + detail);
        staleAt = earliest(staleAt, answer.staleAt) ?? forever;
        // Some registries answer 404 to a login that may not see the repository.
        if (refusedWith(result, 'TagNotFound', 'DigestNotFound', 'NotAManifest')) hidden ??= result;
        else if (refusedWith(result, 'RateLimited')) limited ??= result;
        else if (!refusedWith(result, 'RegistryDenied')) {
          if (result instanceof Refusal) return { result, staleAt };
          this.loginUsed = query.mirror ? `${login.label}, at the mirror ${new URL(query.mirror).host}` : login.label;
          return { ...answer, login: this.loginUsed };
        }
      }
      if (limited) return { result: limited, staleAt };
    }
    return {
      result: hidden ?? denied(query.repository, unique(tried.values()), this.options.unreadLogins?.()),
      staleAt,
    };
  }

  async #builds(repository: Repository, digest: string, depth: number, left: Allowance): Promise<Build[]> {
    if (left.children-- < 0) throw unreachable(repository, `an index holds more than ${mostChildren} nested manifests`);
    const manifest = await this.manifestOf(repository, digest);
    if (manifest.kind === 'legacy' || depth > deepestIndex) return [];
    if (manifest.kind === 'image') {
      const config = this.imageConfig(repository, manifest.config);
      // The empty config of an artifact need not be stored.
      const { platform } = (await (manifest.isArtifact ? ifEverAvailable(config) : config)) ?? {};
      return platform ? [{ platform, manifest: digest }] : [];
    }
    left.builds -= manifest.entries.length;
    if (left.builds < 0) throw indexTooWide(repository);
    const builds: Build[] = [];
    for (const { digest: child, platform } of manifest.entries) {
      if (platform) builds.push({ platform, manifest: child });
      else builds.push(...(await this.#builds(repository, child, depth + 1, left)));
    }
    return builds;
  }
}
